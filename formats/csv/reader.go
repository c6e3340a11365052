package csv

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/flowrun/flowrun/formats"
	"github.com/flowrun/flowrun/pins"
)

const (
	blockBytes = 128 << 10
	blockCells = 128 << 10 // bounds a block whose short rows are filled up with nulls
)

// dialect is how a flow says that its files are written.
type dialect struct {
	delimiter string // empty: find it
	header    bool
	skip      int // lines above the header; negative: find them
	shortRows bool
	quotes    bool
}

// reader implements formats.Reader.
type reader struct {
	dialect
	*buffers
	file   string
	source io.ReadCloser
	ended  bool // source has no more
	line   int  // where carry starts

	head       *formats.Header // nil until it is found
	headerLine int
	named      []string // the header's names, if no row of data could have the same
	least      int      // the fields that a row must have
	most       int      // the fields that it may have, if those beyond the header's are blank
	numbers    int      // rows of data so far
}

// buffers are kept from file to file.
type buffers struct {
	scanner
	carry []byte // read, but not yet part of a block
}

var spareBuffers = sync.Pool{New: func() any { return new(buffers) }}

func (d dialect) open(ctx context.Context, file *pins.FileStream) (formats.Reader, error) {
	source, err := formats.OpenText(ctx, file)
	if err != nil {
		return nil, err
	}
	r := &reader{dialect: d, buffers: spareBuffers.Get().(*buffers), file: file.Name, source: source, line: 1}
	r.carry, r.scanner.quotes = r.carry[:0], d.quotes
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
	r.scanner = scanner{marks: r.marks}
	spareBuffers.Put(r.buffers)
	return r.source.Close()
}

// Next reads more and more until it has a whole row, or meets the limit.
func (r *reader) Next(b *formats.Block) error {
	for size := blockBytes; ; size *= 2 {
		data, err := r.read(b.Data[:0], size)
		if err != nil {
			return err
		}
		b.Data = data
		used, err := r.parse(b, r.wholeLines(data))
		needsMore := !r.ended && (err == nil || errors.Is(err, errOpenQuote))
		if err != nil && !needsMore {
			return r.fault(err)
		}
		r.carry = append(r.carry[:0], data[used:]...)
		b.Header, b.Last = r.head, r.ended && len(r.carry) == 0
		switch {
		case r.head != nil && (used > 0 || b.Last):
			return nil
		case used > 0: // nothing but skipped lines yet
			size = blockBytes / 2
		case len(data) > maxRowBytes && err != nil:
			return formats.Fault(r.file, r.scanner.line, "a quote opens here and does not close within the limit of %d MiB for a row; close it, or set IgnoreQuotes", maxRowBytes>>20)
		case len(data) > maxRowBytes:
			return formats.Fault(r.file, r.line, "the row is longer than the limit of %d MiB; check that the file is CSV", maxRowBytes>>20)
		}
		size = min(size, (maxRowBytes+blockBytes)/2)
	}
}

func (r *reader) fault(err error) error {
	if pins.IsBadFile(err) {
		return err
	}
	return formats.Fault(r.file, r.scanner.line, "%w", err)
}

// read returns the carry and what follows it, about size bytes in all. The last line gets a line end.
func (r *reader) read(data []byte, size int) ([]byte, error) {
	data = append(slices.Grow(data, size+size/2), r.carry...)
	if r.ended || len(data)+8 > size {
		return data, nil
	}
	n, err := formats.Fill(r.source, data[len(data):size])
	data = data[:len(data)+n]
	if !errors.Is(err, io.EOF) {
		return data, err
	}
	r.ended = true
	data = bytes.TrimSuffix(data, []byte("\x1a")) // how DOS ends a file
	if len(data) > 0 && !isLineEnd(data[len(data)-1]) {
		data = append(data, '\n')
	}
	return data, nil
}

// wholeLines returns the length of data up to its last line end.
func (r *reader) wholeLines(data []byte) int {
	if !r.ended {
		data = bytes.TrimSuffix(data, []byte("\r")) // a line feed may follow
	}
	return bytes.LastIndexAny(data, "\r\n") + 1
}

// parse fills the block from the first n bytes of its data, and returns how many it has used.
func (r *reader) parse(b *formats.Block, n int) (used int, err error) {
	if r.head == nil {
		if used, err = r.findHeader(b, n); r.head == nil {
			return used, err
		}
	}
	s := &r.scanner
	s.load(b.Data, n)
	s.cells, s.pos, s.line = b.Cells[:0], used, r.line
	for s.pos < n && len(s.cells) < blockCells && err == nil {
		err = r.addRow(b)
	}
	b.Data, b.Cells = s.data, s.cells
	return s.pos, err
}

// addRow moves one row from the scanner to the block's rows or rejections, unless it is blank.
func (r *reader) addRow(b *formats.Block) error {
	s := &r.scanner
	start, first, line := s.pos, len(s.cells), s.line
	end, err := s.row()
	if err != nil && !errors.Is(err, errAfterQuote) {
		s.cells = s.cells[:first]
		return err
	}
	r.line = s.line
	cells := s.cells[first:]
	if err == nil && (r.isBlank(cells, start) || r.repeatsHeader(cells)) {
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
		b.Rejected = append(b.Rejected, formats.Rejection{Row: row, Column: column, Reason: err.Error()})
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
	count, _ := r.filled(cells)
	return count == 0
}

// repeatsHeader reports whether a row is the header once more, as where files were joined or a report has pages.
func (r *reader) repeatsHeader(cells []pins.Cell) bool {
	if len(cells) != len(r.named) || string(cells[1].In(r.data)) != r.named[1] {
		return false
	}
	for i, name := range r.named {
		text := string(cells[i].In(r.data))
		// Behind a byte order mark, quotes have passed for plain characters.
		if marked, ok := strings.CutPrefix(text, "\ufeff"); text != name && (!ok || strings.Trim(marked, `"`) != name) {
			return false
		}
	}
	return true
}

// fit pads or trims the row from cell first on to the header's width, or says why it cannot.
func (r *reader) fit(first int) (column int, err error) {
	have, want := len(r.cells)-first, len(r.head.Names)
	_, reach := r.filled(r.cells[first:])
	switch {
	case have < r.least && !r.shortRows:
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
