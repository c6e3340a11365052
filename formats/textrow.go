package formats

import (
	"bytes"
	"slices"
	"strings"
	"unicode"

	"github.com/flowrun/flowrun/pins"
)

// textRow is a row that may be something other than data, in a form that is easy to examine.
type textRow struct {
	line     int
	text     []byte   // as written
	cells    [][]byte // without outer spaces
	rejected bool
	afterGap bool // a blank line lies above it
}

func newTextRow(b *Block, row Row, cells []pins.Cell, rejected bool) textRow {
	t := textRow{line: row.Line, text: row.Text.In(b.Data), cells: make([][]byte, len(cells)), rejected: rejected}
	for i, cell := range cells {
		if !b.Header.isSheetColumn(i) {
			t.cells[i] = bytes.TrimSpace(cell.In(b.Data))
		}
	}
	if len(cells) == 0 { // the format could not cut the row
		t.cells = [][]byte{bytes.TrimSpace(t.text)}
	}
	return t
}

func (h *Header) isSheetColumn(i int) bool {
	return h.Sheet != "" && i < len(h.Names) && h.Names[i] == SheetColumn
}

func (t textRow) lastLine() int { return t.line + bytes.Count(t.text, []byte("\n")) }

// filled counts the cells that are not blank, and returns the position of the first, or 0.
func (t textRow) filled() (count, first int) {
	for i, cell := range slices.Backward(t.cells) {
		if len(cell) > 0 {
			count, first = count+1, i
		}
	}
	return count, first
}

// CellTexts returns a row as a [Table] keeps its titles.
func CellTexts(data []byte, cells []pins.Cell) []string {
	texts := make([][]byte, len(cells))
	for i, cell := range cells {
		texts[i] = bytes.TrimSpace(cell.In(data))
	}
	return cellTexts(texts)
}

// cellTexts leaves out the blank cells at the end, with which a spreadsheet pads its short rows.
func cellTexts(cells [][]byte) (texts []string) {
	for len(cells) > 0 && len(cells[len(cells)-1]) == 0 {
		cells = cells[:len(cells)-1]
	}
	for _, cell := range cells {
		texts = append(texts, string(cell))
	}
	return texts
}

var missingValues = strings.Fields(`- ? n/a #n/a na nan null \N none unknown tbd true false`)

// isValue reports whether a cell looks like a number, a date or the stand-in for a missing one.
func isValue(text []byte) bool {
	text = bytes.TrimSpace(text)
	digits, letters := 0, 0
	for _, r := range string(text) {
		if unicode.IsDigit(r) {
			digits++
		} else if unicode.IsLetter(r) {
			letters++
		}
	}
	return digits > letters || digits == 0 && len(text) <= len("unknown") &&
		slices.ContainsFunc(missingValues, func(word string) bool { return strings.EqualFold(word, string(text)) })
}

// profile is what some rows of data have in common.
type profile struct {
	rows, gaps     int
	balances       int    // how many of the rows give a balance
	tag            string // the first cell, if all the rows have the same
	filled, values []int  // for each column, how many of the rows have something there, and a value
}

func (p *profile) add(row textRow) {
	if row.rejected {
		return
	}
	p.rows++
	if p.rows == 1 {
		p.tag = string(row.cells[0])
	} else if p.tag != string(row.cells[0]) {
		p.tag = ""
	}
	if row.afterGap {
		p.gaps++
	}
	if isBalance(row) {
		p.balances++
	}
	for i, cell := range row.cells {
		if i == len(p.filled) {
			p.filled, p.values = append(p.filled, 0), append(p.values, 0)
		}
		if len(cell) > 0 {
			p.filled[i]++
		}
		if isValue(cell) {
			p.values[i]++
		}
	}
}

// hasOnlyValues reports whether a column has numbers or dates, and no words.
func (p *profile) hasOnlyValues(column int) bool {
	return column < len(p.values) && p.values[column] > 0 && p.values[column] == p.filled[column]
}

// hasOnlyWords reports whether a column has several words, and no values.
func (p *profile) hasOnlyWords(column int) bool {
	return column < len(p.values) && p.values[column] == 0 && p.filled[column] > 2
}

// lacks counts the columns that a row leaves blank although every row of the profile fills them.
func (p *profile) lacks(row textRow) (count int) {
	for i, filled := range p.filled {
		if filled == p.rows && (i >= len(row.cells) || len(row.cells[i]) == 0) {
			count++
		}
	}
	return count
}

// setsOff reports whether a blank line lies above a row, in a table that has none elsewhere.
func (p *profile) setsOff(row textRow) bool { return row.afterGap && p.gaps == 0 }
