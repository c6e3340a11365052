package formats

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/flowrun/flowrun/pins"
)

// table turns the raw rows under one header into rows of a schema.
type table struct {
	settings *Settings
	file     string
	header   *Header
	schema   *pins.Schema
	convert  []conversion // for each column that is kept of the file's
	absent   int          // how many of Columns no record has; they follow the file's, as nulls
}

// conversion is how a column gets its type. The zero value leaves its cells alone.
type conversion struct {
	text   Converter // for text, as the column's settings say that it is written
	typed  Converter // for cells that the format has typed, which are in the notation of package pins
	toText bool
	form   form // the text that both converters would leave as it is, and learn nothing from
}

func newTable(s *Settings, job Job, first *Block, found []columnStats) (*table, error) {
	h, headers := first.Header, s.headers(first.Header, found)
	t := &table{
		settings: s, file: job.File, header: h, convert: make([]conversion, len(headers)),
		schema: &pins.Schema{Name: cmp.Or(s.SchemaName, h.Schema, job.Node), Sparse: h.keys != nil},
	}
	if h.Several && s.SchemaName != "" && h.Schema != "" {
		t.schema.Name += "_" + h.Schema
	}
	t.nameColumns(headers)
	declared, err := t.declare(headers, job.Log)
	if err != nil {
		return nil, err
	}
	for i, stored := range h.Types[:min(len(h.Types), len(headers))] {
		t.schema.Columns[i].Type = stored
	}
	for i := range len(headers) + t.absent {
		column, ok := declared[i]
		if i >= len(headers) {
			t.schema.Columns[i].Type = pins.Type(column.Type)
			continue
		}
		if !ok && i < len(found) {
			column = t.undeclared(i, &found[i], job.Log)
		}
		if t.convert[i], err = column.conversion(cmp.Or(job.Now, time.Now()).Year()); err != nil {
			return nil, err
		}
		if i < len(h.Converters) && h.Converters[i] != nil {
			t.convert[i].text, t.convert[i].form = h.Converters[i], noForm
		}
		t.convert[i].toText = ok && t.convert[i].text == nil
		if t.convert[i].toText {
			t.schema.Columns[i].Type = pins.Text
		} else if t.convert[i].text != nil {
			t.schema.Columns[i].Type = pins.Type(column.Type)
			t.learnNotation(first, i)
		}
	}
	return t, nil
}

// undeclared gives a column the type that the file stores, and returns what is inferred beyond that.
func (t *table) undeclared(i int, found *columnStats, log *slog.Logger) Column {
	switch {
	case t.header.keys != nil && t.header.lists[i]:
		t.schema.Columns[i].Type = pins.JSON
		return Column{}
	case t.header.keys != nil || t.settings.InferTypes && found.filled:
		t.schema.Columns[i].Type = found.stored()
	}
	if !t.settings.InferTypes || !found.hasText() {
		return Column{}
	}
	if found.ambiguous() {
		log.Warn("a column stays text, because its points may mark decimals or thousands; give its Type and DecimalSeparator in Columns",
			"file", t.file, "column", t.schema.Columns[i].Name)
	}
	return found.column()
}

func (c Column) conversion(thisYear int) (conversion, error) {
	text, err := c.converter(thisYear)
	if text == nil || err != nil {
		return conversion{}, err
	}
	canonical := Column{Type: c.Type}
	if t := pins.Type(c.Type); t == pins.Integer || t == pins.Decimal {
		canonical.DecimalSeparator = "."
	}
	typed, err := canonical.converter(thisYear)
	return conversion{text: text, typed: typed, form: c.form()}, err
}

// headers returns the headers of the columns to keep: all but the last ones, if those have neither
// a name nor a value.
func (s *Settings) headers(h *Header, found []columnStats) []string {
	names := slices.Clone(h.Names)
	if h.Unnamed {
		// Columns that go by their made-up names pick columns; others name them in order.
		if !slices.ContainsFunc(s.Columns, func(c Column) bool { return strings.HasPrefix(fold(c.Name), "column_") }) {
			for i := range min(len(names), len(s.Columns)) {
				names[i] = s.Columns[i].Name
			}
		}
		return names
	}
	for last := len(names) - 1; last >= 0 && last < len(found); last-- {
		if found[last].filled || strings.TrimSpace(names[last]) != "" {
			break
		}
		names = names[:last]
	}
	return names
}

func (t *table) nameColumns(headers []string) {
	var added []pins.Column
	if t.settings.AddFileName {
		added = append(added, pins.Column{Name: "_file", Type: pins.Text})
	}
	if t.settings.AddRowNumber {
		added = append(added, pins.Column{Name: "_row", Type: pins.Integer})
	}
	all := slices.Clone(headers)
	for _, column := range added {
		all = append(all, column.Name)
	}
	t.schema.Columns = slices.Concat(slices.Repeat([]pins.Column{{Type: pins.Text}}, len(headers)), added)
	for i, name := range columnNames(all, t.settings.AsciiColumnNames) {
		t.schema.Columns[i].Name = name
	}
}

