// Package autodecoder is the AutoDecoder node.
package autodecoder

import (
	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/formats/detect"
	"github.com/flowrun/flowrun/nodes/kit/decode"
	"github.com/flowrun/flowrun/pins"
)

// Type declares the node.
var Type = engine.Processor("AutoDecoder", "Reads a file with the decoder that its content and ending call for. "+
	"It knows CSV, Excel, JSON, XML, Parquet and IIF, each with its default settings, and gives other text a record for each line.", (*node).run)

type node struct {
	decode.Decoder
}

func (n *node) run(c *engine.Call, file *pins.FileStream) error {
	choice, err := detect.Pick(c, file)
	if err != nil {
		return err
	}
	c.Log().Debug("picked a format", "file", file.Name, "format", choice.Name)
	return n.Read(c, file, choice.Format)
}
