// Package jsondecoder is the JsonDecoder node.
package jsondecoder

import (
	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/formats/json"
	"github.com/flowrun/flowrun/nodes/kit/decode"
	"github.com/flowrun/flowrun/pins"
)

// Type declares the node.
var Type = engine.Processor("JsonDecoder", "Reads a JSON array, an object or JSON Lines as records, told by content. "+
	"Every key of any record is a column, so a large file is read twice. Numbers keep every digit, and nested values stay JSON. "+
	"A record may have up to 16 MiB and 1,000 levels, and a file 10,000 different keys.", (*node).run)

type node struct {
	json.NodeFormat
	decode.Decoder
}

// Check applies the rules between the settings.
func (n *node) Check(c *engine.Checker) {
	n.NodeFormat.Check(c)
	n.Decoder.Check(c)
}

func (n *node) run(c *engine.Call, file *pins.FileStream) error { return n.Read(c, file, n.NodeFormat) }
