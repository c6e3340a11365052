package runner

import (
	"context"
	"sync"
	"time"

	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/state"
)

// callerQueues has a channel with room for one, by the state folder of each flow that this process has run
// as a child. Go serves a channel's waiting senders in the order in which they came.
var callerQueues sync.Map

// awaitTurn lines a caller up behind the process's other callers of f. Without a line, a caller that
// is always overdue, as one with a silent host is, would be back before any other had looked.
func (f *Flow) awaitTurn(ctx context.Context, stop <-chan struct{}) (endTurn func(), err error) {
	if f.options.Sandbox != nil {
		return func() {}, nil
	}
	stored, _ := callerQueues.LoadOrStore(state.Dir(f.options.DataDir, f.Name()), make(chan struct{}, 1))
	queue := stored.(chan struct{})
	select {
	case queue <- struct{}{}:
	case <-stop:
		return nil, engine.ErrStopped
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	began := time.Now()
	return func() {
		if time.Since(began) < slowRun {
			<-queue
			return
		}
		// Callers in other processes have waited too, and see that the flow is free only when they next look.
		time.AfterFunc(leasePollInterval*3/2, func() { <-queue })
	}, nil
}
