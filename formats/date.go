package formats

import (
	"strings"
	"time"
)

// ParseDate reads a date in our own form, 2006-01-02, several times as fast as package time does.
func ParseDate(text []byte) (year int, month time.Month, day int, ok bool) {
	if len(text) != len(time.DateOnly) || text[4] != '-' || text[7] != '-' {
		return 0, 0, 0, false
	}
	century, inCentury := twoDigits(text[0], text[1]), twoDigits(text[2], text[3])
	year, month, day = 100*century+inCentury, time.Month(twoDigits(text[5], text[6])), twoDigits(text[8], text[9])
	ok = century >= 0 && inCentury >= 0 && month >= time.January && month <= time.December && day >= 1 && day <= daysIn(month, year)
	return year, month, day, ok
}

func isDate(text []byte) bool {
	_, _, _, ok := ParseDate(text)
	return ok
}

// twoDigits returns -1 if one of them is no digit.
func twoDigits(tens, ones byte) int {
	if tens-'0' > 9 || ones-'0' > 9 {
		return -1
	}
	return 10*int(tens-'0') + int(ones-'0')
}

var monthDays = [...]uint8{31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31}

func daysIn(month time.Month, year int) int {
	if month == time.February && year%4 == 0 && (year%100 != 0 || year%400 == 0) {
		return 29
	}
	return int(monthDays[month-1])
}

// digitDate is a Format such as dd.MM.yyyy or yyyyMMdd, whose values need only be put in order.
type digitDate struct {
	format           string
	year, month, day int // where each starts
}

// newDigitDate returns nil for any other Format.
func newDigitDate(format string) *digitDate {
	d := &digitDate{format, strings.Index(format, "yyyy"), strings.Index(format, "MM"), strings.Index(format, "dd")}
	parts := strings.NewReplacer(".", "", "/", "", "-", "").Replace(format)
	if min(d.year, d.month, d.day) < 0 || len(parts) != len("yyyyMMdd") {
		return nil
	}
	return d
}

// append takes only a valid date that has all its leading zeros.
func (d *digitDate) append(out, text []byte) (_ []byte, ok bool) {
	if d == nil || len(text) != len(d.format) {
		return nil, false
	}
	for i, c := range text {
		if isMark := d.format[i] < 'A'; isMark && c != d.format[i] {
			return nil, false
		}
	}
	year, month, day := text[d.year:], text[d.month:], text[d.day:]
	out = append(out, year[0], year[1], year[2], year[3], '-', month[0], month[1], '-', day[0], day[1])
	return out, isDate(out[len(out)-len(time.DateOnly):])
}
