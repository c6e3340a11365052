// Package listfiles is the ListFiles node.
package listfiles

import (
	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/nodes/kit/action"
	"github.com/flowrun/flowrun/nodes/kit/source"
)

// Type declares the node.
var Type = engine.Source("ListFiles", `Finds files in a folder and passes them on where they are.
Nothing is downloaded until a node behind it reads a file. For many files on a far server, CollectFiles is faster, because it downloads ahead.`,
	(*node).run).WithSteps(action.New)

type node struct{ source.Source }

func (n *node) Check(c *engine.Checker) { n.CheckInPlace(c) }

func (n *node) run(c *engine.Call) error {
	scan, err := n.Begin(c, "listed")
	if err != nil {
		return err
	}
	return scan.RunInPlace()
}
