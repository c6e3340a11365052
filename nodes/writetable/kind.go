package writetable

import (
	"bytes"

	"github.com/flowrun/flowrun/pins"
)

// kind is what a load's column holds. It decides the type of a column that the table lacks.
type kind string

const (
	textKind       kind = "text"
	integerKind    kind = "integer"     // within 64 bits
	decimalKind    kind = "decimal"     // a 64-bit integer or float keeps every digit
	longNumberKind kind = "long number" // neither does
	booleanKind    kind = "boolean"
	dateKind       kind = "date"
	localTimeKind  kind = "local time"
	instantKind    kind = "instant" // with an offset
	jsonKind       kind = "json"
)

// profile is what has been seen of a column's cells: a bit for each pins.Type, and these.
type profile struct {
	declared pins.Type
	seen     uint16
}

const (
	sawLongNumber = 1 << (8 + iota)
	sawWideInteger
	sawInstant
)

func (p *profile) note(t pins.Type, text []byte) {
	if t > pins.Text && len(text) > 2 {
		p.noteTyped(t, text)
	} else {
		p.seen |= 1 << t
	}
}

func (p *profile) noteTyped(t pins.Type, text []byte) {
	if t == pins.DateTime && hasOffset(text) {
		p.seen |= sawInstant
		return
	}
	p.seen |= 1 << t
	if t != pins.Integer && t != pins.Decimal || isShort(text) || isInt64(text) {
		return
	}
	p.seen |= sawWideInteger
	if t == pins.Integer || !fitsFloat(text, 64) {
		p.seen |= sawLongNumber
	}
}

func (p *profile) column(name string) column {
	k := p.kind()
	return column{Name: name, Kind: k, Decimals: (k == decimalKind || k == longNumberKind) && p.seen&(1<<pins.Decimal) != 0}
}

func (p *profile) kind() kind {
	seen := p.seen &^ (1 << pins.Null)
	if seen == 0 {
		seen = 1 << p.declared
	}
	only := func(bits uint16) bool { return seen&^bits == 0 }
	const numbers = 1<<pins.Integer | 1<<pins.Decimal | sawWideInteger
	switch {
	case only(1<<pins.Integer) && p.declared == pins.Integer: // where each value has its own type, the next may have a fraction
		return integerKind
	case only(numbers):
		return decimalKind
	case only(numbers | sawLongNumber):
		return longNumberKind
	case only(1 << pins.Boolean):
		return booleanKind
	case only(1<<pins.Date) && p.declared != pins.DateTime:
		return dateKind
	case only(1<<pins.Date | 1<<pins.DateTime):
		return localTimeKind
	case only(sawInstant):
		return instantKind
	case only(1 << pins.JSON):
		return jsonKind
	}
	return textKind
}

const dateLength = len("2006-01-02")

func hasOffset(moment []byte) bool {
	return len(moment) > dateLength && bytes.ContainsAny(moment[dateLength:], "Zz+-")
}
