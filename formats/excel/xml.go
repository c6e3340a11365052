package excel

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/flowrun/flowrun/formats"
	"github.com/flowrun/flowrun/formats/internal/xmlscan"
)

const (
	xmlBuffer   = 64 << 10
	maxXMLToken = 1 << 20 // a cell's 32,767 characters fit, however they are escaped

	errLongToken = refusal("it has a text or a tag of more than 1 MiB, which no spreadsheet program writes" + saveAsXlsx)
)

var errNotUTF8 = errors.New("a text is not UTF-8")

// tags walks the tags of an XML part as it is read. It ignores namespaces. What it returns is valid
// until the next call.
type tags struct {
	xmlscan.Scanner
	from io.Reader
	err  error // io.EOF once all is read

	name   []byte // of the current tag; nil after the last
	closes bool   // </name>
	empty  bool   // <name/>
}

func (t *tags) opens(name string) bool { return !t.closes && string(t.name) == name }
func (t *tags) ends(name string) bool  { return (t.closes || t.empty) && string(t.name) == name }

// next moves to the next tag, and reports whether there is one.
func (t *tags) next() bool { return t.advance(nil) }

// appendText appends the text of the element that the current tag opens, and moves to its end.
func (t *tags) appendText(out []byte) []byte {
	if !t.empty {
		t.advance(&out)
	}
	return out
}

// advance moves to the next tag, and appends the characters before it to text, unless that is nil.
func (t *tags) advance(text *[]byte) bool {
	for {
		start := t.Pos
		err := t.Next()
		switch {
		case err == nil && t.Kind <= xmlscan.EndTag:
			t.name, t.closes, t.empty = xmlscan.Local(t.Body.In(t.Text)), t.Kind == xmlscan.EndTag, t.Kind == xmlscan.EmptyTag
			return true
		case errors.Is(err, xmlscan.ErrShort):
			err = t.fill(start)
		case err == nil && text != nil && t.Kind != xmlscan.Other:
			*text, _ = xmlscan.Unescape(*text, t.Body.In(t.Text), t.Kind) // some programs write a bare &
			if len(*text) > maxXMLToken {
				err = errLongToken
			}
		}
		if err != nil {
			t.name, t.err, t.Scanner = nil, err, xmlscan.Scanner{}
			return false
		}
	}
}

// skipElement moves to the end of the element that the current tag opens.
func (t *tags) skipElement() {
	for depth := 0; ; {
		if t.closes {
			depth--
		} else if !t.empty {
			depth++
		}
		if depth <= 0 || !t.next() {
			return
		}
	}
}

// count returns an attribute that counts from 1, which is also its default.
func (t *tags) count(name string) int { return max(index([]byte(t.attribute(name))), 1) }

// skipTo moves to the last tag that starts before the first occurrence of a text, or to the end.
// It is many times faster than walking there.
func (t *tags) skipTo(text string) {
	for {
		before, _, found := bytes.Cut(t.Text, []byte(text))
		t.Pos = max(bytes.LastIndexByte(before, '<'), 0)
		if found || t.fill(t.Pos) != nil {
			return
		}
	}
}

// fill drops the text before start, and reads more behind the rest.
func (t *tags) fill(start int) error {
	if t.err != nil {
		return t.err
	}
	if len(t.Text)-start > maxXMLToken {
		return errLongToken
	}
	kept := copy(t.Text, t.Text[start:])
	text := slices.Grow(t.Text[:kept], xmlBuffer)
	n, err := formats.Fill(t.from, text[kept:cap(text)])
	t.Text, t.Pos, t.err = text[:kept+n], 0, err
	return nil
}

// finish reads on to the part's end, where its checksum is tested. Complete says whether the
// caller has seen the tag that ends what it came for.
func (t *tags) finish(complete bool) error {
	if t.err == nil {
		_, t.err = io.Copy(io.Discard, t.from)
	}
	switch {
	case t.err != nil && !errors.Is(t.err, io.EOF):
		return t.err
	case !complete:
		return errors.New("its XML ends early")
	}
	return nil
}

// attribute returns the value of an attribute of the current tag, or nothing.
func (t *tags) attribute(name string) string {
	for _, a := range t.Attributes {
		if string(xmlscan.Local(a.Name.In(t.Text))) == name {
			value, _ := xmlscan.Unescape(nil, a.Value.In(t.Text), xmlscan.CharData) // as in advance
			return string(decodeEscapes(value))
		}
	}
	return ""
}

// decodeEscapes resolves, in place, the _x000D_ by which Excel writes what XML cannot hold.
func decodeEscapes(text []byte) []byte {
	const size = len("_x0000_")
	first := bytes.Index(text, []byte("_x"))
	if first < 0 {
		return text
	}
	unit := func(at int) (rune, bool) {
		if at+size > len(text) || text[at] != '_' || text[at+1] != 'x' || text[at+size-1] != '_' {
			return 0, false
		}
		value, err := strconv.ParseUint(string(text[at+2:at+size-1]), 16, 16)
		return rune(value), err == nil
	}
	out := text[:first]
	for i := first; i < len(text); {
		r, ok := unit(i)
		if !ok {
			out, i = append(out, text[i]), i+1
			continue
		}
		i += size
		if low, ok := unit(i); ok && utf16.DecodeRune(r, low) != utf8.RuneError {
			r, i = utf16.DecodeRune(r, low), i+size
		}
		out = utf8.AppendRune(out, r)
	}
	return out
}

// richText returns the string in the element that the current tag opens: its runs joined, without
// phonetic hints. It reuses buffer.
func (t *tags) richText(buffer []byte, element string) ([]byte, error) {
	text := buffer[:0]
	for phonetic := false; !t.ends(element) && t.next(); {
		if string(t.name) == "rPh" {
			phonetic = !t.closes && !t.empty
		} else if t.opens("t") && !phonetic {
			text = t.appendText(text)
		}
	}
	return cellText(text)
}

func cellText(text []byte) ([]byte, error) {
	if !utf8.Valid(text) {
		return nil, fmt.Errorf("the text %.40q is not UTF-8", text)
	}
	return decodeEscapes(text), nil
}
