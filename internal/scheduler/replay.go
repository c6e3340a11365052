package scheduler

import (
	"context"

	"github.com/flowrun/flowrun/engine/host"
)

// Replay takes kept originals through the flow, after the current run, and also while the flow is paused.
// Once it has begun, [Flow.Stop] ends it, and ctx does not.
func (f *Flow) Replay(ctx context.Context, request host.ReplayRequest) (*host.Replay, error) {
	if err := f.lock(ctx); err != nil {
		return nil, err
	}
	defer f.unlock()
	v, err := f.runnable()
	if err != nil {
		return nil, err
	}
	if err := v.flow.CheckCurrent(); err != nil {
		return nil, conflictf("%v", err)
	}
	stopping, stop := context.WithCancel(f.exists)
	defer stop()
	f.change(func() { f.stop, f.abort = stop, stop })
	defer f.change(func() { f.stop, f.abort, f.stopping = nil, nil, false })
	return v.flow.Replay(stopping, request)
}
