// Package xmlscan cuts XML into tokens, in place and many times faster than encoding/xml.
package xmlscan

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"
	"unicode/utf8"
)

// ErrShort says that the text ends inside a token. Scan again from the token's start with more of it.
var ErrShort = errors.New("the file ends before its elements do, so it was cut off; ask for it again")

// Kind is the kind of a token.
type Kind int

// The kinds.
const (
	StartTag Kind = iota
	EmptyTag
	EndTag
	CharData
	CDATA
	Other // a comment, a processing instruction or a DOCTYPE
)

// Span is a part of the scanner's text.
type Span struct{ Start, End int }

// In returns the span's bytes.
func (s Span) In(text []byte) []byte { return text[s.Start:s.End] }

// Attribute is an attribute as it is written.
type Attribute struct{ Name, Value Span }

// Scanner has one token at a time. It reads no DTD, so it can neither expand nor fetch anything.
type Scanner struct {
	Text  []byte
	Final bool // nothing follows Text
	Pos   int  // after an error, near the fault

	Kind       Kind
	Body       Span // a tag's name, or the characters
	Attributes []Attribute
}

// endsName holds the bytes that no name has.
var endsName = [256]bool{
	0: true, ' ': true, '\t': true, '\r': true, '\n': true,
	'<': true, '>': true, '/': true, '=': true, '"': true, '\'': true, '&': true,
}

// Next moves to the next token.
func (s *Scanner) Next() error {
	rest := s.Text[s.Pos:]
	switch {
	case len(rest) == 0:
		return ErrShort
	case rest[0] != '<':
		n := bytes.IndexByte(rest, '<')
		if n < 0 && !s.Final {
			return ErrShort
		} else if n < 0 {
			n = len(rest)
		}
		s.Kind, s.Body = CharData, Span{s.Pos, s.Pos + n}
		s.Pos += n
		return nil
	case len(rest) < 2:
		return ErrShort
	case rest[1] == '?':
		return s.until(Other, 2, "?>")
	case rest[1] != '!':
		return s.tag()
	case bytes.HasPrefix(rest, []byte("<!--")):
		return s.until(Other, 4, "-->")
	case bytes.HasPrefix(rest, []byte("<![CDATA[")):
		return s.until(CDATA, 9, "]]>")
	}
	return s.declaration()
}

func (s *Scanner) until(k Kind, skip int, closer string) error {
	start := s.Pos + skip
	n := bytes.Index(s.Text[start:], []byte(closer))
	if n < 0 {
		return ErrShort
	}
	s.Kind, s.Body, s.Pos = k, Span{start, start + n}, start+n+len(closer)
	return nil
}

// declaration passes over a DOCTYPE, with the declarations inside it.
func (s *Scanner) declaration() error {
	for depth := 0; s.Pos < len(s.Text); {
		var err error
		switch rest := s.Text[s.Pos:]; {
		case bytes.HasPrefix(rest, []byte("<!--")):
			err = s.until(Other, 4, "-->")
		case rest[0] == '"' || rest[0] == '\'':
			err = s.until(Other, 1, string(rest[:1]))
		case rest[0] == '<':
			depth, s.Pos = depth+1, s.Pos+1
		case rest[0] == '>':
			depth, s.Pos = depth-1, s.Pos+1
			if depth == 0 {
				s.Kind = Other
				return nil
			}
		default:
			s.Pos++
		}
		if err != nil {
			return err
		}
	}
	return ErrShort
}

func (s *Scanner) name(i int) Span {
	end, text := i, s.Text
	for end < len(text) && !endsName[text[end]] {
		end++
	}
	return Span{i, end}
}

// SkipSpace returns the first position from i on that is not white space.
func (s *Scanner) SkipSpace(i int) int {
	for i < len(s.Text) && isSpace(s.Text[i]) {
		i++
	}
	return i
}

func isSpace(c byte) bool { return c == ' ' || c == '\n' || c == '\r' || c == '\t' }

func (s *Scanner) at(i int) byte {
	if i < len(s.Text) {
		return s.Text[i]
	}
	return 0
}

func (s *Scanner) unexpected(i int, want string) error {
	if i+1 >= len(s.Text) {
		return ErrShort
	}
	s.Pos = i
	return fmt.Errorf("this is not XML: %s should come where %.20q does; correct the file", want, s.Text[i:min(i+80, len(s.Text))])
}

