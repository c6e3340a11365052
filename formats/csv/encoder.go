package csv

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/flowrun/flowrun/formats"
	"github.com/flowrun/flowrun/formats/internal/encode"
	"github.com/flowrun/flowrun/pins"
)

// Quote says which fields are written in quotes.
type Quote int

// The ways to quote.
const (
	QuoteWhenNeeded Quote = iota + 1
	QuoteAll
	QuoteText
	QuoteNever
)

// Choices names the ways, from number 1.
func (Quote) Choices() []string { return []string{"WhenNeeded", "All", "Text", "Never"} }

// Options say how CSV is written. The zero value gives commas, a header and quotes where they are needed.
type Options struct {
	formats.Style
	// Delimiter is one character, or a name of the tab.
	Delimiter string
	Quote     Quote
	NoHeader  bool
	// EscapeFormulas puts an apostrophe before text that a spreadsheet would run.
	EscapeFormulas bool
}

// Separator returns the character that Delimiter stands for.
func (o Options) Separator() string { return Format{Delimiter: cmp.Or(o.Delimiter, ",")}.delimiter() }

// encoder writes one header, and fits the columns of later blocks to it by name.
type encoder struct {
	Options
	w       io.Writer
	header  *pins.Schema
	started bool         // the header is written, so it can no longer change
	schema  *pins.Schema // of the last block
	sources []int        // for each column of the header, its place in schema, or -1

	special [256]bool // the bytes for which a field may need quotes
	spells  bool      // the style changes values
	bare    bool      // the options leave a harmless field as it is
	room    []byte
}

// commonDelimiters are those at which a spreadsheet may cut a field that has no quotes.
const commonDelimiters = ",;\t|"

// NewEncoder returns an encoder of delimited text, in UTF-8.
func NewEncoder(w io.Writer, options Options) formats.Encoder {
	e := &encoder{Options: options, w: w, spells: options.ChangesValues()}
	e.Delimiter, e.bare = options.Separator(), !e.spells && e.Quote != QuoteAll && e.Quote != QuoteText
	for _, c := range []byte("\"\r\n" + commonDelimiters + e.Delimiter) {
		e.special[c] = true
	}
	return e
}

func (e *encoder) DryRun() func(*pins.Records) error {
	draft := *e
	draft.w, draft.room = io.Discard, nil
	if e.Charset != nil || e.Quote == QuoteNever { // only these refuse a value
		return draft.Write
	}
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
	return encode.WriteCheckedRows(e.w, block, e.appendRow)
}

func (e *encoder) Finish() error { return e.start() }

func (e *encoder) start() (err error) {
	if e.started || e.header == nil {
		return nil
	}
	e.started = true
	if e.NoHeader {
		return nil
	}
	var out []byte
	for i, column := range e.header.Columns {
		if i > 0 {
			out = append(out, e.Delimiter...)
		}
		if out, err = e.appendField(out, pins.Text, []byte(column.Name)); err != nil {
			return pins.BadFile(fmt.Errorf("the name of column %d: %w", i+1, err))
		}
	}
	_, err = e.w.Write(append(out, e.LineEnd()...))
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

func (e *encoder) appendRow(out, data []byte, row []pins.Cell) (_ []byte, err error) {
	start := len(out)
	for i, source := range e.sources {
		if i > 0 && len(e.Delimiter) == 1 { // a single byte is appended with no call
			out = append(out, e.Delimiter[0])
		} else if i > 0 {
			out = append(out, e.Delimiter...)
		}
		var cell pins.Cell
		if source >= 0 {
			cell = row[source]
		}
		text := cell.In(data)
		if e.mayBeBare(text) {
			if longer, ok := e.appendBare(out, text); ok {
				out = longer
				continue
			}
		}
		if out, err = e.appendField(out, cell.Type(), text); err != nil {
			return nil, encode.InColumn(e.header.Columns[i].Name, err)
		}
	}
	if len(out) == start && e.Quote != QuoteNever { // readers skip an empty line
		out = append(out, `""`...)
	}
	return append(out, e.LineEnd()...), nil
}

// mayBeBare reports whether nothing but a special byte would keep a field from being written as it is.
func (e *encoder) mayBeBare(text []byte) bool {
	return e.bare && (len(text) == 0 || !encode.MayStartFormula(text[0]))
}

// appendBare is the hot loop. It copies a field, unless that has a special byte.
func (e *encoder) appendBare(out, text []byte) (_ []byte, ok bool) {
	for _, c := range text {
		if e.special[c] {
			return nil, false
		}
		out = append(out, c)
	}
	return out, true
}

func (e *encoder) appendField(out []byte, t pins.Type, text []byte) (_ []byte, err error) {
	if e.spells {
		if text, err = e.Spell(&e.room, t, text); err != nil {
			return nil, err
		}
	}
	quoted := e.Quote == QuoteAll || e.Quote == QuoteText && (t == pins.Text || t == pins.JSON)
	if !quoted && slices.ContainsFunc(text, func(c byte) bool { return e.special[c] }) {
		if quoted, err = e.needsQuotes(text); err != nil {
			return nil, err
		}
	}
	if quoted {
		out = append(out, '"')
	}
	if e.EscapeFormulas && t == pins.Text && encode.IsFormula(text) {
		out = append(out, '\'')
	}
	if !quoted {
		return append(out, text...), nil
	}
	for _, c := range text {
		out = append(out, c)
		if c == '"' {
			out = append(out, '"')
		}
	}
	return append(out, '"'), nil
}

// needsQuotes decides for a field that has a special byte.
func (e *encoder) needsQuotes(text []byte) (bool, error) {
	hasDelimiter, hasBreak := bytes.Contains(text, []byte(e.Delimiter)), bytes.ContainsAny(text, "\r\n")
	switch {
	case e.Quote == QuoteNever && hasBreak:
		return false, formats.ErrLineBreak
	case e.Quote == QuoteNever && hasDelimiter:
		return false, fmt.Errorf("%.80q has the Delimiter in it, and Quoting is Never; replace it in a Map, or allow quotes", text)
	case e.Quote == QuoteNever:
		return false, nil
	case hasDelimiter, hasBreak, e.Delimiter == ",", bytes.ContainsRune(text, '"'):
		return true, nil
	}
	// A partner that asks for semicolons expects 12,50 with no quotes. But a spreadsheet that cuts at the
	// comma must not find a formula behind it.
	pieces := bytes.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(commonDelimiters, r) })
	return e.EscapeFormulas && slices.ContainsFunc(pieces, encode.IsFormula), nil
}
