package json

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math/bits"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/flowrun/flowrun/formats"
	"github.com/flowrun/flowrun/pins"
)

var (
	errShort = errors.New("the file ends in the middle of a value, so it was cut off; ask for it again")
	errDeep  = fmt.Errorf("values are nested more than %d deep, which is the limit", formats.MaxDepth)
)

// scanner checks JSON text. Its methods take a position and return the one after what they read.
// On a fault they set err and return len(text), so that callers need to check only once.
type scanner struct {
	text   []byte
	ended  bool // nothing follows text
	line   int
	spaces int // stretches of white space so far
	err    error
}

func (s *scanner) fail(err error) int {
	if s.err == nil {
		s.err = err
	}
	return len(s.text)
}

func (s *scanner) unexpected(i int, want string) int {
	if i >= len(s.text) {
		return s.fail(errShort)
	}
	return s.fail(fmt.Errorf("this is not JSON: %s should come where %.20q does; correct the file, or use the decoder for its format",
		want, s.text[i:min(i+80, len(s.text))]))
}

// at returns a byte, or 0 past the end.
func (s *scanner) at(i int) byte { return at(s.text, i) }

func at(text []byte, i int) byte {
	if uint(i) < uint(len(text)) {
		return text[i]
	}
	return 0
}

func (s *scanner) space(i int) int {
	for ; i < len(s.text) && s.text[i] <= ' '; i++ {
		switch c := s.text[i]; {
		case c == '\r' && i+1 == len(s.text) && !s.ended: // a line feed may follow
			return s.fail(errShort)
		case c == '\n', c == '\r' && s.at(i+1) != '\n':
			s.line++
		case c != ' ' && c != '\t' && c != '\r':
			return i
		}
		s.spaces++
	}
	return i
}

// plain returns the position of the next quote, backslash or control character.
func plain(text []byte, i int) int {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	for ; i+8 <= len(text); i += 8 {
		word := binary.LittleEndian.Uint64(text[i:])
		// Flipping bit 1 moves the quote next to the control characters: one test finds both.
		if found := ((word ^ 0x02*ones - 0x21*ones) | (word ^ '\\'*ones - ones)) &^ word & highs; found != 0 {
			return i + bits.TrailingZeros64(found)>>3
		}
	}
	for i < len(text) && text[i] >= ' ' && text[i] != '"' && text[i] != '\\' {
		i++
	}
	return i
}

// str reads the string whose quote is at i.
func (s *scanner) str(i int) (end int, escaped bool) {
	for i++; ; escaped = true {
		i = plain(s.text, i)
		switch {
		case s.at(i) == '"':
			return i + 1, escaped
		case s.at(i) != '\\':
			return s.unexpected(i, "a closing quote, or an escape such as \\n,"), false
		}
		switch s.at(i + 1) {
		case '"', '\\', '/', 'b', 'f', 'n', 'r', 't':
			i += 2
		case 'u':
			i += 6
			if i > len(s.text) {
				return s.fail(errShort), false
			} else if hex(s.text[i-4:]) < 0 {
				return s.unexpected(i-4, "four hexadecimal digits"), false
			}
		default:
			return s.unexpected(i+1, `an escape such as \\ or \n`), false
		}
	}
}

// hex reads four digits, or returns -1.
func hex(text []byte) (r rune) {
	for _, c := range text[:4] {
		switch {
		case c-'0' < 10:
			r = r<<4 | rune(c-'0')
		case c|' '-'a' < 6:
			r = r<<4 | rune(c|' '-'a'+10)
		default:
			return -1
		}
	}
	return r
}

var escapes = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

// unescape appends the meaning of what lies between a checked string's quotes.
func unescape(out, text []byte) []byte {
	for {
		i := plain(text, 0)
		if i == len(text) {
			return append(out, text...)
		}
		c := text[i+1]
		out, text = append(out, text[:i]...), text[i+2:]
		if c != 'u' {
			out = append(out, escapes[c])
			continue
		}
		r := hex(text)
		text = text[4:]
		if bytes.HasPrefix(text, []byte(`\u`)) {
			if pair := utf16.DecodeRune(r, hex(text[2:])); pair != utf8.RuneError {
				r, text = pair, text[6:]
			}
		}
		out = utf8.AppendRune(out, r)
	}
}

