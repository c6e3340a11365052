package csv

import (
	"bytes"
	"slices"
	"strings"
	"unicode"

	"github.com/flowrun/flowrun/pins"
)

// How many rows decide the delimiter and the header: at first, and if those show no table.
const sampleRows, longSampleRows = 48, 1000

// layout is how the start of a file looks under one delimiter.
type layout struct {
	delimiter    string
	data         []byte
	rows         []sampleRow // without the blank ones
	end, endLine int         // where the sample stops
	broken       error       // what stopped it early
	brokenLine   int

	header int  // the index of the header; the rows before it are titles
	unsure bool // or else the first row is the header
	score  int  // how regular the table is
}

type sampleRow struct {
	cells          []pins.Cell
	start, next    int // where it and the next row start
	line, nextLine int
	filled, reach  int  // see scanner.filled
	afterGap       bool // a blank line is above it
	malformed      bool
}

func (r sampleRow) width() int { return len(r.cells) }

// isTable reports whether the delimiter cuts the header into columns.
func (l *layout) isTable() bool {
	return len(l.rows) > 0 && l.rows[l.header].width() > 1
}

func (l *layout) rate() {
	width := l.rows[l.header].width()
	for _, row := range l.rows[l.header:] {
		switch {
		case row.malformed || row.width() == 1 || row.reach > width:
			l.score -= 2
		case row.width() < width:
			l.score++
		default:
			l.score += 2
		}
	}
}

// findTitles looks for lines above the header. To take the header for a title would lose a row of
// data, so it takes positive signs to pass over a line; with weaker ones the layout is unsure.
func (l *layout) findTitles() {
	reach := commonest(l.rows, 2, func(row sampleRow) int { return row.reach })
	at := slices.IndexFunc(l.rows, func(row sampleRow) bool {
		return row.width() >= reach && row.filled > 1 && 2*row.filled > reach && !l.isRemark(row)
	})
	first := l.rows[0]
	if at < 0 && first.filled == 1 && len(l.rows) > 1 && l.rows[1].filled > 1 {
		at = 1 // a sparse table
	}
	if at < 0 || first.reach == reach && first.filled == reach-1 && l.isBlank(first.cells[0]) && (first.filled != 1 || !l.readsAsNames(l.rows[at])) {
		return // a header whose first column has no name is common
	}
	if at == 0 {
		l.doubtFirstRow(reach)
		return
	}
	header, below := l.rows[at], l.rows[at+1:]
	if len(below) > 0 && below[0].width() == 1 && 2*count(below, func(row sampleRow) bool { return row.width() > 1 }) < len(below) {
		return // one column, with a stray delimiter
	}
	names := !slices.ContainsFunc(header.cells, l.isValue)
	setOff := l.isSetOff(at)
	brief := count(l.rows[:at], func(row sampleRow) bool { return row.filled == 1 || l.isRemark(row) }) == at
	prose := bytes.HasPrefix(header.cells[1].In(l.data), []byte(" ")) // as in Smith, John
	narrow := 2*first.filled <= header.filled

	switch {
	case names && l.headsValues(header, below) && (brief || setOff || narrow && first.width() < reach),
		names && setOff && (brief || narrow) && !prose,
		names && brief && !prose && header.filled >= reach && (l.readsAsNames(header) || reach > 2 && first.filled == 1 && l.isPhrase(first)),
		names && count(l.rows[:at], l.isRemark) == at:
		l.header = at
	case first.width() == 1, setOff, names && header.filled >= reach && (first.reach == 1 || first.filled < header.filled && l.headsValues(header, below)),
		first.filled == 1:
		l.header, l.unsure = at, true
	}
}

// doubtFirstRow looks for a better header under a title that is as wide as the table.
func (l *layout) doubtFirstRow(reach int) {
	for at := 1; at < min(len(l.rows), 5); at++ {
		row := l.rows[at]
		if row.filled >= reach && (l.isSetOff(at) || at == 1 && l.rows[0].filled < row.filled) &&
			!slices.ContainsFunc(row.cells, l.isValue) && l.headsValues(row, l.rows[at+1:]) {
			l.header, l.unsure = at, true
			return
		}
	}
}

// readsAsNames reports whether a row has words that head columns and are seldom values.
func (l *layout) readsAsNames(row sampleRow) bool {
	return slices.ContainsFunc(row.cells, func(cell pins.Cell) bool {
		words := strings.FieldsFunc(strings.ToLower(string(cell.In(l.data))), func(r rune) bool { return !unicode.IsLetter(r) })
		return len(words) > 0 && len(words) < 3 && strings.Contains(columnWords, " "+words[len(words)-1]+" ")
	})
}

const columnWords = " id name firstname lastname surname code sku email phone address city town country date status type category " +
	"description title customer product item department role nr nummer vorname ort stadt datum nom ville nombre ciudad fecha naam "

// isPhrase reports whether a row's one value has several words, as titles do.
func (l *layout) isPhrase(row sampleRow) bool {
	return len(bytes.Fields(row.cells[row.reach-1].In(l.data))) > 1
}

// isSetOff reports whether a blank line lies above a row, and not because one lies above each.
func (l *layout) isSetOff(at int) bool {
	return l.rows[at].afterGap && (at+1 == len(l.rows) || !l.rows[at+1].afterGap)
}

// isRemark reports whether a row is a comment, unlike a header that starts with #id or #.
func (l *layout) isRemark(row sampleRow) bool {
	return bytes.HasPrefix(row.cells[0].In(l.data), []byte("# ")) && row.width() != l.rows[len(l.rows)-1].width()
}

// headsValues reports whether some column has a name in this row and only numbers or dates below.
func (l *layout) headsValues(header sampleRow, below []sampleRow) bool {
	for i, name := range header.cells {
		values := count(below, func(row sampleRow) bool { return i < row.width() && l.isValue(row.cells[i]) })
		blanks := count(below, func(row sampleRow) bool { return i >= row.width() || l.isBlank(row.cells[i]) })
		if values > 0 && values+blanks == len(below) && !l.isBlank(name) {
			return true
		}
	}
	return false
}

func (l *layout) isBlank(cell pins.Cell) bool { return len(bytes.TrimSpace(cell.In(l.data))) == 0 }

// isValue reports whether a cell looks like a number, a date or the stand-in for a missing one.
func (l *layout) isValue(cell pins.Cell) bool {
	text := strings.ToLower(string(bytes.TrimSpace(cell.In(l.data))))
	switch text {
	case "-", "?", "n/a", "#n/a", "na", "nan", "null", "none", "unknown", "tbd", "true", "false":
		return true
	}
	digits, letters := 0, 0
	for _, r := range text {
		if unicode.IsDigit(r) {
			digits++
		} else if unicode.IsLetter(r) {
			letters++
		}
	}
	return digits > letters
}

func count(rows []sampleRow, matches func(sampleRow) bool) (n int) {
	for _, row := range rows {
		if matches(row) {
			n++
		}
	}
	return n
}

// commonest returns the rows' most frequent measure from least up, and of equally frequent ones the largest.
func commonest(rows []sampleRow, least int, measure func(sampleRow) int) (best int) {
	counts := map[int]int{}
	for _, row := range rows {
		m := measure(row)
		if m < least {
			continue
		}
		counts[m]++
		if counts[m] > counts[best] || counts[m] == counts[best] && m > best {
			best = m
		}
	}
	return best
}
