package flows

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tailscale/hujson"
	xunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const backslashRemedy = `write each backslash twice, as in "C:\\data\\in", or use forward slashes`

// document turns the file into a tree of values. It returns nil when the syntax is broken.
func (p *parser) document(data []byte) *Value {
	if len(data) > MaxFileSize {
		p.report(Pos{}, "the file is larger than %d MiB, the limit for a flow; split it into several flows", MaxFileSize>>20)
		return nil
	}
	text, _, err := transform.Bytes(xunicode.BOMOverride(transform.Nop), data)
	p.text = append(text, '\n') // hujson wants a line comment to end
	if bad := firstNonText(text); err != nil || bad >= 0 {
		p.report(p.position(max(bad, 0)), "this is not UTF-8 text; save the file as UTF-8")
		return nil
	}
	if offset := tooDeep(p.text); offset >= 0 {
		p.report(p.position(offset), "lists and objects are nested more than %d levels deep; flatten them", MaxNesting)
		return nil
	}
	tree, err := hujson.Parse(p.text)
	if err != nil {
		offset := errorOffset(p.text, err)
		p.report(p.position(offset), "%s", explain(err, p.text, offset))
		return nil
	}
	return p.value(&tree)
}

// value converts a tree in the order of the text, as position requires.
func (p *parser) value(tree *hujson.Value) *Value {
	v := &Value{Pos: p.position(tree.StartOffset)}
	switch tree := tree.Value.(type) {
	case *hujson.Object:
		v.Kind, v.Members = Object, p.members(tree)
	case *hujson.Array:
		v.Kind = List
		for i := range tree.Elements {
			v.Items = append(v.Items, p.value(&tree.Elements[i]))
		}
	case hujson.Literal:
		switch tree.Kind() {
		case 't', 'f':
			v.Kind, v.Text = Bool, string(tree)
		case '0':
			v.Kind, v.Text = Number, string(tree)
			if _, err := strconv.ParseFloat(v.Text, 64); err != nil {
				p.report(v.Pos, "this number is too large; put it in double quotes if it is text")
			}
		case '"':
			v.Kind, v.Text = String, tree.String()
			if isMangledPath(tree, v.Text) {
				p.report(v.Pos, `in this path, JSON reads \t, \n, \r, \b or \f as a control character; %s`, backslashRemedy)
			}
		}
	}
	return v
}

func (p *parser) members(object *hujson.Object) []Member {
	var members []Member
	first := map[string]Pos{}
	for i := range object.Members {
		key := p.value(&object.Members[i].Name)
		value := p.value(&object.Members[i].Value)
		if at, repeated := first[fold(key.Text)]; repeated {
			p.report(key.Pos, "the key %q is already set on line %d; remove one of the two", key.Text, at.Line)
			continue
		}
		first[fold(key.Text)] = key.Pos
		members = append(members, Member{key.Text, key.Pos, value})
	}
	return members
}

// fold gives names that differ only in letter case one spelling.
func fold(name string) string { return strings.ToLower(strings.ToUpper(name)) }

