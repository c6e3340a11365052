package formats

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/flowrun/flowrun/pins"
)

// headerWatch looks for headers among the rows of a table: its own again, as where files were joined
// or a report has pages, or that of another table.
type headerWatch struct {
	names     []string       // folded; empty where the file gives none
	positions map[string]int // of each of those
	key       int            // the first column that has a name
	starts    [256]uint64    // for the first byte of each name, a bit for its length: most rows need no more than this test

	lastLine int
	afterGap bool // the last row had one cell and a gap above it, as the title of another table would
	profile  *profile
	order    []int // if the last header had another order, where each column now is
	moved    []pins.Cell

	secondLine int // of another table's header, or 0
	rowsBefore int // how many rows lie above that
}

func (w *headerWatch) watch(h *Header) {
	w.names, w.positions, w.key, w.order = make([]string, len(h.Names)), map[string]int{}, 0, nil
	for i, name := range slices.Backward(h.Names) {
		trimmed := strings.TrimSpace(name)
		if trimmed == "" || h.isSheetColumn(i) || h.Sheet != "" && name == positionName(i) {
			continue
		}
		w.names[i], w.positions[fold(name)], w.key = fold(name), i, i
		w.starts[name[0]|0x20] |= 1 << (len(name) % 64)
		w.starts[trimmed[0]|0x20] |= 1 << (len(trimmed) % 64)
	}
	w.starts[byteOrderMark[0]] = ^uint64(0)
}

const byteOrderMark = "\ufeff"

func (w *headerWatch) couldBeName(text []byte) bool {
	return len(text) > 0 && w.starts[text[0]|0x20]>>(len(text)%64)&1 != 0
}

// plainRows is the hot loop. It counts the first rows that follow each other and start with no name.
func (w *headerWatch) plainRows(b *Block) int {
	if len(w.positions) < 2 || len(b.Rows) == 0 {
		return len(b.Rows)
	}
	width, line, count := len(b.Header.Names), cmp.Or(w.lastLine, b.Rows[0].Line-1), 0
	for at := w.key; count < len(b.Rows) && b.Rows[count].Line == line+1 && !w.couldBeName(b.Cells[at].In(b.Data)); at += width {
		line, count = line+1, count+1
	}
	w.lastLine = line
	return count
}

// checkHeaders takes recurring headers out of the block that was queued last, and refuses a second table.
func (r *tableReader) checkHeaders(b *Block) error {
	t := r.table
	if t.Headed && t.header != b.Header {
		t.watch(b.Header)
	}
	isFirst := t.header == nil
	t.header = b.Header
	if isFirst && t.Headed && t.Footer != 0 { // later, the titles would have been delivered
		r.dropUnits(b)
	}
	width, kept := len(b.Header.Names), 0
	if r.removed == 0 && t.order == nil && !t.afterGap {
		kept = t.plainRows(b)
	}
	for i := kept; i < len(b.Rows); i++ {
		row, cells := &b.Rows[i], b.Cells[i*width:][:width]
		if len(t.positions) > 1 {
			jumps := t.lastLine > 0 && row.Line > t.lastLine+1 || t.afterGap
			t.lastLine = row.Line
			if (jumps || t.couldBeName(cells[t.key].In(b.Data))) && r.isHeaderAgain(b, newTextRow(b, *row, cells, false), jumps, kept) {
				if err := r.checkAboveHeader(b, row.Line, kept); err != nil {
					return err
				}
				r.removed++
				continue
			}
		}
		if t.order != nil {
			t.moved = append(t.moved[:0], cells...)
			for column, from := range t.order {
				cells[column] = t.moved[from]
			}
		}
		row.Number -= r.removed
		if kept < i {
			b.Rows[kept] = *row
			copy(b.Cells[kept*width:], cells)
		}
		kept++
	}
	b.Rows, b.Cells = b.Rows[:kept], b.Cells[:kept*width]
	for _, rejected := range b.Rejected {
		if len(t.positions) > 1 {
			r.noteSecondTable(b, newTextRow(b, rejected.Row, rejected.Cells, true), true, kept)
		}
	}
	t.rows += b.rowCount()
	if t.secondLine > 0 && t.rows-t.rowsBefore > int(t.Footer) {
		return r.fault(t.secondLine, "this looks like the header of a second table, and only one can be read; have the tables sent apart, or set Footer "+
			"to the number of rows from here on to read the first, or SkipRows to %d to read the second; if this is a row of data, set Footer to 0", t.secondLine-1)
	}
	return nil
}

// isHeaderAgain reports whether a row has the header's names, and follows them if their order is new.
// So many of the block's rows are known to be data.
func (r *tableReader) isHeaderAgain(b *Block, row textRow, jumps bool, kept int) bool {
	t := r.table
	filled, _ := row.filled()
	t.afterGap = jumps && filled == 1
	order, ok := t.orderOf(row)
	if !ok {
		r.noteSecondTable(b, row, jumps, kept)
		return false
	}
	if slices.IsSorted(order) {
		order = nil
	}
	if !slices.Equal(order, t.order) {
		b.notes = append(b.notes, fmt.Sprintf("the header recurs in another order in %s, which the rows below it are read by", r.place(row.line)))
	}
	t.order = order
	return true
}

