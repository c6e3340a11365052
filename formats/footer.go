package formats

import (
	"bytes"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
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
	if last := r.lastRows(math.MaxInt, 1); len(last) == 0 || isPlainlyData(last[0]) {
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
	return r.judge(rows[start:]), nil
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
func (r *tableReader) judge(ending []textRow) foundFooter {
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
		switch {
		case isRule(row) && slices.ContainsFunc(ending, isTotal):
		case !hasOnlyAmounts(row):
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
func isPlainlyData(row textRow) bool {
	filled, _ := row.filled()
	return !row.rejected && filled == len(row.cells) && !hasTotalLabel(row) && !isEndMarker(row) && !startsAsTrailer(row)
}

// oddEnding returns where the rows start that are all unlike data, and the profile of those above.
// The table has count rows.
func oddEnding(rows []textRow, count int) (start int, above *profile) {
	above = new(profile)
	for ; start < len(rows); start++ {
		isData := func(row textRow) bool { return !isOdd(row, above, count) }
		if start >= len(rows)-footerRows && !slices.ContainsFunc(rows[start:], isData) {
			break
		}
		above.add(rows[start])
	}
	return start, above
}

func isOdd(row textRow, above *profile, count int) bool {
	filled, first := row.filled()
	isCount := func(cell []byte) bool {
		n, err := strconv.Atoi(string(cell))
		return err == nil && n >= count-footerRows && n <= count+footerRows // some count their own lines too
	}
	switch {
	case row.rejected, isEndMarker(row), startsAsTrailer(row) && slices.ContainsFunc(row.cells, isCount),
		isTotal(row) && labelOf(row.cells[first]) == sureLabel && filled > 1:
		return true
	case above.rows == 0 || filled == 0:
		return false
	}
	lacks, start := above.lacks(row), row.cells[first]
	wordAmongValues := above.hasOnlyValues(first) && isWord(start) && (!bytes.ContainsFunc(start, unicode.IsDigit) || bytes.ContainsRune(start, ' '))
	for i, cell := range row.cells {
		if above.hasOnlyValues(i) && labelOf(cell) != noLabel {
			return true
		}
	}
	if isTotal(row) && (lacks > 0 || above.setsOff(row)) {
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

// isTotal reports whether a row starts with the label of a total, and has only amounts besides.
func isTotal(row textRow) bool {
	_, first := row.filled()
	return labelOf(row.cells[first]) != noLabel && hasOnlyAmounts(row)
}

// hasOnlyAmounts reports whether a row has one label of a total, in any place, and no other words.
func hasOnlyAmounts(row textRow) bool {
	words := slices.DeleteFunc(slices.Clone(row.cells), func(cell []byte) bool {
		return isNumber(cell) || isCurrency(cell) || bytes.HasSuffix(cell, []byte("%")) || isDash(cell)
	})
	return len(words) == 1 && labelOf(words[0]) != noLabel
}

// isDash reports whether a cell is blank, or a dash that stands for nothing.
func isDash(cell []byte) bool { return len(bytes.Trim(cell, "-–")) == 0 }

func hasTotalLabel(row textRow) bool {
	return slices.ContainsFunc(row.cells, func(cell []byte) bool { return labelOf(cell) != noLabel })
}

type label int

const (
	noLabel       label = iota
	possibleLabel       // as in Total March, but also Total Energies
	sureLabel
)

const (
	totalWords = " total totals subtotal sum totale totaal totalt totales totaux summe gesamt gesamtsumme gesamtbetrag gesamtergebnis endsumme " +
		"insgesamt zwischensumme somme suma summa yhteensä razem celkem összesen toplam итого всего 合计 总计 合計 総計 합계 "
	qualifiers = " grand sub overall report net gross amount amounts value due of all rows records lines count general général geral "
)

func labelOf(cell []byte) label {
	if len(cell) > 60 || !bytes.ContainsFunc(cell, unicode.IsLetter) {
		return noLabel
	}
	words := strings.FieldsFunc(strings.ToLower(string(cell)), func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(":*=()-.", r) })
	isTotal := func(word string) bool { return strings.Contains(totalWords, " "+word+" ") }
	isOther := func(word string) bool {
		return !isTotal(word) && !strings.Contains(qualifiers, " "+word+" ") && !isCurrency([]byte(strings.ToUpper(word)))
	}
	switch {
	case !isTotal(words[0]) && !isTotal(words[len(words)-1]):
		return noLabel
	case slices.ContainsFunc(words, isOther) && !bytes.HasSuffix(cell, []byte(":")):
		return possibleLabel
	}
	return sureLabel
}

var endMarker = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?i)[^\pL\d]*(end of (the )?(report|file|data|statement|list|export)|eof|\d+ (rows?|records?)( affected| selected)?|` +
		`page \d+( of |/)\d+|no (data|rows|records|results|transactions)( found)?)[^\pL\d]*$`)
})

// isEndMarker reports whether a row is one of the remarks that programs end a report with. It goes
// by the row as written, which fixed widths may have cut anywhere.
func isEndMarker(row textRow) bool {
	text := bytes.Trim(row.text, ` ",;|`+"\t")
	isFramed := func(frame string) bool {
		return bytes.HasPrefix(text, []byte(frame)) && bytes.HasSuffix(text, []byte(frame))
	}
	mayMatch := len(text) < 60 && !bytes.ContainsAny(text, ",;|\t") // spares most runs the compiling
	return isFramed("***") || isFramed("===") || isFramed("---") || mayMatch && endMarker().Match(text)
}

// isRule reports whether a row is a line drawn with dashes or the like.
func isRule(row textRow) bool {
	return isEndMarker(row) && !bytes.ContainsFunc(row.text, func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) })
}

func startsAsTrailer(row textRow) bool {
	return slices.Contains([]string{"TRL", "TRLR", "TRAILER", "FOOTER", "EOF", "END"}, string(row.cells[0]))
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
