package formats

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/flowrun/flowrun/pins"
)

// SampleRow is one of the first rows of a table that are not blank.
type SampleRow struct {
	Line     int
	Cells    []pins.Cell
	AfterGap bool // a blank line is above it
}

// FindHeader tells titles from the header among a table's first rows, whose cells point into data.
// There must be a row. An error is about the first row, and says why the index is only a guess;
// unit is "line" or "row".
func FindHeader(data []byte, rows []SampleRow, unit string) (int, error) {
	s := sample{data: data}
	if s.isPlain(rows) {
		return 0, nil
	}
	s.rows = make([]sampleRow, len(rows))
	for i, row := range rows {
		s.rows[i] = sampleRow{cells: row.Cells, afterGap: row.AfterGap}
		for column, cell := range row.Cells {
			if !s.isBlank(cell) {
				s.rows[i].filled, s.rows[i].reach = s.rows[i].filled+1, column+1
			}
		}
	}
	if !s.findLabels() {
		s.findTitles()
	}
	first, header := rows[0].Line, rows[s.header].Line
	switch table := s.tableAbove(); {
	case table >= 0:
		return s.header, fmt.Errorf("one table starts in %[1]s %[2]d and another in %[1]s %[3]d, and only one can be read; have them sent apart, or set SkipRows to %[4]d "+
			"to read the second, or to %[5]d, and Footer to the number of rows below it, to read the first", unit, rows[table].Line, header, header-1, rows[table].Line-1)
	case s.unsure:
		return s.header, fmt.Errorf("this %[1]s could be the header, or a title above a header in %[1]s %[2]d; set SkipRows to %[3]d or to %[4]d", unit, header, first-1, header-1)
	case len(rows) > 1 && count(s.rows, s.isLabelled) == len(rows):
		return 0, fmt.Errorf("every %[1]s looks like a title, and none like a header; ask for the file again, or set SkipRows to %[2]d if this %[1]s is the header", unit, first-1)
	}
	return s.header, nil
}

// sample is the start of a table.
type sample struct {
	data   []byte
	rows   []sampleRow
	header int  // its index; the rows before it are titles
	unsure bool // or else the first row is the header
}

type sampleRow struct {
	cells         []pins.Cell
	filled, reach int // how many cells are not blank, and the position of the last of them, from 1
	afterGap      bool
}

func (r sampleRow) width() int { return len(r.cells) }

// isPlain is the quick test that most files pass: a full first row, and no gap or other width below it.
func (s *sample) isPlain(rows []SampleRow) bool {
	first := sampleRow{cells: rows[0].Cells, reach: len(rows[0].Cells)}
	return first.width() > 1 && !slices.ContainsFunc(first.cells, s.isBlank) && !s.isLabelled(first) &&
		!slices.ContainsFunc(rows, func(row SampleRow) bool { return row.AfterGap || len(row.Cells) != first.width() })
}

// findTitles looks for lines above the header. To take the header for a title would lose a row of
// data, so it takes positive signs to pass over a line; with weaker ones the sample is unsure.
func (s *sample) findTitles() {
	reach := commonestReach(s.rows)
	at := slices.IndexFunc(s.rows, func(row sampleRow) bool {
		return row.width() >= reach && row.filled > 1 && 2*row.filled > reach && !s.isRemark(row)
	})
	first := s.rows[0]
	if at < 0 && first.filled == 1 && len(s.rows) > 1 && s.rows[1].filled > 1 {
		at = 1 // a sparse table
	}
	if at < 0 || first.reach == reach && first.filled == reach-1 && s.isBlank(first.cells[0]) && (first.filled != 1 || !s.readsAsNames(s.rows[at])) {
		return // a header whose first column has no name is common
	}
	if at == 0 {
		s.doubtFirstRow(reach)
		return
	}
	header, below := s.rows[at], s.rows[at+1:]
	if len(below) > 0 && below[0].width() == 1 && 2*count(below, func(row sampleRow) bool { return row.width() > 1 }) < len(below) {
		return // one column, with a stray delimiter
	}
	names := s.isNames(header)
	setOff := s.isSetOff(at)
	brief := count(s.rows[:at], func(row sampleRow) bool { return row.filled == 1 || s.isRemark(row) }) == at
	prose := bytes.HasPrefix(header.cells[1].In(s.data), []byte(" ")) // as in Smith, John
	narrow := 2*first.filled <= header.filled

	switch {
	case names && s.headsValues(header, below) && (brief || setOff || narrow && first.width() < reach),
		names && s.headsValues(header, below) && at == 1 && first.reach < reach && !s.isNames(first), // a record such as HDR|20260304
		names && setOff && (brief || narrow) && !prose,
		names && brief && !prose && header.filled >= reach && (s.readsAsNames(header) || reach > 2 && first.filled == 1 && s.isPhrase(first)),
		names && count(s.rows[:at], s.isRemark) == at:
		s.header = at
	case first.width() == 1, setOff, names && header.filled >= reach && (first.reach == 1 || first.filled < header.filled && s.headsValues(header, below)),
		first.filled == 1:
		s.header, s.unsure = at, true
	}
}

