package excel

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/flowrun/flowrun/formats"
	"github.com/flowrun/flowrun/pins"
)

const blockBytes = 256 << 10

// reader turns the sheets of a workbook into blocks. A block never spans two sheets.
type reader struct {
	ctx       context.Context
	format    Format
	book      *workbook
	tasks     []task // those not yet begun
	previewed bool
	several   bool // more than one sheet gives rows

	task   task
	rows   rowReader // nil between sheets
	ahead  []*row    // read, and not yet in a block
	titles [][]string
	spare  row
	line   int // the last one read
	table  *table
	number int

	settings    *formats.Settings
	declared    []*formats.Column // for each column of declaredFor
	declaredFor *formats.Header
}

// UseSettings implements [formats.SettingsUser].
func (r *reader) UseSettings(s *formats.Settings) { r.settings = s }

func (*reader) Close() error { return nil }

func (r *reader) Next(b *formats.Block) error {
	err := r.fill(b)
	if err == nil || r.ctx.Err() != nil {
		return err
	}
	place := fmt.Sprintf(", sheet %q", r.task.name)
	if r.line > 0 {
		place += fmt.Sprint(", row ", r.line)
	}
	return r.book.fault(place, err)
}

func (r *reader) fill(b *formats.Block) error {
	if !r.previewed {
		r.previewed = true
		if err := r.previewSheets(); err != nil {
			return err
		}
	}
	if r.rows == nil {
		if len(r.tasks) == 0 {
			b.Last, b.Header = true, new(formats.Header)
			return nil
		}
		r.task, r.tasks = r.tasks[0], r.tasks[1:]
		if err := r.sample(); err != nil {
			return err
		}
		if err := r.readHeader(); err != nil {
			return err
		}
	}
	b.Header = r.table.header
	for len(b.Data)+8*len(b.Cells)+128*len(b.Rejected) < blockBytes {
		next, err := r.nextRow()
		if errors.Is(err, io.EOF) {
			r.rows, b.Last = nil, len(r.tasks) == 0
			return nil
		} else if err != nil {
			return err
		}
		if !r.table.hasColumnsFor(next) {
			if len(b.Rows)+len(b.Rejected) > 0 { // the wider header needs a block of its own
				r.ahead = slices.Insert(r.ahead, 0, next)
				return nil
			}
			if err := r.table.widen(next); err != nil {
				return err
			}
			b.Header = r.table.header
		}
		r.add(b, next)
	}
	return nil
}

func (r *reader) nextRow() (*row, error) {
	if len(r.ahead) == 0 {
		return &r.spare, r.read(&r.spare)
	}
	next := r.ahead[0]
	r.ahead = r.ahead[1:]
	return next, nil
}

// read reads the next row that is neither blank nor skipped.
func (r *reader) read(into *row) error {
	for {
		into.reset()
		err := r.rows.next(into)
		r.line = max(r.line, into.line)
		if into.placeholder {
			if err := r.book.checkCalculated(r.ctx); err != nil {
				return err
			}
		}
		if err != nil || into.line > int(r.task.skip) && !into.isBlank() {
			return err
		}
		if !into.isBlank() {
			r.addTitle(into)
		}
		if err := r.ctx.Err(); err != nil {
			return err
		}
	}
}

func (r *reader) add(b *formats.Block, from *row) {
	r.number++
	base := len(b.Data)
	b.Data = append(b.Data, from.data...)
	place := formats.Row{Line: from.line, Number: r.number, Text: pins.Span(pins.Text, base, len(b.Data))}
	if from.unsaved > 0 {
		b.Rejected = append(b.Rejected, formats.Rejection{Row: place, Column: from.unsaved, Reason: unsavedFormula})
		return
	}
	first := len(b.Cells)
	b.Rows, b.Cells = append(b.Rows, place), append(b.Cells, make([]pins.Cell, len(b.Header.Names))...)
	for i, cell := range from.cells {
		if at := r.table.place(from.columns[i]); at >= 0 {
			b.Cells[first+at] = moved(cell, base)
		}
	}
	for column, text := range from.shown {
		if at := r.table.place(column); at >= 0 && r.isText(b.Header, at) {
			b.Data = append(b.Data, text...)
			b.Cells[first+at] = pins.Span(pins.Text, len(b.Data)-len(text), len(b.Data))
		}
	}
	if r.format.AddSheetName {
		b.Data = append(b.Data, r.task.name...)
		b.Cells[first+r.table.sheetColumn] = pins.Span(pins.Text, len(b.Data)-len(r.task.name), len(b.Data))
	}
}

// isText reports whether Columns gives a column the type text.
func (r *reader) isText(h *formats.Header, column int) bool {
	if r.declaredFor != h {
		r.declared, r.declaredFor = r.settings.Declared(h), h
	}
	return r.declared[column] != nil && pins.Type(r.declared[column].Type) <= pins.Text
}

// moved returns a cell whose text lies so many bytes further on.
func moved(cell pins.Cell, by int) pins.Cell {
	start, end := cell.Bounds()
	to := pins.Span(cell.Type(), start+by, end+by)
	if cell.IsPlain() {
		return to.AsPlain()
	}
	return to
}
