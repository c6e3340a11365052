package batch

import (
	"sync"
	"time"
)

// Commits are flushed in groups, because a sync costs the same for one file as for hundreds.
const (
	groupCommits = 512
	groupBytes   = 64 << 20
	groupDelay   = time.Second
	// maxQueued and maxSourceGroups make a fast source wait for a slow disk or server.
	maxQueued       = 4 * groupCommits
	maxSourceGroups = 4
)

// CommitError is the failure of a commit in the background. It surfaces later, so it says nothing
// of the file that is current by then.
type CommitError struct{ Err error }

func (e *CommitError) Error() string { return e.Err.Error() }
func (e *CommitError) Unwrap() error { return e.Err }

// committer takes commits in order and writes them in the background, one group at a time.
// After its first failure it takes no more.
type committer struct {
	ledger *Ledger
	// last is the number of the latest commit. It starts from the clock, so that numbers are not reused.
	last int64

	mu      sync.Mutex
	changed *sync.Cond
	queue   []*effects
	bytes   int64
	timer   *time.Timer
	due     bool // the queue is to be written without waiting for more
	writing bool
	sources int        // the groups whose source steps are under way
	refused []*effects // commits that never reached the journal, for the run's goroutine to roll back
	err     error
}

func newCommitter(l *Ledger) *committer {
	c := &committer{ledger: l, last: time.Now().UnixNano()}
	c.changed = sync.NewCond(&c.mu)
	return c
}

func (c *committer) submit(commit effects) error {
	if commit.empty() {
		return nil
	}
	if c.ledger.config.DryRun {
		c.ledger.drop(&commit)
		return nil
	}
	commit.assignOutputs(true)
	c.mu.Lock()
	defer c.mu.Unlock()
	for len(c.queue) >= maxQueued && c.err == nil {
		c.changed.Wait()
	}
	if c.err != nil {
		c.refused = append(c.refused, &commit)
		return c.err
	}
	c.queue = append(c.queue, &commit)
	c.bytes += commit.bytes
	if len(c.queue) >= groupCommits || c.bytes >= groupBytes {
		c.start()
	} else if c.timer == nil {
		c.timer = time.AfterFunc(groupDelay, func() {
			c.mu.Lock()
			defer c.mu.Unlock()
			c.start()
		})
	}
	return nil
}

func (c *committer) flush() error {
	c.mu.Lock()
	c.start()
	for c.writing || c.sources > 0 {
		c.changed.Wait()
	}
	refused, err := c.refused, c.err
	c.refused = nil
	c.mu.Unlock()
	for _, commit := range refused {
		c.ledger.drop(commit)
	}
	return err
}

// start has the queue written as soon as the group before it is. The caller holds the lock.
func (c *committer) start() {
	if c.timer != nil {
		c.timer.Stop()
		c.timer = nil
	}
	c.due = len(c.queue) > 0
	if c.due && !c.writing {
		c.writing = true
		go c.drain()
	}
}

func (c *committer) drain() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for c.due {
		group := c.queue
		c.queue, c.bytes, c.due = nil, 0, false
		c.changed.Broadcast()
		if c.err != nil {
			c.refused = append(c.refused, group...)
			continue
		}
		c.mu.Unlock()
		published, refused, err := c.write(group)
		c.mu.Lock()
		c.refused = append(c.refused, refused...)
		c.fail(err)
		for c.sources >= maxSourceGroups {
			c.changed.Wait()
		}
		c.sources++
		go c.postProcess(published)
	}
	c.writing = false
	c.changed.Broadcast()
}

// write takes a group as far as the point where its outputs are out for good.
func (c *committer) write(group []*effects) (published, refused []*effects, err error) {
	l := c.ledger
	ready, stageErr := l.makeDurable(group)
	group, refused = group[:ready], group[ready:]
	for _, commit := range group {
		c.last++
		for i, e := range commit.steps {
			e.key = journalKey(c.last, i)
		}
	}
	if err := l.journal(group); err != nil {
		// The write may yet prove to be on the disk, so the staged files stay for the next start to judge.
		return nil, refused, err
	}
	if published, err = l.publish(group); err == nil {
		err = stageErr
	}
	return published, refused, err
}

func (c *committer) postProcess(published []*effects) {
	err := c.ledger.postProcess(published)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.fail(err)
	c.sources--
	c.changed.Broadcast()
}

func (c *committer) fail(err error) {
	if c.err == nil && err != nil {
		c.err = &CommitError{err}
	}
}