// unescaped is unescape without a copy of text that has no escapes.
func unescaped(text []byte) []byte {
	if plain(text, 0) == len(text) {
		return text
	}
	return unescape(nil, text)
}

func (s *scanner) digits(i int) int {
	start, text := i, s.text
	for i < len(text) && text[i]-'0' < 10 {
		i++
	}
	if i == start || i == len(text) && !s.ended {
		return s.unexpected(i, "a digit")
	}
	return i
}

// wholeNumber returns the end of the number at i if that has only digits, as most do, and otherwise i.
func wholeNumber(text []byte, i int) int {
	end := i
	for at(text, end)-'0' < 10 {
		end++
	}
	if end >= len(text) || text[end] == '.' || text[end]|' ' == 'e' || text[i] == '0' && end > i+1 {
		return i
	}
	return end
}

func (s *scanner) number(i int) (int, pins.Type) {
	if s.at(i) == '-' {
		i++
	}
	first, t := i, pins.Integer
	i = s.digits(i)
	if s.at(first) == '0' && i > first+1 && s.err == nil {
		return s.unexpected(first, "a number without leading zeros, or a string,"), t
	}
	if s.at(i) == '.' {
		i, t = s.digits(i+1), pins.Decimal
	}
	if s.at(i)|0x20 == 'e' {
		i++
		if s.at(i) == '+' || s.at(i) == '-' {
			i++
		}
		i, t = s.digits(i), pins.Decimal
	}
	return i, t
}

func (s *scanner) word(i int, word string) int {
	rest := s.text[i:min(i+len(word), len(s.text))]
	switch string(rest) {
	case word:
		return i + len(word)
	case word[:len(rest)]:
		return s.fail(errShort)
	}
	return s.unexpected(i, "a value")
}

// value reads any value, at a depth of nesting.
func (s *scanner) value(i, depth int) (int, pins.Type) {
	switch c := s.at(i); {
	case c == '"':
		i, _ = s.str(i)
		return i, pins.Text
	case c-'0' < 10 || c == '-':
		return s.number(i)
	case c == 't':
		return s.word(i, "true"), pins.Boolean
	case c == 'f':
		return s.word(i, "false"), pins.Boolean
	case c == 'n':
		return s.word(i, "null"), pins.Null
	case c != '{' && c != '[':
		return s.unexpected(i, "a value"), pins.Null
	case depth >= formats.MaxDepth:
		return s.fail(errDeep), pins.Null
	default:
		for first := true; ; first = false {
			var more bool
			i, _, more = s.member(i, c, first)
			if !more {
				return i, pins.JSON
			}
			i, _ = s.value(i, depth+1)
		}
	}
}

// member moves to the next value of an array or object that starts with open: from that bracket if
// first is set, and else from the end of a value. Key keeps its escapes. If there is no more, it
// moves past the closing bracket.
func (s *scanner) member(i int, open byte, first bool) (next int, key []byte, more bool) {
	if first {
		i++
	}
	i = s.space(i)
	switch {
	case s.at(i) == open+2:
		return i + 1, nil, false
	case first:
	case s.at(i) == ',':
		i = s.space(i + 1)
	default:
		return s.unexpected(i, "a comma or "+string(open+2)), nil, false
	}
	if open == '[' {
		return i, nil, true
	}
	if s.at(i) != '"' {
		return s.unexpected(i, "a key in double quotes"), nil, false
	}
	end, _ := s.str(i)
	next = s.space(end)
	if s.at(next) != ':' {
		return s.unexpected(next, "a colon"), nil, false
	}
	return s.space(next + 1), s.text[i+1 : end-1], true
}

// compact appends checked JSON without the white space between its tokens.
func compact(out, text []byte) []byte {
	s, from := scanner{text: text}, 0
	for i := 0; i < len(text); {
		switch c := text[i]; {
		case c == '"':
			i, _ = s.str(i)
		case c <= ' ':
			out = append(out, text[from:i]...)
			from = i + 1
			fallthrough
		default:
			i++
		}
	}
	return append(out, text[from:]...)
}
