package flat

import (
	"bytes"
	"errors"
	"strings"

	"github.com/flowrun/flowrun/formats"
)

// The last digit of a zoned decimal, from 0 to 9, with the sign punched over it.
const (
	positiveDigits = "{ABCDEFGHI"
	negativeDigits = "}JKLMNOPQR"
	asciiNegatives = "pqrstuvwxy" // as COBOL compilers for ASCII machines write them
)

var (
	errNotDigits   = errors.New("is not digits with a sign; correct it, or the column's ImpliedDecimals and Overpunch")
	errOverpunched = errors.New("ends in a letter or a brace; if that holds the sign, set the column's Overpunch")
)

// converter reads a number that is written as bare digits. It is nil for any other column.
func (c Column) converter() formats.Converter {
	if c.ImpliedDecimals == 0 && !c.Overpunch {
		return nil
	}
	return func(out, text []byte) ([]byte, error) {
		var buffer [32]byte
		digits, negative, err := c.cutSign(buffer[:0], text)
		if err != nil {
			return nil, err
		}
		digits = bytes.TrimLeft(digits, "0")
		if negative && len(digits) > 0 {
			out = append(out, '-')
		}
		whole := max(len(digits)-c.ImpliedDecimals, 0)
		out = append(out, digits[:whole]...)
		if whole == 0 {
			out = append(out, '0')
		}
		if c.ImpliedDecimals > 0 {
			out = append(out, '.')
			out = append(out, strings.Repeat("0", c.ImpliedDecimals-len(digits[whole:]))...)
		}
		return append(out, digits[whole:]...), nil
	}
}

// cutSign appends the digits of a number whose sign is before, after or over them.
func (c Column) cutSign(out, text []byte) (digits []byte, negative bool, err error) {
	first, last := text[0], text[len(text)-1]
	punched := strings.IndexByte(positiveDigits+negativeDigits+asciiNegatives, last)
	switch {
	case first == '-' || first == '+':
		digits, negative = append(out, bytes.TrimSpace(text[1:])...), first == '-'
	case last == '-' || last == '+':
		digits, negative = append(out, bytes.TrimSpace(text[:len(text)-1])...), last == '-'
	case punched >= 0 && !c.Overpunch:
		return nil, false, errOverpunched
	case punched >= 0:
		digits, negative = append(append(out, text[:len(text)-1]...), '0'+byte(punched%10)), punched >= len(positiveDigits)
	default:
		digits = append(out, text...)
	}
	if len(digits) == 0 || len(bytes.Trim(digits, "0123456789")) > 0 {
		return nil, false, errNotDigits
	}
	return digits, negative, nil
}
