// Package lookup is the Lookup node.
package lookup

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/expr"
	"github.com/flowrun/flowrun/nodes/kit/rows"
	"github.com/flowrun/flowrun/pins"
	"github.com/flowrun/flowrun/spill"
)

// Type declares the node.
var Type = engine.Processor("Lookup", `Adds columns to each row from a reference: a file, or the result of a query.
This is a join. The reference is read once in each run, when the first rows arrive, and what does not fit in memory waits on disk. A row whose key the reference has twice fails its file. Text is compared exactly, and typed numbers and times by their values.`, (*node).look)

type node struct {
	Output   engine.Output[*pins.Records] `doc:"The rows, in their order, with the reference's columns last."`
	Rejected engine.Output[*pins.Records] `doc:"The rows whose key is missing, with a last column _reason, if IfMissing is Fail. If nothing is wired here, such a row fails the file."`

	source
	On        map[string]string `required:"true" fixed:"true" keycolumns:"Input" columns:"Reference" doc:"Each column of the key, with its name in the reference, such as sku with code."`
	Columns   []string          `fixed:"true" main:"true" columns:"Reference" doc:"The reference's columns to add. By default, all but those of the key."`
	Prefix    string            `fixed:"true" doc:"What to put before the added columns' names, such as product_."`
	IfMissing ifMissing         `default:"Fail" main:"true" doc:"What becomes of a row whose key is empty, or not in the reference. Null keeps it, with nulls in the added columns."`

	reference *reference
	out       rows.Assembler
	rejects   rows.Rejects
	keys      spill.Keys

	// The schema of the output, and what it was made from.
	joined, from *pins.Schema
	with         *reference
}

type ifMissing int

const (
	failFile ifMissing = iota + 1
	addNulls
	dropRow
)

// Choices implements engine.Dropdown.
func (ifMissing) Choices() []string { return []string{"Fail", "Null", "Drop"} }

func (n *node) Check(c *engine.Checker) {
	if len(n.On) == 0 {
		c.Errorf("On", "name the key's columns, each with its name in the reference")
	}
	for i, name := range n.Columns {
		if slices.ContainsFunc(n.Columns[:i], func(other string) bool { return strings.EqualFold(other, name) }) {
			c.Errorf("Columns", "%s is named twice; remove one", name)
		}
	}
	n.source.check(c)
}

// keyNames returns the columns of the key in the rows, and in the reference.
func (n *node) keyNames() (ours, theirs []string) {
	ours = slices.Sorted(maps.Keys(n.On))
	for _, name := range ours {
		theirs = append(theirs, n.On[name])
	}
	return ours, theirs
}

func (n *node) look(c *engine.Call, block *pins.Records) error {
	names, _ := n.keyNames()
	columns, err := rows.Columns(c, block, "On", names)
	if err != nil {
		return err
	}
	if len(block.Schema.Columns) == 0 { // an empty file, whose columns nobody knows
		return n.Output.Emit(block)
	}
	if err := n.loadReference(c); err != nil {
		return err
	}
	if err := n.joinSchemas(c, block.Schema); err != nil {
		return err
	}
	n.out.Reset(n.Output.Emit)
	n.out.Share(block)
	n.rejects.Reset(n.Rejected.Emit)
	rows.FillKeys(&n.keys, block, columns)
	passed := false
	err = n.reference.index.Find(&n.keys, func(row int, value []byte) error {
		added, err := n.addedCells(c, block, row, columns, value)
		if added == nil {
			return err
		}
		err = n.out.StartRow(n.joined)
		n.out.AddRow(block, row)
		n.out.AddEncoded(added)
		passed = true
		return err
	})
	if err != nil {
		return err
	}
	if err := n.rejects.Flush(); err != nil {
		return err
	}
	if !passed {
		return n.Output.Emit(rows.Empty(n.joined))
	}
	return n.out.Flush()
}

// addedCells returns the cells to add to a row for which the index has this value, or nil if it is dropped or rejected.
func (n *node) addedCells(c *engine.Call, block *pins.Records, row int, columns []int, value []byte) ([]byte, error) {
	switch {
	case len(value) > 0:
		return value[len(valueMark):], nil
	case value != nil:
		return nil, c.BadRow(row, fmt.Errorf("%s has %s more than once; remove the repeat there, or add a column to On",
			n.reference.name, describeKey(block, row, columns)))
	case n.IfMissing == addNulls:
		return n.reference.nulls, nil
	case n.IfMissing == dropRow:
		return nil, nil
	}
	reason := fmt.Sprintf("%s is not in %s", describeKey(block, row, columns), n.reference.name)
	if n.Rejected.Wired() {
		return nil, n.rejects.Reject(block, row, reason)
	}
	return nil, c.BadRow(row, fmt.Errorf("%s; add it there, set IfMissing, or wire the Rejected pin", reason))
}

func describeKey(block *pins.Records, row int, columns []int) string {
	var parts []string
	for _, column := range columns {
		_, text := block.Value(row, column)
		parts = append(parts, fmt.Sprintf("%s %.80q", block.Schema.Columns[column].Name, text))
	}
	return strings.Join(parts, " with ")
}

func (n *node) joinSchemas(c *engine.Call, from *pins.Schema) error {
	if n.from == from && n.with == n.reference {
		return nil
	}
	joined := new(*from)
	joined.Columns = slices.Clone(from.Columns)
	for _, column := range n.reference.columns {
		column.Name = n.Prefix + column.Name
		if expr.FindColumn(from.Columns, column.Name) >= 0 {
			return pins.BadFile(fmt.Errorf("%s and %s both have a column %s; set Prefix, or name the columns to add in Columns",
				cmp.Or(c.Names().File, from.Name), n.reference.name, column.Name))
		}
		joined.Columns = append(joined.Columns, column)
	}
	n.joined, n.from, n.with = joined, from, n.reference
	return nil
}
