package flat

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/flowrun/flowrun/formats"
	"github.com/flowrun/flowrun/pins"
)

// parentField is an entry of ParentFields.
type parentField struct {
	name           string
	layout, column int // in Layouts, and in that layout's Columns
	below          bool
}

func (l Layout) name() string { return cmp.Or(l.Name, strings.TrimSpace(l.Prefix)) }

func sameName(a, b string) bool { return strings.EqualFold(strings.TrimSpace(a), strings.TrimSpace(b)) }

// parentFields returns the entries of ParentFields, ordered by name.
func (f Format) parentFields() (fields []parentField, err error) {
	for _, name := range slices.Sorted(maps.Keys(f.ParentFields)) {
		field, err := f.findParent(f.ParentFields[name])
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		if strings.TrimSpace(name) == "" {
			return nil, errors.New("a column has no name; give it one")
		}
		for i, l := range append(slices.Clip(f.Layouts), Layout{Name: "Columns", Columns: f.Columns}) {
			if i != field.layout && slices.ContainsFunc(l.Columns, func(c Column) bool { return sameName(c.Name, name) }) {
				return nil, fmt.Errorf("%s has a column %s of its own; pick another name", l.name(), name)
			}
		}
		field.name = name
		fields = append(fields, field)
	}
	return fields, nil
}

// findParent resolves layout.column, or a column's name alone.
func (f Format) findParent(text string) (parentField, error) {
	wanted, below := strings.CutPrefix(strings.TrimSpace(text), "next:")
	var found []parentField
	var all, matching []string
	for i, l := range f.Layouts {
		for j, column := range l.Columns {
			full := l.name() + "." + column.Name
			all = append(all, full)
			if sameName(wanted, full) || sameName(wanted, column.Name) {
				found, matching = append(found, parentField{layout: i, column: j, below: below}), append(matching, full)
			}
		}
	}
	switch {
	case len(all) == 0:
		return parentField{}, errors.New("the value has to come from one of Layouts; add a layout with that column")
	case len(found) == 0:
		return parentField{}, fmt.Errorf("no layout has the column %q; write one of %.500s", wanted, strings.Join(all, ", "))
	case len(found) > 1:
		return parentField{}, fmt.Errorf("several layouts have the column %q; give each its own Name, and write one of %s", wanted, strings.Join(matching, ", "))
	}
	return found[0], nil
}

// parentLine is the cells of the line that rows take values from. It has none while there is no such line.
type parentLine struct {
	number int
	data   []byte
	cells  []pins.Cell
	broken bool // it could not be cut
}

// set copies a row of a block, or with no cells marks the line as broken.
func (l *parentLine) set(b *formats.Block, number int, cells []pins.Cell) {
	l.number, l.data, l.cells, l.broken = number, l.data[:0], l.cells[:0], cells == nil
	for _, cell := range cells {
		start := len(l.data)
		l.data = append(l.data, cell.In(b.Data)...)
		l.cells = append(l.cells, pins.Span(pins.Text, start, len(l.data)))
	}
}

func (l *layout) keepAsParent(b *formats.Block, row formats.Row, cells []pins.Cell) {
	if l.above != nil {
		l.above.set(b, row.Line, cells)
	}
}

// inherited is a column that a layout's rows take from another layout's line.
type inherited struct {
	line   *parentLine
	column int
}

// addParentFields gives the other layouts a column for each field. The layouts are still in the order of the setting.
func (p *parser) addParentFields(fields []parentField) {
	for _, field := range fields {
		parent := p.layouts[field.layout]
		line := &parent.above
		if field.below {
			line = &parent.below
		}
		if *line == nil {
			*line = new(parentLine)
		}
		column := p.format.Layouts[field.layout].Columns[field.column]
		column.Name = field.name
		for _, l := range p.layouts {
			if l != parent && l.places != nil {
				l.addColumn(column)
				l.inherited = append(l.inherited, inherited{*line, field.column})
			}
		}
	}
}

// inherit appends a row's values from other lines, or returns the one of them that is broken.
func (l *layout) inherit(b *formats.Block) (broken *parentLine) {
	for _, from := range l.inherited {
		var cell pins.Cell
		if from.line.broken {
			return from.line
		}
		if len(from.line.cells) > 0 {
			start := len(b.Data)
			b.Data = append(b.Data, from.line.cells[from.column].In(from.line.data)...)
			cell = pins.Span(pins.Text, start, len(b.Data))
		}
		b.Cells = append(b.Cells, cell)
	}
	return nil
}
