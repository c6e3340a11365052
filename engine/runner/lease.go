package runner

import (
	"context"
	"errors"
	"time"

	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/engine/host"
	"github.com/flowrun/flowrun/state"
)

const leasePollInterval = 250 * time.Millisecond

// runLeased carries out a run on a cluster. One that comes without a lease waits for that of the whole flow.
func (f *Flow) runLeased(ctx context.Context, start host.Start) state.Run {
	if start.Lease == nil {
		var err error
		start.Lease, err = f.awaitLease(ctx, start.Stop)
		if errors.Is(err, engine.ErrStopped) {
			return state.Run{Status: state.Stopped}
		} else if err != nil {
			return state.Run{Status: state.Failed, Error: f.Redact(err.Error())}
		}
		defer start.Lease.Close()
	}
	lease := start.Lease
	f.lease.Store(&lease)
	defer f.lease.Store(nil)

	// The run stops when this process asks, or another one through the lease.
	asked, stop, ended := start.Stop, make(chan struct{}), make(chan struct{})
	defer close(ended)
	go func() {
		defer close(stop)
		select {
		case <-asked:
		case <-lease.Stopping():
		case <-ended:
		}
	}()
	start.Stop = stop
	return f.Run(lease.Context(), state.New(lease), start)
}

// awaitLease waits for the lease of the whole flow.
func (f *Flow) awaitLease(ctx context.Context, stop <-chan struct{}) (lease state.Lease, err error) {
	err = retryWhileRunning(ctx, stop, leasePollInterval, func() (err error) {
		lease, err = f.options.Shared.Take(ctx, f.Name(), state.Partition{})
		return err
	})
	return lease, err
}

// retryWhileRunning calls try until its error is not [state.ErrRunning].
func retryWhileRunning(ctx context.Context, stop <-chan struct{}, interval time.Duration, try func() error) error {
	for {
		if err := try(); !errors.Is(err, state.ErrRunning) {
			return err
		}
		select {
		case <-time.After(interval):
		case <-stop:
			return engine.ErrStopped
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
