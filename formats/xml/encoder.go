package xml

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"unicode"

	"github.com/flowrun/flowrun/formats"
	"github.com/flowrun/flowrun/formats/internal/encode"
	"github.com/flowrun/flowrun/pins"
)

// Options say how XML is written.
type Options struct {
	formats.Style
	// Root and Row name the elements; see [IsName]. Namespace may be empty.
	Root, Row, Namespace string
}

// encoder writes an element for each row, on a line of its own.
type encoder struct {
	Options
	w       io.Writer
	started bool
	schema  *pins.Schema // of the last block
	members []member     // its columns
	room    []byte
}

// member is a column, or a member of a nested object.
type member struct {
	source, name string // as it came, and as XML allows it
	isAttribute  bool
	kind         pins.Type
	text         []byte
}

// NewEncoder returns an encoder of XML, in UTF-8. A name that starts with @ gives an attribute, a nested
// object gives elements, a list repeats its element, and null is left out.
func NewEncoder(w io.Writer, options Options) formats.Encoder {
	return &encoder{Options: options, w: w}
}

func (e *encoder) DryRun() func(*pins.Records) error {
	return (&encoder{Options: e.Options, w: io.Discard}).Write
}

func (e *encoder) start() (err error) {
	if e.started {
		return nil
	}
	e.started = true
	charset := "UTF-8"
	if e.Charset != nil {
		charset = e.Charset.Name
	}
	out := fmt.Appendf(nil, `<?xml version="1.0" encoding="%s"?>%s<%s`, charset, e.LineEnd(), e.Root)
	if e.Namespace != "" {
		if out, err = e.appendAttribute(out, &member{name: "xmlns", kind: pins.Text, text: []byte(e.Namespace)}); err != nil {
			return fmt.Errorf("Namespace: %w", err)
		}
	}
	_, err = e.w.Write(append(out, ">"+e.LineEnd()...))
	return err
}

func (e *encoder) Write(block *pins.Records) (err error) {
	if block.Schema != e.schema {
		e.schema, e.members = nil, nil
		taken := map[string]string{}
		for _, column := range block.Schema.Columns {
			if e.members, err = e.addMember(e.members, taken, column.Name); err != nil {
				return pins.BadFile(err)
			}
		}
		e.schema = block.Schema
	}
	if err := e.start(); err != nil {
		return err
	}
	return encode.WriteCheckedRows(e.w, block, e.appendRow)
}

func (e *encoder) Finish() error {
	if err := e.start(); err != nil {
		return err
	}
	_, err := io.WriteString(e.w, "</"+e.Root+">"+e.LineEnd())
	return err
}

func (e *encoder) appendRow(out, data []byte, row []pins.Cell) ([]byte, error) {
	for i, cell := range row {
		e.members[i].kind, e.members[i].text = cell.Type(), cell.In(data)
	}
	out, err := e.appendParent(append(out, "  "...), e.Row, e.members, 0)
	return append(out, e.LineEnd()...), err
}

// maxOutputDepth bounds the nesting, since each level reads all those below it.
const maxOutputDepth = 100

// appendParent appends an element with attributes and children.
func (e *encoder) appendParent(out []byte, name string, members []member, depth int) (_ []byte, err error) {
	out = append(append(out, '<'), name...)
	for i := range members {
		if m := &members[i]; m.isAttribute && m.kind != pins.Null {
			if out, err = e.appendAttribute(out, m); err != nil {
				return nil, encode.InColumn(m.source, err)
			}
		}
	}
	out = append(out, '>')
	for i := range members {
		if m := &members[i]; !m.isAttribute {
			if out, err = e.appendElement(out, m, depth); err != nil && depth == 0 {
				return nil, encode.InColumn(m.source, err)
			} else if err != nil {
				return nil, err
			}
		}
	}
	return appendEndTag(out, name), nil
}

func (e *encoder) appendAttribute(out []byte, m *member) ([]byte, error) {
	out, err := e.appendText(append(append(append(out, ' '), m.name...), `="`...), m)
	return append(out, '"'), err
}

func (e *encoder) appendElement(out []byte, m *member, depth int) ([]byte, error) {
	switch {
	case m.kind == pins.Null:
		return out, nil
	case m.kind == pins.JSON && (m.text[0] == '{' || m.text[0] == '['):
		return e.appendNested(out, m, depth+1)
	case m.source == textMember:
		return e.appendText(out, m)
	}
	out, err := e.appendText(append(append(append(out, '<'), m.name...), '>'), m)
	return appendEndTag(out, m.name), err
}

