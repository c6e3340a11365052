package batch

import (
	"cmp"
	"sync"
)

// Apart calls work in an outermost batch of its own, whatever batches are open, and waits for its
// commits. So its effects stay when those batches roll back.
func (l *Ledger) Apart(work func() error) error {
	outer := l.current
	defer func() { l.current = outer }()
	l.current = nil
	err := l.Within(0, func(*Batch) error { return work() })
	return cmp.Or(err, l.Flush())
}

// leftovers are the steps on source files that this run has not got done.
type leftovers struct {
	mu    sync.Mutex
	steps []*entry
}

func (o *leftovers) add(e *entry) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.steps = append(o.steps, e)
}

// Retry tries the pending steps on source files again, as the next run would. It is for a run that lasts.
func (l *Ledger) Retry() error {
	if err := l.Flush(); err != nil || len(l.left.steps) == 0 {
		return err
	}
	steps := l.left.steps
	l.left.steps = nil
	for _, e := range steps {
		e.repeat, e.err = true, nil
	}
	if err := l.endWaiting(steps); err != nil {
		return err
	}
	return l.touchSources([]*effects{{steps: steps}})
}
