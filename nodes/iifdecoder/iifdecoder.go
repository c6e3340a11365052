// Package iifdecoder is the IifDecoder node.
package iifdecoder

import (
	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/formats/iif"
	"github.com/flowrun/flowrun/nodes/kit/decode"
	"github.com/flowrun/flowrun/pins"
)

// Type declares the node.
var Type = engine.Processor("IifDecoder", "Reads a QuickBooks IIF file, with a schema for each ! header. "+
	"The TRNS and SPL rows of a transaction share its number in the column _transaction. SchemaName is put before each schema's name, "+
	"and Columns apply to the schemas that have them. A transaction without its ENDTRNS fails the file.", (*node).run)

type node struct {
	iif.Format
	decode.Decoder
}

func (n *node) run(c *engine.Call, file *pins.FileStream) error { return n.Read(c, file, n.Format) }
