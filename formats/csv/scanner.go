package csv

import (
	"bytes"
	"errors"
	"fmt"
	"math/bits"
	"slices"

	"github.com/flowrun/flowrun/pins"
)

const maxColumns = 1 << 16 // far above what real files need

var (
	errOpenQuote  = errors.New("a quote opens here and never closes; close it, or set IgnoreQuotes if quotes are plain characters")
	errAfterQuote = errors.New("text follows the closing quote; if the quotes inside fields are not doubled, set Quoting to Backslash or Loose, or set IgnoreQuotes")
	errStrayQuote = errors.New("a quote opens here and is not closed before the next one opens; close it, or set Quoting, or IgnoreQuotes if quotes are plain characters")
	errSwallowed  = errors.New("a quote opens in this row, and the lines up to the next quote look like rows of their own; set IgnoreQuotes if quotes are plain characters, or Quoting to Doubled if this is one value")
	errOpenEscape = errors.New("the file ends behind a backslash; ask for it again, or check Quoting")
	errTooWide    = fmt.Errorf("the row has more than %d fields, which is the limit; check Delimiter", maxColumns)
)

// scanner cuts text into rows of cells.
type scanner struct {
	delimiter []byte
	quotes    bool
	quoting   Quoting
	spaced    bool // the file puts spaces after its delimiters, which are no part of the values

	text        []byte // whole lines: it ends with a line end
	marks       marks
	data        []byte // text, and after it the fields whose quotes were undoubled
	cells       []pins.Cell
	first       int          // the index in cells of the current row's first
	textColumns map[int]bool // those that had a value such as ="007"
	pos         int          // where the next row starts
	line        int          // of pos; after an error, of the fault
}

// load points the scanner at the first n bytes of data.
func (s *scanner) load(data []byte, n int) {
	s.data, s.text, s.pos = data, data[:n], 0
	s.marks = s.marks.index(s.text, s.delimiter[0])
}

// row appends the cells of the row at pos, moves past it, and returns where its text ends. After
// errAfterQuote it has moved past the line; after another error, pos has not moved.
func (s *scanner) row() (end int, err error) {
	s.first = len(s.cells)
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
	if s.quotes && s.text[open] == '=' {
		if end, ok := s.formulaField(open); ok {
			return end, nil
		}
	}
	if s.spaced {
		start = open
	}
	if s.quoting == Backslash {
		return s.escapedField(start)
	}
	end := s.marks.next(start)
	for !s.endsField(end) {
		end = s.marks.next(end + 1)
	}
	s.cells = append(s.cells, pins.Span(pins.Text, start, end))
	return end, nil
}

func (s *scanner) skipSpaces(i int) int {
	for s.text[i] == ' ' && s.delimiter[0] != ' ' {
		i++
	}
	return i
}

func (s *scanner) endsField(i int) bool {
	c := s.text[i]
	return isLineEnd(c) || c == s.delimiter[0] && (len(s.delimiter) == 1 || bytes.HasPrefix(s.text[i:], s.delimiter))
}

// reach returns the position, from 1, of the last cell that holds more than white space.
func (s *scanner) reach(cells []pins.Cell) int {
	for i, cell := range slices.Backward(cells) {
		if len(bytes.TrimSpace(cell.In(s.data))) > 0 {
			return i + 1
		}
	}
	return 0
}

func isLineEnd(c byte) bool { return c == '\n' || c == '\r' }

// afterLineEnd returns the position after the line end at i, which may be CRLF.
func afterLineEnd(text []byte, i int) int {
	if text[i] == '\r' && i+1 < len(text) && text[i+1] == '\n' {
		return i + 2
	}
	return i + 1
}
