package excel

import (
	"bytes"
	"strings"

	"github.com/flowrun/flowrun/pins"
)

// maskDigit stands for a digit in a mask.
const maskDigit = "\x00"

// paddingMask returns the layout of a number format that pads whole numbers with zeros, such as
// 00000 or 000\-00\-0000, and "" for any other format.
func paddingMask(code string) string {
	const longestCode = 255 // that Excel allows
	if len(code) > longestCode {
		return ""
	}
	var mask strings.Builder
	for i := 0; i < len(code) && code[i] != ';'; i++ {
		switch c := code[i]; {
		case c == '0':
			mask.WriteString(maskDigit)
		case c == '\\' && i+1 < len(code):
			i++
			mask.WriteByte(code[i])
		case c == '"':
			literal, _, _ := strings.Cut(code[i+1:], `"`)
			mask.WriteString(literal)
			i += len(literal) + 1
		case c == '[' && !strings.ContainsAny(code[i+1:min(i+2, len(code))], "<>="): // a colour or a locale
			inside, _, _ := strings.Cut(code[i+1:], "]")
			i += len(inside) + 1
		case c == '_':
			i++
		case strings.IndexByte("-+() ", c) >= 0:
			mask.WriteByte(c)
		default:
			return ""
		}
	}
	if strings.Count(mask.String(), maskDigit) < 2 {
		return ""
	}
	return strings.ToValidUTF8(strings.TrimSpace(mask.String()), "\ufffd")
}

// pad notes how a mask shows the row's last cell, if that is a whole number in this column.
func (r *row) pad(column int, mask string) {
	last := len(r.cells) - 1
	if mask == "" || last < 0 || r.columns[last] != column || r.cells[last].Type() != pins.Integer {
		return
	}
	digits := r.cells[last].In(r.data)
	if digits[0] == '-' {
		return
	}
	shown := []byte(mask)
	for i := len(shown) - 1; i >= 0; i-- {
		switch {
		case shown[i] != maskDigit[0]:
		case len(digits) == 0:
			shown[i] = '0'
		default:
			shown[i], digits = digits[len(digits)-1], digits[:len(digits)-1]
		}
	}
	first := strings.Index(mask, maskDigit)
	r.show(column, string(bytes.Join([][]byte{shown[:first], digits, shown[first:]}, nil)))
}

// show notes the text that a column of the type text gets in place of a number.
func (r *row) show(column int, text string) {
	if text == "" {
		return
	}
	if r.shown == nil {
		r.shown = map[int]string{}
	}
	r.shown[column] = text
}
