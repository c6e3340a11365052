package scheduler

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/flowrun/flowrun/engine/host"
	"github.com/flowrun/flowrun/engine/runner"
	"github.com/flowrun/flowrun/state"
)

// A scheduler whose Options have Shared state is part of a cluster. It starts no run by itself: a worker
// calls Work, and a server has a Remote.

// ErrBusy is why a worker does not begin a run: it is in another one of that flow, or is stopping.
var ErrBusy = errors.New("this worker is busy with the flow")

// Queued is Shared state that knows which of a cluster's folders this is. They have one data folder,
// and may have files of one name.
type Queued interface{ Queue() string }

// DefaultQueue is that of a cluster's only folder.
const DefaultQueue = "default"

func (s *Scheduler) clustered() bool { return s.options.Shared != nil }

// Plan is what a cluster has to know in order to schedule a flow.
type Plan struct {
	Timetables []host.Timetable // none while it is paused
	Triggers   []string         // those that need no file
	Partitions int
	Paused     bool
}

// Plan is that of the newest version, even if that still waits for a run to end. It reports false if none is usable.
func (f *Flow) Plan() (Plan, bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	v := cmp.Or(f.next, f.current)
	if v == nil {
		return Plan{}, false
	}
	plan := Plan{Partitions: v.flow.Partitions(), Paused: f.paused}
	plan.Triggers, _ = v.flow.Triggers()
	if !f.paused {
		plan.Timetables = v.timetables()
	}
	return plan, true
}

// Stalled reports whether the flow's last run, on any worker, was [runner.Stalled].
func (f *Flow) Stalled() bool {
	runs, _ := f.History().Runs(1) // the run meets the same fault
	return len(runs) > 0 && runner.Stalled(&runs[0])
}

// Work carries out a run under a lease of its own. The end of cancel lets the current file commit, and
// stops the run. After an error, the run has to be done again; cancelled says that a user stopped it.
func (f *Flow) Work(cancel context.Context, trigger string, part state.Partition) (run state.Run, cancelled bool, err error) {
	f.Read() // a run that follows a save gets the new version, without waiting for the next scan
	// One run of a flow at a time keeps MaxConnections, and spreads partitions over the workers.
	if !f.tryLock() {
		return run, false, ErrBusy
	}
	defer f.unlock()
	v := f.inUse()
	if f.isRemoved() {
		return run, false, ErrBusy
	} else if v == nil || !v.fires(trigger) {
		return run, false, ErrNotFound
	}
	if part.Of != v.flow.Partitions() { // this version may not be fit to be divided
		part = state.Partition{}
	}
	ctx, abort := context.WithCancel(f.scheduler.ctx)
	defer abort()
	lease, err := f.scheduler.options.Shared.Take(ctx, v.flow.Name(), part)
	if err != nil {
		return run, false, err
	}
	defer lease.Close()
	if lease.Info().Partition != part {
		f.scheduler.options.Log.Warn("one run takes all partitions until the flow's pending steps are done; see flowrun state pending", "flow", v.flow.Name())
	}
	stopping, stopRun := context.WithCancel(f.exists)
	defer stopRun()
	defer context.AfterFunc(cancel, stopRun)()
	run = v.flow.Fire(ctx, host.Start{Trigger: trigger, Lease: lease, Stop: stopping.Done()})
	select {
	case <-lease.Stopping():
		cancelled = true
	default:
		cancelled = cancel.Err() != nil
	}
	switch {
	case run.Status == state.Succeeded, cancelled:
		return run, cancelled, nil
	case run.Status == state.Stopped, ctx.Err() != nil:
		return run, false, ErrBusy
	}
	return run, false, lease.Lost()
}

func (v *version) fires(trigger string) bool {
	triggers, _ := v.flow.Triggers()
	return slices.ContainsFunc(triggers, func(id string) bool { return strings.EqualFold(id, trigger) })
}