func (s *Scanner) tag() error {
	i := s.Pos + 1
	s.Kind, s.Attributes = StartTag, s.Attributes[:0]
	if s.Text[i] == '/' {
		s.Kind, i = EndTag, i+1
	}
	s.Body = s.name(i)
	if s.Body.End == i {
		return s.unexpected(i, "a name (in text, write < as &lt;)")
	}
	for i = s.Body.End; ; {
		i = s.SkipSpace(i)
		switch {
		case s.at(i) == '>':
			s.Pos = i + 1
			return nil
		case s.Kind == EndTag:
			return s.unexpected(i, ">")
		case s.at(i) == '/' && s.at(i+1) == '>':
			s.Kind, s.Pos = EmptyTag, i+2
			return nil
		}
		name := s.name(i)
		i = s.SkipSpace(name.End)
		if name.End == name.Start || s.at(i) != '=' {
			return s.unexpected(i, `> or an attribute such as id="1"`)
		}
		i = s.SkipSpace(i + 1)
		if s.at(i) != '"' && s.at(i) != '\'' {
			return s.unexpected(i, "a value in quotes")
		}
		value := Span{i + 1, i + 1 + bytes.IndexByte(s.Text[i+1:], s.Text[i])}
		if value.End < value.Start {
			return ErrShort
		}
		if n := bytes.IndexByte(value.In(s.Text), '<'); n >= 0 {
			return s.unexpected(value.Start+n, "a closing quote")
		}
		s.Attributes, i = append(s.Attributes, Attribute{name, value}), value.End+1
	}
}

// Leaf is an element with nothing but characters, and with bare tags: <name>text</name>.
type Leaf struct {
	Name, Text Span
	Plain      bool // the text has no reference, double quote, backslash or byte below a space
}

// End returns the position after the leaf.
func (l *Leaf) End() int { return l.Text.End + len("</>") + l.Name.End - l.Name.Start }

// endsPlain holds the bytes that plain text does not have.
var endsPlain = func() (ends [256]bool) {
	for c := range ends {
		ends[c] = c < ' ' || c == '<' || c == '&' || c == '"' || c == '\\'
	}
	return ends
}()

// PeekLeaf reports whether a whole leaf comes next, after any white space, and describes it.
// Most elements are leaves, and this is much faster than their three tokens.
func (s *Scanner) PeekLeaf(l *Leaf) bool {
	text, i := s.Text, s.SkipSpace(s.Pos)
	if i+1 >= len(text) || text[i] != '<' || text[i+1] == '!' || text[i+1] == '?' {
		return false
	}
	name := s.name(i + 1)
	if name.End == name.Start || s.at(name.End) != '>' {
		return false
	}
	end := name.End + 1
	for end < len(text) && !endsPlain[text[end]] {
		end++
	}
	l.Plain = s.at(end) == '<'
	if !l.Plain {
		end += max(bytes.IndexByte(text[end:], '<'), 0)
	}
	l.Name, l.Text = name, Span{name.End + 1, end}
	return l.End() <= len(text) && text[end] == '<' && text[end+1] == '/' && bytes.Equal(text[end+2:l.End()], text[name.Start:name.End+1])
}

// longestReference allows for leading zeros, and keeps a text of many & from taking quadratic time.
const longestReference = 32

// Unescape appends the meaning of text, of a CDATA section or, for a start tag, of an attribute's value.
// An & that starts no known reference is kept, and gives an error.
func Unescape(out, raw []byte, k Kind) (_ []byte, err error) {
	if k != StartTag && bytes.IndexByte(raw, '&') < 0 && bytes.IndexByte(raw, '\r') < 0 {
		return append(out, raw...), nil
	}
	for i := 0; i < len(raw); i++ {
		c := raw[i]
		if c == '\r' {
			c = '\n'
			if i+1 < len(raw) && raw[i+1] == '\n' {
				i++
			}
		}
		switch {
		case c == '&' && k != CDATA:
			name, _, closed := bytes.Cut(raw[i+1:min(i+longestReference, len(raw))], []byte(";"))
			r := reference(name)
			if closed && r > 0 && utf8.ValidRune(r) {
				out, i = utf8.AppendRune(out, r), i+len(name)+1
				continue
			}
			out = append(out, c)
			if err == nil {
				err = fmt.Errorf("%.20q starts with no reference that XML itself defines, and a DTD's entities are never expanded; "+
					"write & as &amp; and other characters as they are", raw[i:min(i+len(name)+2, len(raw))])
			}
		case k == StartTag && isSpace(c):
			out = append(out, ' ')
		default:
			out = append(out, c)
		}
	}
	return out, err
}

// reference returns the character that &name; stands for, or 0.
func reference(name []byte) rune {
	switch string(name) {
	case "amp":
		return '&'
	case "lt":
		return '<'
	case "gt":
		return '>'
	case "quot":
		return '"'
	case "apos":
		return '\''
	}
	digits, ok := bytes.CutPrefix(name, []byte("#"))
	base := 10
	if hex, isHex := bytes.CutPrefix(digits, []byte("x")); isHex {
		digits, base = hex, 16
	}
	if n, err := strconv.ParseUint(string(digits), base, 21); ok && err == nil {
		return rune(n)
	}
	return 0
}

// Local returns a name without its namespace prefix.
func Local(name []byte) []byte {
	for i, c := range name {
		if c == ':' && i+1 < len(name) {
			return name[i+1:]
		}
	}
	return name
}
