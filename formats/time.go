package formats

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/flowrun/flowrun/pins"
)

var (
	errNotTime   = errors.New("is not a date in a known form; correct it, or set the column's Format, such as dd/MM/yyyy")
	errDayOrder  = errors.New("could have the day or the month first; set the column's Format, such as dd/MM/yyyy or MM/dd/yyyy")
	errTimeOfDay = errors.New("has a time of day; make the column's Type datetime")
)

// times reads the dates or the times of one column.
type times struct {
	dateOnly bool
	format   string // the setting; if it is empty, layout is the last one that fitted
	layout   string
	unsure   bool   // layout fitted a value such as 01/01/2026, which shows no order
	order    string // dayFirst or monthFirst, once a value has shown which

	digits       *digitDate // nil unless the column has dates in such a format
	bareFraction int        // the digits of a format that ends as ssfff does
	latestYear   int        // that a year of two digits may stand for; 0 if the format has none
}

const defaultYearsAhead = 20

func hasShortYear(format string) bool { return strings.Count(format, "y") == 2 }

const dayFirst, monthFirst = "2/1/2006", "1/2/2006"

func timeConverter(c Column, thisYear int) (Converter, error) {
	t := &times{dateOnly: pins.Type(c.Type) == pins.Date, format: c.Format}
	if hasShortYear(c.Format) {
		t.latestYear = thisYear + *cmp.Or(c.MaxYearsAhead, new(defaultYearsAhead))
	}
	if t.dateOnly {
		t.digits = newDigitDate(c.Format)
	}
	var err error
	if c.Format != "" {
		format := c.Format
		if whole := strings.TrimRight(format, "fS"); whole != format && strings.HasSuffix(whole, "s") {
			format, t.bareFraction = whole, len(format)-len(whole) // Go reads a fraction after any seconds
		}
		t.layout, err = goLayout(strings.ReplaceAll(format, "_", underscore))
	}
	return t.append, err
}

func (t *times) append(out, text []byte) ([]byte, error) {
	if withISO, ok := t.appendISO(out, text); ok {
		return withISO, nil
	}
	if withDate, ok := t.digits.append(out, text); ok {
		return withDate, nil
	}
	value := string(text)
	if t.format != "" {
		value = t.respell(value)
	}
	parsed, err := time.Parse(t.layout, value)
	switch {
	case err != nil && t.format != "":
		return nil, fmt.Errorf("is not a date in the Format %s", t.format)
	case err != nil || t.unsure:
		if parsed, err = t.findLayout(value); err != nil {
			return nil, err
		}
	}
	if t.latestYear > 0 {
		year := t.latestYear - ((t.latestYear-parsed.Year())%100+100)%100
		moved := parsed.AddDate(year-parsed.Year(), 0, 0)
		if moved.Day() != parsed.Day() {
			return nil, fmt.Errorf("is no date in %d; correct it, or the column's MaxYearsAhead", year)
		}
		parsed = moved
	}
	switch hour, minute, second := parsed.Clock(); {
	case t.dateOnly && t.format == "" && hour+minute+second+parsed.Nanosecond() > 0:
		return nil, errTimeOfDay
	case t.dateOnly:
		return parsed.AppendFormat(out, time.DateOnly), nil
	case strings.Contains(t.layout, "Z07"), strings.HasSuffix(t.layout, " UTC"):
		return parsed.AppendFormat(out, time.RFC3339Nano), nil
	}
	return parsed.AppendFormat(out, "2006-01-02T15:04:05.999999999"), nil
}

// appendISO is the short way for the commonest values, which are in our own form but for a space.
func (t *times) appendISO(out, text []byte) ([]byte, bool) {
	const date, clock = len(time.DateOnly), len(time.DateTime)
	hasClock := !t.dateOnly && (len(text) == clock || len(text) == clock+1 && text[clock] == 'Z') &&
		(text[date] == 'T' || text[date] == ' ') && text[clock-len(":00")] == ':'
	if t.format != "" || len(text) != date && !hasClock || text[4] != '-' {
		return nil, false
	}
	start := len(out)
	out = append(out, text...)
	if hasClock {
		out[start+date] = 'T'
	} else if !t.dateOnly {
		out = append(out, "T00:00:00"...)
	}
	_, _, ok := pins.ParseTime(out[start:])
	return out, ok
}

// respell makes a value fit what a Go layout can say: there, an underscore means padding, and a
// fraction of a second needs a point.
func (t *times) respell(value string) string {
	if point := len(value) - t.bareFraction; t.bareFraction > 0 && point > 0 {
		value = value[:point] + "." + value[point:]
	}
	return strings.ReplaceAll(value, "_", underscore)
}

