// Package readfile is the ReadFile node.
package readfile

import (
	"golang.org/x/text/encoding/ianaindex"

	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/pins"
)

// Type declares the node.
var Type = engine.Processor("ReadFile", `Opens a file, local or remote, as a stream.
Each file gets a batch of its own, so the writers behind this node give one output per file.`, (*node).read)

type node struct {
	Output   engine.Output[*pins.FileStream] `doc:"The file's content."`
	Continue engine.Continue

	Encoding  string           `default:"UTF-8" doc:"How text decoders read the bytes: any IANA name, such as windows-1252 or Shift_JIS. A byte order mark wins."`
	BatchMode engine.BatchMode `default:"Always"`
}

func (n *node) Check(c *engine.Checker) {
	if encoding, _ := ianaindex.IANA.Encoding(n.Encoding); encoding == nil {
		c.Errorf("Encoding", "%q is not a supported IANA name; give one such as UTF-8, windows-1252, ISO-8859-1 or UTF-16LE", n.Encoding)
	}
}

func (n *node) read(c *engine.Call, file *pins.FileInfo) error {
	stream := file.Stream()
	stream.Encoding = n.Encoding
	return c.Batch(n.BatchMode, func() error { return n.Output.Emit(stream) })
}
