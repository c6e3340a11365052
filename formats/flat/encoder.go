package flat

import (
	"bytes"
	"fmt"
	"io"
	"regexp"
	"slices"
	"sync"
	"unicode/utf8"

	"github.com/flowrun/flowrun/formats"
	"github.com/flowrun/flowrun/formats/internal/encode"
	"github.com/flowrun/flowrun/pins"
)

// Field says how one value is laid out in a line that is written.
type Field struct {
	Width           int                `required:"true" min:"1" max:"1000000" doc:"How wide the value is. One that is longer fails its file."`
	Start           int                `min:"0" max:"1000000" doc:"Where it starts, from 1; spaces fill a gap. Without it, right after the one before."`
	Align           Align              `main:"true" doc:"By default, numbers and whatever is padded with zeros stand on the right, and the rest on the left."`
	ZeroPad         bool               `doc:"Fill with zeros in place of spaces, behind a number's sign. An empty value stays blank."`
	Decimals        *int               `min:"0" max:"38" doc:"Write a number with exactly so many decimals. One that has more fails its file; round it first."`
	ImpliedDecimals int                `min:"0" max:"38" doc:"Like Decimals, with no point: 1.2 with 2 is 120."`
	Format          formats.TimeFormat `doc:"How to write a date or a time here, such as yyMMdd."`
}

// OutputColumn is a column with its place in the lines that are written.
type OutputColumn struct {
	Name string `required:"true" columns:"Input" doc:"The column to write."`
	Field
}

// Align is the side of its field on which a value stands.
type Align int

// The sides.
const (
	Left Align = iota + 1
	Right
)

// Choices names the sides, from number 1.
func (Align) Choices() []string { return []string{"Left", "Right"} }

// CheckLayout returns the first problem of a line's columns.
func CheckLayout(columns []OutputColumn) error {
	end := 0
	for _, c := range columns {
		switch {
		case c.Start > 0 && c.Start <= end:
			return fmt.Errorf("%s starts at %d, and the one before it ends at %d; list them from left to right, with no overlap", c.Name, c.Start, end)
		case c.Decimals != nil && c.ImpliedDecimals > 0:
			return fmt.Errorf("%s has both Decimals and ImpliedDecimals; remove one", c.Name)
		case c.ZeroPad && c.Align == Left:
			return fmt.Errorf("zeros behind %s would change its value; remove ZeroPad or Align", c.Name)
		}
		end = max(end, c.Start-1) + c.Width
	}
	return nil
}

// Options say how fixed-width text is written.
type Options struct {
	formats.Style
	Columns []OutputColumn
	Unit    Unit
}

type encoder struct {
	Options
	w       io.Writer
	schema  *pins.Schema // of the last block
	sources []int        // for each of Columns, its place in schema, or -1
	room    []byte
}

// NewEncoder returns an encoder of fixed-width text, in UTF-8. It writes only the columns that options list.
func NewEncoder(w io.Writer, options Options) formats.Encoder {
	return &encoder{Options: options, w: w}
}

func (e *encoder) DryRun() func(*pins.Records) error {
	return (&encoder{Options: e.Options, w: io.Discard}).Write
}

func (*encoder) Finish() error { return nil }

func (e *encoder) Write(block *pins.Records) error {
	if block.Len() > 0 && block.Schema != e.schema {
		wanted := make([]pins.Column, len(e.Columns))
		e.sources = e.sources[:0]
		for i, column := range e.Columns { // one by one, since a layout may have a column twice
			wanted[i].Name = column.Name
			found, _ := encode.MatchColumns(wanted[i:i+1], block.Schema)
			e.sources = append(e.sources, found[0])
		}
		if i := slices.Index(e.sources, -1); i >= 0 && !block.Schema.Sparse {
			return pins.BadFile(fmt.Errorf("the rows have no column %q; correct its name in Columns, or add it in a Map", wanted[i].Name))
		}
		e.schema = block.Schema
	}
	return encode.WriteCheckedRows(e.w, block, e.appendRow)
}

func (e *encoder) appendRow(out, data []byte, row []pins.Cell) (_ []byte, err error) {
	end := 0
	for i := range e.Columns {
		column := &e.Columns[i]
		var cell pins.Cell
		if e.sources[i] >= 0 {
			cell = row[e.sources[i]]
		}
		gap := max(column.Start-1-end, 0)
		end += gap + column.Width
		if out, err = e.appendField(appendRepeated(out, ' ', gap), &column.Field, cell.Type(), cell.In(data)); err != nil {
			return nil, encode.InColumn(column.Name, err)
		}
	}
	return append(out, e.LineEnd()...), nil
}

func (e *encoder) appendField(out []byte, f *Field, kind pins.Type, text []byte) ([]byte, error) {
	if len(text) == 0 {
		return appendRepeated(out, ' ', f.Width), nil
	}
	isNumber := kind == pins.Integer || kind == pins.Decimal || f.Decimals != nil || f.ImpliedDecimals > 0
	text, err := e.spell(f, kind, text)
	if err != nil {
		return nil, err
	}
	width := utf8.RuneCount(text)
	if e.Unit == Bytes {
		width = e.Charset.Size(text)
	}
	switch padding := f.Width - width; {
	case bytes.ContainsAny(text, "\r\n"):
		return nil, formats.ErrLineBreak
	case padding < 0:
		return nil, fmt.Errorf("%.80q is %d wide, and its Width is %d; shorten it in a Map, or raise Width", text, width, f.Width)
	case f.ZeroPad:
		digits := bytes.TrimLeft(text, "+-")
		out = append(out, text[:len(text)-len(digits)]...)
		return append(appendRepeated(out, '0', padding), digits...), nil
	case f.Align == Right, f.Align == 0 && isNumber:
		return append(appendRepeated(out, ' ', padding), text...), nil
	default:
		return appendRepeated(append(out, text...), ' ', padding), nil
	}
}

var plainNumber = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^-?\d+(\.\d+)?$`) })

// spell applies the field's own notation, for which text may stand for a number or a date, or else the style.
func (e *encoder) spell(f *Field, kind pins.Type, text []byte) ([]byte, error) {
	switch {
	case !f.Format.IsZero():
		t, _, ok := pins.ParseTime(text)
		if !ok {
			return nil, fmt.Errorf("%.80q is not a date in ISO form; give the column its Type in the decoder's Columns", text)
		}
		e.room = f.Format.Append(e.room[:0], t)
		return e.Charset.Fit(e.room)
	case f.Decimals == nil && f.ImpliedDecimals == 0:
		return e.Spell(&e.room, kind, text)
	case kind != pins.Integer && kind != pins.Decimal && !plainNumber().Match(text):
		return nil, fmt.Errorf("%.80q is not a number; give the column its Type in the decoder's Columns", text)
	}
	decimals, point := f.ImpliedDecimals, ""
	if f.Decimals != nil {
		decimals, point = *f.Decimals, "."
		if e.DecimalComma {
			point = ","
		}
	}
	number := encode.ParseNumber(text).Trimmed()
	if _, after := number.Places(); after > decimals {
		return nil, fmt.Errorf("%.80s has more than %d decimals; round it in a Map", text, decimals)
	}
	e.room = number.AppendFixed(e.room[:0], decimals, point)
	return e.room, nil
}

func appendRepeated(out []byte, c byte, count int) []byte {
	for range count {
		out = append(out, c)
	}
	return out
}