func appendEndTag(out []byte, name string) []byte {
	return append(append(append(out, "</"...), name...), '>')
}

// textMember is the name under which the reader gives the text of an element that has attributes.
const textMember = "#text"

func (e *encoder) appendNested(out []byte, m *member, depth int) (_ []byte, err error) {
	if depth > maxOutputDepth {
		return nil, fmt.Errorf("it is nested more than %d deep; flatten it, or write JSON", maxOutputDepth)
	}
	isList, decoder := m.text[0] == '[', json.NewDecoder(bytes.NewReader(m.text))
	var members []member
	taken := map[string]string{}
	for _, err = decoder.Token(); err == nil && decoder.More(); {
		if isList {
			members = append(members, *m)
		} else {
			key, _ := decoder.Token() // a fault shows in the value
			if members, err = e.addMember(members, taken, fmt.Sprint(key)); err != nil {
				return nil, err
			}
		}
		err = members[len(members)-1].readJSON(decoder)
	}
	if err == nil && !isList {
		return e.appendParent(out, m.name, members, depth)
	}
	for i := 0; i < len(members) && err == nil; i++ {
		out, err = e.appendElement(out, &members[i], depth)
	}
	return out, err
}

func (m *member) readJSON(decoder *json.Decoder) error {
	var raw json.RawMessage
	if err := decoder.Decode(&raw); err != nil {
		return err
	}
	m.kind, m.text = pins.Decimal, raw
	switch raw[0] {
	case 'n':
		m.kind = pins.Null
	case 't', 'f':
		m.kind = pins.Boolean
	case '{', '[':
		m.kind = pins.JSON
	case '"':
		var text string
		err := json.Unmarshal(raw, &text)
		m.kind, m.text = pins.Text, []byte(text)
		return err
	}
	return nil
}

// addMember adds a member under a name that XML allows: other characters become underscores.
// Taken has the source of each name so far.
func (e *encoder) addMember(members []member, taken map[string]string, source string) ([]member, error) {
	bare, isAttribute := strings.CutPrefix(source, "@")
	name := strings.Map(func(r rune) rune {
		if isNameCharacter(r) {
			return r
		}
		return '_'
	}, bare)
	if !IsName(name) {
		name = "_" + name
	}
	key := source[:len(source)-len(bare)] + name
	if other, ok := taken[key]; ok {
		return nil, fmt.Errorf("%q and %q would both be %s in XML; rename one in a Map", other, source, name)
	}
	taken[key] = source
	fitted, err := e.Charset.Fit([]byte(name))
	return append(members, member{source: source, name: string(fitted), isAttribute: isAttribute}), err
}

// IsName reports whether an element can have this name, with no prefix.
func IsName(name string) bool {
	isStart := func(r rune) bool { return r == '_' || unicode.IsLetter(r) }
	return strings.IndexFunc(name, isStart) == 0 && !strings.ContainsFunc(name, func(r rune) bool { return !isNameCharacter(r) })
}

// isNameCharacter leaves out the three letters below À, such as µ, which XML does not count as letters.
func isNameCharacter(r rune) bool {
	return r == '_' || r == '-' || r == '.' || r >= '0' && r <= '9' || unicode.IsLetter(r) && (r <= 'z' || r >= 'À')
}

// escapes includes the white space that a reader would change.
var escapes = [256]string{'<': "&lt;", '>': "&gt;", '&': "&amp;", '"': "&quot;", '\t': "&#9;", '\n': "&#10;", '\r': "&#13;"}

func (e *encoder) appendText(out []byte, m *member) ([]byte, error) {
	text, err := e.Spell(&e.room, m.kind, m.text)
	for i, c := range text {
		switch {
		case escapes[c] != "":
			out = append(out, escapes[c]...)
		case c < ' ', c == 0xEF && (bytes.HasPrefix(text[i:], []byte("\uFFFE")) || bytes.HasPrefix(text[i:], []byte("\uFFFF"))):
			return nil, fmt.Errorf("%.80q has a control character, which XML cannot hold; replace it in a Map", text)
		default:
			out = append(out, c)
		}
	}
	return out, err
}
