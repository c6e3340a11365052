package parquet

import (
	"encoding/binary"
	"slices"
	"sync"

	"github.com/flowrun/flowrun/formats/internal/encode"
	"github.com/flowrun/flowrun/pins"
	"github.com/flowrun/flowrun/spill"
)

// batch is the rows that share one page in each column.
type batch struct {
	strips []strip
	size   int // the text, and one byte for each value
}

// batchBytes is the size that ends a batch. It fits the CPU's cache, unless that would make the pages tiny.
func batchBytes(columns int) int { return min(max(1<<20, columns*(8<<10)), 8<<20) }

// strip is where the rows that one block gave to a batch lie in the buffer. They are stored column
// after column. Each value is a uvarint, 0 for null and else its length plus one, and then its text.
type strip struct {
	offset int64
	size   int
	rows   int
	width  int // the columns that the table had by then
}

// admit counts rows of a block into the batch until that is full, and returns how many.
func (b *batch) admit(block *pins.Records, width, limit int) (rows int) {
	size := b.size
	for ; rows < block.Len() && size < limit; rows++ {
		size += width
		for _, cell := range block.Row(rows) {
			start, end := cell.Bounds()
			size += end - start
		}
	}
	b.size = size
	return rows
}

// keep writes the first rows of a block to the buffer, and shows their values to the profiles.
func (e *encoder) keep(block *pins.Records, rows int) (strip, error) {
	w := workspaces.Get().(*workspace)
	defer workspaces.Put(w)
	out := w.data[:0]
	for column, source := range e.Sources() {
		if source < 0 {
			out = append(out, make([]byte, rows)...)
			continue
		}
		w.values = columnOf(w.values, block, source, rows)
		e.profiles[column].noteAll(block.Data(), w.values)
		out = appendColumn(out, block.Data(), w.values)
	}
	w.data = out
	kept := strip{offset: e.Buffer.Size(), size: len(out), rows: rows, width: len(e.Columns)}
	_, err := e.Buffer.Write(out)
	return kept, err
}

// columnOf returns the cells of a column in a block's first rows, in the memory of cells.
func columnOf(cells []pins.Cell, block *pins.Records, column, rows int) []pins.Cell {
	cells = slices.Grow(cells[:0], rows)[:rows]
	for row := range cells {
		cells[row] = block.Row(row)[column]
	}
	return cells
}

func appendColumn(out, data []byte, cells []pins.Cell) []byte {
	for _, cell := range cells {
		if cell.Type() == pins.Null {
			out = append(out, 0)
			continue
		}
		start, end := cell.Bounds()
		out = encode.AppendText(binary.AppendUvarint(out, uint64(end-start+1)), data, cell)
	}
	return out
}

// batchReader gives a batch's values, one column after the other.
type batchReader struct {
	strips []strip
	data   []byte // all the strips
	next   []int  // for each strip, where its next column starts in data

	// The current column.
	levels []byte      // for each row, 1 if it has a value and else 0
	values []pins.Cell // of those that have one
}

func (r *batchReader) load(buffer *spill.Buffer, strips []strip) error {
	r.strips, r.data, r.next = strips, r.data[:0], r.next[:0]
	for _, s := range strips {
		start := len(r.data)
		r.data, r.next = slices.Grow(r.data, s.size)[:start+s.size], append(r.next, start)
		if _, err := buffer.ReadAt(r.data[start:], s.offset); err != nil && s.size > 0 {
			return err
		}
	}
	return buffer.Err()
}

// readColumn moves to the next column. Only a column of text can tell an empty value from null.
func (r *batchReader) readColumn(column int, isText bool) {
	data, levels, values := r.data, r.levels[:0], r.values[:0]
	for i, s := range r.strips {
		if column >= s.width {
			levels = append(levels, make([]byte, s.rows)...)
			continue
		}
		at := r.next[i]
		for range s.rows {
			code, codeBytes := uint64(data[at]), 1
			if code >= 0x80 {
				code, codeBytes = binary.Uvarint(data[at:])
			}
			at += codeBytes
			if code == 0 || code == 1 && !isText {
				levels = append(levels, 0)
				continue
			}
			end := at + int(code) - 1
			levels, values, at = append(levels, 1), append(values, pins.Span(pins.Text, at, end)), end
		}
		r.next[i] = at
	}
	r.levels, r.values = levels, values
}

// workspace is the memory for keeping one strip, or encoding one batch.
type workspace struct {
	batchReader
	pageEncoder
}

var workspaces = sync.Pool{New: func() any { return new(workspace) }}

// encode returns the batch's page for each column.
func (b *batch) encode(buffer *spill.Buffer, columns []outputColumn) (_ []page, err error) {
	w := workspaces.Get().(*workspace)
	defer workspaces.Put(w)
	if err := w.load(buffer, b.strips); err != nil {
		return nil, err
	}
	pages := make([]page, len(columns))
	for i, column := range columns {
		w.readColumn(i, column.isText)
		if pages[i], err = w.encodePage(column.plain, w.levels, w.data, w.values); err != nil {
			return nil, err
		}
	}
	return pages, nil
}
