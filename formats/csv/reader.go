package csv

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/flowrun/flowrun/formats"
	"github.com/flowrun/flowrun/pins"
)

// reader implements formats.Reader.
type reader struct {
	format Format // its Delimiter is the characters themselves, or empty to find them
	*formats.Window
	*scanner
	file string
	line int // where the text that is not yet used starts

	head       *formats.Header // nil until it is found
	headerLine int
	sampledBy  string // the delimiter that was tried last
	skipped    []byte // the lines that SkipRows counts
	least      int    // the fields that a row must have
	most       int    // the fields that it may have, if those beyond the header's are blank
	numbers    int    // rows of data so far
}

// scanners saves a run of many small files from allocating marks for each.
var scanners = sync.Pool{New: func() any { return new(scanner) }}

// Open starts a reader at the beginning of a file.
func (f Format) Open(ctx context.Context, file *pins.FileStream) (formats.Reader, error) {
	window, err := formats.OpenWindow(ctx, file, nil)
	if err != nil {
		return nil, err
	}
	f.Delimiter = f.delimiter()
	r := &reader{format: f, Window: window, scanner: scanners.Get().(*scanner), file: file.Name, line: 1}
	r.EndLastLine, r.quotes, r.quoting = true, !f.IgnoreQuotes, f.Quoting
	return r, nil
}

// Detected returns the settings that spell out what the reader has found.
func (r *reader) Detected() map[string]any {
	settings := map[string]any{"Delimiter": strings.ReplaceAll(string(r.scanner.delimiter), "\t", "TAB")}
	if len(r.head.Notes) > 0 {
		settings["SkipRows"] = r.headerLine - 1
	}
	return settings
}

func (r *reader) Close() error {
	*r.scanner = scanner{marks: r.marks}
	scanners.Put(r.scanner)
	return r.Window.Close()
}

func (r *reader) Next(b *formats.Block) (err error) {
	var inQuote bool // the text so far ends inside a field
	for ; b.Header == nil && err == nil; b.Header = r.head {
		err = r.Window.Next(b, func() (int, error) {
			used, err := r.parse(b, r.wholeLines(b.Data))
			inQuote = (errors.Is(err, errOpenQuote) || errors.Is(err, errOpenEscape)) && !r.Ended
			switch {
			case err == nil || inQuote:
				return used, nil
			case pins.IsBadFile(err):
				return 0, err
			}
			return 0, formats.Fault(r.file, r.scanner.line, "%w", err)
		})
	}
	switch {
	case !errors.Is(err, formats.ErrTooLong):
		return err
	case inQuote:
		return formats.Fault(r.file, r.scanner.line, "a quote opens here and does not close within the limit of %d MiB for a row; close it, or set IgnoreQuotes", formats.MaxRecordBytes>>20)
	}
	return formats.Fault(r.file, r.line, "the row is longer than the limit of %d MiB; check that the file is CSV", formats.MaxRecordBytes>>20)
}

// wholeLines returns the length of data up to its last line end.
func (r *reader) wholeLines(data []byte) int {
	if !r.Ended {
		data = bytes.TrimSuffix(data, []byte("\r")) // a line feed may follow
	}
	return bytes.LastIndexAny(data, "\r\n") + 1
}

// parse fills the block from the first n bytes of its data, and returns how many it has used.
func (r *reader) parse(b *formats.Block, n int) (used int, err error) {
	s, isIndexed := r.scanner, false
	if r.head == nil {
		used, err = r.findHeader(b, n)
		if r.head == nil {
			return used, err
		}
		isIndexed = len(s.text) == n && r.sampledBy == string(s.delimiter) // by the last sample
	}
	if isIndexed {
		s.data = b.Data
	} else {
		s.load(b.Data, n)
	}
	s.cells, s.pos, s.line = b.Cells[:0], used, r.line
	for s.pos < n && len(s.cells) < formats.BlockCells && err == nil {
		err = r.addRow(b)
	}
	b.Data, b.Cells = s.data, s.cells
	for column := range s.textColumns {
		if column < len(r.head.Names) {
			b.TextColumns = append(b.TextColumns, column)
		}
	}
	return s.pos, err
}

// addRow moves one row from the scanner to the block's rows or rejections, unless it is blank.
func (r *reader) addRow(b *formats.Block) error {
	s := r.scanner
	start, first, line := s.pos, len(s.cells), s.line
	end, err := s.row()
	if err != nil && !errors.Is(err, errAfterQuote) {
		s.cells = s.cells[:first]
		return err
	}
	cells := s.cells[first:]
	if s.line > line+1 && r.hasSwallowedRows(cells) {
		s.cells, s.line = s.cells[:first], line
		return errSwallowed
	}
	r.line = s.line
	if err == nil && r.isBlank(cells, start) {
		s.cells = s.cells[:first]
		return nil
	}
	r.numbers++
	row := formats.Row{Line: line, Number: r.numbers, Text: pins.Span(pins.Text, start, end)}
	column := len(cells)
	if err == nil && len(cells) != len(r.head.Names) {
		column, err = r.fit(first)
	}
	if err != nil {
		s.cells = s.cells[:first]
		b.Rejected = append(b.Rejected, formats.Rejection{Row: row, Column: column, Reason: err.Error(), Cells: slices.Clone(cells)})
	} else {
		b.Rows = append(b.Rows, row)
	}
	return nil
}

func (r *reader) isBlank(cells []pins.Cell, start int) bool {
	if text := cells[0].In(r.data); len(text) > 0 && text[0] > ' ' && text[0] < 0x80 {
		return false
	}
	if len(r.head.Names) == 1 && len(cells) == 1 && r.text[start] == '"' {
		return false // the only way to write an empty value in a file of one column
	}
	return r.reach(cells) == 0
}

// fit pads or trims the row from cell first on to the header's width, or says why it cannot.
func (r *reader) fit(first int) (column int, err error) {
	have, want := len(r.cells)-first, len(r.head.Names)
	reach := r.reach(r.cells[first:])
	switch {
	case have < r.least && !r.format.IgnoreMissingFields:
		return have + 1, fmt.Errorf("the row ends after %d of %d fields; complete it, or set IgnoreMissingFields", have, r.least)
	case have < want:
		r.cells = append(r.cells, make([]pins.Cell, want-have)...)
	case have > r.most || reach > want:
		return want + 1, fmt.Errorf("the row has %d fields, not %d; quote the values that hold %q, or check Delimiter and SkipRows",
			have, want, r.scanner.delimiter)
	default:
		r.cells = r.cells[:first+want]
	}
	return 0, nil
}
