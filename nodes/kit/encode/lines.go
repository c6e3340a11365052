package encode

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/expr"
	"github.com/flowrun/flowrun/formats"
	"github.com/flowrun/flowrun/formats/csv"
	"github.com/flowrun/flowrun/formats/flat"
	"github.com/flowrun/flowrun/pins"
)

// Line is a header or a trailer line, made of expressions about the rows of its file.
type Line struct {
	Fields []engine.Aggregate `doc:"An expression for each field, such as 'T', count() or sum(Row.amount). They are written as a row's values are."`
	Layout []flat.Field       `doc:"For fixed width: the place of each of Fields."`
	Text   engine.Aggregate   `doc:"In place of Fields: an expression for the whole line, which is written as it is."`
}

func (l *Line) expressions() []engine.Aggregate {
	if l.Text.Given() {
		return []engine.Aggregate{l.Text}
	}
	return l.Fields
}

func fieldName(i int) string { return fmt.Sprint("field ", i+1) }

func (l *Line) columns() (columns []flat.OutputColumn) {
	for i, field := range l.Layout {
		columns = append(columns, flat.OutputColumn{Name: fieldName(i), Field: field})
	}
	return columns
}

func checkLines(c *engine.Checker, setting string, lines []Line, format Format) {
	for i, line := range lines {
		err := flat.CheckLayout(line.columns())
		switch {
		case line.Text.Given() == (len(line.Fields) > 0):
			err = errors.New("give either Fields or Text: an expression for each field, such as 'T' and count(), or one for the whole line")
		case format == FixedWidth && len(line.Layout) != len(line.Fields):
			err = fmt.Errorf("it has %d Fields, and its Layout has %d; give each field its Width there", len(line.Fields), len(line.Layout))
		case format != FixedWidth && len(line.Layout) > 0:
			err = fmt.Errorf(doesNotApply, format, "Layout")
		}
		if err != nil {
			c.Errorf(setting, "line %d: %v", i+1, err)
		}
	}
}

// talliedLine is a line with what its expressions have gathered of one file's rows.
type talliedLine struct {
	*Line
	name    string // for messages
	tallies []expr.Tally
}

func tallyLines(setting string, lines []Line) (tallied []talliedLine) {
	for i := range lines {
		line := talliedLine{Line: &lines[i], name: fmt.Sprintf("%s, line %d", setting, i+1)}
		for _, e := range line.expressions() {
			line.tallies = append(line.tallies, e.NewTally())
		}
		tallied = append(tallied, line)
	}
	return tallied
}

func addToLines(c *engine.Call, lines []talliedLine, block *pins.Records) error {
	for _, line := range lines {
		for i, e := range line.expressions() {
			if err := e.Add(c, line.tallies[i], block); err != nil {
				return err
			}
		}
	}
	return nil
}

// values returns the line as a block of one row. The rows' schema brings Titles and Footer.
func (l talliedLine) values(c *engine.Call, rows *pins.Schema) (*pins.Records, error) {
	schema := &pins.Schema{}
	var data []byte
	var cells []pins.Cell
	for i, e := range l.expressions() {
		e.BindResult(c, rows)
		kind, text, err := e.Value(l.tallies[i])
		if err != nil {
			return nil, err
		}
		schema.Columns = append(schema.Columns, pins.Column{Name: fieldName(i), Type: kind})
		cells = append(cells, pins.Span(kind, len(data), len(data)+len(text)))
		data = append(data, text...)
	}
	return new(pins.View(schema, data, cells)), nil
}

func (f *file) writeLines(lines []talliedLine) error {
	for _, line := range lines {
		values, err := line.values(f.call, f.schema)
		if err != nil {
			return err
		}
		if line.Text.Given() {
			err = f.writeText(values.Data())
		} else {
			err = f.lineEncoder(line.Line).Write(values)
		}
		if pins.IsBadFile(err) {
			return fmt.Errorf("%s: %w", line.name, err)
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (f *file) lineEncoder(line *Line) formats.Encoder {
	if f.format == FixedWidth {
		return flat.NewEncoder(f.text, flat.Options{Style: f.style, Columns: line.columns(), Unit: f.settings.Unit})
	}
	options := f.settings.csvOptions(f.style)
	options.NoHeader = true
	return csv.NewEncoder(f.text, options)
}

func (f *file) writeText(text []byte) error {
	text, err := f.style.Charset.Fit(text)
	if bytes.ContainsAny(text, "\r\n") {
		err = formats.ErrLineBreak
	}
	if err != nil {
		return pins.BadFile(err)
	}
	_, err = io.WriteString(f.text, string(text)+f.style.LineEnd())
	return err
}
