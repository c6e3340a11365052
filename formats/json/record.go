package json

import (
	"bytes"
	"fmt"
	"strconv"

	"github.com/flowrun/flowrun/formats"
	"github.com/flowrun/flowrun/pins"
)

// keyText is the text between two values of a record, such as `, "name": `. Most records repeat the
// keyTexts of the one before, and then one comparison stands in for reading and finding the key.
type keyText struct {
	text          []byte
	column, lines int
}

// record adds the value at i as a row, or rejects it. After a fault it has added nothing.
func (r *reader) record(b *formats.Block, i int) (end int) {
	line, row := r.line, r.StartRow(b)
	r.recordNumber++
	r.repeated, r.repeatedAt = r.repeated[:0], 0
	switch r.at(i) {
	case '{':
		end = r.object(b, row, i)
	case '[':
		end = r.array(b, row, i)
	case 'n':
		end = r.word(i, "null")
	default:
		end = r.named(b, row, i, "value")
	}
	if r.lines && len(r.open) == 0 && r.path.isRoot() {
		r.endLine(end)
	}
	if r.err == nil {
		r.err = r.AddParentFields(b)
	}
	if r.err == nil && r.repeatedAt == 0 {
		r.KeepRow(b, line, i, end)
		return end
	}
	if r.DropRow(b) {
		r.keyTexts = nil
	}
	if r.err == nil {
		b.Reject(r.NextRow(line, i, end), r.repeatedAt, "the key %.80q occurs twice in the record; remove one", r.repeated)
	}
	return end
}

// endLine makes sure that no rubbish follows a record of JSON Lines.
func (r *reader) endLine(i int) {
	for r.at(i) == ' ' || r.at(i) == '\t' {
		i++
	}
	if c := r.at(i); c != '\n' && c != '\r' && c != '{' && (i < len(r.text) || !r.ended) {
		r.unexpected(i, "the end of the line")
	}
}

func (r *reader) object(b *formats.Block, row, i int) int {
	text := r.text
	for previous := 0; ; { // the last column, from 1
		if previous >= len(r.keyTexts) {
			r.keyTexts = append(r.keyTexts, make([]keyText, previous+1-len(r.keyTexts))...)
		}
		l := &r.keyTexts[previous]
		if next := i + len(l.text); next > i && next < len(text) && string(text[i:next]) == string(l.text) && text[next] > ' ' {
			i, r.line = next, r.line+l.lines
		} else {
			line := r.line
			next, key, more := r.member(i, '{', previous == 0)
			if !more || r.err != nil {
				return next
			}
			column := r.column(b, key)
			if r.err != nil {
				return len(text)
			}
			*l, i = keyText{append(l.text[:0], text[i:next]...), column, r.line - line}, next
		}
		if r.lastSeenIn[l.column] == r.recordNumber {
			r.repeated, r.repeatedAt = append(r.repeated[:0], bytes.Trim(l.text, "{,:\" \t\r\n")...), l.column+1
		}
		r.lastSeenIn[l.column], previous = r.recordNumber, l.column+1
		if c := r.at(i); c-'0' < 10 {
			end, t := r.number(i)
			b.Cells[row+l.column], i = pins.Span(t, i, end).AsPlain(), end
			continue
		} else if c == '"' {
			if end := plain(text, i+1); r.at(end) == '"' {
				b.Cells[row+l.column], i = pins.Span(pins.Text, i+1, end).AsPlain(), end+1
				continue
			}
		}
		b.Cells[row+l.column], i = r.cell(b, i)
	}
}

func (r *reader) array(b *formats.Block, row, i int) int {
	for n := 1; ; n++ {
		var more bool
		i, _, more = r.member(i, '[', n == 1)
		if !more {
			return i
		}
		i = r.named(b, row, i, "column_"+strconv.Itoa(n))
	}
}

// named reads a value that has no key.
func (r *reader) named(b *formats.Block, row, i int, name string) int {
	column := r.column(b, []byte(name))
	if r.err != nil {
		return len(r.text)
	}
	b.Cells[row+column], i = r.cell(b, i)
	return i
}

func (r *reader) column(b *formats.Block, key []byte) int {
	r.key = unescape(r.key[:0], key)
	column, err := r.Column(b, r.key, r.key)
	if err != nil {
		r.fail(fmt.Errorf("%w; set JsonPath to the records, such as $.*", err))
	}
	for column >= len(r.lastSeenIn) {
		r.lastSeenIn = append(r.lastSeenIn, 0)
	}
	return column
}

func (r *reader) cell(b *formats.Block, i int) (pins.Cell, int) {
	spaces, copied := r.spaces, len(b.Data)
	if c := r.at(i); (c == '{' || c == '[') && r.err == nil {
		if data, end, ok := r.oneLineValue(b.Data, i, r.onlyScans); ok && len(data) == copied {
			return pins.Span(pins.JSON, i, end), end
		} else if ok {
			b.Data = data
			return pins.Span(pins.JSON, copied, len(data)), end
		}
	}
	end, t := r.value(i, 1)
	switch {
	case r.err != nil || t == pins.Null:
		return 0, end
	case t == pins.Text:
		b.Data = unescape(b.Data, r.text[i+1:end-1])
	case t != pins.JSON:
		return pins.Span(t, i, end).AsPlain(), end
	case r.spaces == spaces:
		return pins.Span(t, i, end), end
	default:
		b.Data = compact(b.Data, r.text[i:end])
	}
	return pins.Span(t, copied, len(b.Data)), end
}
