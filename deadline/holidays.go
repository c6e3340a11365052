package deadline

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/rickar/cal/v2"
)

// Holidays is a setting that names calendars, dates or yearly dates, with commas between them.
type Holidays struct{ days []*cal.Holiday }

// UnmarshalText implements encoding.TextUnmarshaler.
func (h *Holidays) UnmarshalText(text []byte) error {
	for name := range strings.SplitSeq(string(text), ",") {
		days, err := holidaysNamed(strings.TrimSpace(name))
		if err != nil {
			return err
		}
		h.days = append(h.days, days...)
	}
	return nil
}

func holidaysNamed(name string) ([]*cal.Holiday, error) {
	for _, layout := range []string{"2006-1-2", "01-02"} { // the year 0 of the second stands for every year
		if date, err := time.Parse(layout, name); err == nil {
			return []*cal.Holiday{{StartYear: date.Year(), EndYear: date.Year(), Month: date.Month(), Day: date.Day(), Func: cal.CalcDayOfMonth}}, nil
		}
	}
	known := calendars()
	if days := known[strings.ToUpper(name)]; days != nil || name == "" {
		return days, nil
	}
	return nil, fmt.Errorf("%q is neither a date, such as 2027-12-24 or 12-24, nor one of the calendars %s", name, strings.Join(slices.Sorted(maps.Keys(known)), ", "))
}

// include also holds for the weekday on which a holiday is observed.
func (h Holidays) include(date time.Time) bool {
	actual, observed, _ := (&cal.Calendar{Holidays: h.days}).IsHoliday(date)
	return actual || observed
}
