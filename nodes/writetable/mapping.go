package writetable

import (
	"fmt"
	"io"
	"slices"

	"github.com/flowrun/flowrun/pins"
)

// mapping says where each column of a load goes in a table.
type mapping struct {
	table   *table
	columns []string  // in the load's order, spelt as the table has them
	types   []storage // likewise
	keys    []string  // spelt as the table has them
	// The positions of the columns that the table lacks, and of its integer columns that get fractions.
	missing, narrow []int
}

// mapColumns lines a load up with the table. It fails if columns are missing and may not be added.
func (t *table) mapColumns(l *load) (*mapping, error) {
	m := &mapping{table: t, columns: l.columnNames(), types: make([]storage, len(l.Columns))}
	keys, err := matchColumns(m.columns, l.Keys)
	if err != nil {
		return nil, pins.BadFile(err)
	}
	positions, err := matchColumns(t.columns, m.columns)
	if err != nil {
		return nil, pins.BadFile(err)
	}
	for i, position := range positions {
		switch {
		case position < 0 && l.Update == Preserve:
			return nil, pins.BadFile(fmt.Errorf("%sthe table has no column %s, and SchemaUpdate is Preserve; "+
				"add the column, drop it with a Map node, or use AddColumns", l.sourceOf(i), quote(m.columns[i])))
		case position < 0:
			m.missing = append(m.missing, i)
			continue
		case t.types[position].widens && l.Columns[i].Decimals && l.Update != Preserve:
			m.narrow = append(m.narrow, i)
		}
		m.columns[i], m.types[i] = t.columns[position], t.types[position]
	}
	for _, key := range keys { // staging has checked that the load has them all
		m.keys = append(m.keys, m.columns[key])
	}
	return m, nil
}

// sourceOf names the first file that brings a column, as the start of a message.
func (l *load) sourceOf(column int) string {
	for _, p := range l.Parts {
		if p.Source != "" && p.Rows > 0 && slices.Contains(p.Columns, column) {
			return p.Source + ": "
		}
	}
	return ""
}

// rows returns one part of the load, on its way into the table.
func (m *mapping) rows(p part, staged io.ReadSeeker) *rows {
	r := &rows{staged: staged, size: p.Bytes, count: p.Rows, table: m.table.name, keys: m.keys, refusesCopy: m.table.refusesCopy}
	for _, position := range p.Columns {
		r.columns, r.types = append(r.columns, m.columns[position]), append(r.types, m.types[position])
	}
	return r
}
