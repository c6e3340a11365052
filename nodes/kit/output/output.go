// Package output is staged writing: what a writer needs so that its files appear whole, exactly
// once, and only when their batch commits.
//
// A writer is an engine.Consumer that embeds [Destination] and is declared WithSteps([Steps]...).
// Its sink asks for a [Target], creates a [File] for it, writes, and then calls Stage or Discard.
package output

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"strings"
	"time"

	"github.com/flowrun/flowrun/batch"
	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/expr"
	"github.com/flowrun/flowrun/nodes/kit/paths"
	"github.com/flowrun/flowrun/nodes/kit/placement"
	"github.com/flowrun/flowrun/pins"
	"github.com/flowrun/flowrun/store"
)

// Destination is the settings and the outlet that all writers of files share.
type Destination struct {
	Continue engine.Continue

	Path          expr.Template      `required:"true" numbered:"true" doc:"The file to write, such as /out/%BASENAME%.jsonl: in the data folder, or under the RemotePath of Connection. %SEQUENCE:0000% in its name counts this node's files from 1, with no gap and no repeat."`
	Connection    engine.Connection  `doc:"The name of a group under the flow's Connections, to write there instead of the data folder."`
	IfExists      placement.IfExists `default:"KeepBoth" main:"true" doc:"What to do when the name is taken. KeepBoth adds a timestamp to the new file's name. ReplaceIfNewer compares the source file's time with the existing file's, and replaces if either is unknown. No output ever replaces an output or a copy of the same run."`
	BatchScope    engine.BatchScope
	StagingFolder string        `doc:"Where files wait under temporary names, for partners that grab whatever appears in the target folder. Given like Path."`
	DoneFile      expr.Template `numbered:"true" doc:"An empty marker to put beside each file once that is in place, such as %FILENAME%.ok. Its tokens name the written file."`
	Direct        bool          `doc:"Upload straight to the final name, for accounts that may do nothing but upload. A reader may then see half a file, and after a crash may see it twice."`

	computed bool // Path is known only in a call
}

// Check applies the rules between the settings.
func (d *Destination) Check(c *engine.Checker) {
	switch text := d.Path.String(); {
	case text == "":
		d.computed = true
	case strings.HasSuffix(text, "/"):
		c.Errorf("Path", "this is a folder; add the file's name, as in %s%%FILENAME%%", text)
	case strings.Contains(text, "://"):
		c.Errorf("Path", "this is a URL; put the server under Connections, name it in Connection, and give the path below it here")
	case d.Path.UsesFile() && !c.HasFile():
		c.Errorf("Path", "no file leads to this node, so its name tokens stand for nothing; use %%RUNID%% or %%TIMESTAMP%%")
	default:
		if _, err := paths.Clean(d.Path.Folder()); err != nil {
			c.Errorf("Path", "%v", err)
		}
	}
	if _, err := paths.Clean(d.StagingFolder); err != nil {
		c.Errorf("StagingFolder", "%v", err)
	}
	d.checkSequence(c)
	c.Claim(d.claimOnPath())
	const overwrites = "this would let one partition overwrite an output of another"
	c.RefuseInPartitions("IfExists", d.IfExists.MayReplace(), overwrites)
	c.RefuseInPartitions("Direct", d.Direct, overwrites)
	if d.Direct && d.StagingFolder != "" {
		c.Errorf("StagingFolder", "Direct writes to the final name, with no staging folder; remove one of the two")
	}
	if done := d.DoneFile.String(); strings.Contains(done, "/") {
		c.Errorf("DoneFile", "the marker goes beside the file; give a name without a folder")
	} else if done != "" && d.DoneFile.Expand(expr.Names{File: "a.b"}) == "a.b" {
		c.Errorf("DoneFile", "this is the file's own name; add an ending, as in %%FILENAME%%.ok")
	}
}

// claimOnPath lets instances share names only where no file is lost by it, and no number given twice.
func (d *Destination) claimOnPath() engine.Claim {
	return engine.Claim{Settings: []string{"Path"}, Tolerable: d.IfExists == placement.KeepBoth && !d.Direct && !d.Path.IsNumbered(),
		Clash: "write to the same names; put a parameter into the path, as in ='/out/' + Params.Shop + '/%FILENAME%'"}
}

// Writer is a node that embeds a [Destination].
type Writer interface {
	// Folder returns the outputs' place, and the folder in it that all of them share.
	Folder(c *engine.Call) (at batch.Place, folder string, err error)
	// Matcher returns a test of whether a path below that folder could be an output or its marker.
	Matcher() func(below string) bool
}

