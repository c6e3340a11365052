package scheduler

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/flowrun/flowrun/engine/host"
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

// Plan is that of the newest version, also while a run holds it up. It reports false if none is usable.
func (f *Flow) Plan() (Plan, bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	v := cmp.Or(f.next, f.current)
	if v == nil {
		return Plan{}, false
	}
	plan := Plan{Partitions: v.flow.Partitions(), Paused: f.paused}
	if plan.Triggers, _ = v.flow.Triggers(); !f.paused {
		plan.Timetables = v.timetables()
	}
	return plan, true
}

// Work carries out a run under a lease of its own. Closing stop lets the file in hand commit. The
// run is void, and is to be done again, when there is an error; cancelled says that a user stopped it.
func (f *Flow) Work(trigger string, part state.Partition, stop <-chan struct{}) (run state.Run, cancelled bool, err error) {
	// One run of a flow at a time keeps MaxConnections, and spreads partitions over the workers.
	if !f.tryTurn() {
		return run, false, ErrBusy
	}
	defer f.endTurn()
	v := f.inUse()
	if f.isGone() {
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
	if lease.Tenure().Partition != part {
		f.scheduler.options.Log.Warn("one run takes all partitions until the flow's pending steps are done; see flowrun state pending", "flow", v.flow.Name())
	}
	start := host.Start{Trigger: trigger, Lease: lease, Stop: make(chan struct{})}
	go func() {
		defer close(start.Stop)
		select {
		case <-stop:
		case <-f.gone:
		case <-ctx.Done():
		}
	}()
	run = v.flow.Fire(ctx, start)
	switch cancelled = closed(stop) || closed(lease.Stopping()); {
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

func closed(signal <-chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}
