// Command example-node is flowrun with one more node.
package main

import (
	"fmt"

	"github.com/flowrun/flowrun/cli"
	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/nodes"
	"github.com/flowrun/flowrun/pins"
)

type sizeGate struct {
	Output engine.Output[*pins.FileInfo] `doc:"The files that are large enough."`

	MinBytes int64 `default:"1" min:"0" doc:"The least size that a good file has."`
}

func (n *sizeGate) pass(_ *engine.Call, file *pins.FileInfo) error {
	if file.Size < n.MinBytes {
		return pins.BadFile(fmt.Errorf("it has only %d bytes; ask the partner to send it again", file.Size))
	}
	return n.Output.Emit(file)
}

var sizeGateType = engine.Processor("SizeGate", "Fails files that are too small.", (*sizeGate).pass)

func main() { cli.Main(nodes.Builtin().With(sizeGateType)) }
