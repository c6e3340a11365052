// Package mask is a node that works on rows.
package mask

import (
	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/pins"
)

// Type declares the node.
var Type = engine.Processor("Mask", "Hides the values of a column.", (*mask).apply)

type mask struct {
	Output engine.Output[*pins.Records] `doc:"The rows, with the column hidden."`

	Column string `required:"true" doc:"The text column to hide."`

	rows pins.Builder // reused from block to block
}

func (n *mask) apply(c *engine.Call, block *pins.Records) error {
	hidden, err := c.Column(block, n.Column)
	if err != nil {
		return err // it names the file, and the columns that it has
	}
	n.rows.Reset(block.Schema)
	for row := range block.Len() {
		n.rows.AddRow()
		for column := range block.Schema.Columns {
			kind, text := block.Value(row, column)
			if column == hidden && kind != pins.Null {
				kind, text = pins.Text, []byte("***")
			}
			n.rows.Set(column, kind, text)
		}
	}
	return n.Output.Emit(n.rows.Records()) // also with no rows, so that writers give their output
}
