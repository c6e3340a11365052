package encode

import (
	"slices"

	"github.com/flowrun/flowrun/pins"
)

// IsJSONString reports whether JSON has values of this type as strings.
func IsJSONString(t pins.Type) bool { return t == pins.Text || t == pins.Date || t == pins.DateTime }

// AppendJSON appends the value of a cell that points into data.
func AppendJSON(out, data []byte, cell pins.Cell) []byte {
	switch text := cell.In(data); {
	case cell.Type() == pins.Null:
		return append(out, "null"...)
	case !IsJSONString(cell.Type()):
		return append(out, text...)
	case cell.IsPlain():
		return append(append(append(out, '"'), text...), '"')
	default:
		return AppendJSONString(out, text)
	}
}

// AppendJSONString appends text in quotes.
func AppendJSONString(out, text []byte) []byte {
	const hex = "0123456789abcdef"
	out = append(out, '"')
	copied := 0
	for i, c := range text {
		if !needsEscape[c] {
			continue
		}
		out, copied = append(out, text[copied:i]...), i+1
		switch c {
		case '"', '\\':
			out = append(out, '\\', c)
		case '\n':
			out = append(out, `\n`...)
		case '\r':
			out = append(out, `\r`...)
		case '\t':
			out = append(out, `\t`...)
		default:
			out = append(out, '\\', 'u', '0', '0', hex[c>>4], hex[c&15])
		}
	}
	return append(append(out, text[copied:]...), '"')
}

var needsEscape = func() (needs [256]bool) {
	for c := range needs {
		needs[c] = c < ' ' || c == '"' || c == '\\'
	}
	return needs
}()

// IsPlain reports whether text needs no escapes in JSON, as [pins.Cell.AsPlain] promises.
func IsPlain(text []byte) bool {
	return !slices.ContainsFunc(text, func(c byte) bool { return needsEscape[c] })
}
