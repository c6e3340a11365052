// Package writefile is the WriteFile node.
package writefile

import (
	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/nodes/kit/output"
	"github.com/flowrun/flowrun/pins"
)

// Type declares the node.
var Type = engine.Consumer("WriteFile", `Writes each stream to a file, byte for byte.
The file appears whole, and only when its batch commits.`, (*node).begin).WithSteps(output.Steps()...)

type node struct{ output.Destination }

func (n *node) begin(c *engine.Call) (engine.Sink[*pins.FileStream], error) { return sink{n, c}, nil }

// sink stages each stream as it comes, which leaves nothing to finish or to abort.
type sink struct {
	node *node
	call *engine.Call
}

func (s sink) Add(stream *pins.FileStream) error { return s.node.Copy(s.call, stream) }
func (sink) Finish() error                       { return nil }
func (sink) Abort()                              {}
