// Package collectfiles is the CollectFiles node.
package collectfiles

import (
	"strings"

	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/expr"
	"github.com/flowrun/flowrun/nodes/kit/action"
	"github.com/flowrun/flowrun/nodes/kit/download"
	"github.com/flowrun/flowrun/nodes/kit/selection"
	"github.com/flowrun/flowrun/nodes/kit/source"
)

// Type declares the node.
var Type = engine.Source("CollectFiles", `Downloads files from a folder, and deletes, renames or moves them once their results are safe.
It keeps many downloads in flight, and passes the files on one at a time, in order. A file arrives under a hidden name, is checked against the server's size, and gets its name just before Output.`,
	(*node).run).WithSteps(action.New, download.NewStep)

type postProc int

const (
	leave postProc = iota + 1
	remove
	rename
	move
	archive
)

func (postProc) Choices() []string { return []string{"None", "Delete", "Rename", "Move", "Copy"} }

// clash is what happens when a file's new name is taken.
type clash int

func (clash) Choices() []string { return []string{"KeepBoth", "Fail", "Replace"} }

type node struct {
	download.Settings
	FlattenFolders bool `doc:"Put the files of subfolders straight into LocalFileGroup."`

	RemotePostProc  postProc      `default:"None" main:"true" doc:"What to do to the remote file. It is part of the file's commit, and happens only once every output is in place."`
	CheckUnchanged  bool          `default:"true" doc:"Touch the remote file only if its size and time are still those of the download; otherwise leave it, to be taken again. Turn this off only for a server whose times drift."`
	RenameTemplate  expr.Template `default:"%FILENAME%.processed" main:"true" when:"RemotePostProc=Rename" doc:"For Rename: the new name, in the file's own folder. Names of this form are never taken."`
	RenameIfExists  clash         `default:"KeepBoth" when:"RemotePostProc=Rename" doc:"What to do when the new name is taken. KeepBoth adds a timestamp."`
	ArchiveFolder   expr.Template `main:"true" when:"RemotePostProc=Move,Copy" doc:"For Move and Copy: a folder on the same server, absolute or relative to RemotePath. It may hold date tokens. Subfolders are kept."`
	ArchiveFileName expr.Template `default:"%BASENAME%_%TIMESTAMP%%EXT%" doc:"For Move and Copy: the name in ArchiveFolder."`
	ErrorFolder     expr.Template `doc:"With OnFileError Continue: a folder on the same server, given like ArchiveFolder, to which a failed file is moved."`
	LogFileInfo     bool          `doc:"Log each file's name and size."`

	source.Source
}

func (n *node) Check(c *engine.Checker) {
	n.CheckAs(c, n.Origin())
	n.Settings.Check(c)
	const oneName = "this can give the downloads of two partitions one name"
	c.RefuseInPartitions("FlattenFolders", n.FlattenFolders, oneName)
	c.RefuseInPartitions("LocalNameTemplate", !n.LocalNameTemplate.Has("FILENAME"), oneName)
	for setting, folder := range map[string]expr.Template{"ArchiveFolder": n.ArchiveFolder, "ErrorFolder": n.ErrorFolder} {
		if folder.UsesFile() || strings.Contains(folder.String(), "://") {
			c.Errorf(setting, "give a folder on the same server, with no tokens but those for dates and the run; subfolders are kept anyway")
		}
	}
	if !n.ErrorFolder.IsZero() {
		if n.OnFileError == source.Stop && c.Known("OnFileError") {
			c.Warnf("ErrorFolder", "a failed file is moved only with OnFileError Continue; set that too")
		}
		if isHere(n.ErrorFolder, n.RemotePath) {
			c.Errorf("ErrorFolder", "this is the folder that the files come from; name another, such as failed")
		}
	}
	if n.KeepLocalDays != nil && *n.KeepLocalDays == 0 && n.needsDownloads() {
		c.Errorf("KeepLocalDays", "a FileAction has to copy from the downloads, because the files are gone from the server by then; keep them for a day or more")
	}
	if c.Known("RemotePostProc") {
		n.checkPostProc(c)
	}
}

func (n *node) checkPostProc(c *engine.Checker) {
	archives := n.RemotePostProc == move || n.RemotePostProc == archive
	switch {
	case n.RemotePostProc == rename:
		selection.CheckDerivedName(c, "RenameTemplate", n.RenameTemplate, "%FILENAME%.processed")
	case archives && n.ArchiveFolder.IsZero():
		c.Errorf("ArchiveFolder", "RemotePostProc Move and Copy need this folder; give one, such as archive")
	case archives && isHere(n.ArchiveFolder, n.RemotePath):
		selection.CheckDerivedName(c, "ArchiveFileName", n.ArchiveFileName, "%BASENAME%_%TIMESTAMP%%EXT%")
	case archives && (n.ArchiveFileName.IsZero() || strings.Contains(n.ArchiveFileName.String(), "/")):
		c.Errorf("ArchiveFileName", "give a name without a /; folders belong in ArchiveFolder")
	}
	if c.Given("ArchiveFolder") && !archives {
		c.Warnf("ArchiveFolder", "this has no effect; set RemotePostProc to Move or Copy")
	}
	if c.Given("RenameTemplate") && !c.Given("RemotePostProc") {
		c.Warnf("RenameTemplate", "this has no effect; set RemotePostProc to Rename")
	}
	if n.RemotePostProc == archive && n.SequentialReads {
		c.Errorf("RemotePostProc", "Copy reads each file again, which SequentialReads rules out; use Move")
	}
	if c.Repeats() && !c.Reach().Output && n.RemotePostProc == leave && !c.Given("DeduplicateFiles") && !n.SequentialReads {
		c.Warnf("DeduplicateFiles", "no output is behind this node, so every run will take the same files again; set this to true, or have RemotePostProc delete, rename or move them")
	}
}

func (n *node) Origin() action.Origin {
	origin := n.Source.Origin()
	origin.InPlace, origin.Removers = false, map[action.When]string{}
	if n.RemotePostProc != leave && n.RemotePostProc != archive {
		origin.Removers[action.OnSuccess] = "RemotePostProc"
	}
	if n.setsAside() {
		origin.Removers[action.OnFailure] = "ErrorFolder"
	}
	return origin
}

// needsDownloads reports whether an action copies files that can no longer be read at their source.
func (n *node) needsDownloads() bool {
	gone, copies := n.SequentialReads, false
	for _, rule := range action.RulesOn(n.Files) {
		gone = gone || rule.When == action.First && rule.Removes()
		copies = copies || rule.When == action.OnSuccess && rule.Action != action.Delete
	}
	return gone && copies
}

func (n *node) setsAside() bool { return n.OnFileError == source.CarryOn && !n.ErrorFolder.IsZero() }

func (n *node) run(c *engine.Call) error {
	scan, err := n.Begin(c, "collected")
	if err != nil {
		return err
	}
	collector, err := newCollector(n, scan)
	if err != nil {
		return err
	}
	return scan.Run(collector)
}
