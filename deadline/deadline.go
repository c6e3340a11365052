// Package deadline is the calendar of a flow's Deadline: when files are due, and which files count.
package deadline

import (
	"cmp"
	"time"
)

// Deadline is the settings under a flow's Deadline.
type Deadline struct {
	By       TimeOfDay  `required:"true" doc:"The time of day by which the files have to be taken, such as 07:00."`
	Files    int        `default:"1" min:"1" doc:"How many files are due."`
	From     TimeOfDay  `default:"00:00" doc:"The time of day from which files count. One that is not before By means the day before."`
	TimeZone Zone       `doc:"The zone of these times, such as Europe/Berlin. By default, this machine's."`
	Days     []Weekdays `doc:"The days on which files are due, such as Mon-Fri, or a list of them. By default, every day."`
	Holidays []Holidays `doc:"The days on which none are due: a calendar such as US, DE-BY or ECB, a date such as 2027-12-24, a yearly one such as 12-24, or a list of them."`
}

// Period is the time in which files count for one deadline. Those after Due are late.
type Period struct{ Opens, Due time.Time }

// searchDays bounds the search for a day with a deadline, which Holidays could make endless.
const searchDays = 3660

// Next returns the first period that is due after t.
func (d *Deadline) Next(t time.Time) Period {
	return d.search(t, -1, 1, func(p Period) bool { return p.Due.After(t) })
}

// Current returns the period for which a file that is taken at t counts: the last to have opened.
func (d *Deadline) Current(t time.Time) Period {
	return d.search(t, 2, -1, func(p Period) bool { return !p.Opens.After(t) })
}

// search goes through the days, from some days after that of t, until a period fits or searchDays are over.
func (d *Deadline) search(t time.Time, firstDay, step int, fits func(Period) bool) (p Period) {
	year, month, day := t.In(d.Zone()).Date()
	for i := range searchDays {
		date := time.Date(year, month, day+firstDay+i*step, 0, 0, 0, 0, time.UTC)
		p = Period{Opens: d.From.on(date, d.Zone()), Due: d.By.on(date, d.Zone())}
		if d.From.seconds >= d.By.seconds {
			p.Opens = d.From.on(date.AddDate(0, 0, -1), d.Zone())
		}
		if fits(p) && d.appliesOn(date) {
			break
		}
	}
	return p
}

// Zone returns the zone of the deadline's times.
func (d *Deadline) Zone() *time.Location { return cmp.Or(d.TimeZone.location, time.Local) }

func (d *Deadline) appliesOn(date time.Time) bool {
	applies := len(d.Days) == 0
	for _, days := range d.Days {
		applies = applies || days.has[date.Weekday()]
	}
	for _, holidays := range d.Holidays {
		applies = applies && !holidays.include(date)
	}
	return applies
}
