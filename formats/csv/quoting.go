package csv

import (
	"bytes"
	"slices"

	"github.com/flowrun/flowrun/pins"
)

// Quoting is how a quote inside a quoted field is written. Zero reads as Doubled, and also looks
// out for stray quotes.
type Quoting int

// The ways.
const (
	Doubled Quoting = iota + 1
	Backslash
	Loose
)

// Choices names the ways, from number 1.
func (Quoting) Choices() []string { return []string{"Doubled", "Backslash", "Loose"} }

// quotedField takes a field whose value starts at start, behind a quote.
func (s *scanner) quotedField(start int) (int, error) {
	text, plain, lines := s.text, true, 0
	copied, from := len(s.data), start // text before from has been copied to data[copied:]
	end := s.marks.next(start)
	for ; ; end = s.marks.next(end + 1) {
		if end == len(text) {
			return 0, errOpenQuote
		}
		c := text[end]
		isPair := c == '"' && text[end+1] == '"'
		if c == '"' && s.quoting == Loose {
			if s.closesLoosely(end) {
				break
			}
			isPair = isPair && !s.closesLoosely(end+1)
		} else if c == '"' && !isPair {
			break
		}
		if isPair || c == '\\' && s.isEscape(end) { // the next character stands for itself
			s.data, from = append(s.data, text[from:end]...), end+1
			end++
			c, plain = text[end], false
		}
		if isLineEnd(c) && afterLineEnd(text, end) == end+1 {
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
	} else if value := cell.In(s.data); len(value) > 2 && value[0] == '=' && formulaLength(value) == len(value) {
		from, to := cell.Bounds()
		cell = s.formulaCell(from, to)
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

// closesLoosely reports whether the quote at i is the last thing in its field.
func (s *scanner) closesLoosely(i int) bool { return s.endsField(s.skipSpaces(i + 1)) }

// isEscape reports whether the backslash at i makes the next character plain. Before any other it is
// plain itself, as in \N or C:\temp.
func (s *scanner) isEscape(i int) bool {
	return s.quoting == Backslash && (s.text[i+1] == '"' || s.text[i+1] == '\\' || s.endsField(i+1))
}

// escapedField takes a field that has no quotes around it, but may have backslashes.
func (s *scanner) escapedField(start int) (int, error) {
	copied, lines := len(s.data), 0
	end := start
	for ; end < len(s.text) && !s.endsField(end); end++ {
		if s.text[end] == '\\' && s.isEscape(end) {
			end++
			if isLineEnd(s.text[end]) {
				end, lines = afterLineEnd(s.text, end)-1, lines+1
			}
		}
		s.data = append(s.data, s.text[end])
	}
	if end == len(s.text) {
		return 0, errOpenEscape
	}
	s.cells, s.line = append(s.cells, pins.Span(pins.Text, copied, len(s.data))), s.line+lines
	return end, nil
}

// formulaField takes a field such as ="000417", by which an export keeps a spreadsheet from making
// a number of it, if there is one at start.
func (s *scanner) formulaField(start int) (end int, ok bool) {
	length := formulaLength(s.text[start:])
	if length == 0 {
		return 0, false
	}
	end = s.skipSpaces(start + length)
	if !s.endsField(end) {
		return 0, false
	}
	s.cells = append(s.cells, s.formulaCell(start, start+length))
	return end, true
}

// formulaLength returns the length of the ="..." that text starts with, or 0.
func formulaLength(text []byte) int {
	rest, ok := bytes.CutPrefix(text, []byte(`="`))
	if !ok {
		return 0
	}
	end := bytes.IndexAny(rest, "\"\r\n")
	if end < 0 || rest[end] != '"' {
		return 0
	}
	return end + len(`=""`)
}

// formulaCell returns the row's next cell, for the ="..." in data[start:end].
func (s *scanner) formulaCell(start, end int) pins.Cell {
	if s.textColumns == nil {
		s.textColumns = map[int]bool{}
	}
	s.textColumns[len(s.cells)-s.first] = true
	return pins.Span(pins.Text, start+len(`="`), end-len(`"`))
}

// hasSwallowedRows reports whether a field of several lines is likelier to be the rows between two
// stray quotes, such as ditto or inch marks.
func (r *reader) hasSwallowedRows(cells []pins.Cell) bool {
	if r.quoting == Doubled || r.quoting == Backslash {
		return false
	}
	for column, cell := range cells {
		text := cell.In(r.data)
		isWellQuoted := r.quoting != Loose && bytes.IndexByte(text, '"') >= 0 // its writer doubles quotes
		if !isWellQuoted && bytes.ContainsAny(text, "\r\n") && r.areRows(text, cells[0].In(r.data), column, len(cells)-column-1) {
			return true
		}
	}
	return false
}

// areRows reports whether the lines of a field are whole rows, together with so many fields before
// and after it. The first field of the row is start.
func (r *reader) areRows(text, start []byte, before, after int) bool {
	if len(r.head.Names) == 1 { // only ditto marks show, since they stand alone
		return isLineEnd(text[0]) && isLineEnd(text[len(text)-1])
	}
	delimiters := bytes.Count(text, r.delimiter)
	isProse := !r.spaced && r.delimiter[0] != '\t' && bytes.Count(text, append(slices.Clip(r.delimiter), ' ')) == delimiters
	if delimiters > 0 && isProse {
		return false
	}
	startsWithDigit := func(text []byte) bool { return len(text) > 0 && text[0]-'0' < 10 }
	whole, other := 0, 0
	for rest, isFirst := text, true; ; isFirst = false {
		end := bytes.IndexAny(rest, "\r\n")
		line, fields := rest, 1+after
		if end >= 0 {
			line, fields = rest[:end], 1
		}
		if isFirst {
			fields += before
		}
		fields += bytes.Count(line, r.delimiter)
		fits := fields >= r.least && fields <= r.most
		if !isFirst && before > 0 && startsWithDigit(start) && !startsWithDigit(line) { // unlike the id or date above
			fits = false
		}
		switch {
		case fits:
			whole++
		case isFirst || end < 0:
			return false
		case len(line) > 0:
			other++
		}
		if end < 0 {
			return whole > other
		}
		rest = rest[afterLineEnd(rest, end):]
	}
}
