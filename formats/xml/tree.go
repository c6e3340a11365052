package xml

import (
	"bytes"
	"fmt"

	"github.com/flowrun/flowrun/formats"
	"github.com/flowrun/flowrun/formats/internal/encode"
	"github.com/flowrun/flowrun/formats/internal/xmlscan"
	"github.com/flowrun/flowrun/pins"
)

var errDeep = fmt.Errorf("elements are nested more than %d deep, which is the limit", formats.MaxDepth)

// node is an element or an attribute of the current record. Nodes lie in the file's order.
type node struct {
	name  xmlscan.Span
	value pins.Cell // its text; null if it has none but children, or is nil
	after int       // the index past its last descendant
	shape *shape
}

// element reads the element whose start tag is the current token into r.nodes. A record has no parent.
func (r *reader) element(b *formats.Block, parent *scope, depth int) error {
	if depth >= formats.MaxDepth {
		return errDeep
	}
	self, name, isNil, outerBindings := len(r.nodes), r.Body, false, len(r.bindings)
	in, err := r.enter(parent)
	if err != nil {
		return err
	}
	r.nodes = append(r.nodes, node{name: name, shape: in.shape})
	for _, a := range r.Attributes {
		switch key, value := a.Name.In(r.Text), string(a.Value.In(r.Text)); {
		case bytes.HasSuffix(key, []byte(":nil")):
			isNil = value == "true" || value == "1"
		case !declaresNamespace(key):
			cell, err := r.characters(b, 0, a.Value, xmlscan.StartTag)
			if err != nil {
				return err
			}
			s, _, err := r.child(&in, key, true)
			if err != nil {
				return err
			}
			r.nodes = append(r.nodes, node{name: a.Name, value: cell, after: len(r.nodes) + 1, shape: s})
		}
	}
	value, leaf := pins.Span(pins.Text, 0, 0).AsPlain(), len(r.nodes) == self+1
	if r.Kind == xmlscan.StartTag {
		if value, err = r.content(b, &in, name, depth); err != nil {
			return err
		}
	}
	if len(value.In(b.Data)) == 0 && (isNil || !leaf) {
		value = 0
	}
	r.nodes[self].value, r.nodes[self].after = value, len(r.nodes)
	r.bindings = r.bindings[:outerBindings]
	return nil
}

// enter returns the scope of the element whose start tag is the current token.
func (r *reader) enter(parent *scope) (in scope, err error) {
	if err := r.bind(); err != nil {
		return in, err
	}
	if parent == nil {
		prefix, _ := splitName(r.Body.In(r.Text))
		in = scope{shape: &r.shapes.record, namespace: r.namespaceOf(prefix)}
	} else if in.shape, in.namespace, err = r.child(parent, r.Body.In(r.Text), false); err != nil {
		return in, err
	}
	in.next = &in.shape.first
	return in, nil
}

// content reads up to the end tag, and returns the element's text.
func (r *reader) content(b *formats.Block, in *scope, name xmlscan.Span, depth int) (value pins.Cell, err error) {
	start, first, hasText := r.Pos, len(r.nodes), false
	for {
		if depth+1 < formats.MaxDepth {
			if err := r.leaves(b, in); err != nil {
				return 0, err
			}
		}
		end := r.Pos
		if err := r.Scanner.Next(); err != nil {
			return 0, err
		}
		switch r.Kind {
		case xmlscan.StartTag, xmlscan.EmptyTag:
			err = r.element(b, in, depth+1)
		case xmlscan.CharData, xmlscan.CDATA:
			hasText = hasText || r.SkipSpace(r.Body.Start) < r.Body.End
			if len(r.nodes) == first {
				value, err = r.characters(b, value, r.Body, r.Kind)
			}
		case xmlscan.EndTag:
			switch {
			case !bytes.Equal(r.Body.In(r.Text), name.In(r.Text)):
				return 0, r.mismatch(name.In(r.Text))
			case len(r.nodes) == first:
				return max(value, pins.Span(pins.Text, 0, 0)), nil
			case hasText && depth > 0: // prose with markup, which only its own text keeps in order
				r.nodes = r.nodes[:first]
				fallthrough
			case hasText:
				return pins.Span(pins.Text, start, end), nil
			}
			return 0, nil
		}
		if err != nil {
			return 0, err
		}
	}
}

// leaves reads any leaves that come next, just as element would.
func (r *reader) leaves(b *formats.Block, in *scope) error {
	var leaf xmlscan.Leaf
	for r.PeekLeaf(&leaf) {
		r.Pos = leaf.Text.Start // for the line of an error
		s, _, err := r.child(in, leaf.Name.In(r.Text), false)
		if err != nil {
			return err
		}
		value := pins.Span(pins.Text, leaf.Text.Start, leaf.Text.End).AsPlain()
		if !leaf.Plain {
			r.Pos = leaf.Text.End
			if value, err = r.characters(b, 0, leaf.Text, xmlscan.CharData); err != nil {
				return err
			}
		}
		r.nodes = append(r.nodes, node{name: leaf.Name, value: value, after: len(r.nodes) + 1, shape: s})
		r.Pos = leaf.End()
	}
	return nil
}

func (r *reader) mismatch(open []byte) error {
	return fmt.Errorf("</%.80s> comes while <%.80s> is open; correct the file", r.Body.In(r.Text), open)
}

// characters returns the text of a cell followed by more.
func (r *reader) characters(b *formats.Block, before pins.Cell, more xmlscan.Span, k xmlscan.Kind) (_ pins.Cell, err error) {
	if raw := more.In(r.Text); before == 0 && encode.IsPlain(raw) && bytes.IndexByte(raw, '&') < 0 {
		return pins.Span(pins.Text, more.Start, more.End).AsPlain(), nil
	}
	start, end := before.Bounds()
	if end != len(b.Data) {
		start = len(b.Data)
		b.Data = append(b.Data, before.In(b.Data)...)
	}
	b.Data, err = xmlscan.Unescape(b.Data, more.In(r.Text), k)
	return pins.Span(pins.Text, start, len(b.Data)), err
}
