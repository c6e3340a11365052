// Package fileaction is the FileAction node.
package fileaction

import (
	"strings"

	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/nodes/kit/action"
	"github.com/flowrun/flowrun/pins"
)

// Type declares the node.
var Type = engine.Consumer("FileAction", `Copies, moves or deletes the files of a source, on any store, as part of their commit.
Wire it to the source's Files pin. The files then commit together when the source's run ends or, with OnFileError Continue, one by one. With Output unwired, every listed file counts as committed.
A file is removed only after its copy's size is checked, and only if it is still the version that was listed. A copy or a move that does not happen fails the run, and a delete warns. Except with First, the step stays pending and later runs try it again.
Inside one store, the server renames or copies where it can. Otherwise the bytes stream through flowrun, and their SHA-256 goes into the history. Only a file above 8 MiB that stays on one FTP or SFTP server passes through a scratch file.`,
	func(*node, *engine.Call) (engine.Sink[*pins.FileList], error) { return staged{}, nil },
).Consulted("Files").WithSteps(action.New)

type node struct {
	Continue engine.Continue `doc:"Fires once the source's files have committed, and their actions have been tried."`
	action.Rule
}

// staged takes the list after the last file, when the source has staged every step.
type staged struct{}

func (staged) Add(*pins.FileList) error { return nil }
func (staged) Finish() error            { return nil }
func (staged) Abort()                   {}

func (n *node) Check(c *engine.Checker) {
	if !c.Known("Action", "When") {
		return
	}
	c.RefuseInPartitions("MaxFilesToDelete", n.MaxFilesToDelete != nil, "this counts all of a run's files, and a partition has only some")
	c.RefuseInPartitions("IfExists", n.IfExists.MayReplace() && !n.FileName.Has("FILENAME"),
		"with this FileName, one partition could overwrite a file of another")
	c.RefuseInPartitions("Direct", n.Direct && !n.FileName.Has("FILENAME"), "with this FileName, one partition could overwrite a file of another")
	if n.Action == action.Delete {
		n.checkDelete(c)
	} else if n.Destination == nil {
		c.Errorf("Destination", "Copy and Move need a folder; give its Location settings, such as a Connection and a RemotePath")
	}
	if n.FileName.IsZero() || strings.Contains(n.FileName.String(), "/") {
		c.Errorf("FileName", "give a name without a /; folders belong in the RemotePath of Destination")
	}
	if n.Action == action.Copy && c.Given("MaxFilesToDelete") {
		c.Warnf("MaxFilesToDelete", "this has no effect, because Copy removes nothing")
	}
	sources := engine.Feeders[action.Source](c)
	if len(sources) < len(engine.Feeders[any](c)) {
		c.Errorf("Action", "a node that is wired to this one carries out no actions; wire it to the Files pin of a source, such as ListFiles")
	}
	for _, source := range sources {
		n.checkWith(c, source.Origin())
	}
}

func (n *node) checkDelete(c *engine.Checker) {
	if n.MaxFilesToDelete == nil {
		c.Errorf("MaxFilesToDelete", "Delete needs a limit, in case the selection is wrong; give the most files that one run may delete")
	}
	if n.When != action.OnSuccess {
		c.Errorf("When", "Delete would lose files that were never processed; use OnSuccess, or Move")
	}
	if n.Direct {
		c.Errorf("Direct", "Delete puts the files nowhere; remove this, or use Move")
	}
	if c.Given("Destination") {
		c.Errorf("Destination", "Delete puts the files nowhere; remove this, or use Move")
	}
}

// checkWith applies the rules between this action, its source, and the source's other actions.
func (n *node) checkWith(c *engine.Checker, source action.Origin) {
	if !n.Removes() {
		return
	}
	if source.ReadOnly {
		c.Errorf("Action", "a file at a URL cannot be moved or deleted; use Copy")
		return
	}
	overlaps := func(when action.When) bool { return when == n.When || when == action.First || n.When == action.First }
	for when, setting := range source.Removers {
		if overlaps(when) {
			c.Errorf("Action", "the source's %s removes the same files; keep one of the two, or use Copy", setting)
		}
	}
	stillRead, earlier := source.Read, true
	for _, other := range source.Rules {
		earlier = earlier && other != &n.Rule
		if earlier && other.Removes() && overlaps(other.When) {
			c.Errorf("Action", "another FileAction on this source removes the same files; keep one of the two, or use Copy")
		}
		stillRead = stillRead || other.When != action.First && !other.Removes()
	}
	if n.When == action.First && source.InPlace && stillRead {
		c.Errorf("When", "the files are still to be read where they are, so they cannot be moved first; use OnSuccess, or CollectFiles as the source")
	}
}
