// Package xmldecoder is the XmlDecoder node.
package xmldecoder

import (
	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/formats/xml"
	"github.com/flowrun/flowrun/nodes/kit/decode"
	"github.com/flowrun/flowrun/pins"
)

// Type declares the node.
var Type = engine.Processor("XmlDecoder", "Reads the repeating element of an XML file as records. "+
	"Attributes and children are columns, so a large file is read twice; nested and repeated children become JSON. "+
	"The declared encoding is followed. No DTD is read, and no entity of one is expanded. "+
	"A record may have up to 16 MiB and 1,000 levels, and a file 10,000 different columns.", (*node).run)

type node struct {
	xml.NodeFormat
	decode.Decoder
}

// Check applies the rules between the settings.
func (n *node) Check(c *engine.Checker) {
	n.NodeFormat.Check(c)
	n.Decoder.Check(c)
}

func (n *node) run(c *engine.Call, file *pins.FileStream) error { return n.Read(c, file, n.NodeFormat) }
