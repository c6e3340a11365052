package timer

import (
	"slices"
	"testing"
	"time"

	"github.com/flowrun/flowrun/engine/host"
)

// The calendars match the wall clock, so the hour that comes twice is left out of the comparison.
func TestCalendarsHaveTheSlotsOfCron(t *testing.T) {
	for _, cron := range []string{"30 2 * * *", "0 6 1,15 * MON", "30 6 * * 6-7", "0 0 */10 2 *", "@weekly", "30 2 L * *", "0 6 15,L 2,4 MON"} {
		s, err := parseCron(cron, "Europe/Berlin")
		if err != nil {
			t.Fatal(err)
		}
		calendars := append(s.calendars(), s.jumpedSlots(2027)...)
		for at := time.Date(2027, 1, 1, 0, 0, 0, 0, s.zone); at.Month() < time.October; at = at.Add(30 * time.Minute) {
			matches := slices.ContainsFunc(calendars, func(c host.Calendar) bool {
				return slices.Contains(c.Seconds, 0) && slices.Contains(c.Minutes, at.Minute()) && slices.Contains(c.Hours, at.Hour()) &&
					slices.Contains(c.Days, at.Day()) && slices.Contains(c.Months, int(at.Month())) &&
					slices.Contains(c.Weekdays, int(at.Weekday())) && (c.Years == nil || slices.Contains(c.Years, at.Year()))
			})
			if due := s.next(at.Add(-time.Second)).Equal(at); matches != due {
				t.Errorf("%s at %s: the calendars say %v, and cron %v", cron, at, matches, due)
			}
		}
	}
}
