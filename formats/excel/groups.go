package excel

import (
	"maps"
	"slices"
	"strings"

	"github.com/flowrun/flowrun/pins"
)

// findHeader joins the rows of a merged header among those read ahead, and returns how many rows lie above it.
func (r *reader) findHeader() (int, error) {
	plain := r.ahead
	titles, doubt := r.countTitles()
	doubtLine := r.line
	for top := 0; r.task.header && top < len(plain)-1 && (top == 0 || r.task.skip < 0); top++ {
		header, end := plain[top], top+1
		for ; end < len(plain); end++ {
			joined := r.joinHeader(header, plain[end])
			if joined == nil {
				break
			}
			header = joined
		}
		if header == plain[top] {
			continue
		}
		r.ahead = slices.Concat(plain[:top], []*row{header}, plain[end:])
		joinedTitles, err := r.countTitles()
		if err == nil && joinedTitles == top || doubt == nil && titles >= top && titles < end {
			return top, nil
		}
	}
	r.ahead, r.line = plain, doubtLine
	return titles, doubt
}

// joinHeader returns one row for two in which merged cells name groups of the columns below them,
// such as 2026 over Qty and Value. It returns nil for any other rows.
func (r *reader) joinHeader(upper, lower *row) *row {
	if !slices.ContainsFunc(upper.merges, func(a area) bool { return a.right > a.left && a.bottom == lower.line-1 }) {
		return nil
	}
	above, below := r.namesOf(upper), r.namesOf(lower)
	if len(above) < 2 || upper.unsaved+lower.unsaved > 0 { // one value is a title
		return nil
	}
	joined, groups := &row{line: lower.line, merges: slices.Clone(lower.merges)}, 0
	names, hasTallCell := maps.Clone(below), false
	for _, a := range upper.merges {
		group, ok := above[a.left]
		switch {
		case !ok:
		case a.bottom >= lower.line: // the lower row has its value already
			joined.merges, hasTallCell = append(joined.merges, a), true
			delete(above, a.left)
		case strings.HasSuffix(group, ":"): // the label of a title
			return nil
		default:
			delete(above, a.left)
			members := 0
			for column := a.left; column <= a.right; column++ {
				if name, ok := below[column]; ok {
					names[column] = group + " " + name
					members++
				}
			}
			if members == 0 {
				names[a.left] = group
			} else if members > 1 {
				groups++
			}
		}
	}
	for column, name := range above {
		if below[column] != "" { // a plain header, above a row of data
			return nil
		}
		names[column] = name
	}
	hasNumber := slices.ContainsFunc(lower.cells, func(c pins.Cell) bool { return c.Type() == pins.Integer || c.Type() == pins.Decimal })
	if groups == 0 || hasNumber && !hasTallCell {
		return nil
	}
	for _, column := range slices.Sorted(maps.Keys(names)) {
		joined.add(column, pins.Text, []byte(names[column]))
	}
	return joined
}

// namesOf returns a row's values by their columns, as a header has them.
func (r *reader) namesOf(header *row) map[int]string {
	names := map[int]string{}
	for i, column := range header.columns {
		if header.hasValue(i) {
			names[column] = strings.TrimSpace(r.nameOf(header, i))
		}
	}
	return names
}

func (r *reader) nameOf(header *row, i int) string {
	name := string(header.cells[i].In(header.data))
	if t := header.cells[i].Type(); r.task.dateFormat != "" && (t == pins.Date || t == pins.DateTime) {
		return formatDate(name, r.task.dateFormat)
	}
	return name
}
