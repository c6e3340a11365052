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
)

const (
	xmlBuffer   = 64 << 10
	maxXMLToken = 1 << 20 // a cell's 32,767 characters fit, however they are escaped

	errLongToken = refusal("it has a text or a tag of more than 1 MiB, which no spreadsheet program writes" + saveAsXlsx)
)

// tags walks the tags of an XML part, many times faster than encoding/xml. It ignores namespaces.
// What it returns is valid until the next call.
type tags struct {
	from io.Reader
	buf  []byte
	pos  int
	err  error // io.EOF after the last tag

	name       []byte
	closes     bool // </name>
	empty      bool // <name/>
	attributes []attribute
}

type attribute struct{ name, value []byte }

func (t *tags) opens(name string) bool { return !t.closes && string(t.name) == name }
func (t *tags) ends(name string) bool  { return (t.closes || t.empty) && string(t.name) == name }

// next moves to the next tag, and reports whether there is one.
func (t *tags) next() bool { return t.advance(nil) }

// appendText appends the text of the element that the tag in hand opens, and moves to its end.
func (t *tags) appendText(out []byte) []byte {
	if !t.empty {
		t.advance(&out)
	}
	return out
}

func (t *tags) advance(text *[]byte) bool {
	for {
		rest := t.buf[t.pos:]
		start := 0
		if len(rest) == 0 || rest[0] != '<' {
			start = bytes.IndexByte(rest, '<')
		}
		var size int
		var literal []byte
		if start >= 0 && start+1 < len(rest) {
			if mark := rest[start+1]; mark == '!' || mark == '?' {
				size, literal = aside(rest[start:])
				t.name = nil
			} else {
				size = t.parseTag(rest[start:])
			}
		}
		if size == 0 {
			if !t.fill() {
				t.name = nil
				return false
			}
			continue
		}
		if t.pos += start + size; text != nil {
			if *text = append(appendUnescaped(*text, rest[:start]), literal...); len(*text) > maxXMLToken {
				t.name, t.err, t.buf, t.pos = nil, errLongToken, nil, 0
				return false
			}
		}
		if t.name != nil {
			return true
		}
	}
}

// aside measures a comment, a declaration or a CDATA section, whose text it returns.
// The size is 0 if its end is not in data.
func aside(data []byte) (size int, literal []byte) {
	const cdata = "<![CDATA["
	end := ">"
	if bytes.HasPrefix(data, []byte(cdata)) {
		end = "]]>"
	} else if bytes.HasPrefix(data, []byte("<!--")) {
		end = "-->"
	}
	at := bytes.Index(data, []byte(end))
	if at < 0 {
		return 0, nil
	}
	if end == "]]>" {
		literal = data[len(cdata):at]
	}
	return at + len(end), literal
}

// parseTag reads the tag that data starts with, and returns its size, or 0 if its end is not in data.
func (t *tags) parseTag(data []byte) int {
	start := 1
	if t.closes = data[1] == '/'; t.closes {
		start++
	}
	i := start
	for ; i < len(data) && data[i] > ' ' && data[i] != '>' && data[i] != '/'; i++ {
		if data[i] == ':' {
			start = i + 1
		}
	}
	t.name, t.attributes = data[start:i], t.attributes[:0]
	end := i // of the attribute's name
	for start = i; i < len(data); i++ {
		switch c := data[i]; {
		case c == '>':
			t.empty = data[i-1] == '/'
			return i + 1
		case c == '"' || c == '\'':
			value := i + 1
			for i = value; i < len(data) && data[i] != c; {
				i++
			}
			t.attributes = append(t.attributes, attribute{data[start:end], data[value:i]})
		case c > ' ' && c != '=':
			if before := data[i-1]; before <= ' ' || before == ':' {
				start = i
			}
			end = i + 1
		}
	}
	return 0
}

// fill reads more behind what is not yet used.
func (t *tags) fill() bool {
	if t.err == nil && len(t.buf)-t.pos > maxXMLToken {
		t.err = errLongToken
	}
	if t.err != nil {
		return false
	}
	kept := copy(t.buf, t.buf[t.pos:])
	t.buf, t.pos = slices.Grow(t.buf[:kept], xmlBuffer), 0
	for len(t.buf) < cap(t.buf) && t.err == nil {
		var n int
		n, t.err = t.from.Read(t.buf[len(t.buf):cap(t.buf)])
		t.buf = t.buf[:len(t.buf)+n]
	}
	return true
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

// attribute returns the value of an attribute of the tag in hand, or nothing.
func (t *tags) attribute(name string) string {
	for _, a := range t.attributes {
		if string(a.name) == name {
			return string(decodeEscapes(appendUnescaped(nil, a.value)))
		}
	}
	return ""
}

// appendUnescaped resolves references, and line ends as XML demands.
func appendUnescaped(out, text []byte) []byte {
	if bytes.IndexByte(text, '\r') >= 0 {
		text = bytes.ReplaceAll(bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")), []byte("\r"), []byte("\n"))
	}
	for {
		before, after, found := bytes.Cut(text, []byte("&"))
		if out = append(out, before...); !found {
			return out
		}
		name, _, closed := bytes.Cut(after[:min(len(after), 12)], []byte(";"))
		if r, ok := reference(name); ok && closed {
			out, text = utf8.AppendRune(out, r), after[len(name)+1:]
		} else {
			out, text = append(out, '&'), after
		}
	}
}

func reference(name []byte) (rune, bool) {
	if i := slices.Index([]string{"amp", "lt", "gt", "quot", "apos"}, string(name)); i >= 0 {
		return rune(`&<>"'`[i]), true
	}
	digits, numeric := bytes.CutPrefix(name, []byte("#"))
	base := 10
	if hex, ok := bytes.CutPrefix(digits, []byte("x")); ok {
		digits, base = hex, 16
	}
	value, err := strconv.ParseUint(string(digits), base, 21)
	return rune(value), numeric && err == nil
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

// richText returns the string in the element that the tag in hand opens: its runs joined, without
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
