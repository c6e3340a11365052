package deadline

import (
	"fmt"
	"regexp"
	"strings"
	"time"
	_ "time/tzdata" // Windows and small containers have no zones of their own
)

// TimeOfDay is a setting such as 07:00, 7:00:30 or 7am.
type TimeOfDay struct{ seconds int }

// UnmarshalText implements encoding.TextUnmarshaler.
func (t *TimeOfDay) UnmarshalText(text []byte) error {
	spelled := strings.ToLower(strings.ReplaceAll(string(text), " ", ""))
	if spelled == "24:00" {
		t.seconds = 24 * 3600
		return nil
	}
	for _, layout := range []string{"15:04", "15:04:05", "3pm", "3:04pm"} {
		if parsed, err := time.Parse(layout, spelled); err == nil {
			t.seconds = parsed.Hour()*3600 + parsed.Minute()*60 + parsed.Second()
			return nil
		}
	}
	return fmt.Errorf("%q is no time of day; write it as 07:00 or 18:30, and give a zone in TimeZone", text)
}

func (t TimeOfDay) on(date time.Time, zone *time.Location) time.Time {
	return time.Date(date.Year(), date.Month(), date.Day(), 0, 0, t.seconds, 0, zone)
}

// Zone is a setting that names a time zone.
type Zone struct{ location *time.Location }

// UnmarshalText implements encoding.TextUnmarshaler.
func (z *Zone) UnmarshalText(text []byte) (err error) {
	name := strings.TrimSpace(string(text))
	if name == "" {
		return nil
	}
	if z.location, err = time.LoadLocation(name); err != nil {
		return fmt.Errorf("%q is no time zone; give one such as UTC or Europe/Berlin, with its capitals", name)
	}
	return nil
}

// Weekdays is a setting such as Mon-Fri, or Monday, Thursday.
type Weekdays struct{ has [7]bool }

// UnmarshalText implements encoding.TextUnmarshaler.
func (w *Weekdays) UnmarshalText(text []byte) error {
	for part := range strings.SplitSeq(string(text), ",") {
		ends := regexp.MustCompile(`[-–]| to `).Split(part, 2)
		first, last := weekday(ends[0]), weekday(ends[len(ends)-1])
		if first < 0 || last < 0 {
			return fmt.Errorf("%q names no days of the week; write them as Mon-Fri, or as Mon, Thu", strings.TrimSpace(part))
		}
		for day := first; day != last; day = (day + 1) % 7 {
			w.has[day] = true
		}
		w.has[last] = true
	}
	return nil
}

// weekday returns the day whose name starts with two or more given letters, or -1.
func weekday(name string) time.Weekday {
	name = strings.ToLower(strings.TrimSpace(name))
	for day := range time.Weekday(7) {
		if len(name) >= 2 && strings.HasPrefix(strings.ToLower(day.String()), name) {
			return day
		}
	}
	return -1
}
