package xml

import (
	"bytes"
	"slices"

	"github.com/flowrun/flowrun/formats"
	"github.com/flowrun/flowrun/formats/internal/encode"
	"github.com/flowrun/flowrun/formats/internal/xmlscan"
	"github.com/flowrun/flowrun/pins"
)

// group is the children of an element that share a shape.
type group struct {
	*shape
	nodes []int
}

// addRow makes r.nodes a row.
func (r *reader) addRow(b *formats.Block) error {
	row := r.StartRow(b)
	for _, g := range r.groups(0, 0) {
		if err := r.addCell(b, row, g); err != nil {
			return err
		}
	}
	if own := r.nodes[0]; len(bytes.TrimSpace(own.value.In(b.Data))) > 0 {
		column, err := r.Column(b, []byte("#text"), xmlscan.Local(own.name.In(r.Text)))
		if err != nil {
			return err
		}
		b.Cells[row+column] = own.value
	}
	return nil
}

func (r *reader) addCell(b *formats.Block, row int, g group) error {
	if g.column == 0 {
		column, err := r.Column(b, g.key, bytes.TrimPrefix(g.key, []byte("@")))
		if err != nil {
			return err
		}
		g.column = column + 1
	}
	i, at := g.nodes[0], row+g.column-1
	switch {
	case g.list:
		r.MakeList(g.column - 1)
	case r.isLeaf(i):
		b.Cells[at] = r.nodes[i].value
		return nil
	case g.declared && r.nodes[r.nodes[i].after-1].shape.parent == g.shape && r.nodes[r.nodes[i].after-1].shape.attribute:
		b.Cells[at] = r.nodes[i].value
		return r.addAttributes(b, row, i)
	}
	start := len(b.Data)
	b.Data = r.appendGroup(b.Data, g, 1)
	b.Cells[at] = pins.Span(pins.JSON, start, len(b.Data))
	return nil
}

// addAttributes gives each attribute of an element that has no children a column, such as Amt@Ccy.
func (r *reader) addAttributes(b *formats.Block, row, element int) error {
	for _, attribute := range r.nodes[element+1 : r.nodes[element].after] {
		s := attribute.shape
		if s.column == 0 {
			name := slices.Concat(s.parent.key, s.key)
			column, err := r.Column(b, name, name)
			if err != nil {
				return err
			}
			s.column = column + 1
		}
		b.Cells[row+s.column-1] = attribute.value
	}
	return nil
}

func (r *reader) isLeaf(i int) bool { return r.nodes[i].after == i+1 }

// groups gathers the children of a node, in memory that is kept for each depth.
func (r *reader) groups(parent, depth int) []group {
	if depth == len(r.grouped) {
		r.grouped = append(r.grouped, nil)
	}
	groups := r.grouped[depth][:0]
	r.shapes.visits++
	for i := parent + 1; i < r.nodes[parent].after; i = r.nodes[i].after {
		s := r.nodes[i].shape
		if s.visit != r.shapes.visits {
			s.visit, s.group = r.shapes.visits, len(groups)
			groups = slices.Grow(groups, 1)[:s.group+1]
			groups[s.group] = group{s, groups[s.group].nodes[:0]}
		}
		groups[s.group].nodes = append(groups[s.group].nodes, i)
	}
	for _, g := range groups {
		if len(g.nodes) > 1 && !g.list {
			g.list = true
			if g.single {
				r.Reread()
			}
		}
		g.single = !g.list
	}
	r.grouped[depth] = groups
	return groups
}

// appendGroup appends JSON to the block's data, which also holds the nodes' text.
func (r *reader) appendGroup(data []byte, g group, depth int) []byte {
	if !g.list {
		return r.appendNode(data, g.nodes[0], depth)
	}
	before := byte('[')
	for _, i := range g.nodes {
		data, before = r.appendNode(append(data, before), i, depth), ','
	}
	return append(data, ']')
}

func (r *reader) appendNode(data []byte, i, depth int) []byte {
	value := r.nodes[i].value
	if r.isLeaf(i) {
		return encode.AppendJSON(data, data, value)
	}
	before := byte('{')
	for _, g := range r.groups(i, depth) {
		data = append(encode.AppendJSONString(append(data, before), g.key), ':')
		data, before = r.appendGroup(data, g, depth+1), ','
	}
	if value != 0 {
		data = encode.AppendJSON(append(data, `,"#text":`...), data, value)
	}
	return append(data, '}')
}
