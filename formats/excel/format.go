package excel

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/flowrun/flowrun/formats"
	"github.com/flowrun/flowrun/pins"
	"github.com/flowrun/flowrun/spill"
)

// Format is the settings that say how to read a workbook.
type Format struct {
	HasHeader        bool             `default:"true" main:"true" doc:"The first row names the columns. Otherwise they are column_1, column_2 and so on, from column A."`
	SkipRows         formats.SkipRows `default:"Auto" doc:"How many rows lie above the header, empty ones included. Auto passes over titles and logs them, and refuses a sheet in which a row could be either."`
	Footer           formats.Footer   `default:"Auto" doc:"How many rows lie below the data of each sheet, empty ones not counted. Auto passes over a total whose numbers add up and logs it, and refuses any other odd ending. 0 takes every row as data."`
	HeaderDateFormat string           `doc:"How a date in the header becomes a column's name, such as MMM yyyy. It knows yyyy, yy, MMMM, MMM, MM, M, dd, d, HH, mm and ss. Empty means ISO form."`
	Sheets           []Sheet          `main:"true" doc:"The sheets to read, in this order. Empty means every sheet that has a row, hidden ones too."`
	MergeSheets      bool             `doc:"Give the rows of all sheets one schema, named after the node. Columns are matched by name, ignoring case."`
	AddSheetName     bool             `doc:"Add the column _sheet, with the sheet's name."`
}

// Sheet picks a sheet, and may override settings for it.
type Sheet struct {
	Name             string            `main:"true" doc:"The sheet's name, ignoring case and outer spaces."`
	Index            *int              `min:"1" main:"true" doc:"The sheet's place among the worksheets, from 1, in place of Name."`
	HasHeader        *bool             `main:"true" overrides:"true" doc:"Overrides HasHeader."`
	SkipRows         *formats.SkipRows `overrides:"true" doc:"Overrides SkipRows."`
	Footer           *formats.Footer   `overrides:"true" doc:"Overrides Footer."`
	HeaderDateFormat string            `overrides:"true" doc:"Overrides HeaderDateFormat."`
}

// Auto returns the default settings.
func Auto() Format {
	return Format{HasHeader: true, SkipRows: formats.SkipAuto, Footer: formats.FooterAuto}
}

// Check applies the rules between the settings.
func (f Format) Check(c formats.Checker) {
	checkDates := func(setting, format string) {
		if format != "" && !strings.ContainsAny(format, "yMd") || strings.Contains(format, "YY") || strings.Contains(format, "DD") {
			c.Errorf(setting, "%q is no date format; use yyyy, MM and dd, in this letter case", format)
		}
	}
	checkDates("HeaderDateFormat", f.HeaderDateFormat)
	for i, pick := range f.Sheets {
		if (pick.Name == "") == (pick.Index == nil) {
			c.Errorf("Sheets", "entry %d needs either a Name or an Index", i+1)
		}
		checkDates("Sheets", pick.HeaderDateFormat)
	}
}

// Load implements [formats.Loader].
func (f Format) Load(ctx context.Context, file *pins.FileStream, temp spill.Files) (formats.Opener, func(), error) {
	content, err := spill.Open(ctx, file, temp)
	if err != nil {
		return nil, nil, err
	}
	overflow := spill.NewBuffer(ctx, temp)
	release := func() {
		overflow.Discard()
		content.Close()
	}
	book, err := openWorkbook(ctx, file, content, content.Size(), overflow)
	if err != nil {
		release()
		return nil, nil, err
	}
	return func(ctx context.Context) (formats.Reader, error) { return f.reader(ctx, book) }, release, nil
}

// Open implements [formats.Format].
func (f Format) Open(ctx context.Context, file *pins.FileStream) (formats.Reader, error) {
	return formats.OpenLoaded(ctx, f, file)
}

func (f Format) reader(ctx context.Context, book *workbook) (formats.Reader, error) {
	tasks, err := f.tasks(book)
	if err != nil {
		return nil, err
	}
	return &reader{ctx: ctx, format: f, book: book, tasks: tasks}, nil
}

// task is a sheet to read, with its settings.
type task struct {
	sheet
	picked     bool
	header     bool
	skip       formats.SkipRows
	footer     formats.Footer
	dateFormat string
}

func (f Format) tasks(book *workbook) (tasks []task, err error) {
	var names []string
	var all []task
	for _, s := range book.sheets {
		names = append(names, s.name)
		all = append(all, task{sheet: s, header: f.HasHeader, skip: f.SkipRows, footer: f.Footer, dateFormat: f.HeaderDateFormat})
	}
	if len(f.Sheets) == 0 {
		return all, nil
	}
	for _, pick := range f.Sheets {
		at, wanted := slices.IndexFunc(names, func(name string) bool { return fold(name) == fold(pick.Name) }), fmt.Sprintf("%q", pick.Name)
		if pick.Index != nil {
			at, wanted = *pick.Index-1, fmt.Sprint("number ", *pick.Index)
		}
		if at < 0 || at >= len(all) {
			return nil, pins.BadFile(fmt.Errorf("%s has no sheet %s, which Sheets names; it has %.300q", book.file, wanted, strings.Join(names, ", ")))
		}
		if all[at].picked {
			return nil, fmt.Errorf("Sheets picks the sheet %q of %s twice; remove one entry", names[at], book.file)
		}
		all[at].picked = true
		t := all[at]
		t.header, t.skip, t.footer = *cmp.Or(pick.HasHeader, &t.header), *cmp.Or(pick.SkipRows, &t.skip), *cmp.Or(pick.Footer, &t.footer)
		t.dateFormat = cmp.Or(pick.HeaderDateFormat, t.dateFormat)
		tasks = append(tasks, t)
	}
	return tasks, nil
}

func fold(name string) string { return strings.ToLower(strings.TrimSpace(name)) }
