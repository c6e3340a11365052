// Package explode is the Explode node.
package explode

import (
	"fmt"

	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/formats/json"
	"github.com/flowrun/flowrun/nodes/kit/scratch"
	"github.com/flowrun/flowrun/pins"
)

// Type declares the node.
var Type = engine.Processor("Explode", `Gives a row for each element of a nested list.
The row's other columns come first, and then the element's fields. A row with an empty list is kept, with nulls. `+
	"Every field of any element in the file is a column, so the rows go on when the file has been read. "+
	"A field that is named like another column gets the list's name in front, as in lines_id.", (*node).apply)

type node struct {
	Output engine.Output[*pins.Records] `doc:"A row for each element."`

	Column string `required:"true" columns:"Input" doc:"The column that holds the list."`

	streams map[*pins.FileStream]*pendingRows
	list    json.List
}

func (n *node) apply(c *engine.Call, block *pins.Records) error {
	column, err := c.Column(block, n.Column)
	if err != nil && !block.MayLackColumns() {
		return fmt.Errorf("Column: %w", err)
	}
	if column < 0 { // an empty file, whose columns nobody knows
		return n.Output.Emit(block)
	}
	rows := n.pending(c)
	if err := rows.use(block.Schema, column); err != nil {
		return err
	}
	for row := range block.Len() {
		if err := n.explode(c, rows, block, row); err != nil {
			return err
		}
	}
	return nil
}

// pending returns the rows that wait for the end of the current stream.
func (n *node) pending(c *engine.Call) *pendingRows {
	stream := c.Stream()
	if rows := n.streams[stream]; rows != nil {
		return rows
	}
	if n.streams == nil {
		n.streams = map[*pins.FileStream]*pendingRows{}
	}
	rows := &pendingRows{buffer: scratch.NewBuffer(c)}
	n.streams[stream] = rows
	c.AtEndOfRows(func() error { return rows.emit(n.Output.Emit) }, func() {
		delete(n.streams, stream)
		rows.buffer.Discard()
	})
	return rows
}

func (n *node) explode(c *engine.Call, rows *pendingRows, block *pins.Records, row int) error {
	_, value := block.Value(row, rows.table.list)
	n.list.Reset(value)
	rows.startParent(block, row)
	elements := 0
	for fields, more := n.list.Next(); more; fields, more = n.list.Next() {
		elements++
		columns, err := rows.table.place(fields)
		if err != nil {
			return c.BadRow(row, fmt.Errorf("element %d of %s %w", elements, n.Column, err))
		}
		if err := rows.add(fields, columns); err != nil {
			return err
		}
	}
	if err := n.list.Err(); err != nil {
		return c.BadRow(row, fmt.Errorf("%.80q in column %s %w; name an XML element in the decoder's Lists, or make a list with a Map node, as by split()",
			value, n.Column, err))
	}
	if elements == 0 {
		return rows.add(nil, nil)
	}
	return nil
}
