package excel

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/flowrun/flowrun/pins"
)

// area is a merged cell. Its bounds are inclusive; lines count from 1 and columns from 0.
type area struct{ top, bottom, left, right int }

const (
	maxMerges     = 2_000_000
	errManyMerges = refusal("the sheet has more than 2 million merged cells; ask for it without them")
)

// sortedAreas drops the areas that no sheet can have, and sorts the rest by their first line.
func sortedAreas(areas []area) []area {
	areas = slices.DeleteFunc(areas, func(a area) bool {
		return a.top < 1 || a.bottom < a.top || a.left < 0 || a.right < a.left || a.right >= maxColumns
	})
	slices.SortFunc(areas, func(x, y area) int { return cmp.Compare(x.top, y.top) })
	return areas
}

// mergedRows gives a merged cell's value to each of its rows. It stays in the first of its columns,
// so that no amount counts twice in a row.
type mergedRows struct {
	rowReader
	listed []area // by the container, and not yet reached
	open   []mergedValue
}

type mergedValue struct {
	area
	kind  pins.Type
	text  []byte
	shown string
}

func (m *mergedRows) next(r *row) error {
	if err := m.rowReader.next(r); err != nil {
		return err
	}
	for ; len(m.listed) > 0 && m.listed[0].top <= r.line; m.listed = m.listed[1:] {
		if m.listed[0].top == r.line {
			r.merges = append(r.merges, m.listed[0])
		}
	}
	if len(m.open)+len(r.merges) == 0 || r.isBlank() { // a record that is two rows high is still one record
		return nil
	}
	m.open = slices.DeleteFunc(m.open, func(v mergedValue) bool { return v.bottom < r.line })
	cells := r.byColumn()
	for _, v := range m.open {
		if i, covered := cells[v.left]; covered {
			r.cells[i] = pins.Span(pins.Text, 0, 0) // a sheet does not show it
		}
		r.add(v.left, v.kind, v.text)
		r.show(v.left, v.shown)
		if err := r.check(); err != nil {
			return err
		}
	}
	for _, a := range r.merges {
		if i, ok := cells[a.left]; ok && a.bottom > a.top && r.hasValue(i) {
			delete(cells, a.left)
			m.open = append(m.open, mergedValue{a, r.cells[i].Type(), bytes.Clone(r.cells[i].In(r.data)), r.shown[a.left]})
		}
	}
	return nil
}

// byColumn returns the index of each column's cell.
func (r *row) byColumn() map[int]int {
	cells := make(map[int]int, len(r.cells))
	for i, column := range r.columns {
		cells[column] = i
	}
	return cells
}
