package parquet

import (
	"fmt"
	"strconv"

	"github.com/flowrun/flowrun/formats"
	"github.com/flowrun/flowrun/formats/internal/encode"
	"github.com/flowrun/flowrun/pins"
)

// ColumnType is the type of a column that is written. Flows store it, so its values must not change.
type ColumnType string

const (
	asText        ColumnType = "text"
	asInteger     ColumnType = "integer"
	asLongInteger ColumnType = "long integer" // beyond 64 bits
	asDecimal     ColumnType = "decimal"
	asBoolean     ColumnType = "boolean"
	asDate        ColumnType = "date"
	asLocalTime   ColumnType = "datetime"
	asInstant     ColumnType = "datetime with an offset"
	asJSON        ColumnType = "json"
)

const (
	integerDigits = 18 // 64 bits hold any number of so many digits
	decimalDigits = 38
	decimalBytes  = 16

	// A quotient or a float fills whatever decimals it is given, so that no scale would fit it. Such a
	// number is rounded, but only at a scale of fineScale or more, and if it keeps leastKeptDigits.
	fineScale       = 18
	leastKeptDigits = 9
)

// profile sums up the values of a column.
type profile struct {
	types         uint8 // a bit for each pins.Type, of the values that are not empty
	before, after int   // the most digits on each side of the point
	roundable     int   // the most decimals of the numbers that may be rounded; after counts fineScale for those
	beyond64      bool
	zoned, local  bool
	unreadable    bool
}

// noteAll takes in cells that point into data. Text, and integers no longer than those before, need no closer look.
func (p *profile) noteAll(data []byte, cells []pins.Cell) {
	var types uint8
	for _, cell := range cells {
		start, end := cell.Bounds()
		if start == end {
			continue
		}
		t := cell.Type()
		types |= 1 << t
		if t != pins.Text && (t != pins.Integer || end-start > min(p.before, integerDigits)) {
			p.measure(t, data[start:end])
		}
	}
	p.types |= types &^ (1 << pins.Null)
}

func (p *profile) measure(t pins.Type, text []byte) {
	switch t {
	case pins.Integer, pins.Decimal:
		if !p.hasRoomFor(t, text) {
			p.noteNumber(text)
		}
	case pins.Date, pins.DateTime:
		if _, _, _, ok := formats.ParseDate(text); ok {
			p.local = true
			return
		}
		_, zoned, ok := pins.ParseTime(text)
		p.zoned, p.local, p.unreadable = p.zoned || zoned, p.local || !zoned, p.unreadable || !ok
	}
}

// hasRoomFor is a quick test that a number would change nothing, as nearly all would not.
func (p *profile) hasRoomFor(t pins.Type, text []byte) bool {
	if text[0] == '-' {
		text = text[1:]
	}
	if len(text) > 0 && text[0] == '0' {
		text = text[1:]
	}
	before, after := len(text), 0
	if t == pins.Decimal {
		for i, c := range text {
			if c == '.' {
				before, after = i, len(text)-i-1
			} else if c > '9' { // an exponent
				return false
			}
		}
		for after > p.after && text[before+after] == '0' {
			after--
		}
	}
	return before <= min(p.before, integerDigits) && after <= min(p.after, fineScale)
}

func (p *profile) noteNumber(text []byte) {
	number := encode.ParseNumber(text).Trimmed()
	before, after := number.Places()
	if after > fineScale && number.Digits() <= decimalDigits && number.Digits()-(after-fineScale) >= leastKeptDigits {
		p.roundable, after = max(p.roundable, after), fineScale
	}
	p.before, p.after = max(p.before, before), max(p.after, after)
	if before > integerDigits {
		_, err := strconv.ParseInt(string(text), 10, 64)
		p.beyond64 = p.beyond64 || err != nil
	}
}

// narrowest returns the narrowest type that holds the values. The declared one counts if they allow it.
func (p *profile) narrowest(declared pins.Type) ColumnType {
	const numbers, times = 1<<pins.Integer | 1<<pins.Decimal, 1<<pins.Date | 1<<pins.DateTime
	types := p.types
	if types == 0 || declared == pins.Decimal || declared == pins.DateTime {
		types |= 1 << declared
	}
	switch {
	case types == 1<<pins.Boolean:
		return asBoolean
	case types == 1<<pins.JSON:
		return asJSON
	case types == 1<<pins.Integer && !p.beyond64:
		return asInteger
	case types == 1<<pins.Integer && p.before <= decimalDigits:
		return asLongInteger
	case types&^numbers == 0 && p.before+p.after <= decimalDigits:
		return asDecimal
	case types&^times != 0, p.unreadable, p.zoned && p.local:
		return asText
	case types == 1<<pins.Date:
		return asDate
	case p.zoned:
		return asInstant
	}
	return asLocalTime
}

// holds reports whether a column of type t can take the values of another type.
func (t ColumnType) holds(other ColumnType) bool {
	switch t {
	case other, asText:
		return true
	case asDecimal, asLongInteger:
		return other == asInteger || other == asLongInteger
	}
	return t == asLocalTime && other == asDate
}

// choose returns a column's type: the one that earlier files gave it, if they did.
func (p *profile) choose(column pins.Column, earlier ColumnType, scale int) (ColumnType, error) {
	chosen := p.narrowest(column.Type)
	switch {
	case earlier == "":
	case p.types == 0 || earlier.holds(p.narrowest(pins.Null)):
		chosen = earlier
	default:
		return "", pins.BadFile(fmt.Errorf("the column %q needs the type %s, but earlier Parquet files have it as %s, and readers would convert one to the other; "+
			"correct the file, or give the column a Type in the decoder's Columns that suits both, and set Path to a new folder", column.Name, chosen, earlier))
	}
	if chosen == asDecimal && (p.after > scale || p.before > decimalDigits-scale) {
		return "", pins.BadFile(fmt.Errorf("the column %q has numbers with %d digits before the point and %d after it, and with DecimalScale %d, Parquet keeps %d and %[4]d; "+
			"round them with a Map node, or change DecimalScale and set Path to a new folder", column.Name, p.before, max(p.after, p.roundable), scale, decimalDigits-scale))
	}
	return chosen, nil
}