// checkAboveHeader refuses a title or a total above a header that recurs, as where the statements of
// two accounts were joined. So many of the block's rows are known to lie above that header.
func (r *tableReader) checkAboveHeader(b *Block, line, kept int) error {
	all, count := b.Rows, r.table.rows+kept
	b.Rows = all[:kept]
	defer func() { b.Rows = all }()
	last := r.lastRows(line, 1)
	if r.table.Footer == 0 || len(last) == 0 || last[0].rejected {
		return nil
	}
	row, texts := last[0], cellTexts(last[0].cells)
	isTitle := bytes.HasSuffix(row.cells[0], []byte(":")) || slices.ContainsFunc(r.table.Titles, func(title []string) bool { return slices.Equal(title, texts) })
	if !isTitle && isPlainlyData(row, count) {
		return nil
	}
	above := new(profile)
	for _, data := range r.lastRows(row.line, profileRows) {
		above.add(data)
	}
	if !isTitle && !isOdd(row, above, count) {
		return nil
	}
	return r.fault(row.line, "%.80q looks like a title or a footer, and the header recurs below it; have the parts sent apart, "+
		"or set Footer to 0 to read such rows as data, and drop them with a Filter", row.text)
}

// orderOf returns where each column is in a row that has the header's names and no others.
func (w *headerWatch) orderOf(row textRow) (order []int, ok bool) {
	if _, ok := w.positions[nameIn(row.cells[w.key])]; !ok || !slices.ContainsFunc(row.cells, isWord) {
		return nil, false
	}
	order = slices.Repeat([]int{-1}, len(w.names))
	for i, cell := range row.cells {
		column, name := i, nameIn(cell)
		if name != w.names[i] {
			column, ok = w.positions[name]
			if !ok || w.names[i] == "" {
				return nil, false
			}
		}
		order[column] = i
	}
	return order, !slices.Contains(order, -1)
}

// nameIn folds a cell. Behind the byte order mark of a joined file, quotes have passed for plain characters.
func nameIn(cell []byte) string {
	if rest, ok := bytes.CutPrefix(cell, []byte(byteOrderMark)); ok {
		cell = bytes.Trim(rest, `"`)
	}
	return fold(string(cell))
}

func isWord(cell []byte) bool { return len(cell) > 0 && !isValue(cell) }

// noteSecondTable notes a row of different words if most are the header's names. Below a blank line,
// it is enough that one is, or that a column changes between words and values there.
func (r *tableReader) noteSecondTable(b *Block, row textRow, jumps bool, kept int) {
	t := r.table
	if t.Footer == 0 || t.secondLine > 0 && t.secondLine < row.line || slices.ContainsFunc(row.cells, isValue) {
		return
	}
	words, known := map[string]bool{}, 0
	for _, cell := range row.cells {
		name := nameIn(cell)
		if _, ok := t.positions[name]; ok {
			known++
		}
		if words[name] && name != "" {
			return
		}
		words[name] = true
	}
	filled, _ := row.filled()
	if filled < 2 {
		return
	}

	var below []pins.Cell
	if next, _ := b.rowsAbove(row.line + 1); next < len(b.Rows) {
		below = b.Cells[next*len(b.Header.Names):][:len(b.Header.Names)]
	}
	all := b.Rows
	b.Rows = all[:kept] // the rest may be out of order, where headers were taken out
	defer func() { b.Rows = all }()
	if 2*known > filled || jumps && r.startsTable(row, newTextRow(b, Row{}, below, false), known > 0) {
		rows, rejected := b.rowsAbove(row.line)
		t.secondLine, t.rowsBefore = row.line, t.rows+rows+rejected
	}
}

// startsTable reports whether a row of words is set off from the rows above, and unlike them.
func (r *tableReader) startsTable(row, below textRow, sharesName bool) bool {
	p := r.table.profile
	if p == nil {
		p = new(profile)
		above := r.lastRows(row.line, profileRows+1)
		for i, data := range above {
			if filled, _ := data.filled(); filled > 1 || i+1 < len(above) { // but for the other table's title
				p.add(data)
			}
		}
		if len(above) > profileRows { // no later row needs another
			r.table.profile = p
		}
	}
	differs := sharesName
	for i, cell := range row.cells {
		differs = differs || len(cell) > 0 && (p.hasOnlyValues(i) || p.hasOnlyWords(i) && i < len(below.cells) && isNumber(below.cells[i]))
	}
	if !differs {
		return false
	}
	above := r.lastRows(row.line, 2)
	if len(above) == 0 {
		return false
	}
	nearest := above[len(above)-1]
	filled, _ := nearest.filled()
	return (row.line > nearest.lastLine()+1 || nearest.afterGap && filled == 1) && 2*p.gaps < p.rows
}
