package lookup

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/expr"
	"github.com/flowrun/flowrun/flows"
	"github.com/flowrun/flowrun/nodes/kit/rows"
	"github.com/flowrun/flowrun/nodes/kit/scratch"
	"github.com/flowrun/flowrun/pins"
	"github.com/flowrun/flowrun/spill"
)

// valueMark starts each value, since the index gives an empty one for a key that repeats.
const valueMark = "="

// reference is the columns to add, by their keys.
type reference struct {
	name    string
	version version
	columns []pins.Column
	nulls   []byte // the encoded cells for a missing key
	index   *spill.Index
}

// version tells when the reference has to be read again within a run.
type version struct {
	file, query string
	round       time.Time
}

func (n *node) loadReference(c *engine.Call) error {
	wanted := version{n.File, n.Query, c.Names().Time}
	if n.reference == nil {
		n.reference = &reference{}
		c.AtEndOfRun(func() {
			n.reference.discard()
			n.reference, n.with = nil, nil
		})
	}
	if n.reference.index != nil && n.reference.version == wanted {
		return nil
	}
	n.reference.discard()
	n.reference = &reference{name: n.source.name(), version: wanted}
	sorter := spill.NewSorter(scratch.NewBuffer(c))
	defer sorter.Discard()
	err := n.source.read(c, func(block *pins.Records) error {
		c.Show("Reference", block)
		return n.addToReference(block, sorter)
	})
	if err == nil && n.reference.nulls == nil {
		err = errors.New("it is empty, and names no columns; replace it")
	}
	if err == nil {
		n.reference.index, err = spill.NewIndex(sorter, scratch.NewBuffer(c))
	}
	if err != nil && c.Err() == nil {
		// It is not wrapped: the fault is not the current file's, and the next would meet it too.
		return fmt.Errorf("cannot use %s as the reference: %s", n.reference.name, err.Error())
	}
	return err
}

func (r *reference) discard() {
	if r.index != nil {
		r.index.Discard()
	}
	r.index = nil
}

func (n *node) addToReference(block *pins.Records, sorter *spill.Sorter) error {
	if len(block.Schema.Columns) == 0 {
		return nil
	}
	_, keyNames := n.keyNames()
	keys, err := positions(block.Schema, "On", keyNames)
	if err != nil {
		return err
	}
	added, err := n.addedColumns(block.Schema, keys)
	if err != nil {
		return err
	}
	var key, value []byte
	for row := range block.Len() {
		key = rows.AppendKey(key[:0], block, row, keys)
		if len(key) == len(keys) { // an empty key matches nothing
			continue
		}
		value = append(value[:0], valueMark...)
		for _, column := range added {
			value = rows.AppendCell(value, block.Row(row)[column], block.Data())
		}
		if err := sorter.Add(key, value); err != nil {
			return err
		}
	}
	return nil
}

// addedColumns returns where a table of the reference has the columns to add. The first table settles which those are.
func (n *node) addedColumns(schema *pins.Schema, keys []int) ([]int, error) {
	r, names := n.reference, n.Columns
	isFirst := r.nulls == nil
	if len(names) == 0 {
		for _, column := range r.columns {
			names = append(names, column.Name)
		}
		for i := 0; isFirst && i < len(schema.Columns); i++ {
			if !slices.Contains(keys, i) {
				names = append(names, schema.Columns[i].Name)
			}
		}
	}
	added, err := positions(schema, "Columns", names)
	if err != nil {
		return nil, err
	}
	if isFirst {
		r.nulls = []byte{}
	}
	for i, position := range added {
		if column := schema.Columns[position]; isFirst {
			r.columns, r.nulls = append(r.columns, pins.Column{Name: names[i], Type: column.Type}), rows.AppendCell(r.nulls, 0, nil)
		} else if r.columns[i].Type != column.Type {
			r.columns[i].Type = pins.Null
		}
	}
	return added, nil
}

func positions(schema *pins.Schema, setting string, names []string) (found []int, err error) {
	for _, name := range names {
		position := expr.FindColumn(schema.Columns, name)
		if position < 0 {
			return nil, fmt.Errorf("%s: %s", setting, flows.Unknown("column", name, schema.Names()))
		}
		found = append(found, position)
	}
	return found, nil
}
