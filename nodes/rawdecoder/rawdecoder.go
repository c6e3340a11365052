// Package rawdecoder is the RawDecoder node.
package rawdecoder

import (
	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/formats/raw"
	"github.com/flowrun/flowrun/nodes/kit/decode"
	"github.com/flowrun/flowrun/pins"
)

// Type declares the node.
var Type = engine.Processor("RawDecoder", "Reads text as one record, or as a record for each line. "+
	"A record may have up to 16 MiB.", (*node).run)

type node struct {
	raw.Format
	decode.Decoder
}

func (n *node) run(c *engine.Call, file *pins.FileStream) error { return n.Read(c, file, n.Format) }
