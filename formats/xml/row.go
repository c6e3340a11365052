package xml

import (
	"bytes"

	"github.com/flowrun/flowrun/formats"
	"github.com/flowrun/flowrun/formats/internal/encode"
	"github.com/flowrun/flowrun/formats/internal/xmlscan"
	"github.com/flowrun/flowrun/pins"
)

// group is the children of an element that share a name.
type group struct {
	key   []byte // the local name; with @ for an attribute; with its prefix if that tells it from another
	nodes []int
}

// addRow makes r.nodes a row.
func (r *reader) addRow(b *formats.Block) error {
	row := r.StartRow(b)
	groups := r.groups(0, 0)
	for i, g := range groups {
		if i == len(r.lastColumn) {
			r.lastColumn = append(r.lastColumn, lastColumn{})
		}
		if r.lastColumn[i].key != string(g.key) {
			column, err := r.Column(b, g.key, bytes.TrimPrefix(g.key, []byte("@")))
			if err != nil {
				return err
			}
			r.lastColumn[i] = lastColumn{string(g.key), column}
		}
		column, cell := r.lastColumn[i].column, r.nodes[g.nodes[0]].value
		if len(g.nodes) > 1 {
			r.MakeList(column)
		}
		if len(g.nodes) > 1 || !r.isLeaf(g.nodes[0]) {
			start := len(b.Data)
			b.Data = r.appendGroup(b.Data, g, 1)
			cell = pins.Span(pins.JSON, start, len(b.Data))
		}
		b.Cells[row+column] = cell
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

// lastColumn is the column of the child that was last seen in some position.
type lastColumn struct {
	key    string
	column int
}

func (r *reader) isLeaf(i int) bool { return r.nodes[i].after == i+1 }

// fewGroups is how many are quicker to search than to index.
const fewGroups = 24

// groups gathers the children of a node, in memory that is kept for each depth.
func (r *reader) groups(parent, depth int) []group {
	if depth == len(r.grouped) {
		r.grouped = append(r.grouped, nil)
	}
	groups := r.grouped[depth][:0]
	var index map[string]int
	find := func(key []byte) int {
		if index != nil {
			return index[string(key)] - 1
		}
		for i := range groups {
			if string(groups[i].key) == string(key) {
				return i
			}
		}
		return -1
	}
	for i := parent + 1; i < r.nodes[parent].after; i = r.nodes[i].after {
		name := r.nodes[i].name.In(r.Text)
		at := find(r.keyOf(i, xmlscan.Local(name)))
		if at >= 0 && !bytes.Equal(name, r.nodes[groups[at].nodes[0]].name.In(r.Text)) {
			if len(xmlscan.Local(name)) == len(name) { // the bare name belongs to the one without a prefix
				groups[at].key = append(groups[at].key[:0], r.keyOf(i, r.nodes[groups[at].nodes[0]].name.In(r.Text))...)
				index = nil
			}
			at = find(r.keyOf(i, name))
		}
		if at < 0 {
			at = len(groups)
			if at == cap(groups) {
				groups = append(groups, group{})
			}
			groups = groups[:at+1]
			groups[at] = group{append(groups[at].key[:0], r.key...), groups[at].nodes[:0]}
			if index == nil && at >= fewGroups {
				index = map[string]int{}
			}
			for n := len(index); index != nil && n <= at; n++ {
				index[string(groups[n].key)] = n + 1
			}
		}
		groups[at].nodes = append(groups[at].nodes, i)
	}
	r.grouped[depth] = groups
	return groups
}

func (r *reader) keyOf(i int, name []byte) []byte {
	r.key = r.key[:0]
	if r.nodes[i].attribute {
		r.key = append(r.key, '@')
	}
	r.key = append(r.key, name...)
	return r.key
}

// appendGroup appends JSON to the block's data, which also holds the nodes' text.
func (r *reader) appendGroup(data []byte, g group, depth int) []byte {
	if len(g.nodes) == 1 {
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

// wrapLists makes a child that repeats in any record an array in all of them.
func (r *reader) wrapLists(b *formats.Block) {
	for column, isList := range r.Lists() {
		for i := column; isList && i < len(b.Cells); i += len(b.Header.Names) {
			if cell, start := b.Cells[i], len(b.Data); cell != 0 && (cell.Type() != pins.JSON || cell.In(b.Data)[0] != '[') {
				b.Data = append(encode.AppendJSON(append(b.Data, '['), b.Data, cell), ']')
				b.Cells[i] = pins.Span(pins.JSON, start, len(b.Data))
			}
		}
	}
}
