package collectfiles

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/flowrun/flowrun/expr"
	"github.com/flowrun/flowrun/nodes/kit/action"
	"github.com/flowrun/flowrun/nodes/kit/paths"
	"github.com/flowrun/flowrun/nodes/kit/placement"
	"github.com/flowrun/flowrun/nodes/kit/selection"
	"github.com/flowrun/flowrun/nodes/kit/source"
	"github.com/flowrun/flowrun/store"
)

// remoteFolders is where this run puts files on the server.
type remoteFolders struct {
	archive, failed string
}

// isHere reports whether a folder setting plainly names the folder that the files come from.
func isHere(folder expr.Template, remotePath string) bool {
	clean := path.Clean(folder.String())
	return clean == "." || path.IsAbs(clean) && clean == path.Clean(remotePath)
}

// findOwnProducts works out the run's remote folders, and keeps the scan away from them and from
// whatever else the node makes.
func (c *collector) findOwnProducts() (err error) {
	var ownFolders []func(string) bool
	var ownName func(string) bool
	resolve := func(setting expr.Template) string {
		var folder string
		var isOwn func(string) bool
		if !setting.IsZero() && err == nil {
			folder, isOwn, err = c.resolveFolder(setting)
			ownFolders = append(ownFolders, isOwn)
		}
		return folder
	}
	c.remote.failed = resolve(c.ErrorFolder)
	switch c.RemotePostProc {
	case rename:
		ownName = c.RenameTemplate.Matcher()
	case move, archive:
		if c.remote.archive = resolve(c.ArchiveFolder); c.remote.archive == "." {
			ownName = c.ArchiveFileName.Matcher()
		}
	}
	if err != nil {
		return err
	}
	if at := c.scan.At; at.Location().TransferProtocol == store.Local {
		downloads, _ := os.Stat(paths.OnDisk(c.data, c.folder.Path)) // nil until the first download
		isDownloads := func(dir string) bool {
			info, err := os.Stat(paths.OnDisk(at, dir))
			return err == nil && downloads != nil && os.SameFile(info, downloads)
		}
		if isDownloads("") {
			return fmt.Errorf("LocalFileGroup is the folder that the files come from, %s; choose another, or use ListFiles", at.FullPath(""))
		}
		ownFolders = append(ownFolders, isDownloads)
	}
	c.scan.Own.Folder = func(dir string) bool {
		return slices.ContainsFunc(ownFolders, func(isOwn func(string) bool) bool { return isOwn(dir) })
	}
	if ownName != nil {
		c.scan.Own.File = func(relative string) bool {
			name := path.Base(relative)
			return ownName(name) || ownName(paths.WithoutTimestamp(name))
		}
	}
	return nil
}

// resolveFolder returns the folder that a setting names in this run, relative to RemotePath if it lies
// under it, and a test for the subfolders that the setting can name in any run.
func (c *collector) resolveFolder(setting expr.Template) (folder string, isOwn func(string) bool, err error) {
	at := c.scan.At
	isAbs := func(p string) bool { return path.IsAbs(p) || filepath.IsAbs(p) }
	root := at.FullPath("")
	text := path.Clean(setting.String())
	if !isAbs(root) && (isAbs(text) || selection.Within(text, "..")) {
		if root, err = at.RealPath(c.call, ""); err != nil {
			return "", nil, err
		}
	}
	escapedRoot := strings.ReplaceAll(root, "%", "%%")
	if selection.Within(text, "..") {
		text = path.Join(escapedRoot, text)
	}
	if selection.Within(text, escapedRoot) && isAbs(text) {
		text = path.Clean("./" + strings.TrimPrefix(text, escapedRoot))
	}
	template := expr.ResultTemplate(text, setting.String())
	return template.Expand(c.call.Names()), template.Matcher(), nil
}

// AddOwnActions applies RemotePostProc and ErrorFolder.
func (c *collector) AddOwnActions(when action.When, file *source.File, step *action.Step) {
	step.Only.Drifts = !c.CheckUnchanged
	switch {
	case when == action.OnFailure && c.setsAside():
		step.Move = c.target(file, c.remote.failed, path.Base(file.Name))
	case when != action.OnSuccess:
	case c.RemotePostProc == remove:
		step.Delete = true
	case c.RemotePostProc == rename:
		step.Move = c.target(file, "", c.RenameTemplate.Expand(c.namesOf(file)))
		step.Move.IfExists = []placement.IfExists{placement.KeepBoth, placement.Fail, placement.Replace}[c.RenameIfExists-1]
	case c.RemotePostProc == move:
		step.Move = c.target(file, c.remote.archive, c.ArchiveFileName.Expand(c.namesOf(file)))
	case c.RemotePostProc == archive:
		step.Copies = append(step.Copies, c.target(file, c.remote.archive, c.ArchiveFileName.Expand(c.namesOf(file))))
	}
}

// target is a new name for a file on its own server. It keeps its subfolder.
func (c *collector) target(file *source.File, folder, name string) *action.Target {
	return action.NewTarget(c.call, c.scan.At, path.Join(folder, paths.Dir(file.Name), paths.Fit(name)))
}

func (c *collector) namesOf(file *source.File) expr.Names {
	names := c.call.Names()
	names.File, names.RelDir = path.Base(file.Name), paths.Dir(file.Name)
	names.Source = names.File
	return names
}
