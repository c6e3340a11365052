package runner

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/flowrun/flowrun/batch"
	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/engine/host"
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
	f.Watch(watching, func(trigger string) {
		if watching.Err() == nil {
			f.Fire(ctx, host.Start{Trigger: trigger, Stop: f.stopping.Done()})
		}
	})
}

// Watch calls due whenever a trigger's schedule asks for a run, until ctx ends. Each trigger waits
// for its own call to return.
func (f *Flow) Watch(ctx context.Context, due func(trigger string)) {
	var watchers sync.WaitGroup
	for _, trigger := range f.repeating() {
		watchers.Go(func() { trigger.Node.(engine.Scheduled).Watch(ctx, func() { due(trigger.ID) }) })
	}
	watchers.Wait()
}

// NextRun returns when the first run by the clock is due after t, or the zero time if no trigger can tell.
func (f *Flow) NextRun(t time.Time) (first time.Time) {
	for _, trigger := range f.repeating() {
		if timer, ok := trigger.Node.(interface{ Next(time.Time) time.Time }); ok {
			if next := timer.Next(t); !next.IsZero() && (first.IsZero() || next.Before(first)) {
				first = next
			}
		}
	}
	return first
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
