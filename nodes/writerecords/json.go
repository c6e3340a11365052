package writerecords

import (
	"io"

	"github.com/flowrun/flowrun/pins"
)

// jsonEncoder writes an object for each row, on a line of its own.
type jsonEncoder struct {
	w       io.Writer
	array   bool // else JSON Lines
	started bool // the array is open
	schema  *pins.Schema
	keys    []key
}

// short is the size up to which keys and values are copied as whole words, with no call.
const short = 32

// key is what goes before a value: a brace or a comma, the name and a colon.
type key struct {
	text   []byte
	padded [short]byte // text and a quote, if they fit
}

func (*jsonEncoder) vet(*pins.Records) error { return nil }

func (e *jsonEncoder) write(block *pins.Records) error {
	if block.Schema != e.schema {
		e.schema, e.keys = block.Schema, make([]key, len(block.Schema.Columns))
		before := byte('{')
		for i, column := range block.Schema.Columns {
			k := &e.keys[i]
			k.text, before = append(appendString([]byte{before}, []byte(column.Name)), ':'), ','
			copy(k.padded[:], append(k.text, '"'))
		}
	}
	return writeRows(e.w, block, e.appendRow)
}

func (e *jsonEncoder) appendRow(out, data []byte, row []pins.Cell) []byte {
	if e.started {
		out = append(out, ",\n"...)
	} else if e.array {
		out, e.started = append(out, "[\n"...), true
	}
	if len(row) == 0 {
		out = append(out, '{')
	}
	for i := 0; i < len(row); i++ {
		var taken int
		out, taken = appendShort(out, data, row[i:], e.keys[i:])
		if i += taken; i < len(row) {
			out = appendValue(append(out, e.keys[i].text...), data, row[i])
		}
	}
	if e.array {
		return append(out, '}')
	}
	return append(out, '}', '\n')
}

func (e *jsonEncoder) finish() (err error) {
	if e.started {
		_, err = io.WriteString(e.w, "\n]\n")
	} else if e.array {
		_, err = io.WriteString(e.w, "[]\n")
	}
	return err
}

// quotedTypes has a bit for each type that JSON writes as a string.
const quotedTypes = 1<<pins.Text | 1<<pins.Date | 1<<pins.DateTime

// appendShort is the hot loop. It appends members for as long as they are short and plain, and
// returns how many. It copies a fixed size, and lets what comes next overwrite the excess.
func appendShort(out, data []byte, row []pins.Cell, keys []key) ([]byte, int) {
	n, room := len(out), out[:cap(out)]
	keys = keys[:len(row)]
	for i, cell := range row {
		k := &keys[i]
		start, end := cell.Bounds()
		quote := int(uint(quotedTypes) >> cell.Type() & 1)
		at, size := uint(len(k.text)+quote), uint(end-start)
		if !cell.IsPlain() || cell.Type() == pins.Null || at|size >= short || start+short > len(data) || n+2*short > len(room) {
			return room[:n], i
		}
		to, from := (*[2 * short]byte)(room[n:n+2*short]), (*[short]byte)(data[start:start+short])
		at, size = at%short, size%short // no change, but it spares the bounds checks
		*(*[16]byte)(to[:16]), *(*[16]byte)(to[16:]) = [16]byte(k.padded[:16]), [16]byte(k.padded[16:])
		*(*[16]byte)(to[at : at+16]) = [16]byte(from[:16])
		*(*[16]byte)(to[at+16 : at+32]) = [16]byte(from[16:])
		to[at+size] = '"'
		n += int(at+size) + quote
	}
	return room[:n], len(row)
}

func appendValue(out, data []byte, cell pins.Cell) []byte {
	switch text := cell.In(data); {
	case cell.Type() == pins.Null:
		return append(out, "null"...)
	case uint(quotedTypes)>>cell.Type()&1 == 0:
		return append(out, text...)
	case cell.IsPlain():
		return append(append(append(out, '"'), text...), '"')
	default:
		return appendString(out, text)
	}
}

func appendString(out, text []byte) []byte {
	const hex = "0123456789abcdef"
	out = append(out, '"')
	for _, c := range text {
		switch {
		case c == '"' || c == '\\':
			out = append(out, '\\', c)
		case c >= ' ':
			out = append(out, c)
		case c == '\n':
			out = append(out, `\n`...)
		case c == '\r':
			out = append(out, `\r`...)
		case c == '\t':
			out = append(out, `\t`...)
		default:
			out = append(out, '\\', 'u', '0', '0', hex[c>>4], hex[c&15])
		}
	}
	return append(out, '"')
}
