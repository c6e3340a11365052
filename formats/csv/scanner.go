package csv

import (
	"bytes"
	"errors"
	"fmt"
	"math/bits"

	"github.com/flowrun/flowrun/pins"
)

const maxColumns = 1 << 16 // far above what real files need

var (
	errOpenQuote  = errors.New("a quote opens here and never closes; close it, or set IgnoreQuotes if quotes are plain characters")
	errAfterQuote = errors.New("text follows the closing quote; double the quotes inside a quoted field, or set IgnoreQuotes")
	errStrayQuote = errors.New("a quote opens here and is not closed before the next one opens; close it, or set IgnoreQuotes if quotes are plain characters")
	errTooWide    = fmt.Errorf("the row has more than %d fields, which is the limit; check Delimiter", maxColumns)
)

// scanner cuts text into rows of cells.
type scanner struct {
	delimiter []byte
	quotes    bool
	spaced    bool // the file puts spaces after its delimiters, which are no part of the values

	text  []byte // whole lines: it ends with a line end
	marks marks
	data  []byte // text, and after it the fields whose quotes were undoubled
	cells []pins.Cell
	pos   int // where the next row starts
	line  int // of pos; after an error, of the fault
}

// load points the scanner at the first n bytes of data.
func (s *scanner) load(data []byte, n int) {
	s.data, s.text, s.pos = data, data[:n], 0
	s.marks = s.marks.index(s.text, s.delimiter[0])
}

// row appends the cells of the row at pos, moves past it, and returns where its text ends. After
// errAfterQuote it has moved past the line; after another error, pos has not moved.
func (s *scanner) row() (end int, err error) {
	limit, quick := len(s.cells)+maxColumns, len(s.delimiter) == 1 && !s.spaced
	for start := s.pos; ; start = end + len(s.delimiter) {
		if quick {
			start, end = s.plainFields(start, limit)
		}
		if len(s.cells) >= limit {
			return 0, errTooWide
		}
		if quick && isLineEnd(s.text[end]) {
			s.cells = append(s.cells, pins.Span(pins.Text, start, end).AsPlain())
		} else if end, err = s.field(start); err != nil && !errors.Is(err, errAfterQuote) {
			return 0, err
		}
		if isLineEnd(s.text[end]) {
			s.pos = afterLineEnd(s.text, end)
			s.line++
			return end, err
		}
	}
}

// plainFields is the hot loop. It takes fields for as long as each mark is a delimiter, and returns
// the start of the field that it leaves and the first mark in it.
func (s *scanner) plainFields(start, limit int) (rest, mark int) {
	text, marks, cells, delimiter := s.text, s.marks, s.cells, s.delimiter[0]
	i := start >> 6
	for word := marks[i] >> (start & 63) << (start & 63); ; word = marks[i] {
		for ; word != 0; word &= word - 1 {
			mark = i<<6 + bits.TrailingZeros64(word)
			if text[mark] != delimiter || len(cells) >= limit {
				s.cells = cells
				return start, mark
			}
			cells = append(cells, pins.Span(pins.Text, start, mark).AsPlain())
			start = mark + 1
		}
		i++
	}
}

// field takes any one field, and returns the position of the delimiter or line end after it.
func (s *scanner) field(start int) (int, error) {
	open := s.skipSpaces(start)
	if s.quotes && s.text[open] == '"' {
		return s.quotedField(open + 1)
	}
	if s.spaced {
		start = open
	}
	end := s.marks.next(start)
	for !s.endsField(end) {
		end = s.marks.next(end + 1)
	}
	s.cells = append(s.cells, pins.Span(pins.Text, start, end))
	return end, nil
}

func (s *scanner) quotedField(start int) (int, error) {
	text, plain, lines := s.text, true, 0
	copied, from := len(s.data), start // text before from has been copied to data[copied:]
	end := s.marks.next(start)
	for ; ; end = s.marks.next(end + 1) {
		if end == len(text) {
			return 0, errOpenQuote
		}
		c := text[end]
		if c == '"' {
			if text[end+1] != '"' {
				break
			}
			end++
			s.data, from = append(s.data, text[from:end]...), end+1
		} else if isLineEnd(c) && afterLineEnd(text, end) == end+1 {
			lines++
		}
		plain = plain && c >= ' ' && c != '"' && c != '\\'
	}
	cell := pins.Span(pins.Text, start, end)
	if from > start {
		s.data = append(s.data, text[from:end]...)
		cell = pins.Span(pins.Text, copied, len(s.data))
	}
	if plain {
		cell = cell.AsPlain()
	}
	s.cells = append(s.cells, cell)

	end = s.skipSpaces(end + 1)
	switch {
	case s.endsField(end):
		s.line += lines
		return end, nil
	case lines > 0: // whole rows may have been swallowed, so there is no safe place to go on from
		return 0, errStrayQuote
	}
	return end + bytes.IndexAny(text[end:], "\r\n"), errAfterQuote
}

func (s *scanner) skipSpaces(i int) int {
	for s.text[i] == ' ' && s.delimiter[0] != ' ' {
		i++
	}
	return i
}

func (s *scanner) endsField(i int) bool {
	return isLineEnd(s.text[i]) || bytes.HasPrefix(s.text[i:], s.delimiter)
}

// filled counts the cells that hold more than white space, and reach is the position, from 1, of
// the last of them.
func (s *scanner) filled(cells []pins.Cell) (count, reach int) {
	for i, cell := range cells {
		if len(bytes.TrimSpace(cell.In(s.data))) > 0 {
			count, reach = count+1, i+1
		}
	}
	return count, reach
}

func isLineEnd(c byte) bool { return c == '\n' || c == '\r' }

// afterLineEnd returns the position after the line end at i, which may be CRLF.
func afterLineEnd(text []byte, i int) int {
	if text[i] == '\r' && i+1 < len(text) && text[i+1] == '\n' {
		return i + 2
	}
	return i + 1
}
