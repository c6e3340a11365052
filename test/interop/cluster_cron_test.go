//go:build interop

package interop

import (
	"fmt"
	"strings"
	"syscall"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"

	"github.com/flowrun/flowrun/state"
)

// cronFlow is a flow that has only a Timer, as Temporal knows it.
type cronFlow struct {
	*site
	client   client.Client
	schedule string
}

// tick is a time at which Temporal has started a flow, and the run that came of it, if any.
type tick struct {
	due time.Time
	run string
}

// addCronFlow returns once a worker has made the flow's schedule.
func (s *site) addCronFlow(name, timer string) cronFlow {
	s.put("flows/"+name+".json", `{"Nodes": [{"Id": "timer", "Type": "Timer", "Settings": `+timer+`}]}`)
	temporal, err := client.Dial(client.Options{HostPort: s.temporal.Address})
	must(s.T, err)
	s.Cleanup(temporal.Close)
	f := cronFlow{s, temporal, fmt.Sprintf("flowrun/%s/default/%s/timer", s.db.ID, name)}
	s.until("there is the schedule "+f.schedule, func() bool { return strings.Contains(s.schedules(), f.schedule) })
	return f
}

// pretendToPass has Temporal do now what it does while the clock goes from one time to another.
func (f cronFlow) pretendToPass(from, to time.Time) {
	must(f.T, f.client.ScheduleClient().GetHandle(f.Context(), f.schedule).Backfill(f.Context(), client.ScheduleBackfillOptions{
		Backfill: []client.ScheduleBackfill{{Start: from, End: to, Overlap: enums.SCHEDULE_OVERLAP_POLICY_BUFFER_ALL}}}))
}

// ticks returns those between two times that the workers have dealt with.
func (f cronFlow) ticks(from, to time.Time) (ticks []tick) {
	workflows, err := f.client.ListWorkflow(f.Context(), &workflowservice.ListWorkflowExecutionsRequest{
		Query: fmt.Sprintf("WorkflowId STARTS_WITH '%s' AND ExecutionStatus = 'Completed'", f.schedule)})
	must(f.T, err)
	for _, w := range workflows.Executions {
		var due time.Time
		must(f.T, converter.GetDefaultDataConverter().FromPayload(w.SearchAttributes.IndexedFields["TemporalScheduledStartTime"], &due))
		if due.After(from) && due.Before(to) {
			var outcomes []struct{ Run string }
			must(f.T, f.client.GetWorkflow(f.Context(), w.Execution.WorkflowId, w.Execution.RunId).Get(f.Context(), &outcomes))
			ticks = append(ticks, tick{due, outcomes[0].Run})
		}
	}
	return ticks
}

// repeatedHour passes a night in which the clocks are put back. Temporal gives a time twice in some zones, and once in others.
func (s *site) repeatedHour() {
	s.worker()
	for name, c := range map[string]struct {
		cron, zone  string
		ticks, runs int
	}{
		"west":   {"0,30 1 * * *", "America/New_York", 4, 2},
		"east":   {"0,30 2 * * *", "Europe/Berlin", 2, 2},
		"hourly": {"30 * 1-7 11 *", "America/New_York", 4, 4},
	} {
		zone, err := time.LoadLocation(c.zone)
		must(s.T, err)
		_, change := time.Date(time.Now().Year()+1, time.July, 1, 0, 0, 0, 0, zone).ZoneBounds()
		from, to := change.Add(-2*time.Hour), change.Add(2*time.Hour)
		f := s.addCronFlow(name, fmt.Sprintf(`{"Cron": %q, "TimeZone": %q}`, c.cron, c.zone))
		f.pretendToPass(from, to)
		s.until(name+" has had its ticks", func() bool { return len(f.ticks(from, to)) >= c.ticks })
		ticks, runs := f.ticks(from, to), 0
		for _, tick := range ticks {
			if tick.run != "" {
				runs++
			}
		}
		if runs != c.runs {
			s.Errorf("%s had %d runs, want %d: %v", name, runs, c.runs, ticks)
		}
	}
}

// catchUp has Cron times pass while no worker is up.
func (s *site) catchUp() {
	worker := s.worker()
	wanted := s.addCronFlow("wanted", `{"Cron": "*/2 * * * * *"}`)
	unwanted := s.addCronFlow("unwanted", `{"Cron": "@yearly", "TimeZone": "UTC", "CatchUp": false}`)
	worker.Signal(syscall.SIGTERM)
	worker.Expect(0)
	down := time.Now()
	twoYearsAgo := down.AddDate(-2, 0, -1)
	unwanted.pretendToPass(twoYearsAgo, down.Add(-time.Hour))
	s.until("a time has passed that Temporal does not even keep", func() bool {
		schedule, err := wanted.client.ScheduleClient().GetHandle(s.Context(), wanted.schedule).Describe(s.Context())
		must(s.T, err)
		return time.Since(down) > 8*time.Second && schedule.Info.NumActionsSkippedOverlap > 0
	})
	up := time.Now()
	s.worker()

	s.until("the timer goes on", func() bool { return len(wanted.ticks(up, time.Now())) > 0 })
	madeUp := 0
	for _, tick := range wanted.ticks(twoYearsAgo, up) {
		madeUp += len(s.runs("wanted", func(r state.Run) bool { return r.ID == tick.run && r.Start.After(up) }))
	}
	if madeUp != 1 {
		s.Errorf("%d runs have made up for the gap, want one: %v", madeUp, wanted.ticks(twoYearsAgo, up))
	}
	s.until("the unwanted times are dealt with", func() bool { return len(unwanted.ticks(twoYearsAgo, up)) >= 2 })
	if runs := s.runs("unwanted", func(state.Run) bool { return true }); len(runs) > 0 {
		s.Errorf("without CatchUp, there were the runs %v", runs)
	}
}
