// Package encode holds what the encoders of several formats share.
package encode

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"regexp"
	"strings"
	"sync"

	"github.com/flowrun/flowrun/formats"
	"github.com/flowrun/flowrun/pins"
)

// The sizes of the buffers for text.
const (
	FlushBytes  = 512 << 10 // how much text is gathered for one write
	BufferBytes = FlushBytes + FlushBytes/8
)

// Buffers lends buffers of BufferBytes, as *[]byte.
var Buffers = sync.Pool{New: func() any { return new(make([]byte, 0, BufferBytes)) }}

// WriteRows writes a block as text, through a buffer that all open files share.
func WriteRows(w io.Writer, block *pins.Records, appendRow func(out, data []byte, row []pins.Cell) []byte) error {
	buffer := Buffers.Get().(*[]byte)
	defer Buffers.Put(buffer)
	for row := 0; row < block.Len(); {
		out := (*buffer)[:0]
		for ; row < block.Len() && len(out) < FlushBytes; row++ {
			out = appendRow(out, block.Data(), block.Row(row))
		}
		if _, err := w.Write(out); err != nil {
			return err
		}
	}
	return nil
}

// WriteCheckedRows is [WriteRows] for a format that can refuse a row.
func WriteCheckedRows(w io.Writer, block *pins.Records, appendRow func(out, data []byte, row []pins.Cell) ([]byte, error)) error {
	var refusal error
	rows := 0
	err := WriteRows(w, block, func(out, data []byte, row []pins.Cell) []byte {
		if refusal != nil {
			return out
		}
		longer, err := appendRow(out, data, row)
		if err != nil {
			refusal = pins.BadFile(&formats.RowError{Row: rows, Err: err})
			return out
		}
		rows++
		return longer
	})
	return cmp.Or(err, refusal)
}

// AppendText appends the text of a cell that points into data. A short one is copied as two words, which
// needs no call, so it may overwrite some of the spare capacity of out.
func AppendText(out, data []byte, cell pins.Cell) []byte {
	const short = 16
	start, end := cell.Bounds()
	if end-start > short || start+short > len(data) || len(out)+short > cap(out) {
		return append(out, data[start:end]...)
	}
	*(*[short]byte)(out[len(out) : len(out)+short]) = [short]byte(data[start : start+short])
	return out[:len(out)+end-start]
}

// InColumn says in which column a value was refused.
func InColumn(name string, err error) error { return fmt.Errorf("column %q: %w", name, err) }

// phoneOrAmount matches what may follow a sign and yet call nothing. A function needs a name before its
// bracket, and a link to another program or file needs one of | ! [ and quotes, so it admits letters
// only as a currency's code or the mark of an extension.
var phoneOrAmount = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^([A-Z]{3} \d)?[-\d.,/()%’\p{Sc}\p{Zs}]*(\d'\d[\d'.,]*)?( [A-Z]{3}|(x|ext\.? ?)\d+)? *$`)
})

// MayStartFormula is false for the first byte of most text, which spares the call of [IsFormula].
func MayStartFormula(c byte) bool { return formulaStarts[c] }

var formulaStarts = func() (starts [256]bool) {
	for c := range starts {
		starts[c] = c <= ' ' || strings.ContainsRune("=@+-", rune(c))
	}
	return starts
}()

// IsFormula reports whether a spreadsheet could run text. A signed amount or a phone number calls nothing.
func IsFormula(text []byte) bool {
	for len(text) > 0 && text[0] <= ' ' {
		text = text[1:]
	}
	if len(text) == 0 {
		return false
	}
	switch text[0] {
	case '=', '@':
		return true
	case '+', '-':
		const digits = "0123456789.,"
		rest := bytes.TrimLeft(text[1:], digits)
		if len(rest) > 1 && len(rest) < len(text)-1 && (rest[0] == 'e' || rest[0] == 'E') {
			rest = bytes.TrimLeft(bytes.TrimLeft(rest[1:], "+-"), digits)
		}
		return len(bytes.Trim(rest, " %")) > 0 && !phoneOrAmount().Match(text[1:])
	}
	return false
}
