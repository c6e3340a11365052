package draft

import (
	"slices"

	"github.com/flowrun/flowrun/engine/host"
	"github.com/flowrun/flowrun/engine/runner"
	"github.com/flowrun/flowrun/flows"
)

// schedule is when a trigger fires: at an interval, by the clock in a zone, or never by itself.
type schedule struct {
	Milliseconds int64  `json:",omitzero"`
	Zone         string `json:",omitzero"`
	RunOnStart   bool
}

// schedules returns those of the timers whose settings are in order, by their ids.
func schedules(flow *runner.Flow, problems flows.Problems) map[string]schedule {
	all := map[string]schedule{}
	for _, trigger := range flow.TriggerNodes() {
		t, isTimer := trigger.Node.(host.Timetabled)
		if !isTimer || slices.ContainsFunc(problems, func(p flows.Problem) bool { return p.Node == trigger.ID && p.Setting != "" }) {
			continue
		}
		table := t.Timetable()
		all[trigger.ID] = schedule{Milliseconds: table.Interval.Milliseconds(), Zone: table.Zone, RunOnStart: table.RunOnStart}
	}
	return all
}
