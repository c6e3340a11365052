package scheduler

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/flowrun/flowrun/engine/host"
	"github.com/flowrun/flowrun/engine/runner"
	"github.com/flowrun/flowrun/pins"
	"github.com/flowrun/flowrun/state"
)

var errStopping error = requestError{ErrConflict, "the flow is being shut down; try again once it is back"}

// restartTimers stops the flow's timers and, unless it is paused or removed, starts them again. The caller holds f.mu.
func (f *Flow) restartTimers() {
	if f.stopTimers != nil {
		f.stopTimers()
	}
	v, paused := f.current, f.paused
	if v == nil || f.isRemoved() || f.scheduler.clustered() {
		return
	}
	var watching context.Context
	watching, f.stopTimers = context.WithCancel(f.scheduler.ctx)
	f.scheduler.background.Go(func() {
		f.whenFree(watching, func() {
			pending := f.catchUp(v.History)
			if pending > 0 && !paused {
				f.fire(v, host.Start{})
			}
		})
		if !paused && watching.Err() == nil {
			v.flow.Watch(watching, func(tick runner.Tick) { f.whenFree(watching, func() { f.serveTick(v, tick) }) })
		}
	})
}

// whenFree calls work with the flow's run lock and a slot of the scheduler, unless ctx ends first.
func (f *Flow) whenFree(ctx context.Context, work func()) {
	release, ok := f.scheduler.starts.Take(ctx.Done(), f.Status().LastRun)
	if !ok {
		return
	}
	defer release()
	if f.lock(ctx) == nil {
		defer f.unlock()
		work()
	}
}

func (f *Flow) lock(ctx context.Context) error {
	select {
	case f.runLock <- struct{}{}:
	case <-f.exists.Done():
		return errStopping
	case <-ctx.Done():
		return ctx.Err()
	}
	err := ctx.Err()
	if f.isRemoved() {
		err = errStopping
	}
	if err != nil {
		f.unlock()
	}
	return err
}

// BetweenRuns calls work, such as a change to the journal, while the flow is in no run. It refuses during one.
func (f *Flow) BetweenRuns(ctx context.Context, work func(state.Backend) error) error {
	if err := f.lockUnlessRunning(ctx); err != nil {
		return err
	}
	defer f.unlock()
	v := f.inUse()
	if v == nil {
		return work(f.History())
	}
	defer f.catchUp(v.History)
	if !f.scheduler.clustered() {
		return work(v.History)
	}
	lease, err := f.scheduler.options.Shared.Take(ctx, v.flow.Name(), state.Partition{})
	if errors.Is(err, state.ErrRunning) {
		return conflictf("%v", err)
	} else if err != nil {
		return err
	}
	defer lease.Close()
	return work(lease)
}

func (f *Flow) lockUnlessRunning(ctx context.Context) error {
	if running, err := f.isRunning(ctx); err != nil {
		return err
	} else if running {
		return conflictf("the flow is in a run; try again when that has ended, or stop it")
	}
	return f.lock(ctx)
}

// fire carries out one run. The caller holds the run lock.
func (f *Flow) fire(v *version, start host.Start) state.Run {
	ctx, abort := context.WithCancel(f.scheduler.ctx)
	defer abort()
	stopping, stop := context.WithCancel(f.exists)
	defer stop()
	start.Stop = stopping.Done()
	f.change(func() { f.stop, f.abort = stop, abort })
	defer f.change(func() {
		if f.stopping {
			f.stoppedAt = time.Now()
		}
		f.stop, f.abort, f.stopping = nil, nil, false
	})
	return v.flow.Fire(ctx, start)
}

// Stop ends the current run, if any: once its file has committed, or with abort at once.
// On a single machine, it refuses a run that another flow has started.
func (f *Flow) Stop(abort bool) error {
	err := f.stopLocally(abort)
	if v := f.inUse(); v != nil && f.scheduler.remote != nil {
		return f.scheduler.remote.Stop(v.flow.Name(), abort)
	}
	return err
}

func (f *Flow) stopLocally(abort bool) (err error) {
	f.stops.Add(1)
	f.change(func() {
		f.stopping = f.stop != nil
		switch {
		case f.stopping && abort:
			f.stop()
			f.abort()
		case f.stopping:
			f.stop()
		case f.run != nil:
			err = conflictf("another flow has started this run with RunFlow; stop that flow")
		}
	})
	return err
}

// Run fires each trigger that needs no file once. The runs do not depend on ctx, and are sent on the
// channel when all have ended.
func (f *Flow) Run(ctx context.Context) (<-chan []state.Run, error) {
	if err := f.lockUnlessRunning(ctx); err != nil {
		return nil, err
	}
	v, err := f.runnable()
	if err != nil {
		f.unlock()
		return nil, err
	}
	triggers, _ := v.flow.Triggers()
	if len(triggers) == 0 {
		f.unlock()
		return nil, conflictf("only an upload starts this flow; send it a file, or add a Timer")
	}
	if f.scheduler.remote != nil {
		return f.runRemotely(ctx, triggers)
	}
	ended := make(chan []state.Run, 1)
	go func() {
		runs := f.fireEach(v, triggers)
		f.unlock()
		ended <- runs
	}()
	return ended, nil
}

// fireEach fires triggers in turn, until the flow is asked to stop. The caller holds the run lock.
func (f *Flow) fireEach(v *version, triggers []string) (runs []state.Run) {
	for _, trigger := range triggers {
		asked := f.stops.Load()
		runs = append(runs, f.fire(v, host.Start{Trigger: trigger}))
		if f.stops.Load() != asked {
			break
		}
	}
	return runs
}

func (f *Flow) runnable() (*version, error) {
	if v := f.inUse(); v != nil {
		return v, nil
	}
	return nil, conflictf("the flow cannot run until its problems are put right")
}

// Receiver returns the id of the node that would take an upload: the given one, or the only one.
func (f *Flow) Receiver(node string) (string, error) {
	v, err := f.runnable()
	if err != nil {
		return "", err
	}
	_, receivers := v.flow.Triggers()
	i := slices.IndexFunc(receivers, func(id string) bool { return strings.EqualFold(id, node) || node == "" && len(receivers) == 1 })
	switch {
	case len(receivers) == 0:
		return "", conflictf("this flow takes no uploads; add an Upload node and save it")
	case i < 0:
		return "", requestError{ErrNotFound, "give node as one of: " + strings.Join(receivers, ", ")}
	case f.Status().Paused:
		return "", conflictf("the flow is paused, and so takes no uploads; switch it on")
	}
	return receivers[i], nil
}

// Upload runs the flow on a file, after the current run. Once its run has begun, ctx does not end it.
func (f *Flow) Upload(ctx context.Context, node string, file *pins.FileInfo) (state.Run, error) {
	if err := f.lock(ctx); err != nil {
		return state.Run{}, err
	}
	defer f.unlock()
	node, err := f.Receiver(node)
	if err != nil {
		return state.Run{}, err
	}
	return f.fire(f.inUse(), host.Start{Trigger: node, File: file}), nil
}
