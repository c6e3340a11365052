package json

import (
	"io"
	"slices"

	"github.com/flowrun/flowrun/formats"
	"github.com/flowrun/flowrun/formats/internal/encode"
	"github.com/flowrun/flowrun/pins"
)

// encoder writes an object for each row, on a line of its own.
type encoder struct {
	w       io.Writer
	array   bool // else JSON Lines
	started bool // the array is open
	schema  *pins.Schema
	keys    []key
}

// NewEncoder returns an encoder of one array of objects.
func NewEncoder(w io.Writer) formats.Encoder { return &encoder{w: w, array: true} }

// NewLinesEncoder returns an encoder of JSON Lines.
func NewLinesEncoder(w io.Writer) formats.Encoder { return &encoder{w: w} }

// short is the size up to which keys and values are copied as whole words, with no call.
const short = 32

// key is what goes before a value: a brace or a comma, the name and a colon.
type key struct {
	text []byte

	// For appendShort, which takes only cells of the usual type.
	padded [short]byte // text and the value's opening quote
	size   uint8       // of those
	quotes uint8       // 1 if the value is a string, else 0
	usual  pins.Type
}

// noType is the usual type of a column that appendShort cannot take.
const noType = ^pins.Type(0)

func newKey(before byte, column pins.Column) key {
	k := key{text: append(encode.AppendJSONString([]byte{before}, []byte(column.Name)), ':'), usual: noType}
	if encode.IsJSONString(column.Type) {
		k.quotes = 1
	}
	if column.Type != pins.Null && len(k.text)+1 < short {
		copy(k.padded[:], k.text)
		k.padded[len(k.text)], k.size, k.usual = '"', uint8(len(k.text))+k.quotes, column.Type
	}
	return k
}

func (*encoder) DryRun() func(*pins.Records) error {
	return func(*pins.Records) error { return nil }
}

func (e *encoder) Write(block *pins.Records) error {
	if block.Schema != e.schema {
		e.schema, e.keys = block.Schema, make([]key, len(block.Schema.Columns))
		before := byte('{')
		for i, column := range block.Schema.Columns {
			e.keys[i], before = newKey(before, column), ','
		}
	}
	return encode.WriteRows(e.w, block, e.appendRow)
}

func (e *encoder) appendRow(out, data []byte, row []pins.Cell) []byte {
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
		i += taken
		if i < len(row) {
			out = encode.AppendJSON(append(out, e.keys[i].text...), data, row[i])
		}
	}
	if e.array {
		return append(out, '}')
	}
	return append(out, '}', '\n')
}

func (e *encoder) Finish() (err error) {
	if e.started {
		_, err = io.WriteString(e.w, "\n]\n")
	} else if e.array {
		_, err = io.WriteString(e.w, "[]\n")
	}
	return err
}

// appendShort is the hot loop. It appends members for as long as they are short and plain, and
// returns how many. It copies a fixed size, and lets what comes next overwrite the excess.
// The capacity of out is at least encode.BufferBytes.
func appendShort(out, data []byte, row []pins.Cell, keys []key) ([]byte, int) {
	n, room := uint(len(out)), (*[encode.BufferBytes]byte)(out[:encode.BufferBytes])
	data, keys = slices.Clip(data), keys[:len(row)]
	i := 0
	for ; i < len(row) && n <= encode.BufferBytes-2*short; i++ {
		k, cell := &keys[i], row[i]
		start, end := cell.Bounds()
		size := uint(end - start)
		if !cell.IsPlain() || cell.Type() != k.usual || size >= short || start+short > len(data) {
			break
		}
		copyShort(room[n:n+short], k.padded[:])
		n += uint(k.size) % short // the remainder spares a bounds check
		copyShort(room[n:n+short], data[start:start+short])
		n += size
		room[n] = '"'
		n += uint(k.quotes)
	}
	return out[:n], i
}

// copyShort is two moves, where a copy of the whole would be a call.
func copyShort(to, from []byte) {
	*(*[16]byte)(to) = [16]byte(from)
	*(*[16]byte)(to[16:]) = [16]byte(from[16:])
}
