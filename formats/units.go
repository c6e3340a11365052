package formats

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"unicode"
)

const unitWords = " % # pcs pc ea each units count qty stk g kg mg t lb lbs oz mm cm m km in ft mi m2 m3 m² m³ l ml s ms sec min h hrs hours days years " +
	"°c °f k w kw kwh mwh v a hz pa kpa bar m/s km/h mph ppm dd/mm/yyyy mm/dd/yyyy dd.mm.yyyy yyyy-mm-dd hh:mm hh:mm:ss "

// isUnit reports whether a cell names what a column is measured in: kg, EUR, or any word in brackets.
func isUnit(cell []byte) bool {
	inner := bytes.Trim(cell, "()[]")
	isBracketed := len(inner) == len(cell)-2 && isWord(inner)
	return isBracketed || isCurrency(inner) || len(inner) > 0 && strings.Contains(unitWords, " "+strings.ToLower(string(inner))+" ")
}

// dropUnits makes a title of a table's first row if it holds nothing but units, above columns of values,
// or nothing but the dashes with which sqlcmd underlines a header.
func (r *tableReader) dropUnits(b *Block) {
	width := len(b.Header.Names)
	if len(b.Rows) < 2 || width < 2 {
		return
	}
	if first := bytes.TrimSpace(b.Cells[0].In(b.Data)); !isDash(first) && !isUnit(first) {
		return
	}
	row, signs := newTextRow(b, b.Rows[0], b.Cells[:width], false), 0
	for i, cell := range row.cells {
		if !isDash(cell) && !isUnit(cell) {
			return
		}
		if isDash(cell) || !b.startsWithValues(i) {
			continue
		}
		signs++
		if len(cell) > 1 || !unicode.IsLetter(rune(cell[0])) { // one letter alone could be a code
			signs++
		}
	}
	isUnderline := bytes.Contains(row.text, []byte("---")) && !slices.ContainsFunc(row.cells, isUnit)
	if signs > 1 || isUnderline {
		r.table.Titles = append(r.table.Titles, cellTexts(row.cells))
		b.notes = append(b.notes, fmt.Sprintf("passed over %s as the units or the underline of the header: %.200q", r.place(row.line), row.text))
		b.Rows, b.Cells = slices.Delete(b.Rows, 0, 1), slices.Delete(b.Cells, 0, width)
		r.removed++
	}
}

// startsWithValues reports whether a column has values, and no words, in the rows below the first.
func (b *Block) startsWithValues(column int) (found bool) {
	for row := 1; row < min(len(b.Rows), profileRows); row++ {
		cell := bytes.TrimSpace(b.Cells[row*len(b.Header.Names)+column].In(b.Data))
		if isWord(cell) {
			return false
		}
		found = found || bytes.ContainsFunc(cell, unicode.IsDigit)
	}
	return found
}
