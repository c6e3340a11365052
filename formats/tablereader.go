package formats

import (
	"context"
	"fmt"
	"math"
	"slices"
	"sort"
	"sync"
)

// Table is what a format of rows in lines knows about one of its tables. A reader that sets it in
// its headers gets the shared rules for recurring headers, second tables and footers. All headers
// of one table have the same pointer.
type Table struct {
	Titles [][]string // the rows above the header
	Footer Footer
	Headed bool // the file itself names the columns
}

// SheetColumn is the name of the column that a workbook's reader may add to the file's own.
const SheetColumn = "_sheet"

// tableReader applies the rules of [Table] to another reader's blocks. It delays each block until
// enough rows have followed it to show that it has no part of the footer.
type tableReader struct {
	Reader
	ctx     context.Context
	file    string
	footers *footerCache

	queue          []*Block
	ready          int // how many blocks at the front of the queue may leave
	delayedRows    int // in the other blocks
	delayedBytes   int
	tables         int    // how many have begun
	schema         string // of the current table; merged sheets share it, and their row numbers
	removed        int    // rows taken out so far, which later row numbers leave out
	table          *tableState
	sumsEveryBlock bool // the reading for a footerCache
}

// tableState is what the reader has seen of the current table.
type tableState struct {
	*Table
	header   *Header
	rows     int
	released bool // some of the rows have left the queue
	sums     columnSums
	headerWatch
}

// Enough of a table's end to find a footer in, and to compare it with.
const (
	footerRows   = 8
	profileRows  = 20
	maxTailBytes = 1 << 20
)

func (r *tableReader) Next(b *Block) error {
	for r.ready == 0 {
		if err := context.Cause(r.ctx); err != nil {
			return err
		}
		if err := r.Reader.Next(b); err != nil {
			return err
		}
		if b.Header.Table == nil && len(r.queue) == 0 {
			return nil
		}
		next := newBlock()
		*b, *next = *next, *b
		if err := r.enqueue(next); err != nil {
			return err
		}
	}
	first := r.queue[0]
	*b, *first, r.queue = *first, *b, r.queue[1:]
	blocks.Put(first)
	r.ready--
	return nil
}

func (r *tableReader) enqueue(b *Block) error {
	if r.table != nil && r.table.Table != b.Header.Table {
		if err := r.endTable(); err != nil {
			return err
		}
	}
	if r.table != nil && r.table.header == b.Header && b.rowCount() == 0 && !b.Last { // only blank lines
		blocks.Put(b)
		return nil
	}
	r.queue = append(r.queue, b)
	if b.Header.Table == nil {
		r.ready++
		return nil
	}
	if r.table == nil {
		r.startTable(b.Header)
	}
	if err := r.checkHeaders(b); err != nil {
		return err
	}
	r.delayedRows, r.delayedBytes = r.delayedRows+b.rowCount(), r.delayedBytes+len(b.Data)
	switch {
	case b.Last && b.Partial:
		r.ready = len(r.queue)
	case b.Last:
		return r.endTable()
	default:
		r.release()
	}
	return nil
}

func (r *tableReader) startTable(h *Header) {
	if h.Schema != r.schema {
		r.schema, r.removed = h.Schema, 0
	}
	r.table = &tableState{Table: h.Table}
	r.tables++
}

// release lets the blocks go that lie far enough above the end.
func (r *tableReader) release() {
	for ; r.ready < len(r.queue); r.ready++ {
		b := r.queue[r.ready]
		rows, size := r.delayedRows-b.rowCount(), r.delayedBytes-len(b.Data)
		enough := rows >= int(r.table.Footer)
		if r.table.Footer == FooterAuto {
			enough = rows >= footerRows+profileRows || rows > 0 && size >= maxTailBytes
		}
		if !enough {
			return
		}
		if r.sumsEveryBlock {
			r.table.sums.addBlock(b, 0, math.MaxInt)
		}
		r.delayedRows, r.delayedBytes, r.table.released = rows, size, true
	}
}

