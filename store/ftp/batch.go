package ftp

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"sync"
	"sync/atomic"
)

// maxBatch is how many calls share a round trip. More would save little, and leave other connections
// idle while the server works through them.
const maxBatch = 16

// call is an operation that as a rule needs only the control connection. The calls that wait for a
// connection at the same time get one together, and the commands that begin each step are sent at once.
type call struct {
	ctx   context.Context
	steps []step
	done  chan error
}

// step is a part of a call. Run starts by asking commands, and finds the replies there already.
type step struct {
	commands func(*conn) []string
	run      func(*conn) error
}

// alone carries the call out with round trips of its own.
func (e *call) alone(c *conn) error {
	for _, s := range e.steps {
		if err := s.run(c); err != nil {
			return err
		}
	}
	return nil
}

// batcher is a queue of calls. For each batch of them, one goroutine waits for a connection.
type batcher struct {
	*driver
	urgent bool // goes ahead of the transfers that wait

	mu      sync.Mutex
	queue   []*call
	runners int
}

func (q *batcher) batchSize() int {
	if q.server.lockstep.Load() || q.server.lostBatch.Load() {
		return 1
	}
	return maxBatch
}

// do returns when the steps are done, or one has failed. If ctx ends, a step may still be running.
func (q *batcher) do(ctx context.Context, steps ...step) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	e := &call{ctx, steps, make(chan error, 1)}
	q.mu.Lock()
	q.queue = append(q.queue, e)
	q.startRunners()
	q.mu.Unlock()
	select {
	case err := <-e.done:
		if err == nil || ctx.Err() == nil {
			return err
		}
	case <-ctx.Done():
	}
	return ctx.Err()
}

// startRunners starts the runners that the queue lacks. The lock is held.
func (q *batcher) startRunners() {
	for ; q.runners*q.batchSize() < len(q.queue); q.runners++ {
		go q.run()
	}
}

// next takes one batch off the queue, and calls abandon once nobody waits for any of it.
func (q *batcher) next(abandon func()) (batch []*call, release func()) {
	q.mu.Lock()
	defer q.mu.Unlock()
	n := min(len(q.queue), q.batchSize())
	batch, q.queue = slices.Clone(q.queue[:n]), slices.Delete(q.queue, 0, n)
	q.runners--
	q.startRunners()

	var gone atomic.Int32
	var stops []func() bool
	batch = slices.DeleteFunc(batch, func(e *call) bool { return e.ctx.Err() != nil })
	size := int32(len(batch))
	for _, e := range batch {
		stops = append(stops, context.AfterFunc(e.ctx, func() {
			if gone.Add(1) == size {
				abandon()
			}
		}))
	}
	return batch, func() {
		for _, stop := range stops {
			stop()
		}
	}
}

func (q *batcher) run() {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	var batch []*call
	var release func()
	var results []error
	err := q.withConn(ctx, q.urgent, func(c *conn) (err error) {
		if release == nil {
			batch, release = q.next(cancel)
		}
		results, err = c.runTogether(batch)
		return err
	})
	if release == nil { // there is no connection to be had
		batch, release = q.next(cancel)
	} else if err != nil && len(batch) > 1 && ctx.Err() == nil {
		q.server.lostBatch.Store(true)
	}
	release()
	for i, e := range batch {
		if results == nil {
			e.done <- err
		} else {
			e.done <- q.suggestBasic(results[i])
		}
	}
}

// runTogether returns each call's result, and the fault that ended the connection, if any.
func (c *conn) runTogether(batch []*call) (results []error, fault error) {
	results = make([]error, len(batch))
	for n := 0; ; n++ {
		var all []string
		asked := make([][]string, len(batch))
		for i, e := range batch {
			if results[i] != nil || n >= len(e.steps) {
				continue
			}
			results[i] = e.ctx.Err()
			if results[i] == nil {
				asked[i] = e.steps[n].commands(c)
				all = append(all, asked[i]...)
			}
		}
		if len(all) == 0 {
			break
		}
		var replies []reply
		replies, fault = c.ask(all...)
		for i, commands := range asked {
			if commands != nil && fault != nil {
				results[i] = fault
			} else if commands != nil {
				c.early, replies = answers{commands, replies[:len(commands)]}, replies[len(commands):]
				results[i], c.early = batch[i].steps[n].run(c), answers{}
			}
		}
	}
	for i, e := range batch { // for the reason that withConn gives
		if errors.Is(results[i], fs.ErrPermission) && c.Alive() && e.ctx.Err() == nil {
			results[i] = e.alone(c)
		}
	}
	return results, fault
}

// answers is the replies to commands that were sent before ask was called for them.
type answers struct {
	commands []string
	replies  []reply
}
