// Package listfiles is the ListFiles node.
package listfiles

import (
	"context"

	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/nodes/kit/action"
	"github.com/flowrun/flowrun/nodes/kit/memory"
	"github.com/flowrun/flowrun/nodes/kit/source"
	"github.com/flowrun/flowrun/pins"
	"github.com/flowrun/flowrun/store"
)

// Type declares the node.
var Type = engine.Source("ListFiles", `Finds files in a folder and passes them on where they are.
Nothing is downloaded until a node behind it reads a file. For many files on a far server, CollectFiles is faster, because it downloads ahead.`,
	(*node).run).WithSteps(action.New)

type node struct{ source.Source }

func (n *node) Check(c *engine.Checker) {
	n.Source.Check(c)
	if c.Repeats() && !n.DeduplicateFiles && !c.Given("DeduplicateFiles") {
		c.Warnf("DeduplicateFiles", "every run will take the same files again; set this to true, or to false if that is meant")
	}
	if n.SequentialReads && n.Needs(memory.ByContent) {
		c.Errorf("DeduplicateBy", "Content reads each file twice, which SequentialReads rules out; use CollectFiles")
	}
}

func (n *node) run(c *engine.Call) error {
	scan, err := n.Begin(c, "listed")
	if err != nil {
		return err
	}
	return scan.Run(lister{scan})
}

type lister struct{ *source.Scan }

func (l lister) Fetch(ctx context.Context, file *source.File) (err error) {
	if l.Needs(memory.ByContent) {
		file.Digest, err = l.At.Digest(ctx, file.Name, file.Entry)
	}
	return file.Blame(err)
}

func (l lister) Take(file *source.File, _ *pins.FileInfo, emit func() (*memory.Ref, error)) error {
	_, err := emit()
	// A download checks the size by itself. A file on this machine is read in place, and a new
	// version of it would be read under the old one's mark.
	if err == nil && !l.SequentialReads && (l.At.Location().TransferProtocol == store.Local || l.Needs(memory.ByVersion)) {
		err = l.Unchanged(l.Call, file)
	}
	return err
}

func (lister) Drop(*source.File)           {}
func (lister) SetAside(*source.File) error { return nil }
func (lister) Plan(*source.File) string    { return "pass it on" }
