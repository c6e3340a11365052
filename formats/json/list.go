package json

import (
	"bytes"
	"errors"

	"github.com/flowrun/flowrun/pins"
)

// ErrNoList is what [List.Err] returns for a text that is not one JSON array or object.
var ErrNoList = errors.New("is not a list")

// List reads the elements of a nested value in turn. An object counts as a list of one.
// The zero value is ready for Reset.
type List struct {
	scanner
	next     int  // where the text goes on
	started  bool // an element has been read
	isObject bool

	fields  []Field
	decoded []byte // the text of the fields that have escapes or spaces
}

// Field is a member of an element that is an object, or else the element itself.
type Field struct {
	Key   []byte // nil for the element itself
	Text  []byte // in the form of a cell
	Type  pins.Type
	Plain bool // see [pins.Cell.AsPlain]
}

// Reset starts on a value. A blank one has no elements.
func (l *List) Reset(value []byte) {
	l.scanner = scanner{text: bytes.TrimSpace(value), ended: true}
	l.next, l.started, l.isObject = 0, false, l.at(0) == '{'
	if len(l.text) > 0 && !l.isObject && l.at(0) != '[' {
		l.err = ErrNoList
	}
}

// Next returns the fields of the next element, which are valid until the next call. A null element
// has none. When it reports that there is no more, check Err.
func (l *List) Next() (fields []Field, more bool) {
	if l.err != nil || len(l.text) == 0 {
		return nil, false
	}
	i, more := l.next, !l.started
	switch {
	case l.isObject:
	case (!l.started || l.at(i) == ',') && l.at(i+1) == '{':
		i, more = i+1, true
	default:
		i, _, more = l.member(i, '[', !l.started)
	}
	if !more {
		if i < len(l.text) {
			l.fail(ErrNoList)
		}
		return nil, false
	}
	l.started, l.fields, l.decoded = true, l.fields[:0], l.decoded[:0]
	switch l.at(i) {
	case '{':
		l.next = l.object(i)
	case 'n':
		l.next = l.word(i, "null")
	default:
		l.next = l.field(i, nil)
	}
	return l.fields, l.err == nil
}

// Err returns [ErrNoList] if the value turned out not to be a list.
func (l *List) Err() error {
	if l.err != nil {
		return ErrNoList
	}
	return nil
}

func (l *List) object(i int) int {
	text := l.text
	for first := true; ; first = false {
		// Nested cells have no spaces, and their keys seldom have escapes.
		if at(text, i) == '}' {
			return i + 1
		} else if (first || at(text, i) == ',') && at(text, i+1) == '"' {
			end := plain(text, i+2)
			if at(text, end) == '"' && at(text, end+1) == ':' && at(text, end+2) > ' ' {
				i = l.field(end+2, text[i+2:end])
				continue
			}
		}
		next, key, more := l.member(i, '{', first)
		if !more || l.err != nil {
			return next
		}
		i = l.field(next, unescaped(key))
	}
}

// field adds the value at i.
func (l *List) field(i int, key []byte) int {
	l.fields = append(l.fields, Field{})
	field, text := &l.fields[len(l.fields)-1], l.text
	field.Key = key
	if at(text, i) == '"' {
		if end := plain(text, i+1); at(text, end) == '"' {
			field.Text, field.Type, field.Plain = text[i+1:end], pins.Text, true
			return end + 1
		}
	} else if end := wholeNumber(text, i); end > i {
		field.Text, field.Type, field.Plain = text[i:end], pins.Integer, true
		return end
	}
	end, t := l.value(i, 1)
	start := len(l.decoded)
	switch field.Type = t; {
	case l.err != nil || t == pins.Null:
	case t == pins.Text:
		l.decoded = unescape(l.decoded, text[i+1:end-1])
		field.Text = l.decoded[start:]
	case t == pins.JSON:
		l.decoded = compact(l.decoded, text[i:end])
		field.Text = l.decoded[start:]
	default:
		field.Text, field.Plain = text[i:end], true
	}
	return end
}
