package xml

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"
	"unicode/utf8"
)

var errShort = errors.New("the file ends before its elements do, so it was cut off; ask for it again")

type kind int

const (
	startTag kind = iota
	emptyTag
	endTag
	text
	cdata
	aside // a comment, a processing instruction or a DOCTYPE
)

// span is a stretch of a block's data.
type span struct{ start, end int }

func (s span) in(data []byte) []byte { return data[s.start:s.end] }

type attribute struct{ name, value span }

// scanner cuts XML into tokens. It reads no DTD, so it can neither expand nor fetch anything.
type scanner struct {
	text  []byte
	ended bool // nothing follows text
	pos   int  // after an error, near the fault

	kind       kind
	body       span // a tag's name, or the characters
	attributes []attribute
}

// endsName holds the bytes that no name has.
var endsName = [256]bool{
	0: true, ' ': true, '\t': true, '\r': true, '\n': true,
	'<': true, '>': true, '/': true, '=': true, '"': true, '\'': true, '&': true,
}

func (s *scanner) next() error {
	rest := s.text[s.pos:]
	switch {
	case len(rest) == 0:
		return errShort
	case rest[0] != '<':
		n := bytes.IndexByte(rest, '<')
		if n < 0 && !s.ended {
			return errShort
		} else if n < 0 {
			n = len(rest)
		}
		s.kind, s.body = text, span{s.pos, s.pos + n}
		s.pos += n
		return nil
	case len(rest) < 2:
		return errShort
	case rest[1] == '?':
		return s.until(aside, 2, "?>")
	case rest[1] != '!':
		return s.tag()
	case bytes.HasPrefix(rest, []byte("<!--")):
		return s.until(aside, 4, "-->")
	case bytes.HasPrefix(rest, []byte("<![CDATA[")):
		return s.until(cdata, 9, "]]>")
	}
	return s.declaration()
}

func (s *scanner) until(k kind, skip int, closer string) error {
	start := s.pos + skip
	n := bytes.Index(s.text[start:], []byte(closer))
	if n < 0 {
		return errShort
	}
	s.kind, s.body, s.pos = k, span{start, start + n}, start+n+len(closer)
	return nil
}

// declaration passes over a DOCTYPE, with the declarations inside it.
func (s *scanner) declaration() error {
	for depth := 0; s.pos < len(s.text); {
		var err error
		switch rest := s.text[s.pos:]; {
		case bytes.HasPrefix(rest, []byte("<!--")):
			err = s.until(aside, 4, "-->")
		case rest[0] == '"' || rest[0] == '\'':
			err = s.until(aside, 1, string(rest[:1]))
		case rest[0] == '<':
			depth, s.pos = depth+1, s.pos+1
		case rest[0] == '>':
			if depth, s.pos = depth-1, s.pos+1; depth == 0 {
				s.kind = aside
				return nil
			}
		default:
			s.pos++
		}
		if err != nil {
			return err
		}
	}
	return errShort
}

func (s *scanner) name(i int) span {
	end, text := i, s.text
	for end < len(text) && !endsName[text[end]] {
		end++
	}
	return span{i, end}
}

func (s *scanner) space(i int) int {
	for i < len(s.text) && isSpace(s.text[i]) {
		i++
	}
	return i
}

func isSpace(c byte) bool { return c == ' ' || c == '\n' || c == '\r' || c == '\t' }

func (s *scanner) at(i int) byte {
	if i < len(s.text) {
		return s.text[i]
	}
	return 0
}

func (s *scanner) unexpected(i int, want string) error {
	if i+1 >= len(s.text) {
		return errShort
	}
	s.pos = i
	return fmt.Errorf("this is not XML: %s should come where %.20q does; correct the file", want, s.text[i:min(i+80, len(s.text))])
}

func (s *scanner) tag() error {
	i := s.pos + 1
	if s.kind, s.attributes = startTag, s.attributes[:0]; s.text[i] == '/' {
		s.kind, i = endTag, i+1
	}
	if s.body = s.name(i); s.body.end == i {
		return s.unexpected(i, "a name (in text, write < as &lt;)")
	}
	for i = s.body.end; ; {
		switch i = s.space(i); {
		case s.at(i) == '>':
			s.pos = i + 1
			return nil
		case s.kind == endTag:
			return s.unexpected(i, ">")
		case s.at(i) == '/' && s.at(i+1) == '>':
			s.kind, s.pos = emptyTag, i+2
			return nil
		}
		name := s.name(i)
		if i = s.space(name.end); name.end == name.start || s.at(i) != '=' {
			return s.unexpected(i, `> or an attribute such as id="1"`)
		}
		if i = s.space(i + 1); s.at(i) != '"' && s.at(i) != '\'' {
			return s.unexpected(i, "a value in quotes")
		}
		value := span{i + 1, i + 1 + bytes.IndexByte(s.text[i+1:], s.text[i])}
		if value.end < value.start {
			return errShort
		}
		if n := bytes.IndexByte(value.in(s.text), '<'); n >= 0 {
			return s.unexpected(value.start+n, "a closing quote")
		}
		s.attributes, i = append(s.attributes, attribute{name, value}), value.end+1
	}
}

// isPlain reports whether characters stand for themselves, and need no escapes in JSON.
func isPlain(raw []byte) bool {
	for _, c := range raw {
		if c < ' ' || c == '&' || c == '"' || c == '\\' {
			return false
		}
	}
	return true
}

// unescape appends the meaning of text, of a CDATA section or, for a start tag, of an attribute's value.
func unescape(out, raw []byte, k kind) ([]byte, error) {
	for i := 0; i < len(raw); i++ {
		c := raw[i]
		if c == '\r' {
			if c = '\n'; i+1 < len(raw) && raw[i+1] == '\n' {
				i++
			}
		}
		switch {
		case c == '&' && k != cdata:
			name, _, closed := bytes.Cut(raw[i+1:], []byte(";"))
			r := reference(name)
			if !closed || r <= 0 || !utf8.ValidRune(r) {
				return out, fmt.Errorf("%.20q starts with no reference that XML itself defines, and a DTD's entities are never expanded; "+
					"write & as &amp; and other characters as they are", raw[i:min(i+len(name)+2, len(raw))])
			}
			out, i = utf8.AppendRune(out, r), i+len(name)+1
		case k == startTag && isSpace(c):
			out = append(out, ' ')
		default:
			out = append(out, c)
		}
	}
	return out, nil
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

// local returns a name without its namespace prefix.
func local(name []byte) []byte {
	for i, c := range name {
		if c == ':' && i+1 < len(name) {
			return name[i+1:]
		}
	}
	return name
}

func declaresNamespace(name []byte) bool {
	return string(name) == "xmlns" || bytes.HasPrefix(name, []byte("xmlns:"))
}
