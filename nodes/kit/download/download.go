// Package download keeps a source's local copies: it stages them, names them, and clears them in time.
package download

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"path"
	"strings"
	"time"

	"github.com/flowrun/flowrun/batch"
	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/expr"
	"github.com/flowrun/flowrun/nodes/kit/memory"
	"github.com/flowrun/flowrun/nodes/kit/paths"
	"github.com/flowrun/flowrun/pins"
	"github.com/flowrun/flowrun/store/local"
)

// Settings says where downloads go. A node that embeds it is declared WithSteps([NewStep]).
type Settings struct {
	LocalFileGroup    string        `required:"true" doc:"The folder, in the data folder, that takes the downloads, such as /inbound/partner."`
	LocalNameTemplate expr.Template `default:"%FILENAME%" doc:"A download's name. It replaces an earlier download of the same remote path; one of another remote path gets a suffix instead."`
	KeepLocalDays     *float64      `min:"0" max:"100000" doc:"Remove this node's downloads and their originals so many days after their commit; 0 means at once. Without it they stay, and the original of one that is replaced or taken away is kept for 35 days, or for good if no output has it."`
}

// Check applies the rules between the settings.
func (s *Settings) Check(c *engine.Checker) {
	if _, err := paths.Clean(s.LocalFileGroup); err != nil {
		c.Errorf("LocalFileGroup", "%v", err)
	}
	if text := s.LocalNameTemplate.String(); text == "" || strings.HasSuffix(text, "/") {
		c.Errorf("LocalNameTemplate", "this gives no name; use a template such as %%FILENAME%%")
	}
	c.Claim(engine.Claim{Settings: []string{"LocalFileGroup", "LocalNameTemplate"}, AnyServer: true,
		Clash: "replace each other's downloads; give each a folder of its own, as in ='/inbound/' + Params.Shop"})
	for _, writer := range engine.Downstream[dataFolderWriter](c) {
		for _, name := range []string{"a.csv", "a.dat"} {
			names := expr.Names{File: name, Source: name}
			output, isHere := writer.InDataFolder(names)
			if isHere && s.KeepLocalDays != nil && path.Join("/", output) == path.Join("/", s.LocalFileGroup, s.LocalNameTemplate.Expand(names)) {
				c.Errorf("KeepLocalDays", "a writer gives its output the name of the download, such as %s, so the clean-up could remove it; write to another folder than LocalFileGroup", output)
				return
			}
		}
	}
}

// dataFolderWriter is a node that embeds an output.Destination.
type dataFolderWriter interface {
	InDataFolder(expr.Names) (path string, ok bool)
}

// Folder is LocalFileGroup during one call.
type Folder struct {
	// Path is the folder's clean path in the data folder.
	Path string
	// Irreplaceable has a download synced as soon as it is named, since the server gives it only once.
	Irreplaceable bool

	*Settings
	call      *engine.Call
	data      batch.Place
	area      *batch.Area
	originals string // today's folder for them, in the data folder
}

// OpenFolder creates the folder, and clears the downloads whose time has come. A dry run does neither.
func (s *Settings) OpenFolder(c *engine.Call) (*Folder, error) {
	folder, err := paths.Clean(s.LocalFileGroup)
	f := &Folder{Path: paths.ForThisSystem(folder), Settings: s, call: c, data: c.Ledger().Data}
	if err != nil || c.Sampling().ListOnly {
		return f, err
	}
	if err := f.data.MkdirAll(c, f.Path); err != nil {
		return nil, err
	}
	if f.area, err = paths.StagingFor(c, f.data, f.Path, f.Path, ""); err != nil {
		return nil, err
	}
	f.originals = f.originalsRoot() + "/" + time.Now().UTC().Format(time.DateOnly)
	f.tidyOriginals()
	return f, f.tidyCopies()
}

// Stage writes a hidden file, and returns its path also with an error. It is safe for concurrent use.
func (f *Folder) Stage(modified time.Time, write func(io.Writer) error) (string, error) {
	staged, stagedPath, err := f.area.Create()
	if err != nil {
		return "", err
	}
	writer := &local.WriteBehind{File: staged}
	if err = cmp.Or(write(writer), writer.Close()); err == nil && !modified.IsZero() {
		_ = os.Chtimes(staged.Name(), modified, modified) // a courtesy that not every file system grants
	}
	return stagedPath, err
}

// Drop removes a staged file, unless the path is empty.
func (f *Folder) Drop(staged string) {
	if staged != "" {
		f.call.Ledger().Discard(f.area, staged)
	}
}

// PathFor returns the path in the data folder that the settings give a download.
func (f *Folder) PathFor(names expr.Names, flatten bool) (string, error) {
	name := f.LocalNameTemplate.Expand(names)
	if !flatten && !f.LocalNameTemplate.Has("RELDIR") {
		name = names.RelDir + "/" + name
	}
	name, err := paths.Clean(name)
	if err == nil && name == "" {
		err = errors.New("LocalNameTemplate gives this file no name; add a fixed part to it")
	}
	return path.Join(f.Path, paths.ForThisSystem(name)), pins.BadFile(err)
}

// Keep runs in a file's unit. It gives the staged file the path that is wanted, or that with a suffix,
// keeps its original, points info at it, and calls emit with the original's path. Origin tells one
// remote file from another.
func (f *Folder) Keep(staged, wanted, origin string, file *memory.File, info *pins.FileInfo, emit func(original string) error) error {
	name := path.Base(wanted)
	original, err := f.originalFor(staged, file, name)
	if err != nil {
		return err
	}
	// The flow reads the original, since another flow may give its own download the same name at any moment.
	onDisk := paths.OnDisk(f.data, original)
	downloaded, err := os.Stat(onDisk)
	if err != nil {
		return err
	}
	record := copyRecord{paths.Digest(origin), time.Now().Unix(), downloaded.Size(), f.call.Node(), true}
	copyPath, err := f.nameCopy(staged, wanted, original, record, downloaded)
	if err != nil {
		return err
	}
	file.Original, file.LocalName = original, path.Base(copyPath)
	info.FileName, info.FilePath = file.LocalName, paths.OnDisk(f.data, copyPath)
	info.Open = func(context.Context) (io.ReadCloser, error) { return openCopy(onDisk, copyPath, downloaded) }
	if err = emit(original); err == nil {
		return nil
	}
	f.keepFailedCopy(copyPath, record)
	if f.Irreplaceable {
		_, keepErr := f.KeepSkipped(original, file)
		err = errors.Join(err, keepErr)
	}
	return err
}