// Matcher implements [Writer].
func (d *Destination) Matcher() func(below string) bool {
	if d.computed {
		return func(string) bool { return true }
	}
	whole, _ := expr.ParseTemplate(path.Clean("/" + d.Path.String())) // it has been parsed before
	folder, isOutput, isMarker := d.Path.Folder(), whole.Matcher(), d.DoneFile.Matcher()
	return func(below string) bool {
		return isOutput(path.Join("/", folder, below)) || isOutput(path.Join("/", folder, paths.WithoutTimestamp(below))) || isMarker(path.Base(below))
	}
}

// Folder implements [Writer].
func (d *Destination) Folder(c *engine.Call) (at batch.Place, folder string, err error) {
	at = c.Ledger().Data
	if d.Connection.Location != nil {
		at, err = c.Open(d.Connection.Location)
	}
	return at, d.Path.Folder(), err
}

// Target is where one output goes. Values with equal targets belong in the same file.
type Target struct {
	// Path is the file's clean path in its place.
	Path string

	at            batch.Place
	root, staging string
	done          *expr.Template
	numbered      *expr.Template // the setting, if Path has 0 in place of a number that Stage gives
	ifExists      placement.IfExists
	direct        bool // the content waits in the data folder
	twoPhase      bool // and, from before the commit, in an unfinished upload
}

// Target works out where the current value goes.
func (d *Destination) Target(c *engine.Call) (Target, error) {
	at, root, err := d.Folder(c)
	t := Target{at: at, ifExists: d.IfExists, direct: d.Direct}
	if c.IsReplay() {
		t.ifExists = d.ifExistsInReplay()
	}
	if err != nil {
		return t, err
	}
	if !d.Direct && t.at.HasTwoPhaseUpload() {
		t.direct, t.twoPhase = true, true
	}
	clean := func(p string) string {
		cleaned, cleanErr := t.clean(p)
		err = cmp.Or(err, cleanErr)
		return cleaned
	}
	expanded := d.Path.Expand(c.Names())
	t.Path, t.root, t.staging = clean(expanded), clean(root), clean(d.StagingFolder)
	if err == nil && (t.Path == t.root || strings.HasSuffix(expanded, "/")) {
		err = fmt.Errorf("Path %s gives no file name here; add a fixed part or an ending to it", d.Path)
	}
	if d.Path.IsNumbered() {
		t.numbered = &d.Path
	}
	if !d.DoneFile.IsZero() {
		t.done = &d.DoneFile
	}
	return t, err
}

func (t Target) clean(path string) (string, error) {
	cleaned, err := paths.Clean(path)
	if t.at.Location().TransferProtocol == store.Local {
		cleaned = paths.ForThisSystem(cleaned)
	}
	return cleaned, err
}

// Copy stages a stream, byte for byte, as the output for the current value.
func (d *Destination) Copy(c *engine.Call, stream *pins.FileStream) error {
	target, err := d.Target(c)
	if err != nil {
		return err
	}
	content, err := stream.Open(c)
	if err != nil {
		return err
	}
	defer content.Close()
	file := Create(c, target)
	file.modified = stream.Modified
	if onDisk, ok := content.(*os.File); ok && (stream.Size > maxInMemory && file.isUploaded() || stream.Size > maxCopied && target.twoPhase) {
		file.original, file.size = onDisk, stream.Size
	} else if _, err = io.Copy(file, content); err != nil {
		file.Discard()
		return err
	}
	return file.Stage()
}

// Steps are the kinds of step that writers commit.
func Steps() []func() batch.Step {
	return []func() batch.Step{func() batch.Step { return &publish{} }}
}

var errEnded = errors.New("the output has already been staged or discarded")

// modifiedAt is the time that ReplaceIfNewer compares for an output of the current source file.
func modifiedAt(c *engine.Call) time.Time {
	if file := c.File(); file != nil {
		return file.ModifiedDateTime
	}
	return time.Time{}
}

// DropsRepeatedRows tells the source that a file's output is replaced when the file comes again; see engine.Reach.
func (d *Destination) DropsRepeatedRows() bool {
	return d.IfExists.MayReplace() && !d.Path.Has("RUNID") && !d.Path.Has("TIMESTAMP") && !d.Path.IsNumbered()
}

// OverwritesOneFile tells the source that each batch replaces the output of the one before; see engine.Reach.
func (d *Destination) OverwritesOneFile() bool {
	return d.DropsRepeatedRows() && !d.Path.UsesFile()
}

// InDataFolder returns the path that a file's output gets, if that is in the data folder and known at load.
func (d *Destination) InDataFolder(names expr.Names) (string, bool) {
	return d.Path.Expand(names), d.Connection.Location == nil && !d.Path.IsZero()
}