// isMangledPath spots "C:\temp\new", which is valid JSON but never what its author meant.
func isMangledPath(literal []byte, text string) bool {
	return len(literal) > 4 && unicode.IsLetter(rune(literal[1])) && string(literal[2:4]) == `:\` &&
		strings.ContainsAny(text, "\t\n\r\b\f")
}

// position gives the place of a byte offset. Offsets must not decrease from call to call.
func (p *parser) position(offset int) Pos {
	for _, r := range string(p.text[p.offset:offset]) {
		if p.pos.Column++; r == '\n' {
			p.pos.Line, p.pos.Column = p.pos.Line+1, 1
		}
	}
	p.offset = offset
	return p.pos
}

// firstNonText returns the offset of the first NUL or invalid byte, or -1.
func firstNonText(text []byte) int {
	for i := 0; i < len(text); {
		r, size := utf8.DecodeRune(text[i:])
		if r == 0 || r == utf8.RuneError && size == 1 {
			return i
		}
		i += size
	}
	return -1
}

// tooDeep returns the offset of the first bracket beyond MaxNesting, or -1.
func tooDeep(text []byte) int {
	depth := 0
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '{', '[':
			if depth++; depth > MaxNesting {
				return i
			}
		case '}', ']':
			depth--
		case '"':
			for i++; i < len(text) && text[i] != '"'; i++ {
				if text[i] == '\\' {
					i++
				}
			}
		case '/':
			end := "\n"
			if bytes.HasPrefix(text[i:], []byte("/*")) {
				end = "*/"
			} else if !bytes.HasPrefix(text[i:], []byte("//")) {
				continue
			}
			length := bytes.Index(text[i+2:], []byte(end))
			if length < 0 {
				return -1
			}
			i += 1 + length + len(end)
		}
	}
	return -1
}

// errorOffset recovers the offset of a syntax error, which hujson gives only in words.
func errorOffset(text []byte, err error) int {
	var line, column, offset int
	if _, err := fmt.Sscanf(err.Error(), "hujson: line %d, column %d", &line, &column); err != nil {
		return 0
	}
	for range line - 1 {
		offset += bytes.IndexByte(text[offset:], '\n') + 1
	}
	return min(offset+column-1, len(text)-1)
}

// explain words a syntax error. It never quotes a value, which may be a password.
func explain(err error, text []byte, offset int) string {
	cause := errors.Unwrap(err).Error()
	found, _ := utf8.DecodeRune(text[offset:])
	literal, isLiteral := strings.CutPrefix(cause, "invalid literal: ")
	switch {
	case len(bytes.TrimSpace(text)) == 0:
		return `the file is empty; a flow looks like {"Nodes": [...], "Wires": [...]}`
	case strings.HasPrefix(cause, "parsing comment"):
		return "this comment never ends; close it with */"
	case errors.Is(err, io.ErrUnexpectedEOF):
		return `the file ends too early; look for a missing }, ] or "`
	case strings.ContainsRune("“”„‘’«»", found), isLiteral && strings.Contains(literal, "\n") && strings.ContainsAny(literal, "“”"):
		return `curly quotes do not work in JSON; use straight ones (")`
	case found == '\'':
		return `single quotes do not work in JSON; use double ones (")`
	case found == '#':
		return "a comment starts with //, not with #"
	case isLiteral && found == '"':
		return explainString(literal)
	case isLiteral:
		return "text and keys need double quotes; only plain numbers, true, false and null go without"
	case unicode.IsSpace(found), !unicode.IsPrint(found):
		return fmt.Sprintf("there is an invisible character here (%U); delete it", found)
	case strings.HasSuffix(cause, "after object name"):
		return "a colon is missing after the key"
	case strings.HasSuffix(cause, "object name"):
		return "a key in double quotes belongs here"
	case strings.HasSuffix(cause, "top-level value"):
		return "there is more after the end of the flow; remove it, or look for a } too many above"
	case strings.HasSuffix(cause, "at start of value"):
		return fmt.Sprintf("a value belongs here, not %q; look for a stray comma or bracket, or for text without double quotes", found)
	case found == '}', found == ']':
		return fmt.Sprintf("this %c does not match the bracket that is open; look for a missing or stray bracket above", found)
	case strings.ContainsRune(`"{[`, found):
		return "a comma is missing before this"
	}
	return `a comma is missing before this, or the text before it has a quote that should be written \"`
}

func explainString(literal string) string {
	line, _, open := strings.Cut(literal, "\n")
	switch {
	case strings.Contains(strings.NewReplacer(`\\`, "", `\n`, "").Replace(line), `\`):
		return "this text has a single backslash; " + backslashRemedy
	case open:
		return `this text does not end on its line; add the closing quote, or write a line break as \n`
	}
	return `this text holds a tab or another control character; write a tab as \t`
}
