// Package mapper is the Map node.
package mapper

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/pins"
)

// Type declares the node.
var Type = engine.Processor("Map", `Computes, renames and drops columns.
Set comes first, and then Rename and Drop. Arithmetic is exact, in decimals. Other cells stay as they are, and a column that is named and missing fails the file.`, (*node).apply)

type node struct {
	Output engine.Output[*pins.Records] `doc:"The changed rows."`

	Set    engine.RowExpressions `keycolumns:"Input" doc:"Each column to compute, with its expression, such as Row.qty * Row.price. Every expression sees the row as it arrived. A column that exists is replaced in its place; new ones go last, in order."`
	Rename map[string]string     `keycolumns:"Input" doc:"Each column to rename, with its new name."`
	Drop   []string              `columns:"Input" doc:"The columns to leave out."`

	layout *layout
	data   []byte
	cells  []pins.Cell
}

func (n *node) Check(c *engine.Checker) {
	if !c.Given("Set") && !c.Given("Rename") && !c.Given("Drop") {
		c.Warnf("Set", "the node changes nothing; give Set, Rename or Drop")
	}
	for _, set := range n.Set {
		if strings.TrimSpace(set.Name) == "" {
			c.Errorf("Set", "a column has no name; give it one")
		}
	}
	for _, old := range slices.Sorted(maps.Keys(n.Rename)) {
		if strings.TrimSpace(n.Rename[old]) == "" {
			c.Errorf("Rename", "%s has no new name; give it one, or put it in Drop", old)
		} else if slices.ContainsFunc(n.Drop, func(name string) bool { return strings.EqualFold(name, old) }) {
			c.Errorf("Rename", "%s is in Drop too; leave it out of one of them", old)
		}
	}
}

// maxAdded is how much computed text a block gains before it is passed on, however long the results.
const maxAdded = 8 << 20

func (n *node) apply(c *engine.Call, block *pins.Records) (err error) {
	for i := range n.Set {
		if err := n.Set[i].Bind(c, block); err != nil {
			return err
		}
	}
	if !n.layout.fits(n, block) {
		if n.layout, err = n.newLayout(c, block); err != nil {
			return err
		}
	}
	for row := 0; ; {
		data := block.Data()
		if n.cells = n.cells[:0]; len(n.Set) > 0 {
			n.data = append(n.data[:0], data...)
		}
		for ; row < block.Len() && len(n.data) <= len(data)+maxAdded; row++ {
			if err := n.addRow(c, block, row); err != nil {
				return err
			}
		}
		if len(n.Set) > 0 {
			data = n.data
		}
		if err := n.Output.Emit(new(pins.View(n.layout.schema, data, n.cells))); err != nil || row == block.Len() {
			return err
		}
	}
}

func (n *node) addRow(c *engine.Call, block *pins.Records, row int) error {
	cells := block.Row(row)
	for _, source := range n.layout.sources {
		if source.set == nil {
			n.cells = append(n.cells, cells[source.column])
			continue
		}
		kind, text, err := source.set.Value(row)
		if err != nil {
			return err
		}
		if len(n.data)+len(text) > pins.MaxBlockBytes {
			return c.BadRow(row, fmt.Errorf("Set.%s makes the row larger than 1 GiB; compute a shorter value", source.set.Name))
		}
		n.data = append(n.data, text...)
		n.cells = append(n.cells, cellOf(kind, n.data, len(text)))
	}
	return nil
}

// cellOf returns the cell for the last size bytes of data.
func cellOf(kind pins.Type, data []byte, size int) pins.Cell {
	if kind == pins.Null {
		return 0
	}
	cell := pins.Span(kind, len(data)-size, len(data))
	if kind != pins.Text && kind != pins.JSON { // the other types' forms need no escapes
		return cell.AsPlain()
	}
	for _, b := range cell.In(data) {
		if b < ' ' || b == '"' || b == '\\' {
			return cell
		}
	}
	return cell.AsPlain()
}
