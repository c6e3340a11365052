package timer

import (
	"cmp"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/flowrun/flowrun/engine/host"
)

// Timetable implements host.Timetabled.
func (n *node) Timetable() host.Timetable {
	table := host.Timetable{Interval: n.Interval, RunOnStart: n.runsOnStart()}
	if n.Cron != "" {
		table.Cron, table.CatchUp = n.Cron, n.CatchUp
		table.Zone = cmp.Or(n.TimeZone, machineZone())
		s, _ := parseCron(n.Cron, table.Zone) // Check has passed it
		table.Calendars = append(s.calendars(), s.jumpedSlots(time.Now().Year())...)
	}
	return table
}

// machineZone returns the name of time.Local, which Go does not tell.
func machineZone() string {
	name, given := os.LookupEnv("TZ")
	if !given {
		name, _ = os.Readlink("/etc/localtime")
	}
	if _, below, ok := strings.Cut(name, "zoneinfo/"); ok {
		name = below
	}
	zone, err := time.LoadLocation(strings.TrimPrefix(name, ":"))
	if err != nil || zone == time.Local {
		return "UTC"
	}
	return zone.String()
}

func (s *schedule) calendars() []host.Calendar {
	const all = starred - 1
	values := func(bits uint64, first, last int) (set []int) {
		for value := first; value <= last; value++ {
			if bits&(1<<value) != 0 {
				set = append(set, value)
			}
		}
		return set
	}
	on := func(days, weekdays uint64) host.Calendar {
		return host.Calendar{Seconds: values(s.spec.Second, 0, 59), Minutes: values(s.spec.Minute, 0, 59), Hours: values(s.spec.Hour, 0, 23),
			Days: values(days, 1, 31), Months: values(s.spec.Month, 1, 12), Weekdays: values(weekdays, 0, 6)}
	}
	calendars := []host.Calendar{on(s.otherDays, s.spec.Dow)}
	if (s.spec.Dom|s.spec.Dow)&starred == 0 {
		calendars = []host.Calendar{on(s.otherDays, all), on(all, s.spec.Dow)} // to cron, either is enough
	}
	if s.lastDay {
		calendars = append(calendars, onLastDays(on(all, all))...)
	}
	return slices.DeleteFunc(calendars, func(c host.Calendar) bool { return len(c.Days) == 0 || len(c.Months) == 0 })
}

// onLastDays narrows a calendar to the last day of each of its months.
func onLastDays(c host.Calendar) []host.Calendar {
	on := func(day int, years []int, months ...int) host.Calendar {
		narrowed := c
		narrowed.Days, narrowed.Years = []int{day}, years
		narrowed.Months = slices.DeleteFunc(months, func(month int) bool { return !slices.Contains(c.Months, month) })
		return narrowed
	}
	var commonYears []int
	for year := 2025; year < 2100; year++ { // Temporal's calendars end there
		if year%4 != 0 {
			commonYears = append(commonYears, year)
		}
	}
	return []host.Calendar{on(31, nil, 1, 3, 5, 7, 8, 10, 12), on(30, nil, 4, 6, 9, 11), on(29, nil, 2), on(28, commonYears, 2)}
}

// jumpedSlots returns a run for each time, in this year and the next, that the clocks jump over a slot.
func (s *schedule) jumpedSlots(year int) (extra []host.Calendar) {
	for at := time.Date(year, 1, 1, 0, 0, 0, 0, s.zone); ; {
		_, before := at.Zone()
		if _, at = at.ZoneBounds(); at.IsZero() || at.Year() > year+1 {
			return extra
		}
		_, after := at.Zone()
		wall := at.UTC().Add(time.Duration(before) * time.Second)
		if slot := s.match(wall.Add(-time.Second), time.UTC); slot.Sub(wall) < time.Duration(after-before)*time.Second {
			t := s.instant(slot).In(s.zone)
			extra = append(extra, host.Calendar{Seconds: []int{t.Second()}, Minutes: []int{t.Minute()}, Hours: []int{t.Hour()},
				Days: []int{t.Day()}, Months: []int{int(t.Month())}, Weekdays: []int{int(t.Weekday())}, Years: []int{t.Year()}})
		}
	}
}
