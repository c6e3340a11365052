package batch

import (
	"cmp"
	"sync"
)

// CommitSeparately calls work in an outermost batch of its own, whatever batches are open, and waits for its
// commits. So its effects stay when those batches roll back.
func (l *Ledger) CommitSeparately(work func() error) error {
	outer := l.current
	defer func() { l.current = outer }()
	l.current = nil
	err := l.within(0, func(*Batch) error { return work() })
	return cmp.Or(err, l.Flush())
}

// pendingSteps are the steps on source files that this run has not got done.
type pendingSteps struct {
	mu    sync.Mutex
	steps []*entry
}

func (o *pendingSteps) add(e *entry) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.steps = append(o.steps, e)
}
