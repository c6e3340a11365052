package decode

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/flowrun/flowrun/pins"
)

// table turns the raw rows under one header into rows of a schema.
type table struct {
	settings *Settings
	file     string
	header   *Header
	schema   *pins.Schema
	convert  []converter // for each column that is kept of the file's; nil leaves its cells alone
}

func newTable(s *Settings, job Job, first *Block, found []evidence) (*table, error) {
	headers := s.headers(first.Header, found)
	t := &table{
		settings: s, file: job.File, header: first.Header, convert: make([]converter, len(headers)),
		schema: &pins.Schema{Name: cmp.Or(s.SchemaName, first.Header.Schema, job.Node)},
	}
	t.nameColumns(headers)
	declared, err := t.declare(headers)
	if err != nil {
		return nil, err
	}
	for i := range headers {
		column, ok := declared[i]
		if !ok && s.InferTypes && i < len(found) {
			if column = found[i].column(); found[i].ambiguous() {
				job.Log.Warn("a column stays text, because its points may mark decimals or thousands; give its Type and DecimalSeparator in Columns",
					"file", job.File, "column", t.schema.Columns[i].Name)
			}
		}
		if t.convert[i], err = column.converter(); err != nil {
			return nil, err
		}
		if t.convert[i] != nil {
			t.schema.Columns[i].Type = pins.Type(column.Type)
			t.rehearse(first, i)
		}
	}
	return t, nil
}

// headers returns the headers of the columns to keep: all but the last ones, if those have neither
// a name nor a value.
func (s *Settings) headers(h *Header, found []evidence) []string {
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
func (t *table) declare(headers []string) (map[int]Column, error) {
	if len(t.settings.Columns) == 0 || len(headers) == 0 {
		return nil, nil
	}
	positions := map[string]int{}
	for i, header := range slices.Backward(headers) {
		positions[fold(header)], positions[fold(t.schema.Columns[i].Name)] = i, i
	}
	declared, spelled := map[int]Column{}, slices.Clone(headers)
	for _, column := range t.settings.Columns {
		i, ok := positions[fold(column.Name)]
		if !ok {
			return nil, pins.BadFile(fmt.Errorf("%s has no column %q, which Columns names; its header is %.300q",
				t.file, column.Name, strings.Join(headers, ", ")))
		}
		declared[i], spelled[i] = column, column.Name
	}
	t.nameColumns(spelled)
	return declared, nil
}

// rehearse shows a converter its column of the first block, so that a 13/02/2026 further down
// settles the meaning of a 01/02/2026 above it.
func (t *table) rehearse(b *Block, column int) {
	var scratch [64]byte
	for i := column; i < len(b.Cells); i += len(t.header.Names) {
		if text := bytes.TrimSpace(b.Cells[i].In(b.Data)); len(text) > 0 {
			_, _ = t.convert[column](scratch[:0], text)
		}
	}
}

// shape makes the block's cells fit the schema, and moves the rows that cannot to b.Rejected.
func (t *table) shape(b *Block) {
	width := len(t.header.Names)
	if len(t.convert) == width && len(t.schema.Columns) == width &&
		!slices.ContainsFunc(t.convert, func(c converter) bool { return c != nil }) {
		return
	}
	file, cells := b.addText(t.file), b.spare
	for i, row := range b.Rows {
		raw := b.Cells[i*width:][:len(t.convert)]
		if column, err := t.convertRow(b, raw); err != nil {
			reason := fmt.Sprintf("%.80q in %s %v", raw[column].In(b.Data), t.schema.Columns[column].Name, err)
			b.Rejected = append(b.Rejected, Rejection{Row: row, Column: column + 1, Reason: reason})
			continue
		}
		cells = append(cells, raw...)
		if t.settings.AddFileName {
			cells = append(cells, file)
		}
		if t.settings.AddRowNumber {
			start := len(b.Data)
			b.Data = strconv.AppendInt(b.Data, int64(row.Number), 10)
			cells = append(cells, pins.Span(pins.Integer, start, len(b.Data)).AsPlain())
		}
	}
	b.Cells, b.spare = cells, b.Cells
}

// convertRow types a row's cells in place, or returns the column that does not fit.
func (t *table) convertRow(b *Block, row []pins.Cell) (int, error) {
	for i, convert := range t.convert {
		if convert == nil {
			continue
		}
		text := bytes.TrimSpace(row[i].In(b.Data))
		if len(text) == 0 {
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
