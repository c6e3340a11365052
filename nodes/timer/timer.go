// Package timer is the Timer node.
package timer

import (
	"context"
	"time"

	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/pins"
)

// Type declares the node.
var Type = engine.Trigger("Timer", `Starts a run at an interval, or on a cron schedule.
With neither, it fires only under flowrun run --once. Runs never overlap: one that comes due meanwhile starts afterwards. A failed run does not stop the timer.`,
	(*node).begin)

type node struct {
	Output engine.Output[pins.NoInputData] `doc:"Fires at the start of each run."`

	Interval   time.Duration `doc:"The time from one start to the next, such as 30s or 5m."`
	Cron       string        `doc:"Minute, hour, day, month and weekday, such as 30 6 * * MON-FRI; or @hourly, @daily and so on. L is the last day of the month, as in 0 18 L * *. Seconds may come first as a sixth field. When the clocks change, no time of day is skipped or repeated."`
	TimeZone   string        `doc:"The zone of Cron, such as Europe/Berlin. By default, the machine's."`
	RunOnStart *bool         `doc:"Run once as soon as the flow starts. By default, true for Interval and false for Cron."`
	CatchUp    bool          `default:"true" doc:"If times of Cron have passed while flowrun was down, run once as soon as it is back. Times that pass during a pause are never made up for."`
}

func (n *node) Check(c *engine.Checker) {
	c.Imply("RunOnStart", n.Cron == "")
	if c.Given("Interval") && n.Interval < time.Millisecond {
		c.Errorf("Interval", "give a time of 1ms or more, such as 5m")
	}
	if n.Interval > 0 && n.Cron != "" {
		c.Errorf("Cron", "a timer has either Interval or Cron; remove one, or add a second Timer")
	}
	if _, err := loadZone(n.TimeZone); err != nil {
		c.Errorf("TimeZone", "%q is not a time zone; give an IANA name, such as Europe/Berlin or UTC", n.TimeZone)
	} else if n.Cron != "" {
		if _, err := parseCron(n.Cron, n.TimeZone); err != nil {
			c.Errorf("Cron", "%v", err)
		}
	}
}

func (n *node) begin(*engine.Call) error { return n.Output.Emit(pins.NoInputData{}) }

func (n *node) Repeats() bool { return n.Interval > 0 || n.Cron != "" }

// Next implements host.Predictable. It gives Cron's times in their zone.
func (n *node) Next(started, t time.Time) time.Time {
	if n.Interval > 0 {
		return started.Add((t.Sub(started)/n.Interval + 1) * n.Interval)
	}
	schedule, err := parseCron(n.Cron, n.TimeZone)
	if err != nil { // in a draft
		return time.Time{}
	}
	return schedule.next(t).In(schedule.zone)
}

func (n *node) Watch(ctx context.Context, fire func()) {
	var wait func() bool
	if n.Cron != "" {
		schedule, _ := parseCron(n.Cron, n.TimeZone) // Check has passed it
		wait = schedule.waiter(ctx)
	} else {
		ticker := time.NewTicker(n.Interval)
		defer ticker.Stop()
		wait = func() bool { return receive(ctx, ticker.C) }
	}
	if n.runsOnStart() {
		fire()
	}
	for wait() {
		fire()
	}
}

func (n *node) runsOnStart() bool {
	return n.RunOnStart == nil && n.Cron == "" || n.RunOnStart != nil && *n.RunOnStart
}

// receive waits for a tick, and reports whether ctx is still alive.
func receive(ctx context.Context, ticks <-chan time.Time) bool {
	select {
	case <-ticks:
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
