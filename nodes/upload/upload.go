// Package upload is the Upload node.
package upload

import (
	"net/url"

	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/nodes/kit/memory"
	"github.com/flowrun/flowrun/nodes/kit/source"
	"github.com/flowrun/flowrun/pins"
)

// Type declares the node.
var Type = engine.Trigger("Upload", `Starts a run with a file that is dropped on the node in the editor, or posted to the API.
It needs flowrun serve. The sender learns whether the file committed. The upload itself is not kept; wire ReadFile and WriteFile to keep a copy.`,
	(*node).begin)

type node struct {
	Output   engine.Output[*pins.FileInfo] `doc:"The file."`
	Continue engine.Continue
	Failed   engine.Failed

	DeduplicateFiles bool `default:"true" doc:"Take a file with the same name and content once, so that a sender who got no answer can safely send it again."`
}

// ReceivesFiles implements engine.Receiver.
func (*node) ReceivesFiles() {}

func (n *node) memory() *memory.Memory {
	return &memory.Memory{DeduplicateFiles: &n.DeduplicateFiles, DeduplicateBy: memory.ByNameAndContent}
}

func (n *node) Check(c *engine.Checker) { n.memory().Check(c, true) }

// Remembers implements engine.Rememberer.
func (n *node) Remembers(reach engine.Reach) engine.Memory {
	receipts := n.memory().Remembers(reach)
	receipts.Afresh = "have that flow forget its files with `flowrun state forget`"
	return receipts
}

func (n *node) begin(c *engine.Call) error {
	if c.Received() == nil {
		c.Log().Info("there is no file to take; uploads need flowrun serve")
		return nil
	}
	file := *c.Received()
	file.Url = "upload:/" + url.PathEscape(file.FileName)
	taken, err := source.TakeOne(c, n.memory(), n.Output, file)
	switch {
	case err != nil:
		c.Status("%s failed", file.FileName)
	case taken:
		c.Status("took %s", file.FileName)
	default:
		c.Status("%s was taken before", file.FileName)
	}
	return err
}
