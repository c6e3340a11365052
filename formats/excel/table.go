package excel

import (
	"slices"
	"strconv"

	"github.com/flowrun/flowrun/formats"
)

// table maps the columns of a sheet, or of merged sheets in turn, to those of a header. The header
// only grows, at its end, so that a column keeps its place.
type table struct {
	header      *formats.Header
	byKey       map[columnKey]int
	places      []int // for each column of the current sheet, its place in the header, or -1
	sheetColumn int   // the place of _sheet
	needsSheet  bool  // it has none yet
}

// columnKey matches the columns of merged sheets: by name and repeat, or without a name by position.
type columnKey struct {
	name string
	nth  int
}

func (r *reader) newTable() *table {
	t := &table{header: &formats.Header{Unnamed: !r.task.header}, byKey: map[columnKey]int{}, needsSheet: r.format.AddSheetName}
	if !r.format.MergeSheets {
		t.header.Schema, t.header.Several = r.task.name, r.several
	}
	return t
}

// copyHeader replaces the header, which blocks may hold, by a copy.
func (t *table) copyHeader(notes []string) {
	t.header = new(*t.header)
	t.header.Names, t.header.Notes = slices.Clone(t.header.Names), notes
}

// begin starts a sheet, whose columns from first on have these names.
func (t *table) begin(sheet string, first int, names, notes []string) error {
	t.copyHeader(notes)
	t.header.Sheet = sheet
	t.places = slices.Repeat([]int{-1}, first)
	repeats := map[string]int{}
	for i, name := range names {
		key := columnKey{fold(name), first + i}
		if key.name != "" {
			key.nth = repeats[key.name]
			repeats[key.name]++
		}
		t.places = append(t.places, t.column(key, name))
	}
	if t.needsSheet {
		t.sheetColumn, t.needsSheet = t.column(columnKey{nth: -1}, formats.SheetColumn), false
	}
	return t.check()
}

func (t *table) column(key columnKey, name string) int {
	at, ok := t.byKey[key]
	if !ok {
		at = len(t.header.Names)
		if key.name == "" && name == "" && !t.header.Unnamed {
			name = "column_" + strconv.Itoa(at+1) // a blank last name would make the decoder read the file twice
		}
		t.byKey[key], t.header.Names = at, append(t.header.Names, name)
	}
	return at
}

func (t *table) check() error {
	if len(t.header.Names) > maxColumns+1 {
		return refusal("the sheets have more than 16,384 different columns; turn MergeSheets off")
	}
	return nil
}

func (t *table) place(column int) int {
	if column >= len(t.places) {
		return -1
	}
	return t.places[column]
}

// hasColumnsFor reports whether each value of a row has a column.
func (t *table) hasColumnsFor(r *row) bool {
	for i, column := range r.columns {
		if t.place(column) < 0 && r.hasValue(i) {
			return false
		}
	}
	return true
}

// widen adds columns for values that lie beside the table.
func (t *table) widen(r *row) error {
	t.copyHeader(nil)
	_, end := extent([]*row{r})
	for column := len(t.places); column < end; column++ {
		t.places = append(t.places, t.column(columnKey{nth: column}, ""))
	}
	for i, column := range r.columns {
		if t.place(column) < 0 && r.hasValue(i) {
			t.places[column] = t.column(columnKey{nth: column}, "")
		}
	}
	return t.check()
}
