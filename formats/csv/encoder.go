package csv

import (
	"fmt"
	"io"
	"slices"

	"github.com/flowrun/flowrun/formats"
	"github.com/flowrun/flowrun/formats/internal/encode"
	"github.com/flowrun/flowrun/pins"
)

// encoder writes one header, and fits the columns of later blocks to it by name.
type encoder struct {
	w       io.Writer
	escape  bool
	header  *pins.Schema
	started bool         // the header is written, so it can no longer change
	schema  *pins.Schema // of the last block
	sources []int        // for each column of the header, its place in schema, or -1
}

// NewEncoder returns an encoder of comma-separated text with a header. With escapeFormulas, text that
// a spreadsheet would run gets an apostrophe in front.
func NewEncoder(w io.Writer, escapeFormulas bool) formats.Encoder {
	return &encoder{w: w, escape: escapeFormulas}
}

func (e *encoder) DryRun() func(*pins.Records) error {
	draft := *e
	draft.w = io.Discard
	return draft.prepare
}

// prepare does all that Write does but write the rows.
func (e *encoder) prepare(block *pins.Records) error {
	if e.header != nil && e.header.Name != block.Schema.Name {
		return encode.SecondSchema("CSV", e.header.Name, block.Schema.Name)
	}
	if !e.started && len(block.Schema.Columns) > 0 {
		e.header = block.Schema
	}
	if block.Len() == 0 || len(block.Schema.Columns) == 0 {
		return nil
	}
	if err := e.match(block.Schema); err != nil {
		return err
	}
	return e.start()
}

func (e *encoder) Write(block *pins.Records) error {
	if err := e.prepare(block); err != nil || len(block.Schema.Columns) == 0 {
		return err
	}
	return encode.WriteRows(e.w, block, e.appendRow)
}

func (e *encoder) Finish() error { return e.start() }

func (e *encoder) start() error {
	if e.started || e.header == nil {
		return nil
	}
	e.started = true
	var out []byte
	for _, column := range e.header.Columns {
		out = append(e.appendField(out, pins.Text, []byte(column.Name)), ',')
	}
	out[len(out)-1] = '\n'
	_, err := e.w.Write(out)
	return err
}

// match finds the header's columns in a schema.
func (e *encoder) match(schema *pins.Schema) error {
	if schema == e.schema {
		return nil
	}
	sources, placed := encode.MatchColumns(e.header.Columns, schema)
	if i := slices.Index(placed, false); i >= 0 {
		return pins.BadFile(fmt.Errorf("the column %q is not in the CSV header that earlier rows set; write a file for each source, or JSON Lines",
			schema.Columns[i].Name))
	}
	e.schema, e.sources = schema, sources
	return nil
}

func (e *encoder) appendRow(out, data []byte, row []pins.Cell) []byte {
	start := len(out)
	for _, source := range e.sources {
		if source >= 0 {
			out = e.appendField(out, row[source].Type(), row[source].In(data))
		}
		out = append(out, ',')
	}
	out = out[:len(out)-1]
	if len(out) == start { // readers skip an empty line
		out = append(out, `""`...)
	}
	return append(out, '\n')
}

// needsQuotes includes the other common delimiters, so that no reader cuts a field at one.
var needsQuotes = [256]bool{',': true, '"': true, '\n': true, '\r': true, ';': true, '\t': true, '|': true}

func (e *encoder) appendField(out []byte, t pins.Type, text []byte) []byte {
	quoted := slices.ContainsFunc(text, func(c byte) bool { return needsQuotes[c] })
	if quoted {
		out = append(out, '"')
	}
	if e.escape && t == pins.Text && encode.IsFormula(text) {
		out = append(out, '\'')
	}
	if !quoted {
		return append(out, text...)
	}
	for _, c := range text {
		out = append(out, c)
		if c == '"' {
			out = append(out, '"')
		}
	}
	return append(out, '"')
}
