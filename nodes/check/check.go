// Package check is the Check node.
package check

import (
	"errors"
	"fmt"
	"strings"

	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/nodes/kit/rows"
	"github.com/flowrun/flowrun/pins"
)

// Type declares the node.
var Type = engine.Processor("Check", `Checks each row, and the totals of each file.
Rows pass on at once. A file whose Totals are not met fails before anything of it commits.`, (*node).check)

type node struct {
	Output   engine.Output[*pins.Records] `doc:"The rows that meet all Rules."`
	Rejected engine.Output[*pins.Records] `doc:"The other rows, with the messages of the rules that they break in a last column, _reason. If nothing is wired here, such a row fails the file."`

	Rules  []rule  `fixed:"true" doc:"What each row has to meet."`
	Totals []total `fixed:"true" doc:"What each file has to meet. They count all its rows that arrive, also those that Rules reject."`

	kept    rows.Picked
	rejects rows.Rejects
	files   map[*pins.FileStream]*fileTotals // those whose rows are still arriving
}

type rule struct {
	Condition engine.RowExpression `required:"true" condition:"true" doc:"What is true of a good row, such as Row.qty > 0."`
	Message   string               `required:"true" doc:"What to say of a row of which it is not."`
}

type total struct {
	Condition engine.Aggregate `required:"true" condition:"true" doc:"What is true of a good file, such as sum(Row.amount) == Footer[0][2]. Row is used inside count, sum, min, max, mean, first and last. Footer and Titles are the rows that the decoder passed over, each a list of cells."`
	Message   string           `required:"true" doc:"What to say of a file of which it is not. The values that were compared are added."`
}

func (n *node) Check(c *engine.Checker) {
	if len(n.Rules)+len(n.Totals) == 0 && c.Known("Rules", "Totals") {
		c.Warnf("Rules", "the node checks nothing; give Rules or Totals")
	}
}

func (n *node) check(c *engine.Call, block *pins.Records) error {
	if len(n.Totals) > 0 {
		if err := n.totalsOf(c).add(block); err != nil {
			return err
		}
	}
	if len(n.Rules) == 0 {
		return n.Output.Emit(block)
	}
	if err := n.applyRules(c, block); err != nil {
		return err
	}
	return n.Output.Emit(n.kept.Records())
}

func (n *node) applyRules(c *engine.Call, block *pins.Records) error {
	for i := range n.Rules {
		if err := n.Rules[i].Condition.Bind(c, block); err != nil {
			return err
		}
	}
	n.kept.Reset(block)
	n.rejects.Reset(n.Rejected.Emit)
	for row := range block.Len() {
		switch reason := n.brokenRules(row); {
		case reason == "":
			n.kept.Add(row)
		case !n.Rejected.Wired():
			return c.BadRow(row, errors.New(c.Redact(reason)+" (to set such rows aside, wire the Rejected pin)"))
		default:
			if err := n.rejects.Reject(block, row, c.Redact(reason)); err != nil {
				return err
			}
		}
	}
	return n.rejects.Flush()
}

// brokenRules joins the messages of the rules that a row breaks. A value that a rule cannot read breaks it.
func (n *node) brokenRules(row int) string {
	var messages []string
	for i := range n.Rules {
		rule := &n.Rules[i]
		if met, err := rule.Condition.Try(row); err != nil {
			messages = append(messages, fmt.Sprintf("%s: %v", rule.Message, err))
		} else if !met {
			messages = append(messages, rule.Message)
		}
	}
	return strings.Join(messages, "; ")
}
