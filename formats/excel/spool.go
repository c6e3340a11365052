package excel

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/flowrun/flowrun/pins"
	"github.com/flowrun/flowrun/spill"
)

const (
	maxSheets = 10_000
	maxLine   = 1 << 30

	errManySheets = refusal("it has more than 10,000 sheets or tables; ask for it in parts")
	errExpands    = refusal("its rows expand beyond the limit of 64 MiB plus 200 times the file's size; ask for it as CSV")
	errOutside    = refusal("a cell lies outside the 16,384 columns or the rows of a sheet" + saveAsXlsx)
)

// spool keeps the parsed rows of a workbook whose sheets are all in one text, so that the text is
// parsed once however often a sheet is opened.
type spool struct {
	book    *workbook
	buffer  *spill.Buffer
	start   int64 // of the current sheet
	encoded []byte
}

// add appends a row to the current sheet, unless it is blank.
func (s *spool) add(r *row) error {
	if r.isBlank() {
		return nil
	}
	if r.line < 1 || r.line > maxLine || slices.ContainsFunc(r.columns, func(c int) bool { return c < 0 || c >= maxColumns }) {
		return errOutside
	}
	out := append(s.encoded[:0], 0, 0, 0, 0) // for the length
	put := func(numbers ...int) {
		for _, n := range numbers {
			out = binary.AppendUvarint(out, uint64(n))
		}
	}
	merges := sortedAreas(r.merges)
	put(r.line, r.unsaved, len(r.cells), len(merges))
	for i, cell := range r.cells {
		text, shown := cell.In(r.data), r.shown[r.columns[i]]
		put(r.columns[i], int(cell.Type()), len(text), len(shown))
		out = append(append(out, text...), shown...)
	}
	for _, a := range merges {
		put(a.top, a.bottom, a.left, a.right)
	}
	binary.LittleEndian.PutUint32(out, uint32(len(out)-4))
	s.encoded = out
	if s.buffer.Size() > freeBytes+maxExpansion*s.book.content.size {
		return errExpands
	}
	if _, err := s.buffer.Write(out); err != nil {
		return diskError{err}
	}
	return nil
}

// endSheet makes a sheet of the rows added since the last one.
func (s *spool) endSheet(name string, hidden bool) error {
	if len(s.book.sheets) == maxSheets {
		return errManySheets
	}
	if name == "" {
		name = fmt.Sprint("Sheet", len(s.book.sheets)+1)
	}
	rows := s.buffer.Section(s.start)
	s.start = s.buffer.Size()
	s.book.sheets = append(s.book.sheets, sheet{name: name, hidden: hidden, open: func() (rowReader, error) {
		return &spooledSheet{from: bufio.NewReaderSize(rows.Reader(), xmlBuffer)}, nil
	}})
	return nil
}

// spooledSheet reads rows back.
type spooledSheet struct {
	from    *bufio.Reader
	encoded []byte
}

func (s *spooledSheet) next(r *row) error {
	var length [4]byte
	if _, err := io.ReadFull(s.from, length[:]); errors.Is(err, io.EOF) {
		return io.EOF
	} else if err != nil {
		return diskError{err}
	}
	size := int(binary.LittleEndian.Uint32(length[:]))
	s.encoded = slices.Grow(s.encoded[:0], size)[:size]
	if _, err := io.ReadFull(s.from, s.encoded); err != nil {
		return diskError{err}
	}
	rest := s.encoded
	get := func() int {
		n, size := binary.Uvarint(rest)
		rest = rest[size:]
		return int(n)
	}
	r.line, r.unsaved = get(), get()
	cells, merges := get(), get()
	for range cells {
		column, t, text, shown := get(), pins.Type(get()), get(), get()
		r.add(column, t, rest[:text])
		r.show(column, string(rest[text:text+shown]))
		rest = rest[text+shown:]
	}
	for range merges {
		r.merges = append(r.merges, area{get(), get(), get(), get()})
	}
	return nil
}

// span notes that a cell is merged with those to its right and below it.
func (r *row) span(column, columns, lines int) {
	if (columns > 1 || lines > 1) && column < maxColumns && len(r.merges) < maxColumns {
		r.merges = append(r.merges, area{r.line, r.line + lines - 1, column, column + columns - 1})
	}
}

// occupancy has, for each column, the last line that a cell reaches. It serves the containers that
// leave out the cells which a merged one covers.
type occupancy []int

// free returns the first column from this one on that no cell takes in a line.
func (o occupancy) free(column, line int) int {
	for column < len(o) && o[column] >= line {
		column++
	}
	return column
}

func (o *occupancy) take(column, columns, lastLine int) {
	end := min(column+columns, maxColumns)
	*o = append(*o, make([]int, max(end-len(*o), 0))...)
	for ; column < end; column++ {
		(*o)[column] = lastLine
	}
}
