// Package route is the Route node.
package route

import (
	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/nodes/kit/rows"
	"github.com/flowrun/flowrun/pins"
)

// Type declares the node.
var Type = engine.Processor("Route", `Sends each row to the first route whose condition it meets, or else to Other.
Each route is an output pin, as in "route.large". The rows of a pin without a wire are dropped, and the writers behind a pin without rows still give their output.`, (*node).route)

type node struct {
	Other engine.Output[*pins.Records] `doc:"The rows that meet no condition."`

	Routes engine.Routes `required:"true" doc:"The name of each output pin with its condition, in the order in which they are tried."`

	picked []rows.Picked // for each route, and last for Other
}

func (n *node) route(c *engine.Call, block *pins.Records) error {
	conditions := n.Routes.Conditions
	if n.picked == nil {
		n.picked = make([]rows.Picked, len(conditions)+1)
	}
	for i := range n.picked {
		n.picked[i].Reset(block)
	}
	for i := range conditions {
		if err := conditions[i].Bind(c, block); err != nil {
			return err
		}
	}
	for row := range block.Len() {
		route, err := n.firstMet(row)
		if err != nil {
			return err
		}
		n.picked[route].Add(row)
	}
	for i, output := range n.Routes.Outputs {
		if err := output.Emit(n.picked[i].Records()); err != nil {
			return err
		}
	}
	return n.Other.Emit(n.picked[len(conditions)].Records())
}

func (n *node) firstMet(row int) (int, error) {
	for route := range n.Routes.Conditions {
		if met, err := n.Routes.Conditions[route].Test(row); met || err != nil {
			return route, err
		}
	}
	return len(n.Routes.Conditions), nil
}
