package ftp

import (
	"cmp"
	"strconv"
	"strings"
	"time"
)

const (
	day  = 24 * time.Hour
	year = 366 * day
	// zoneSlack is the farthest that any zone lies from UTC.
	zoneSlack = 14 * time.Hour
	// halfYear is the age up to which "ls" shows a file's time of day instead of its year.
	halfYear = 186 * day
)

// parseTimestamp reads the UTC times of MDTM and MLSD. It returns zero for anything else.
func parseTimestamp(text string) time.Time {
	t, _ := time.Parse("20060102150405", text)
	return t
}

// fromWallClock turns a reading of the server's clock, which is right to within precision, into a time and
// its slack.
func (p parser) fromWallClock(wall time.Time, precision time.Duration) (time.Time, time.Duration) {
	if p.zone == nil {
		return wall, precision + zoneSlack
	}
	t := time.Date(wall.Year(), wall.Month(), wall.Day(), wall.Hour(), wall.Minute(), wall.Second(), 0, p.zone)
	// Around a change of the clocks, one reading stands for two times.
	_, before := t.Add(-time.Hour).Zone()
	_, after := t.Add(time.Hour + precision).Zone()
	return t.UTC(), precision + (time.Duration(before-after) * time.Second).Abs()
}

// parseUnixTime reads the date that words start with, and says how many it took: none if there is no date.
func (l *listing) parseUnixTime(words []string) (t time.Time, slack time.Duration, used int) {
	if len(words) >= 2 && len(words[0]) == len(time.DateOnly) && words[0][4] == '-' {
		if len(words) > 3 {
			if t, err := time.Parse("2006-01-02 15:04:05 -0700", strings.Join(words[:3], " ")); err == nil {
				return t.UTC(), 0, 3
			}
		}
		if t, slack = l.parseTime(words[0] + " " + words[1]); !t.IsZero() {
			return t, slack, 2
		}
	}
	if len(words) < 3 {
		return t, 0, 0
	}
	month, dayWord := parseMonth(words[0]), words[1]
	if month == 0 {
		month, dayWord = parseMonth(words[1]), words[0]
	}
	dayOfMonth, err := strconv.Atoi(strings.TrimSuffix(dayWord, "."))
	if month == 0 || err != nil || dayOfMonth < 1 || dayOfMonth > 31 {
		return t, 0, 0
	}
	if y := parseSize(words[2]); y >= 1000 && len(words[2]) == 4 {
		t, slack = l.fromWallClock(time.Date(int(y), month, dayOfMonth, 0, 0, 0, 0, time.UTC), day)
		return t, slack, 3
	}
	clock, err := time.Parse("15:04", words[2])
	if err != nil {
		return t, 0, 0
	}
	// The year is the latest that does not put the file in the future; eight reach any 29 February.
	for y := l.now.Year() + 1; y >= l.now.Year()-8; y-- {
		wall := time.Date(y, month, dayOfMonth, clock.Hour(), clock.Minute(), 0, 0, time.UTC)
		if age := l.now.Sub(wall); wall.Day() == dayOfMonth && age > -day {
			if t, slack = l.fromWallClock(wall, time.Minute); age > halfYear {
				slack += age.Truncate(year) + year // the server's clock may as well be ahead
			}
			return t, slack, 3
		}
	}
	return t, 0, 0
}

// parseMonth knows the short English and German names, the latter in UTF-8 and Latin-1.
func parseMonth(word string) time.Month {
	if word == "M\xe4r" {
		return time.March
	}
	switch strings.ToLower(strings.TrimSuffix(word, ".")) {
	case "jan", "jän":
		return time.January
	case "feb":
		return time.February
	case "mar", "mär", "märz", "mrz":
		return time.March
	case "apr":
		return time.April
	case "may", "mai":
		return time.May
	case "jun", "juni":
		return time.June
	case "jul", "juli":
		return time.July
	case "aug":
		return time.August
	case "sep", "sept":
		return time.September
	case "oct", "okt":
		return time.October
	case "nov":
		return time.November
	case "dec", "dez":
		return time.December
	}
	return 0
}

// parseTime reads a date with an optional time of day, in the spellings of DOS, VMS and ISO listings
// and of "ls". It returns zero for any other.
func (l *listing) parseTime(text string) (time.Time, time.Duration) {
	words := strings.Fields(text)
	if len(words) == 0 {
		return time.Time{}, 0
	}
	if len(words) == 3 && (parseMonth(words[0]) != 0 || parseMonth(words[1]) != 0) {
		t, slack, _ := l.parseUnixTime(words)
		return t, slack
	}
	if t, err := time.Parse(time.RFC3339, words[0]); err == nil {
		return t.UTC(), 0
	}
	if wall := parseTimestamp(strings.Join(words, "")); !wall.IsZero() {
		return l.fromWallClock(wall, 0)
	}
	dateText, clockText, _ := strings.Cut(strings.ToUpper(words[0]+" "+strings.Join(words[1:], "")), " ")
	date, _ := parseAny(dateText, "2006-01-02", "2006/01/02", "20060102", "2-Jan-2006", "2.1.2006", "2.1.06")
	var doubt time.Duration
	if date.IsZero() {
		dateText = strings.ReplaceAll(dateText, "/", "-")
		monthFirst, _ := parseAny(dateText, "01-02-06", "01-02-2006")
		dayFirst, _ := parseAny(dateText, "02-01-06", "02-01-2006")
		// Only AM or PM shows that the month comes first.
		if date = cmp.Or(monthFirst, dayFirst); !dayFirst.IsZero() && !strings.HasSuffix(clockText, "M") {
			doubt = date.Sub(dayFirst).Abs()
		}
	}
	if date.IsZero() {
		return date, 0
	}
	precision := day
	if clock, layout := parseAny(clockText, "15:04", "3:04PM", "15:04:05", "3:04:05PM"); layout != "" {
		date = time.Date(date.Year(), date.Month(), date.Day(), clock.Hour(), clock.Minute(), clock.Second(), 0, time.UTC)
		if precision = time.Minute; strings.Contains(layout, "05") {
			precision = 0
		}
	} else if clockText != "" {
		return time.Time{}, 0
	}
	t, slack := l.fromWallClock(date, precision)
	return t, slack + doubt
}

func parseAny(text string, layouts ...string) (t time.Time, layout string) {
	for _, layout := range layouts {
		if t, err := time.Parse(layout, text); err == nil {
			return t, layout
		}
	}
	return time.Time{}, ""
}
