package runner

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/flowrun/flowrun/batch"
	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/engine/host"
	"github.com/flowrun/flowrun/state"
)

// timers returns the triggers that can have a schedule.
func (f *Flow) timers() []host.Trigger {
	return slices.DeleteFunc(f.TriggerNodes(), func(t host.Trigger) bool {
		_, isTimer := t.Node.(engine.Scheduled)
		return !isTimer
	})
}

// repeating returns those that have one.
func (f *Flow) repeating() []host.Trigger {
	return slices.DeleteFunc(f.timers(), func(t host.Trigger) bool { return !t.Node.(engine.Scheduled).Repeats() })
}

// Repeats reports whether any trigger has a schedule, without which Serve has nothing to do.
func (f *Flow) Repeats() bool { return len(f.repeating()) > 0 }

// Serve finishes what the journal holds, and then runs the flow on its triggers' schedules until
// Stop is called or ctx ends. A run that fails does not end it.
func (f *Flow) Serve(ctx context.Context) {
	if steps, err := batch.PendingSteps(f.state); len(steps) > 0 || err != nil {
		f.Fire(ctx, host.Start{Stop: f.stopping.Done()})
	}
	watching, cancel := context.WithCancel(f.stopping)
	defer cancel()
	defer context.AfterFunc(ctx, cancel)()
	f.Watch(watching, func(tick Tick) {
		if watching.Err() != nil {
			return
		}
		if run := f.Fire(ctx, host.Start{Trigger: tick.Trigger, Stop: f.stopping.Done()}); run.Status != state.Stopped && ctx.Err() == nil {
			tick.Served()
		}
	})
}

// Tick is a trigger's request for a run.
type Tick struct {
	Trigger string
	// At is when it came due.
	At time.Time
	// Served must be called once the run has ended or is not wanted, but not if a shutdown has cut it short.
	// Without that, the next Watch makes up for a time of a Cron.
	Served func()
}

// Watch calls due whenever a trigger's schedule asks for a run, until ctx ends. Each trigger waits
// for its own call to return, and the times that pass meanwhile make one tick.
func (f *Flow) Watch(ctx context.Context, due func(Tick)) {
	started := time.Now()
	f.watchStarted.Store(&started)
	served := f.servedTimes()
	missed := served.begin(started)
	var watchers sync.WaitGroup
	for _, trigger := range f.repeating() {
		fire := func(at time.Time) {
			begun := time.Now()
			due(Tick{trigger.ID, at, func() { served.advance(trigger.ID, begun) }})
		}
		watchers.Go(func() { watch(ctx, trigger.Node.(engine.Scheduled), slices.Contains(missed, trigger.ID), fire) })
	}
	watchers.Wait()
}

// watch keeps a timer going during its runs, in order to learn when each came due.
func watch(ctx context.Context, timer engine.Scheduled, catchUp bool, fire func(at time.Time)) {
	if _, ok := timer.(host.Predictable); !ok {
		timer.Watch(ctx, func() { fire(time.Now()) })
		return
	}
	waiting := make(chan time.Time, 1)
	if catchUp {
		waiting <- time.Now()
	}
	go func() {
		defer close(waiting)
		timer.Watch(ctx, func() {
			select {
			case waiting <- time.Now():
			default:
			}
		})
	}()
	for at := range waiting {
		if ctx.Err() == nil {
			fire(at)
		}
	}
}

// NextRun returns when the first run by the clock is due after t, or the zero time if no trigger can tell.
func (f *Flow) NextRun(t time.Time) (first time.Time) {
	started := cmp.Or(f.watchStarted.Load(), &t)
	for _, trigger := range f.repeating() {
		if timer, ok := trigger.Node.(host.Predictable); ok {
			if next := timer.Next(*started, t); !next.IsZero() && (first.IsZero() || next.Before(first)) {
				first = next
			}
		}
	}
	return first
}

// Forecast returns the next count times of each trigger that can tell, by its id, for a flow that starts at t.
func (f *Flow) Forecast(t time.Time, count int) map[string][]time.Time {
	times := map[string][]time.Time{}
	for _, trigger := range f.repeating() {
		if timer, ok := trigger.Node.(host.Predictable); ok {
			for next := timer.Next(t, t); !next.IsZero() && len(times[trigger.ID]) < count; next = timer.Next(t, next) {
				times[trigger.ID] = append(times[trigger.ID], next)
			}
		}
	}
	return times
}

// Timetables returns the schedules of the triggers, by their ids, for a cluster to keep.
func (f *Flow) Timetables() (all []host.Timetable) {
	for _, trigger := range f.repeating() {
		if timer, ok := trigger.Node.(host.Timetabled); ok {
			table := timer.Timetable()
			table.Trigger = trigger.ID
			all = append(all, table)
		}
	}
	return all
}
