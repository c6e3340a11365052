// Package csvdecoder is the CsvDecoder node.
package csvdecoder

import (
	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/formats/csv"
	"github.com/flowrun/flowrun/nodes/kit/decode"
	"github.com/flowrun/flowrun/pins"
)

// Type declares the node.
var Type = engine.Processor("CsvDecoder", "Reads delimited text as records. Lines may end in LF, CRLF or CR, and blank or "+
	"separator-only lines are skipped. A row may have up to 16 MiB and 65,536 fields.", (*node).run)

type node struct {
	csv.Format
	decode.Decoder
}

// Check applies the rules between the settings.
func (n *node) Check(c *engine.Checker) {
	n.Format.Check(c)
	n.Decoder.Check(c)
}

func (n *node) run(c *engine.Call, file *pins.FileStream) error { return n.Read(c, file, n.Format) }
