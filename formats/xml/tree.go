package xml

import (
	"bytes"
	"fmt"

	"github.com/flowrun/flowrun/formats"
	"github.com/flowrun/flowrun/pins"
)

var errDeep = fmt.Errorf("elements are nested more than %d deep, which is the limit", formats.MaxDepth)

// node is an element or an attribute of the record in hand. Nodes lie in the file's order.
type node struct {
	name      span
	value     pins.Cell // its text; null if it has none but children, or is nil
	after     int       // the index past its last descendant
	attribute bool
}

// element reads the element whose start tag is in hand into r.nodes.
func (r *reader) element(b *formats.Block, depth int) error {
	if depth >= formats.MaxDepth {
		return errDeep
	}
	self, name, isNil := len(r.nodes), r.body, false
	r.nodes = append(r.nodes, node{name: name})
	for _, a := range r.attributes {
		switch key, value := a.name.in(r.text), string(a.value.in(r.text)); {
		case bytes.HasSuffix(key, []byte(":nil")):
			isNil = value == "true" || value == "1"
		case !declaresNamespace(key):
			cell, err := r.characters(b, 0, a.value, startTag)
			if err != nil {
				return err
			}
			r.nodes = append(r.nodes, node{name: a.name, value: cell, after: len(r.nodes) + 1, attribute: true})
		}
	}
	value, leaf := pins.Span(pins.Text, 0, 0).AsPlain(), len(r.nodes) == self+1
	if r.kind == startTag {
		var err error
		if value, err = r.content(b, name, depth); err != nil {
			return err
		}
	}
	if len(value.In(b.Data)) == 0 && (isNil || !leaf) {
		value = 0
	}
	r.nodes[self].value, r.nodes[self].after = value, len(r.nodes)
	return nil
}

// content reads up to the end tag, and returns the element's text.
func (r *reader) content(b *formats.Block, name span, depth int) (value pins.Cell, err error) {
	start, first, worded := r.pos, len(r.nodes), false
	for {
		end := r.pos
		if err := r.next(); err != nil {
			return 0, err
		}
		switch r.kind {
		case startTag, emptyTag:
			err = r.element(b, depth+1)
		case text, cdata:
			worded = worded || r.space(r.body.start) < r.body.end
			if len(r.nodes) == first {
				value, err = r.characters(b, value, r.body, r.kind)
			}
		case endTag:
			switch {
			case !bytes.Equal(r.body.in(r.text), name.in(r.text)):
				return 0, r.mismatch(name.in(r.text))
			case len(r.nodes) == first:
				return max(value, pins.Span(pins.Text, 0, 0)), nil
			case worded && depth > 0: // prose with markup, which only its own text keeps in order
				r.nodes = r.nodes[:first]
				fallthrough
			case worded:
				return pins.Span(pins.Text, start, end), nil
			}
			return 0, nil
		}
		if err != nil {
			return 0, err
		}
	}
}

func (r *reader) mismatch(open []byte) error {
	return fmt.Errorf("</%.80s> comes while <%.80s> is open; correct the file", r.body.in(r.text), open)
}

// characters returns the text of a cell followed by more.
func (r *reader) characters(b *formats.Block, before pins.Cell, more span, k kind) (_ pins.Cell, err error) {
	if before == 0 && isPlain(more.in(r.text)) {
		return pins.Span(pins.Text, more.start, more.end).AsPlain(), nil
	}
	start, end := before.Bounds()
	if end != len(b.Data) {
		start = len(b.Data)
		b.Data = append(b.Data, before.In(b.Data)...)
	}
	b.Data, err = unescape(b.Data, more.in(r.text), k)
	return pins.Span(pins.Text, start, len(b.Data)), err
}
