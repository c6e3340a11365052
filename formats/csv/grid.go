package csv

import "github.com/flowrun/flowrun/pins"

// GridRow is a row of a sheet that is not blank, up to its last cell that holds something.
type GridRow struct {
	Line  int
	Cells []pins.Cell
}

// FindHeader tells titles from the header among a sheet's first rows, as in a CSV file. There must
// be a row, and the cells point into data. If it is not sure, the first row could be the header too.
func FindHeader(data []byte, rows []GridRow) (header int, sure bool) {
	l := layout{data: data}
	for i, row := range rows {
		sample := sampleRow{cells: row.Cells, line: row.Line, reach: len(row.Cells), afterGap: i > 0 && row.Line > rows[i-1].Line+1}
		for _, cell := range row.Cells {
			if !l.isBlank(cell) {
				sample.filled++
			}
		}
		l.rows = append(l.rows, sample)
	}
	l.findTitles()
	return l.header, !l.unsure
}
