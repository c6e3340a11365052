package cluster

import (
	"time"

	"github.com/flowrun/flowrun/engine/host"
)

// When the clocks are put back, Temporal gives a Cron's time at both of its showings in some zones, and only at
// the second in others. So the second is dropped only if the first is known to have come.

// span holds the times from From to Until, with both.
type span struct{ From, Until time.Time }

func (s span) holds(t time.Time) bool { return !t.Before(s.From) && !t.After(s.Until) }

// shownAgain returns the span in which the clocks repeat the times of day up to due, if they are about to be put
// back. There is none for an Interval, or for a Cron of every hour, since those keep their pace.
func shownAgain(table host.Timetable, due time.Time) (again span, exists bool) {
	zone, err := time.LoadLocation(table.Zone)
	if err != nil || len(table.Calendars) == 0 || len(table.Calendars[0].Hours) == 24 {
		return span{}, false
	}
	_, change := due.In(zone).ZoneBounds()
	_, before := due.In(zone).Zone()
	_, after := change.Zone()
	again = span{change, due.Add(time.Duration(before-after) * time.Second)}
	return again, !change.IsZero() && !again.Until.Before(change)
}

// noteFirstShowing makes the job obsolete that would repeat this one after the clocks are put back.
func (c *Cluster) noteFirstShowing(j job, table host.Timetable) {
	again, exists := shownAgain(table, j.Due)
	if !exists {
		return
	}
	c.updateOverdue(j.Flow, func(o *overdue) {
		if o.Repeated == nil {
			o.Repeated = map[string]span{}
		}
		o.Repeated[j.Trigger] = again
	})
}