const underscore = "~" // what stands for one in a layout

// findLayout tries the common forms, and remembers the one that fits.
func (t *times) findLayout(value string) (time.Time, error) {
	for _, date := range [...]string{
		"2006-1-2", "2006/1/2", "2006.1.2", "20060102", "2 Jan 2006", "2 January 2006", "2-Jan-2006",
		"Jan 2, 2006", "January 2, 2006", "Jan 2 2006", "January 2 2006",
	} {
		if parsed, layout := parseWithClock(date, value); layout != "" {
			t.layout, t.unsure = layout, false
			return parsed, nil
		}
	}
	for _, mark := range [...]string{"/", ".", "-"} {
		byDay, dayLayout := parseWithClock(strings.ReplaceAll(dayFirst, "/", mark), value)
		byMonth, monthLayout := parseWithClock(strings.ReplaceAll(monthFirst, "/", mark), value)
		// Nobody puts the month first between points.
		day, month := dayLayout != "" && t.order != monthFirst, monthLayout != "" && t.order != dayFirst && mark != "."
		switch {
		case day && month && byDay.Equal(byMonth):
			t.layout, t.unsure = dayLayout, true
			return byDay, nil
		case day && month:
			return time.Time{}, errDayOrder
		case day:
			t.layout, t.order, t.unsure = dayLayout, dayFirst, false
			return byDay, nil
		case month:
			t.layout, t.order, t.unsure = monthLayout, monthFirst, false
			return byMonth, nil
		}
	}
	return time.Time{}, errNotTime
}

// parseWithClock reads a date and any time of day after it. The layout is empty if none fits.
func parseWithClock(date, value string) (time.Time, string) {
	parsed, err := time.Parse(date, value)
	if err == nil {
		return parsed, date
	}
	if bad, ok := errors.AsType[*time.ParseError](err); !ok || bad.LayoutElem != "" {
		return time.Time{}, "" // more is wrong than text after the date
	}
	for _, clock := range [...]string{"T15:04:05", " 15:04:05", "T15:04", " 15:04", " 3:04:05 PM", " 3:04 PM", " 3:04:05 pm", " 3:04 pm"} {
		for _, zone := range [...]string{"", "Z07:00", "Z0700", "Z07", " Z07:00", " Z0700", " UTC"} {
			if parsed, err := time.Parse(date+clock+zone, value); err == nil {
				return parsed, date + clock + zone
			}
		}
	}
	return time.Time{}, ""
}

// timeParts has the Go layout for each part of a Format.
var timeParts = map[string]string{
	"yyyy": "2006", "yy": "06", "MMMM": "January", "MMM": "Jan", "MM": "01", "M": "1",
	"dddd": "Monday", "ddd": "Mon", "dd": "02", "d": "2", "HH": "15", "H": "15", "hh": "03", "h": "3",
	"mm": "04", "m": "4", "ss": "05", "s": "5", "tt": "PM", "a": "PM",
	"zzz": "Z07:00", "XXX": "Z07:00", "K": "Z07:00", "Z": "Z07:00", "XX": "Z0700", "T": "T", "'": "",
}

// goLayout translates a Format. Between separators, a day or a month may lack its leading zero.
func goLayout(format string) (string, error) {
	runes, layout, seen := []rune(format), "", []rune{}
	isLetter := func(i int) bool {
		return i >= 0 && i < len(runes) && runes[i] <= unicode.MaxASCII && unicode.IsLetter(runes[i])
	}
	for start, end := 0, 0; start < len(runes); start = end {
		for end < len(runes) && runes[end] == runes[start] {
			end++
		}
		token := string(runes[start:end])
		part, known := timeParts[token]
		switch {
		case token[0] == 'f' || token[0] == 'S':
			part = strings.Repeat("9", len(token))
		case !known && (isLetter(start) || unicode.IsDigit(runes[start])):
			return "", fmt.Errorf("Format has the unknown part %q; use yyyy, MM, MMM, dd, HH, hh, mm, ss, fff, tt and zzz", token)
		case !known:
			part = token
		case strings.Contains("Mdh", token[:1]) && !isLetter(start-1) && !isLetter(end):
			part = strings.TrimPrefix(part, "0")
		}
		layout, seen = layout+part, append(seen, runes[start])
	}
	switch has := func(r rune) bool { return slices.Contains(seen, r) }; {
	case !has('y') || !has('M'):
		return "", errors.New("Format needs a year (yyyy) and a month (MM; mm means minutes)")
	case has('h') && !has('t') && !has('a'):
		return "", errors.New("Format has hh, the 12-hour clock, without tt for AM and PM; HH is the 24-hour clock")
	}
	return layout, nil
}
