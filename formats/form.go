package formats

import (
	"encoding/binary"

	"github.com/flowrun/flowrun/pins"
)

// form is a kind of text that is written as package pins would write it. Nearly all values of a typed column
// are, and testing that is much quicker than converting them. A test may miss a value, which is then converted.
type form uint8

const (
	noForm      form = iota
	integerForm      // of at most maxIntegerDigits, and not -0
	decimalForm      // the same, or a number with a point and no exponent
	dateForm
	anyForm
)

// form returns the form that the column's settings read as it is.
func (c Column) form() form {
	switch t := pins.Type(c.Type); {
	case t == pins.Decimal && c.DecimalSeparator == ".":
		return decimalForm
	case t == pins.Decimal, t == pins.Integer:
		return integerForm
	case t == pins.Date && c.Format == "":
		return dateForm
	}
	return noForm
}

// fits reports whether a cell that points into data has the form.
func (f form) fits(data []byte, cell pins.Cell) bool {
	start, end := cell.Bounds()
	switch f {
	case integerForm, decimalForm:
		if isShortCount(data[start:], end-start) {
			return true
		}
		text := data[start:end]
		t := PlainNumber(text)
		return t == pins.Decimal && f == decimalForm || t == pins.Integer && len(text) <= maxIntegerDigits && string(text) != "-0"
	case dateForm:
		return isDate(data[start:end])
	}
	return f == anyForm
}

// isShortCount tests in one step whether text starts with so many digits, from one to eight, and no leading zero.
func isShortCount(text []byte, digits int) bool {
	const each = 0x0101010101010101
	if len(text) < 8 || uint(digits-1) >= 8 {
		return false
	}
	values := binary.LittleEndian.Uint64(text) ^ '0'*each
	aboveNine := (values | (values + (0x80-10)*each)) & (0x80 * each) // a carry goes only to later bytes
	return aboveNine<<((64-8*digits)&63) == 0 && (digits == 1 || byte(values) != 0)
}
