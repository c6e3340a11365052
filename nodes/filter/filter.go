// Package filter is the Filter node.
package filter

import (
	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/nodes/kit/rows"
	"github.com/flowrun/flowrun/pins"
)

// Type declares the node.
var Type = engine.Processor("Filter", `Passes on the rows that meet a condition.
Text that is compared with a number is read as one, and fails the file if it is none. An empty cell is neither above nor below anything.`, (*node).filter)

type node struct {
	Output engine.Output[*pins.Records] `doc:"The rows that meet the condition. If none does, writers still give their output."`

	Condition engine.RowExpression `required:"true" condition:"true" doc:"Which rows to keep, such as Row.qty > 5 && Row.status == 'paid'."`

	kept rows.Picked
}

func (n *node) filter(c *engine.Call, block *pins.Records) error {
	if err := n.Condition.Bind(c, block); err != nil {
		return err
	}
	n.kept.Reset(block)
	for row := range block.Len() {
		met, err := n.Condition.Test(row)
		if err != nil {
			return err
		}
		if met {
			n.kept.Add(row)
		}
	}
	return n.Output.Emit(n.kept.Records())
}
