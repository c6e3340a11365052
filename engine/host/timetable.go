package host

import "time"

// Timetable is a trigger's schedule as data, for a cluster to keep. It has an Interval or Calendars.
type Timetable struct {
	Trigger  string // filled in by the runner
	Interval time.Duration
	// A run is due when any of the Calendars matches the time in Zone, an IANA name.
	Calendars  []Calendar
	Zone       string
	RunOnStart bool
}

// Calendar matches a time whose parts all have one of these values. No Years means any. Sunday is 0.
type Calendar struct{ Seconds, Minutes, Hours, Days, Months, Weekdays, Years []int }

// Timetabled is an engine.Scheduled trigger that also works on a cluster.
type Timetabled interface{ Timetable() Timetable }
