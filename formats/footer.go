package formats

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"unicode"
)

// foundFooter is how many rows at the end of a table are no data, and why the file fails if it does.
type foundFooter struct {
	rows    int
	refusal error
}

func (r *tableReader) findFooter() (foundFooter, error) {
	t := r.table
	if t.Footer != FooterAuto {
		if t.rows < int(t.Footer) {
			return foundFooter{}, badFile("%s ends before the %d rows that Footer counts; ask for it again if it was cut off, or lower Footer", r.file, t.Footer)
		}
		return foundFooter{rows: int(t.Footer)}, nil
	}
	if last := r.lastRows(math.MaxInt, 1); len(last) == 0 || isPlainlyData(last[0], t.rows) {
		return foundFooter{}, nil
	}
	rows := r.lastRows(math.MaxInt, footerRows+profileRows)
	start, above := oddEnding(rows, t.rows)
	doubtful := start > 0 && couldBeTotal(rows[start-1], above)
	if doubtful || slices.ContainsFunc(rows[start:], hasTotalLabel) {
		if t.released && !r.sumsEveryBlock {
			return r.footers.get(r.ctx, r.file, r.tables)
		}
		start = r.sumRows(rows, start, doubtful)
	}
	return r.judge(rows[start:], above), nil
}

// sumRows adds up the rows above the odd ending. If the last of them is doubtful and equals the sum
// of the others, it joins the ending, whose start is returned.
func (r *tableReader) sumRows(rows []textRow, start int, doubtful bool) int {
	from := 0
	addUpTo := func(row int) {
		line := math.MaxInt
		if row < len(rows) {
			line = rows[row].line
		}
		for _, b := range r.queue[r.ready:] {
			r.table.sums.addBlock(b, from, line)
		}
		from = line
	}
	if doubtful {
		addUpTo(start - 1)
		if r.table.sums.rows > 0 && r.table.sums.suggestsTotal(rows[start-1]) {
			return start - 1
		}
	}
	addUpTo(start)
	return start
}

// judge accepts an ending of totals that agree, and refuses any other that could pass for data.
func (r *tableReader) judge(ending []textRow, above *profile) foundFooter {
	for len(ending) > 0 && ending[0].rejected && !hasTotalLabel(ending[0]) && !isRule(ending[0]) {
		ending = ending[1:] // a bad row, which is reported as one
		r.table.sums.rejected++
	}
	if len(ending) == 0 {
		return foundFooter{}
	}
	refuse := func(row textRow, problem string) foundFooter {
		return foundFooter{len(ending), r.fault(row.line, "%s set Footer to %d to pass over the end of the table, or to 0 to read it as data", problem, len(ending))}
	}
	for _, row := range ending {
		filled, _ := row.filled()
		// The amount of Total Energies may equal the sum by chance.
		mayBeName := !hasSureLabel(row) && !row.rejected && filled == len(row.cells) && !isOdd(row, above, r.table.rows)
		switch {
		case isRule(row) && slices.ContainsFunc(ending, isTotal):
		case !hasOnlyAmounts(row), mayBeName:
			return refuse(row, fmt.Sprintf("%.80q could be a row of data or a footer;", row.text))
		default:
			if problem := r.table.sums.disagreement(row); problem != "" {
				return refuse(row, problem+"; if rows are missing, ask for the file again, or else")
			}
		}
	}
	return foundFooter{rows: len(ending)}
}

// isPlainlyData is the quick test that the last row of most files passes.
func isPlainlyData(row textRow, count int) bool {
	filled, _ := row.filled()
	return !row.rejected && filled == len(row.cells) && !hasTotalLabel(row) && !isEndMarker(row) && !statesCount(row, count) &&
		!isBalance(row) && !mayFollowTotal(row)
}

// oddEnding returns where the rows start that are all unlike data, and the profile of those above.
// The table has count rows.
func oddEnding(rows []textRow, count int) (start int, above *profile) {
	above = new(profile)
	for ; start < len(rows); start++ {
		isData := func(row textRow) bool {
			return !isOdd(row, above, count) && (!mayFollowTotal(row) || !isTotal(rows[start]))
		}
		if start >= len(rows)-footerRows && !slices.ContainsFunc(rows[start:], isData) {
			break
		}
		above.add(rows[start])
	}
	return start, above
}

func isOdd(row textRow, above *profile, count int) bool {
	filled, first := row.filled()
	switch {
	case row.rejected, isEndMarker(row), statesCount(row, count) && above.isTrailerTag(row.cells[0]),
		isTotal(row) && labelOf(row.cells[first]) == sureLabel && filled > 1,
		isBalance(row) && filled > 1 && above.balances < min(2, above.rows): // unless the table is one of balances
		return true
	case above.rows == 0 || filled == 0:
		return filled == 1 && len(row.cells) > 1 && isRemark(row.cells[first])
	}
	lacks, start := above.lacks(row), row.cells[first]
	wordAmongValues := above.hasOnlyValues(first) && isWord(start) && (!bytes.ContainsFunc(start, unicode.IsDigit) || bytes.ContainsRune(start, ' '))
	for i, cell := range row.cells {
		if above.hasOnlyValues(i) && labelOf(cell) != noLabel {
			return true
		}
	}
	if isTotal(row) && (lacks > 0 || above.setsOff(row)) || filled == 1 && lacks > 0 && isRemark(start) {
		return true
	}
	return lacks > 0 && (wordAmongValues && (above.rows > 1 || row.afterGap) || above.setsOff(row) && (lacks >= filled || isWord(start) && filled == 1))
}

// couldBeTotal reports whether a row that looks like data might be a total, if its numbers add up:
// it has such a label somewhere, or nothing but numbers where the other rows have more.
func couldBeTotal(row textRow, profile *profile) bool {
	if hasTotalLabel(row) {
		return true
	}
	blank := false
	for i, cell := range row.cells {
		if len(cell) > 0 && !isNumber(cell) {
			return false
		}
		// The profile has this row too.
		blank = blank || len(cell) == 0 && profile.rows > 2 && i < len(profile.filled) && profile.filled[i] == profile.rows-1
	}
	return blank && len(row.cells[0]) == 0
}

// suggestFooter adds the remedy to the first of the rejected rows that a table ends in.
func (b *Block) suggestFooter() {
	rows, count := len(b.Rows), 0
	for _, rejected := range slices.Backward(b.Rejected) {
		if rows > 0 && b.Rows[rows-1].Line > rejected.Line {
			break
		}
		if rows > 0 && b.Rows[rows-1].Line == rejected.Line { // its values did not fit their types
			rows--
		}
		count++
	}
	if count > 0 && count <= footerRows {
		b.Rejected[len(b.Rejected)-count].Reason += fmt.Sprintf("; if the data ends above this row, set Footer to %d", count)
	}
}