// declare finds the position of each of Columns, and gives it the spelling of the setting, so that
// a header in another letter case gives the same records.
func (t *table) declare(headers []string, log *slog.Logger) (map[int]Column, error) {
	columns := t.settings.Columns
	if t.header.Columns != nil {
		columns = t.header.Columns
	}
	if len(columns) == 0 || len(headers) == 0 && t.header.keys == nil {
		return nil, nil
	}
	positions := map[string]int{}
	for i, header := range slices.Backward(headers) {
		positions[fold(header)], positions[fold(t.schema.Columns[i].Name)] = i, i
	}
	declared, spelled := map[int]Column{}, slices.Clone(headers)
	for _, column := range columns {
		i, ok := positions[fold(column.Name)]
		switch {
		case ok:
		case t.header.Several:
			continue
		case t.header.keys != nil: // writers leave out the keys that have no value
			if len(headers) > 0 {
				log.Warn("no record has a column that Columns names, so it is null", "file", t.file, "column", column.Name)
			}
			i, spelled = len(spelled), append(spelled, "")
			t.absent++
		default:
			return nil, pins.BadFile(fmt.Errorf("%s has no column %q, which Columns names; its header is %.300q",
				t.file, column.Name, strings.Join(headers, ", ")))
		}
		declared[i], spelled[i] = column, column.Name
	}
	t.nameColumns(spelled)
	return declared, nil
}

// learnNotation shows a converter its column of the first block, so that a 13/02/2026 further down
// settles the meaning of a 01/02/2026 above it.
func (t *table) learnNotation(b *Block, column int) {
	var scratch [64]byte
	for i := column; i < len(b.Cells); i += len(t.header.Names) {
		if text := bytes.TrimSpace(b.Cells[i].In(b.Data)); len(text) > 0 && b.Cells[i].Type() == pins.Text {
			_, _ = t.convert[column].text(scratch[:0], text)
		}
	}
}

// apply makes the block's cells fit the schema, and moves the rows that cannot to b.Rejected.
func (t *table) apply(b *Block) error {
	width := len(t.header.Names)
	inPlace := len(t.convert) == width && len(t.schema.Columns) == width
	if inPlace && !slices.ContainsFunc(t.convert, func(c conversion) bool { return c.text != nil || c.toText }) {
		return nil
	}
	file, cells := b.addText(t.file), b.spare
	if inPlace { // a row then moves only if one above it is rejected
		cells = b.Cells[:0]
	}
	for i, row := range b.Rows {
		raw := b.Cells[i*width:][:len(t.convert)]
		if column, err := t.convertRow(b, raw); err != nil {
			reason := fmt.Sprintf("%.80q in %s %v", raw[column].In(b.Data), t.schema.Columns[column].Name, err)
			if errors.Is(err, errTwoCurrencies) {
				return Fault(t.file, row.Line, "%s", reason)
			}
			b.Rejected = append(b.Rejected, Rejection{Row: row, Column: column + 1, Reason: reason})
			continue
		}
		if inPlace && len(cells) == i*width {
			cells = cells[:len(cells)+width]
			continue
		}
		cells = append(cells, raw...)
		for range t.absent {
			cells = append(cells, 0)
		}
		if t.settings.AddFileName {
			cells = append(cells, file)
		}
		if t.settings.AddRowNumber {
			start := len(b.Data)
			b.Data = strconv.AppendInt(b.Data, int64(row.Number), 10)
			cells = append(cells, pins.Span(pins.Integer, start, len(b.Data)).AsPlain())
		}
	}
	if !inPlace {
		b.spare = b.Cells
	}
	b.Cells = cells
	return nil
}

// convertRow types a row's cells in place, or returns the column that does not fit.
func (t *table) convertRow(b *Block, row []pins.Cell) (int, error) {
	for i := range t.convert {
		c := &t.convert[i]
		if c.form != noForm && c.form.fits(b.Data, row[i]) {
			start, end := row[i].Bounds()
			row[i] = pins.Span(t.schema.Columns[i].Type, start, end).AsPlain()
			continue
		}
		convert := c.text
		if stored := row[i].Type(); stored > pins.Text {
			convert = c.typed
			if c.toText {
				start, end := row[i].Bounds()
				row[i] = pins.Span(pins.Text, start, end)
			}
		}
		if convert == nil {
			continue
		}
		text := bytes.TrimSpace(row[i].In(b.Data))
		if len(text) == 0 || isNullWord(text) {
			row[i] = 0
			continue
		}
		data, err := convert(b.Data, text)
		if err != nil {
			return i, err
		}
		row[i], b.Data = pins.Span(t.schema.Columns[i].Type, len(b.Data), len(data)).AsPlain(), data
	}
	return 0, nil
}

// isNullWord reports whether text is how a database writes null. Only in text could that be a value.
func isNullWord(text []byte) bool {
	return string(text) == `\N` || len(text) == 4 && bytes.EqualFold(text, []byte("NULL"))
}