// doubtFirstRow looks for a better header under a title that is as wide as the table.
func (s *sample) doubtFirstRow(reach int) {
	for at := 1; at < min(len(s.rows), 5); at++ {
		row := s.rows[at]
		if row.filled >= reach && (s.isSetOff(at) || at == 1 && s.rows[0].filled < row.filled) &&
			s.isNames(row) && s.headsValues(row, s.rows[at+1:]) {
			if !slices.Equal(s.sortedNames(row), s.sortedNames(s.rows[0])) { // or else it is the header again
				s.header, s.unsure = at, true
			}
			return
		}
	}
}

func (s *sample) sortedNames(row sampleRow) (names []string) {
	for _, cell := range row.cells {
		names = append(names, nameIn(cell.In(s.data)))
	}
	slices.Sort(names)
	return names
}

// readsAsNames reports whether a row has words that head columns and are seldom values.
func (s *sample) readsAsNames(row sampleRow) bool {
	return slices.ContainsFunc(row.cells, func(cell pins.Cell) bool {
		words := strings.FieldsFunc(strings.ToLower(string(cell.In(s.data))), func(r rune) bool { return !unicode.IsLetter(r) })
		return len(words) > 0 && len(words) < 3 && strings.Contains(columnWords, " "+words[len(words)-1]+" ")
	})
}

const columnWords = " id name firstname lastname surname code sku email phone address city town country date status type category " +
	"qty quantity amount price menge betrag description title customer product item department role nr nummer vorname ort stadt datum nom ville nombre ciudad fecha naam "

// isPhrase reports whether a row's one value has several words, as titles do.
func (s *sample) isPhrase(row sampleRow) bool {
	return len(bytes.Fields(row.cells[row.reach-1].In(s.data))) > 1
}

// isSetOff reports whether a blank line lies above a row, and not because one lies above each.
func (s *sample) isSetOff(at int) bool {
	return s.rows[at].afterGap && (at+1 == len(s.rows) || !s.rows[at+1].afterGap)
}

// isRemark reports whether a row is a comment, unlike a header that starts with #id or #.
func (s *sample) isRemark(row sampleRow) bool {
	return bytes.HasPrefix(row.cells[0].In(s.data), []byte("# ")) && row.width() != s.rows[len(s.rows)-1].width()
}

// headsValues reports whether some column has a name in this row and only numbers or dates below.
func (s *sample) headsValues(header sampleRow, below []sampleRow) bool {
	for i, name := range header.cells {
		values := count(below, func(row sampleRow) bool { return i < row.width() && s.isValue(row.cells[i]) })
		blanks := count(below, func(row sampleRow) bool { return i >= row.width() || s.isBlank(row.cells[i]) })
		if values > 0 && values+blanks == len(below) && !s.isBlank(name) {
			return true
		}
	}
	return false
}

func (s *sample) isBlank(cell pins.Cell) bool { return len(bytes.TrimSpace(cell.In(s.data))) == 0 }

func (s *sample) isValue(cell pins.Cell) bool { return isValue(cell.In(s.data)) }

func (s *sample) isNames(row sampleRow) bool { return !slices.ContainsFunc(row.cells, s.isValue) }

func count(rows []sampleRow, matches func(sampleRow) bool) (n int) {
	for _, row := range rows {
		if matches(row) {
			n++
		}
	}
	return n
}

// commonestReach returns the most frequent reach from 2 up, and of equally frequent ones the largest.
func commonestReach(rows []sampleRow) (best int) {
	counts := map[int]int{}
	for _, row := range rows {
		if row.reach < 2 {
			continue
		}
		counts[row.reach]++
		if n := counts[row.reach]; n > counts[best] || n == counts[best] && row.reach > best {
			best = row.reach
		}
	}
	return best
}
