package writetable

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"
)

// storage is what a table's column does to the values that it is given. All databases change some
// without a word; check refuses those.
type storage struct {
	class class
	name  string // the type, as the database spells it
	scale int    // for fixedPoint and times: the digits kept after the point

	hasDefault bool // the database fills the column by itself
	widens     bool // flowrun made it an integer, and may make it a decimal
}

type class int

const (
	verbatim    class = iota // keeps any text, even an empty one
	parsed                   // the database judges the text
	exactNumber              // and keeps every digit of a number
	fixedPoint
	single
	double
	intOrDouble // SQLite's numbers
	loose       // like intOrDouble for a number, and otherwise verbatim
	flag        // the booleans of SQLite and MySQL: 1 and 0
	date
	localTime
	instant
	clock // a time of day without an offset
)

// check returns why a text that is not empty would not be stored as it is, or nothing.
func (s storage) check(text []byte) (problem string) {
	switch s.class {
	case verbatim, parsed:
		return ""
	case flag:
		if _, err := strconv.ParseBool(string(text)); err != nil {
			return "is neither true nor false; correct the file, or convert it with a Map node"
		}
		return ""
	case date, localTime, instant, clock:
		return s.checkTime(text)
	}
	return s.checkNumber(bytes.TrimSpace(text))
}

func (s storage) checkTime(text []byte) (problem string) {
	_, fraction, _ := bytes.Cut(text, []byte("."))
	fraction = fraction[:len(fraction)-len(bytes.TrimLeft(fraction, "0123456789"))]
	switch {
	case s.class != clock && (len(text) < dateLength || text[4] != '-' || text[7] != '-'):
		return "is not spelt like 2026-12-31; give the column a Type and Format in the decoder's Columns"
	case s.scale < finestScale && len(bytes.TrimRight(fraction, "0")) > s.scale:
		return "would lose a fraction of a second; give the table's column a finer type"
	case s.class == clock && hasZone(text):
		return "would lose its offset; give the table's column the type timetz, or text"
	case s.class == date && len(bytes.Trim(text[dateLength:], "T :.0")) > 0:
		return "would lose its time of day; give the table's column a type with a time"
	case s.class == localTime && hasZone(text[dateLength:]):
		return "would lose its offset; give the table's column the type timestamptz, or in MySQL timestamp"
	}
	return ""
}

// finestScale is PostgreSQL's microsecond. No type keeps more, so rounding to it is no fault.
const finestScale = 6

// hasZone reports whether a time of day has more than its digits and AM or PM, such as +02 or PST.
func hasZone(time []byte) bool {
	rest := bytes.TrimSpace(bytes.TrimLeft(time, "Tt 0123456789:."))
	return len(rest) > 0 && !bytes.EqualFold(rest, []byte("AM")) && !bytes.EqualFold(rest, []byte("PM"))
}

func (s storage) checkNumber(text []byte) (problem string) {
	unsigned := bytes.TrimLeft(text, "+-")
	switch {
	case !isNumber(unsigned) && s.class == loose:
		return ""
	case !isNumber(unsigned):
		return "is no number; correct the file, or give the column a Type and Format in the decoder's Columns"
	case len(unsigned) > 1 && unsigned[0] == '0' && isDigit(unsigned[1]):
		return "would lose its leading zeros; make the table's column text, or give it a Type in the decoder's Columns"
	case !s.keeps(text):
		return "would lose digits; give the table's column a wider type or text, or round it with a Map node"
	}
	return ""
}

func (s storage) keeps(number []byte) bool {
	switch s.class {
	case fixedPoint:
		significant, exponent := digits(string(number))
		return significant == "" || -exponent <= s.scale
	case single:
		return fitsFloat(number, 32)
	case double:
		return isShort(number) || fitsFloat(number, 64)
	case intOrDouble, loose:
		return isShort(number) || isInt64(number) || fitsFloat(number, 64)
	}
	return true
}

func isDigit(b byte) bool { return '0' <= b && b <= '9' }

// isNumber reports whether text is digits, with at most a point and an exponent.
func isNumber(text []byte) bool {
	count, points := 0, 0
	for i, b := range text {
		switch {
		case isDigit(b):
			count++
		case b == '.':
			points++
		default:
			_, err := strconv.Atoi(string(text[i+1:]))
			return (b == 'e' || b == 'E') && err == nil && count > 0 && points <= 1
		}
	}
	return count > 0 && points <= 1
}

// isShort reports whether a number has so few digits that a 64-bit float surely keeps them.
func isShort(number []byte) bool {
	return len(number) <= 15 && bytes.IndexByte(number, 'e') < 0 && bytes.IndexByte(number, 'E') < 0
}

func isInt64(number []byte) bool {
	_, err := strconv.ParseInt(string(number), 10, 64)
	return err == nil
}

// fitsFloat reports whether a number reads the same after a trip through a float.
func fitsFloat(number []byte, bits int) bool {
	value, err := strconv.ParseFloat(string(number), bits)
	want, _ := digits(string(number))
	got, _ := digits(strconv.FormatFloat(value, 'e', -1, bits))
	return err == nil && got == want
}

// digits returns a number's significant digits, and the power of ten of the last.
func digits(number string) (significant string, exponent int) {
	mantissa, power, _ := strings.Cut(strings.ToLower(strings.TrimLeft(number, "+-")), "e")
	whole, fraction, _ := strings.Cut(mantissa, ".")
	exponent, _ = strconv.Atoi(power) // none is zero
	all := whole + fraction
	significant = strings.TrimRight(all, "0")
	return strings.TrimLeft(significant, "0"), exponent - len(fraction) + len(all) - len(significant)
}

// valueError is a value that its column would not store as it is.
type valueError struct{ column, typeName, value, problem string }

func (m *valueError) Error() string {
	return fmt.Sprintf("%.60q in the column %s (%s) %s", m.value, quote(m.column), m.typeName, m.problem)
}
