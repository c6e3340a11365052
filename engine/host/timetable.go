package host

import "time"

// Timetable is a trigger's schedule as data, for a cluster to keep. It has an Interval or Calendars.
type Timetable struct {
	Trigger  string // filled in by the runner
	Interval time.Duration
	// A run is due when any of the Calendars matches the time in Zone, an IANA name.
	Calendars  []Calendar
	Zone       string
	Cron       string // as the flow gives it
	RunOnStart bool
	// CatchUp asks for one run in place of those that came due while flowrun was down.
	CatchUp bool
}

// Calendar matches a time whose parts all have one of these values. No Years means any. Sunday is 0.
type Calendar struct{ Seconds, Minutes, Hours, Days, Months, Weekdays, Years []int }

// Timetabled is an engine.Scheduled trigger that also works on a cluster.
type Timetabled interface{ Timetable() Timetable }

// Predictable is an engine.Scheduled trigger that can tell its next time. Its Watch must not rely on
// fire to wait for the run.
type Predictable interface {
	// Next returns when the first run after t is due, or the zero time. Started is when Watch began.
	Next(started, t time.Time) time.Time
}
