package scheduler

import (
	"time"

	"github.com/flowrun/flowrun/engine/host"
	"github.com/flowrun/flowrun/engine/runner"
	"github.com/flowrun/flowrun/state"
)

// serveTick carries out a timer's run, unless it came due before a stopped run had ended: it would undo
// the stop. The caller holds the run lock.
func (f *Flow) serveTick(v *version, tick runner.Tick) {
	if tick.At.After(f.stoppedAt) {
		run := f.fire(v, host.Start{Trigger: tick.Trigger})
		if f.isRemoved() && run.Status == state.Stopped || f.scheduler.ctx.Err() != nil {
			return // the next start makes up for it
		}
	}
	tick.Served()
}

// forgetMissedTimes allows a nil version.
func (v *version) forgetMissedTimes() {
	if v != nil {
		v.flow.ForgetMissedTimes()
	}
}

// nextRun returns when a timer is next due, or the zero time. The caller holds f.mu.
func (f *Flow) nextRun(v *version) (first time.Time) {
	now := time.Now()
	if f.paused {
		return time.Time{}
	} else if f.scheduler.remote == nil {
		return v.flow.NextRun(now)
	}
	forecast := v.flow.Forecast(now, 1)
	for _, table := range v.timetables() {
		times := forecast[table.Trigger]
		if table.Interval > 0 { // its phase is the cluster's
			times = []time.Time{f.scheduler.remote.NextTick(f.ID, table, now)}
		}
		if len(times) > 0 && (first.IsZero() || times[0].Before(first)) {
			first = times[0]
		}
	}
	return first
}
