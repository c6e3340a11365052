package timer

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // Windows and small containers have no zones of their own

	"github.com/robfig/cron/v3"
)

// schedule is a cron expression in a zone.
type schedule struct {
	spec cron.SpecSchedule
	zone *time.Location
	// lastDay is set if the days of the month include L. They are then 28 to 31 in spec, besides otherDays.
	lastDay   bool
	otherDays uint64
}

// starred is the bit that the parser sets in a field that is *.
const starred = 1 << 63

var parser = cron.NewParser(cron.SecondOptional | cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow | cron.Descriptor)

func loadZone(name string) (*time.Location, error) {
	if name == "" {
		return time.Local, nil
	}
	return time.LoadLocation(name)
}

func parseCron(text, zoneName string) (*schedule, error) {
	zone, err := loadZone(zoneName)
	if err != nil {
		return nil, err
	}
	if strings.Contains(text, "TZ=") || strings.Contains(text, "@every") {
		return nil, fmt.Errorf("%q holds more than a schedule; give a zone in TimeZone, and a fixed period in Interval", text)
	}
	fields := strings.Fields(strings.ToLower(text))
	if last := len(fields) - 1; last >= 4 { // crontab also calls Sunday 7, which the parser does not
		days := strings.Split(fields[last], ",")
		for i, day := range days {
			if day == "7" {
				days[i] = "0"
			} else if from, ok := strings.CutSuffix(day, "-7"); ok {
				days[i] = from + "-6,0"
			}
		}
		fields[last] = strings.Join(days, ",")
	}
	s := &schedule{zone: zone}
	if err := s.parse(fields); err != nil {
		return nil, fmt.Errorf("%q is not a cron schedule (%w); give minute, hour, day, month and weekday, as in 30 6 * * MON-FRI", text, err)
	}
	if s.next(time.Now()).IsZero() {
		return nil, fmt.Errorf("%q never comes due; check the day and the month", text)
	}
	return s, nil
}

// parse adds L, the last day of the month, to what the parser knows.
func (s *schedule) parse(fields []string) error {
	var days []string
	if len(fields) >= 5 {
		days = strings.Split(fields[len(fields)-3], ",")
	}
	if s.lastDay = slices.Contains(days, "l"); s.lastDay {
		fields[len(fields)-3] = strings.Join(slices.DeleteFunc(days, func(day string) bool { return day == "l" }), ",") + ","
	}
	parsed, err := parser.Parse(strings.Join(fields, " ")) // it reads a lone comma as no day at all
	if err != nil {
		return err
	}
	s.spec = *parsed.(*cron.SpecSchedule)
	s.spec.Location, s.otherDays = time.UTC, s.spec.Dom
	if s.lastDay {
		s.spec.Dom |= 1<<28 | 1<<29 | 1<<30 | 1<<31
	}
	return nil
}

// match returns the first time after t that the fields match on the clocks of a zone, or the zero time.
func (s *schedule) match(t time.Time, zone *time.Location) time.Time {
	spec := s.spec
	spec.Location = zone
	for t = spec.Next(t); s.lastDay && !t.IsZero() && !s.hasDay(t.In(zone)); {
		year, month, day := t.In(zone).Date()
		endOfDay := time.Date(year, month, day, 23, 59, 59, 0, zone)
		if endOfDay.After(t) {
			t = endOfDay
		}
		t = spec.Next(t)
	}
	return t
}

// hasDay tells the days that the schedule means from those that only stand in for L.
func (s *schedule) hasDay(t time.Time) bool {
	isLast := time.Date(t.Year(), t.Month(), t.Day()+1, 0, 0, 0, 0, time.UTC).Day() == 1
	return isLast || s.otherDays&(1<<t.Day()) != 0 || s.spec.Dow&starred == 0 && s.spec.Dow&(1<<t.Weekday()) != 0
}

// next returns the first slot after t, or the zero time.
func (s *schedule) next(t time.Time) time.Time {
	const everyHour = 1<<24 - 1
	if s.spec.Hour&everyHour == everyHour { // it keeps its pace through a change of the clocks
		return s.match(t, s.zone)
	}
	// Slots are times on the wall, so each comes once. One that the clocks jump over comes that much
	// later, which is why the search starts a little early.
	_, offset := t.In(s.zone).Zone()
	wall := t.UTC().Add(time.Duration(offset)*time.Second - 3*time.Hour)
	for wall = s.match(wall, time.UTC); !wall.IsZero(); wall = s.match(wall, time.UTC) {
		if slot := s.instant(wall); slot.After(t) {
			return slot
		}
	}
	return time.Time{}
}

// instant returns when the clocks first show wall, or would have if they had not been put forward.
func (s *schedule) instant(wall time.Time) time.Time {
	offsetAt := func(t time.Time) time.Duration {
		_, seconds := t.In(s.zone).Zone()
		return time.Duration(seconds) * time.Second
	}
	before, after := offsetAt(wall.Add(-24*time.Hour)), offsetAt(wall.Add(24*time.Hour))
	if offsetAt(wall.Add(-before)) != before && offsetAt(wall.Add(-after)) == after {
		return wall.Add(-after)
	}
	return wall.Add(-before)
}

// waiter returns a function that waits for the next slot, and reports whether it came before ctx ended.
// It watches the wall clock in short sleeps, so that setting the machine's clock neither skips a slot nor repeats one.
func (s *schedule) waiter(ctx context.Context) func() bool {
	slot := s.next(time.Now())
	return func() bool {
		for time.Now().Before(slot) {
			if !receive(ctx, time.After(min(time.Until(slot), 10*time.Second))) {
				return false
			}
		}
		due := !slot.IsZero()
		slot = s.next(time.Now())
		return due && ctx.Err() == nil
	}
}
