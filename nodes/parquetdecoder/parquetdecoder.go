// Package parquetdecoder is the ParquetDecoder node.
package parquetdecoder

import (
	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/formats/parquet"
	"github.com/flowrun/flowrun/nodes/kit/decode"
	"github.com/flowrun/flowrun/pins"
)

// Type declares the node.
var Type = engine.Processor("ParquetDecoder", "Reads a Parquet file, with the types that it stores. "+
	"Decimals keep every digit; lists, maps and structs become JSON, and binary values Base64 text. "+
	"A row may have up to 16 MiB of text, and a file 10,000 columns and 100 levels.", (*node).run)

type node struct {
	decode.Decoder
}

func (n *node) run(c *engine.Call, file *pins.FileStream) error {
	return n.Read(c, file, parquet.Format{})
}
