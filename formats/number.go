package formats

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/flowrun/flowrun/pins"
)

// groupMarks are the characters that people put between thousands.
const groupMarks = ".,' \u00a0\u202f\u2009’"

var (
	errNotNumber  = errors.New("is not a number; correct it or the column's Type, DecimalSeparator or ThousandsSeparator, or add it to NullValues")
	errNotInteger = errors.New("is not a whole number; correct it, or make the column's Type decimal")
	errAmbiguous  = errors.New("could have decimals or thousands; set the column's DecimalSeparator or ThousandsSeparator")
)

// numbers reads the numbers of one column.
type numbers struct {
	integer  bool
	point    byte   // the decimal separator: 0 until a setting or a value shows it
	groups   string // the characters allowed between thousands
	currency string // the sign that the column's amounts have, once one has shown it
}

func numberConverter(c Column) (Converter, error) {
	n := &numbers{integer: pins.Type(c.Type) == pins.Integer, groups: groupMarks}
	switch point, group := c.DecimalSeparator, c.ThousandsSeparator; {
	case point != "" && point != "." && point != ",":
		return nil, errors.New("DecimalSeparator must be a point or a comma")
	case group != "" && (group == point || utf8.RuneCountInString(group) > 1 || isDigits([]byte(group))):
		return nil, errors.New("ThousandsSeparator must be one character, and neither a digit nor the DecimalSeparator")
	case point != "":
		n.point = point[0]
	case group == "." || group == ",":
		n.point = otherMark(group[0])
	}
	if group := c.ThousandsSeparator; strings.TrimSpace(group) != "" { // a space comes in several widths
		n.groups = group
	}
	return n.append, nil
}

func (n *numbers) append(out, text []byte) ([]byte, error) {
	if t := PlainNumber(text); t == pins.Integer || t == pins.Decimal && n.point == '.' && !n.integer {
		return append(out, text...), nil
	}
	if amount, sign, found := cutCurrency(make([]byte, 0, 32), text); found {
		if n.currency != "" && n.currency != string(sign) {
			return nil, fmt.Errorf("is not in %s like the others: %w", n.currency, errTwoCurrencies)
		}
		text = amount
		if n.currency == "" {
			n.currency = string(sign)
		}
	}
	text, negative := cutSign(text)
	var exponent []byte
	if e := slices.IndexFunc(text, func(c byte) bool { return c == 'e' || c == 'E' }); e >= 0 {
		text, exponent = text[:e], text[e:]
		if digits := exponent[1:]; !isDigits(digits) && (len(digits) < 2 || digits[0] != '+' && digits[0] != '-' || !isDigits(digits[1:])) {
			return nil, errNotNumber
		}
	}
	point := n.point
	if point == 0 {
		var err error
		if point, err = impliedPoint(text); err != nil {
			return nil, err
		}
	}
	whole, fraction := text, []byte(nil)
	if i := bytes.IndexByte(text, point); i >= 0 && point != 0 {
		whole, fraction = text[:i], text[i+1:]
	}
	if len(whole)+len(fraction) == 0 || len(fraction) > 0 && !isDigits(fraction) {
		return nil, errNotNumber
	}
	if negative {
		out = append(out, '-')
	}
	out, ok := n.appendWhole(out, whole)
	if !ok {
		return nil, errNotNumber
	}
	if n.integer && (exponent != nil || len(bytes.Trim(fraction, "0")) > 0) {
		return nil, errNotInteger
	}
	n.point = point
	if !n.integer && len(fraction) > 0 {
		out = append(append(out, '.'), fraction...)
	}
	return append(out, exponent...), nil
}

// PlainNumber returns Integer or Decimal for a number in our own form with no exponent, and else Null.
func PlainNumber(text []byte) pins.Type {
	if len(text) > 0 && text[0] == '-' {
		text = text[1:]
	}
	whole := 0
	for whole < len(text) && text[whole]-'0' < 10 {
		whole++
	}
	switch {
	case whole == 0 || whole > 1 && text[0] == '0':
		return pins.Null
	case whole == len(text):
		return pins.Integer
	case text[whole] == '.' && isDigits(text[whole+1:]):
		return pins.Decimal
	}
	return pins.Null
}

// appendWhole appends the digits before the decimal separator, without leading zeros. Groups must
// be regular (the Indian 12,34,567 is), so that 1,5 never reads as 15.
func (n *numbers) appendWhole(out, whole []byte) ([]byte, bool) {
	start, run, grouped := len(out), 0, false
	for _, r := range string(whole) {
		switch {
		case r >= '0' && r <= '9':
			run++
			if r != '0' || len(out) > start {
				out = append(out, byte(r))
			}
		case !strings.ContainsRune(n.groups, r) || len(out) == start || run > 3 || grouped && run < 2:
			return nil, false
		default:
			run, grouped = 0, true
		}
	}
	if len(out) == start {
		out = append(out, '0')
	}
	return out, !grouped || run == 3
}

// cutSign knows -5, +5, and the 5- and (5) of accounts.
func cutSign(text []byte) (digits []byte, negative bool) {
	if len(text) > 0 && isDigits(text[:1]) && text[len(text)-1] != '-' { // the usual case
		return text, false
	}
	for _, minus := range [...][2]string{{"-", ""}, {"−", ""}, {"", "-"}, {"(", ")"}} {
		if rest, ok := bytes.CutPrefix(text, []byte(minus[0])); ok && bytes.HasSuffix(rest, []byte(minus[1])) {
			return rest[:len(rest)-len(minus[1])], true
		}
	}
	return bytes.TrimPrefix(text, []byte("+")), false
}

// impliedPoint returns the decimal separator that a number implies, or 0 if it has no mark at all.
func impliedPoint(text []byte) (byte, error) {
	last := bytes.LastIndexAny(text, ".,")
	switch {
	case last < 0:
		return 0, nil
	case bytes.IndexByte(text, text[last]) < last:
		return otherMark(text[last]), nil
	case couldBeThousands(text[:last], text[last+1:]):
		return 0, errAmbiguous
	}
	return text[last], nil
}

// couldBeThousands reports whether a mark between these parts has two readings, as in 1.234.
func couldBeThousands(before, after []byte) bool {
	return len(after) == 3 && len(before) <= 3 && isDigits(before) && isDigits(after) && before[0] != '0'
}

func otherMark(mark byte) byte {
	if mark == '.' {
		return ','
	}
	return '.'
}

func isDigits(text []byte) bool {
	for _, c := range text {
		if c < '0' || c > '9' {
			return false
		}
	}
	return len(text) > 0
}
