package scheduler

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/flowrun/flowrun/engine/host"
	"github.com/flowrun/flowrun/pins"
	"github.com/flowrun/flowrun/state"
)

var errStopping error = refusal{ErrConflict, "the flow is being shut down; try again once it is back"}

// watch starts the timers afresh, or ends them. It is for whoever holds the flow's lock.
func (f *Flow) watch() {
	if f.unwatch != nil {
		f.unwatch()
	}
	v, paused := f.current, f.paused
	if v == nil || f.isGone() || f.scheduler.clustered() {
		return
	}
	var watching context.Context
	watching, f.unwatch = context.WithCancel(f.scheduler.ctx)
	f.scheduler.working.Go(func() {
		f.whenFree(watching, func() {
			if pending := f.catchUp(v.History); pending > 0 && !paused {
				f.fire(v, host.Start{})
			}
		})
		if !paused && watching.Err() == nil {
			v.flow.Watch(watching, func(trigger string) {
				f.whenFree(watching, func() { f.fire(v, host.Start{Trigger: trigger}) })
			})
		}
	})
}

// whenFree calls work in the flow's turn and a slot of the scheduler, unless ctx ends first.
func (f *Flow) whenFree(ctx context.Context, work func()) {
	release, ok := f.scheduler.takeSlot(ctx)
	if !ok {
		return
	}
	defer release()
	if f.awaitTurn(ctx) == nil {
		defer f.endTurn()
		work()
	}
}

func (f *Flow) awaitTurn(ctx context.Context) error {
	select {
	case f.turn <- struct{}{}:
	case <-f.gone:
		return errStopping
	case <-ctx.Done():
		return ctx.Err()
	}
	err := ctx.Err()
	if f.isGone() {
		err = errStopping
	}
	if err != nil {
		f.endTurn()
	}
	return err
}

// Between calls work, such as a change to the journal, while the flow is in no run. It refuses during one.
func (f *Flow) Between(ctx context.Context, work func(state.Backend) error) error {
	if err := f.turnUnlessRunning(ctx); err != nil {
		return err
	}
	defer f.endTurn()
	if v := f.inUse(); v != nil && f.scheduler.clustered() {
		return f.leased(ctx, v, work)
	}
	return work(f.History())
}

func (f *Flow) turnUnlessRunning(ctx context.Context) error {
	if running, err := f.isRunning(ctx); err != nil {
		return err
	} else if running {
		return conflictf("the flow is in a run; try again when that has ended, or stop it")
	}
	return f.awaitTurn(ctx)
}

// fire is for whoever has the turn.
func (f *Flow) fire(v *version, start host.Start) state.Run {
	ctx, abort := context.WithCancel(f.scheduler.ctx)
	defer abort()
	start.Stop = make(chan struct{})
	f.change(func() {
		if f.stop, f.abort = sync.OnceFunc(func() { close(start.Stop) }), abort; f.isGone() {
			f.stop()
		}
	})
	defer f.change(func() { f.stop, f.abort, f.stopping = nil, nil, false })
	return v.flow.Fire(ctx, start)
}

// Stop ends the run in hand, if any: once its file has committed, or with abort at once.
// On a single machine, it refuses a run that another flow has started.
func (f *Flow) Stop(abort bool) error {
	err := f.stopHere(abort)
	if v := f.inUse(); v != nil && f.scheduler.remote != nil {
		return f.scheduler.remote.Stop(v.flow.Name(), abort)
	}
	return err
}

func (f *Flow) stopHere(abort bool) (err error) {
	f.stops.Add(1)
	f.change(func() {
		if f.stopping = f.stop != nil; !f.stopping {
			if f.run != nil {
				err = conflictf("another flow has started this run with RunFlow; stop that flow")
			}
			return
		}
		if f.stop(); abort {
			f.abort()
		}
	})
	return err
}

// Run fires each trigger that needs no file once. The runs do not depend on ctx, and are sent on the
// channel when all have ended.
func (f *Flow) Run(ctx context.Context) (<-chan []state.Run, error) {
	if err := f.turnUnlessRunning(ctx); err != nil {
		return nil, err
	}
	v, err := f.runnable()
	if err != nil {
		f.endTurn()
		return nil, err
	}
	triggers, _ := v.flow.Triggers()
	if len(triggers) == 0 {
		f.endTurn()
		return nil, conflictf("only an upload starts this flow; send it a file, or add a Timer")
	}
	if f.scheduler.remote != nil {
		return f.runRemotely(ctx, v)
	}
	ended := make(chan []state.Run, 1)
	go func() {
		var runs []state.Run
		for _, trigger := range triggers {
			asked := f.stops.Load()
			if runs = append(runs, f.fire(v, host.Start{Trigger: trigger})); f.stops.Load() != asked {
				break
			}
		}
		f.endTurn()
		ended <- runs
	}()
	return ended, nil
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
		return "", refusal{ErrNotFound, "give node as one of: " + strings.Join(receivers, ", ")}
	case f.Status().Paused:
		return "", conflictf("the flow is paused, and so takes no uploads; switch it on")
	}
	return receivers[i], nil
}

// Upload runs the flow on a file, after the run in hand. Once its run has begun, ctx does not end it.
func (f *Flow) Upload(ctx context.Context, node string, file *pins.FileInfo) (state.Run, error) {
	if err := f.awaitTurn(ctx); err != nil {
		return state.Run{}, err
	}
	defer f.endTurn()
	node, err := f.Receiver(node)
	if err != nil {
		return state.Run{}, err
	}
	return f.fire(f.inUse(), host.Start{Trigger: node, File: file}), nil
}
