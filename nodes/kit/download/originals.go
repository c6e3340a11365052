package download

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/nodes/kit/memory"
	"github.com/flowrun/flowrun/nodes/kit/paths"
	"github.com/flowrun/flowrun/pins"
	"github.com/flowrun/flowrun/state"
	"github.com/flowrun/flowrun/store/local"
)

// The original of each download is kept in the flow's own folder, where no later download and no other
// flow can take its name. It is a hard link, and so needs no space while the download is there too.
// Originals lie in a folder for each node and day, which is removed as a whole.
const (
	defaultKeepDays = 35
	// onlyCopies ends the name of a folder whose files exist nowhere else. Only KeepLocalDays removes that.
	onlyCopies = "-only-copies"
)

// originalsRoot returns the node's folder of originals, in the data folder.
func (f *Folder) originalsRoot() string {
	return path.Join(path.Dir(f.call.Ledger().Staging), "originals", paths.Digest(strings.ToLower(f.call.StateID())))
}

// keepOriginal gives a file of the data folder a second name among the originals, and returns that.
// Version tells it from other files of its name.
func (f *Folder) keepOriginal(file, version, name string, isOnlyCopy bool) (string, error) {
	dir := f.originals
	if isOnlyCopy {
		dir += onlyCopies
	}
	original := dir + "/" + paths.ForThisSystem(paths.Fit(version+"_"+name))
	from, to := paths.OnDisk(f.data, file), paths.OnDisk(f.data, original)
	err := os.Link(from, to)
	if errors.Is(err, fs.ErrNotExist) {
		err = cmp.Or(os.MkdirAll(filepath.Dir(to), 0o700), os.Link(from, to))
	}
	if err != nil { // the name is taken, or the file system has no links or is another one
		err = f.replaceOriginal(from, original)
	}
	if err != nil {
		return "", fmt.Errorf("cannot keep the original of the download: %w", err)
	}
	return original, nil
}

// replaceOriginal puts a link or else a copy at an original's name. One that is there has the same
// content, unless a program has since changed the download in place.
func (f *Folder) replaceOriginal(from, original string) error {
	to := paths.OnDisk(f.data, original)
	if err := os.Remove(to); err == nil && os.Link(from, to) == nil {
		return nil
	}
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := os.Create(to)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return cmp.Or(err, target.Sync(), target.Close())
}

// versionOf includes the path, since an original that two files shared would go with the first one's commit.
func versionOf(file *memory.File) string {
	return file.Digest[len(file.Digest)-16:] + paths.Digest(file.Name)[:8]
}

// originalFor keeps the original of a staged download, unless an only copy of the same content is kept already.
func (f *Folder) originalFor(staged string, file *memory.File, name string) (string, error) {
	isOnlyCopy := !f.call.Reach().Output && f.KeepLocalDays == nil
	if earlier := file.Earlier; isOnlyCopy && earlier != nil && earlier.Digest == file.Digest && strings.HasSuffix(path.Dir(earlier.Original), onlyCopies) {
		if info, err := os.Stat(paths.OnDisk(f.data, earlier.Original)); err == nil && info.Size() == file.Size && info.ModTime().Equal(file.Modified) {
			return earlier.Original, nil
		}
	}
	return f.keepOriginal(staged, versionOf(file), name, isOnlyCopy)
}

// KeepSkipped keeps a staged download that is not passed on, and returns its path in the data folder.
func (f *Folder) KeepSkipped(staged string, file *memory.File) (string, error) {
	original, err := f.keepOriginal(staged, versionOf(file), path.Base(file.Name), true)
	if err != nil {
		return "", err
	}
	return original, f.data.Sync(f.call, []string{original, paths.Dir(original)})
}

// keepDisplaced keeps a file whose name a download is about to take, unless it has an original.
func (f *Folder) keepDisplaced(copyPath string, owner []byte, download fs.FileInfo) error {
	there, err := os.Lstat(paths.OnDisk(f.data, copyPath))
	if err != nil || !there.Mode().IsRegular() || there.Size() == 0 || there.Size() == download.Size() && there.ModTime().Equal(download.ModTime()) && owner == nil {
		return nil // the rename tells what is wrong; or it is this very file, from a run that was killed
	}
	if record := decodeCopy(owner); record.hasOriginal && record.size == there.Size() {
		return nil
	}
	if owner == nil && local.HasOtherNames(there) { // a download of another flow, or of a run that was killed
		return nil
	}
	original, err := f.keepOriginal(copyPath, there.ModTime().UTC().Format("20060102T150405.000000000Z"), path.Base(copyPath), owner == nil || !f.call.Reach().Output)
	if err != nil {
		return err
	}
	return f.data.Sync(f.call, []string{paths.Dir(original)})
}

// tidyOriginals removes the folders to which nothing has been added for the time that originals are kept.
func (f *Folder) tidyOriginals() {
	root, keep := paths.OnDisk(f.data, f.originalsRoot()), float64(defaultKeepDays)
	if f.KeepLocalDays != nil {
		keep = *f.KeepLocalDays
	}
	folders, _ := os.ReadDir(root) // there may be none
	for _, folder := range folders {
		info, err := folder.Info()
		if err != nil || time.Since(info.ModTime()) < time.Duration(keep*float64(day)) || f.KeepLocalDays == nil && strings.HasSuffix(folder.Name(), onlyCopies) {
			continue
		}
		// With no days at all, each commit removes its own, and today's folder may be in use.
		if keep == 0 && folder.Name() == path.Base(f.originals) {
			continue
		}
		if err := os.RemoveAll(filepath.Join(root, folder.Name())); err != nil {
			f.call.Log().Warn("could not remove old originals", "error", err)
		}
	}
}

// KeepSetAside keeps the original of a file that was set aside without one, and returns its path in the data folder.
func KeepSetAside(c *engine.Call, receipt *state.Receipt, file *pins.FileInfo) (string, error) {
	content, err := file.Open(c)
	if err != nil {
		return "", err
	}
	defer content.Close()
	return receipt.KeepForGood(paths.OnDisk(c.Ledger().Data, ""), path.Dir(c.Ledger().Staging), content)
}
