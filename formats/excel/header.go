package excel

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/flowrun/flowrun/formats"
	"github.com/flowrun/flowrun/pins"
)

// sampleRows is how many rows decide the header and the table's first width.
const sampleRows = 48

// previewSheets looks at the start of each sheet before any row is given: to drop the empty ones, and
// so that merged sheets have all their columns from the first row on.
func (r *reader) previewSheets() error {
	var kept []task
	for _, r.task = range r.tasks {
		if err := r.sample(); err != nil {
			return err
		}
		if len(r.ahead) == 0 && (!r.task.picked || r.format.MergeSheets) {
			continue
		}
		kept = append(kept, r.task)
		if r.format.MergeSheets {
			if err := r.readHeader(); err != nil {
				return err
			}
		}
	}
	r.tasks, r.several, r.rows = kept, len(kept) > 1, nil
	return nil
}

// sample opens the current sheet, and reads its first rows ahead.
func (r *reader) sample() (err error) {
	r.line, r.ahead, r.titles = 0, nil, nil
	if r.rows, err = r.task.openMerged(); err != nil {
		return err
	}
	for size := 0; len(r.ahead) < sampleRows && size < formats.MaxRecordBytes; {
		next := new(row)
		if err := r.read(next); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		r.ahead, size = append(r.ahead, next), size+len(next.data)
	}
	return nil
}

// readHeader takes the titles and the header from the sample, and sets the table up.
func (r *reader) readHeader() error {
	var notes []string
	if r.task.hidden && !r.task.picked {
		notes = append(notes, fmt.Sprintf("the sheet %q is hidden, and is read like the others; Sheets can leave it out", r.task.name))
	}
	titles, err := r.findHeader()
	if err != nil {
		return err
	}
	for _, title := range r.ahead[:titles] {
		notes = append(notes, fmt.Sprintf("passed over row %d of sheet %q as a title above the header: %.200q", title.line, r.task.name, title.data))
		r.addTitle(title)
	}
	r.ahead = r.ahead[titles:]
	first, end := extent(r.ahead)
	names := make([]string, end)
	if !r.task.header {
		first = 0
	} else if len(r.ahead) > 0 {
		if err := r.readNames(names); err != nil {
			return err
		}
	}
	if r.table == nil || !r.format.MergeSheets {
		r.table, r.number = r.newTable(), 0
	}
	err = r.table.begin(r.task.name, first, names[first:], notes)
	r.table.header.Table = &formats.Table{Titles: r.titles, Footer: r.task.footer, Headed: r.task.header}
	return err
}

// maxTitles bounds what is kept of the rows that SkipRows counts.
const maxTitles = 100

func (r *reader) addTitle(title *row) {
	if len(r.titles) < maxTitles {
		r.titles = append(r.titles, formats.CellTexts(title.data, title.spread(0, 0)))
	}
}

// spread returns a cell for each column from first to the row's last value, moved by so many bytes.
func (r *row) spread(first, by int) []pins.Cell {
	_, end := extent([]*row{r})
	cells := make([]pins.Cell, max(end-first, 1))
	for i, cell := range r.cells {
		if r.hasValue(i) {
			cells[r.columns[i]-first] = moved(cell, by)
		}
	}
	return cells
}

// countTitles returns how many of the rows read ahead lie above the header.
func (r *reader) countTitles() (int, error) {
	if !r.task.header || r.task.skip >= 0 || len(r.ahead) == 0 {
		return 0, nil
	}
	// A title may start left of its table, and a table need not start in column A.
	left, _ := extent(r.ahead[len(r.ahead)/2:])
	var data []byte
	var grid []formats.SampleRow
	for i, from := range r.ahead {
		first, _ := extent([]*row{from})
		grid = append(grid, formats.SampleRow{Line: from.line, Cells: from.spread(min(first, left), len(data)), AfterGap: i > 0 && from.line > r.ahead[i-1].line+1})
		data = append(data, from.data...)
	}
	header, doubt := formats.FindHeader(data, grid, "row")
	if doubt != nil {
		r.line = grid[0].Line
		return 0, refusal(doubt.Error())
	}
	return header, nil
}

// extent returns the first column in which rows hold something, and the one after the last.
func extent(rows []*row) (first, end int) {
	first = maxColumns
	for _, r := range rows {
		for i, column := range r.columns {
			if r.hasValue(i) {
				first, end = min(first, column), max(end, column+1)
			}
		}
	}
	return min(first, end), end
}

// readNames takes the first row read ahead as the header.
func (r *reader) readNames(names []string) error {
	header := r.ahead[0]
	r.ahead = slices.Clip(r.ahead[1:])
	if header.unsaved > 0 {
		r.line = header.line
		return refusal(unsavedFormula)
	}
	for i, column := range header.columns {
		if header.hasValue(i) {
			names[column] = r.nameOf(header, i)
		}
	}
	return nil
}

func formatDate(iso, format string) string {
	const layout = "2006-01-02T15:04:05"
	t, _ := time.Parse(layout, (iso + "T00:00:00")[:len(layout)])
	parts := strings.Fields("yyyy 2006 yy 06 MMMM January MMM Jan MM 01 M 1 dd 02 d 2 HH 15 mm 04 ss 05")
	for i := 1; i < len(parts); i += 2 {
		parts[i] = t.Format(parts[i])
	}
	return strings.NewReplacer(parts...).Replace(format)
}