// endTable moves the footer out of the delayed blocks, and lets them go.
func (r *tableReader) endTable() error {
	found, err := r.findFooter()
	if err != nil {
		return err
	}
	if r.sumsEveryBlock {
		r.footers.found[r.tables] = found
	}
	delayed, footer := r.queue[r.ready:], r.lastRows(math.MaxInt, found.rows)
	if len(delayed) > 0 {
		last := delayed[len(delayed)-1]
		last.refusal = found.refusal
		for _, row := range footer {
			last.footer = append(last.footer, cellTexts(row.cells))
			if found.refusal == nil && r.table.Footer == FooterAuto {
				last.notes = append(last.notes, fmt.Sprintf("passed over %s as a total that agrees with the rows above it: %.200q", r.place(row.line), row.text))
			}
		}
	}
	endMarked := r.table.Footer != FooterAuto
	for _, b := range slices.Backward(delayed) {
		if len(footer) > 0 {
			rows, rejected := b.rowsAbove(footer[0].line)
			b.Rows, b.Cells, b.Rejected = b.Rows[:rows], b.Cells[:rows*len(b.Header.Names)], b.Rejected[:rejected]
		}
		if !endMarked && b.rowCount() > 0 {
			b.mayEndInFooter, endMarked = len(footer) == 0, true
		}
	}
	r.removed += len(footer)
	r.table, r.ready, r.delayedRows, r.delayedBytes = nil, len(r.queue), 0, 0
	return nil
}

// place names a line of the current table for a message.
func (r *tableReader) place(line int) string {
	if sheet := r.table.header.Sheet; sheet != "" {
		return fmt.Sprintf("sheet %q, row %d", sheet, line)
	}
	return fmt.Sprint("line ", line)
}

func (r *tableReader) fault(line int, format string, args ...any) error {
	return badFile("%s, %s: %s", r.file, r.place(line), fmt.Sprintf(format, args...))
}

func (b *Block) rowCount() int { return len(b.Rows) + len(b.Rejected) }

// rowsAbove returns how many of the block's rows and rejections start above a line.
func (b *Block) rowsAbove(line int) (rows, rejected int) {
	return sort.Search(len(b.Rows), func(i int) bool { return b.Rows[i].Line >= line }),
		sort.Search(len(b.Rejected), func(i int) bool { return b.Rejected[i].Line >= line })
}

// lastRows returns the last n of the delayed rows that start above a line, rejected ones included.
func (r *tableReader) lastRows(above, n int) []textRow {
	var found []textRow
	for _, b := range slices.Backward(r.queue[r.ready:]) {
		width := len(b.Header.Names)
		for rows, rejected := b.rowsAbove(above); rows+rejected > 0 && len(found) < n; {
			if rejected == 0 || rows > 0 && b.Rows[rows-1].Line > b.Rejected[rejected-1].Line {
				rows--
				found = append(found, newTextRow(b, b.Rows[rows], b.Cells[rows*width:][:width], false))
			} else {
				rejected--
				found = append(found, newTextRow(b, b.Rejected[rejected].Row, b.Rejected[rejected].Cells, true))
			}
		}
	}
	slices.Reverse(found)
	for i := 1; i < len(found); i++ {
		found[i].afterGap = found[i].line > found[i-1].lastLine()+1
	}
	return found
}

// footerCache has the footers of a file whose totals need the sums of rows that have gone by.
// Adding up every file would slow down the many that have no total, so such a file is read once more.
type footerCache struct {
	open Opener

	mu    sync.Mutex // two readings of a file may run at once
	done  bool
	found map[int]foundFooter // by the number of the table
}

func (c *footerCache) get(ctx context.Context, file string, table int) (foundFooter, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.done {
		reader, err := c.open(ctx)
		if err != nil {
			return foundFooter{}, err
		}
		defer reader.Close()
		c.found = map[int]foundFooter{}
		summing := &tableReader{Reader: reader, ctx: ctx, file: file, footers: c, sumsEveryBlock: true}
		for last := false; !last; {
			err := parse(ctx, summing).deliver(func(b *Block) error {
				last = b.Last
				return nil
			})
			if err != nil {
				return foundFooter{}, err
			}
		}
		c.done = true
	}
	return c.found[table], nil
}
