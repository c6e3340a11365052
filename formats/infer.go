package formats

import (
	"bytes"
	"math/bits"
	"strings"
	"time"

	"github.com/flowrun/flowrun/pins"
)

// fileStats is what the whole file shows of each column, by the header's identity.
type fileStats map[string][]columnStats

// identity is the same for a header in each reading of a file.
func (h *Header) identity() string {
	if h.Several {
		return h.Schema + "\n" + strings.Join(h.Names, "\n")
	}
	return h.Schema
}

// add takes in a block. Unless infer is set, it reads no more text than shows a column to be filled.
func (s fileStats) add(b *Block, infer bool) {
	identity := b.Header.identity()
	width, found := len(b.Header.Names), s[identity]
	found = append(found, make([]columnStats, max(width-len(found), 0))...)
	s[identity] = found
	for _, i := range b.TextColumns {
		found[i].common = pins.Text
	}
	expected := make([]form, width)
	for i := range expected {
		expected[i] = found[i].expected(infer)
	}
	for row := range b.Rows {
		for i, cell := range b.Cells[row*width:][:width] {
			found[i].types |= 1 << cell.Type()
			if expected[i] != anyForm && !expected[i].fits(b.Data, cell) {
				found[i].add(cell.In(b.Data))
				expected[i] = found[i].expected(infer)
			}
		}
	}
}

// stored returns the type that the file itself gives the column's values. A mixture is text.
func (e *columnStats) stored() pins.Type {
	switch types := e.types &^ (1 << pins.Null); {
	case types == 0:
		return pins.Null
	case types == 1<<pins.Integer|1<<pins.Decimal:
		return pins.Decimal
	case bits.OnesCount8(types) == 1:
		return pins.Type(bits.TrailingZeros8(types))
	}
	return pins.Text
}

// hasText reports whether there is anything to infer a type from.
func (e *columnStats) hasText() bool { return e.types&(1<<pins.Text) != 0 }

// columnStats sums up the values of one column.
type columnStats struct {
	types        uint8 // a bit for each type of cell
	filled       bool
	common       pins.Type // the type that fits every value
	decimalPoint bool      // some value has a point that cannot be between thousands
	times        times
}

// expected returns the form of the values that would change nothing, as nearly all would not.
func (e *columnStats) expected(infer bool) form {
	switch {
	case e.filled && !infer, e.common == pins.Text:
		return anyForm
	case e.common == pins.Integer:
		return integerForm
	case e.common == pins.Decimal && e.decimalPoint:
		return decimalForm
	case e.common == pins.Date:
		return dateForm
	}
	return noForm
}

func (e *columnStats) add(text []byte) {
	text = bytes.TrimSpace(text)
	if len(text) == 0 {
		return
	}
	e.filled = true
	if isNullWord(text) {
		return
	}
	t := e.plainType(text)
	if t == pins.Decimal && !e.decimalPoint {
		whole, fraction, _ := bytes.Cut(bytes.TrimPrefix(text, []byte("-")), []byte("."))
		e.decimalPoint = !couldBeThousands(whole, fraction)
	}
	e.widen(t)
}

// merge takes in the statistics of other rows.
func (e *columnStats) merge(other columnStats) {
	e.types, e.decimalPoint = e.types|other.types, e.decimalPoint || other.decimalPoint
	e.filled = e.filled || other.filled
	if other.common != pins.Null {
		e.widen(other.common)
	}
}

// widen makes the common type take a value of type t.
func (e *columnStats) widen(t pins.Type) {
	switch {
	case e.common == pins.Null || t == e.common:
		e.common = t
	case min(t, e.common) == pins.Integer && max(t, e.common) == pins.Decimal:
		e.common = pins.Decimal
	default:
		e.common = pins.Text
	}
}

func (e *columnStats) ambiguous() bool { return e.common == pins.Decimal && !e.decimalPoint }

// column returns the setting that reads the column.
func (e *columnStats) column() Column {
	switch {
	case e.ambiguous():
		return Column{}
	case e.common == pins.Decimal:
		return Column{Type: ColumnType(e.common), DecimalSeparator: "."}
	}
	return Column{Type: ColumnType(e.common)}
}

// maxIntegerDigits keeps inferred integers within 64 bits. Longer ones are identifiers.
const maxIntegerDigits = 18

// plainType returns a type other than Text only for the forms that have one meaning and lose
// nothing: not 00417, +49, 1E5, 1,5 or 01/02/2026.
func (e *columnStats) plainType(text []byte) pins.Type {
	switch t := PlainNumber(text); {
	case t == pins.Integer && (len(bytes.TrimPrefix(text, []byte("-"))) > maxIntegerDigits || string(text) == "-0"):
		return pins.Text
	case t != pins.Null:
		return t
	}
	if bytes.EqualFold(text, []byte("true")) || bytes.EqualFold(text, []byte("false")) {
		return pins.Boolean
	}
	if len(text) < len(time.DateOnly) || text[4] != '-' || text[7] != '-' {
		return pins.Text
	}
	_, fraction, _ := bytes.Cut(text, []byte("."))
	if _, err := e.times.append(make([]byte, 0, 64), text); err != nil || len(fraction) > 9 && isDigits(fraction[:10]) {
		return pins.Text // no date, or finer than a nanosecond
	}
	if len(text) == len(time.DateOnly) {
		return pins.Date
	}
	return pins.DateTime
}
