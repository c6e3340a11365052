// Package flatdecoder is the FlatDecoder node.
package flatdecoder

import (
	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/formats/flat"
	"github.com/flowrun/flowrun/nodes/kit/decode"
	"github.com/flowrun/flowrun/pins"
)

// Type declares the node.
var Type = engine.Processor("FlatDecoder", "Reads fixed-width text as records. "+
	"Each of Columns needs its Width, and InferTypes applies to those without a Type. Blank lines are skipped, and what a short line lacks is empty. A line may have up to 16 MiB.", (*node).run)

type node struct {
	decode.Outlets
	flat.Format
}

// Check applies the rules between the settings.
func (n *node) Check(c *engine.Checker) { n.Format.Check(c) }

func (n *node) run(c *engine.Call, file *pins.FileStream) error {
	decoder := decode.Decoder{Outlets: n.Outlets, Settings: n.Shared()}
	return decoder.Read(c, file, n.Format)
}
