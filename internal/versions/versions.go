// Package versions keeps every version of the files in a folder of flows, whether it was saved through
// the API, restored by a command or edited on disk. A version may hold a literal password, so like all
// of package datafile's files, only its owner can read it.
package versions

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/flowrun/flowrun/flows"
	"github.com/flowrun/flowrun/internal/audit"
	"github.com/flowrun/flowrun/state/datafile"
)

// ErrNotFound is for a flow or a number without a version; test for it with errors.Is.
var ErrNotFound = errors.New("there is no such version")

// Author is who made a version, in the terms of the audit log.
type Author struct{ Who, Via string }

var onDisk = Author{"(on disk)", "file"}

// Version describes one content of a flow's file.
type Version struct {
	// Number counts from 1.
	Number int
	Time   time.Time
	Author
}

// index lists a file's versions. Their contents lie beside it.
type index struct {
	Versions []Version
	// Latest is the digest of the last version, or empty if the file has been removed since.
	Latest string
}

// Folder is a folder of flows, with the data folder that keeps its versions. Methods take the name of a file in it.
type Folder struct{ FlowDir, DataDir string }

func (f Folder) path(name, part string) string {
	return datafile.Path(f.DataDir, "versions", name, part)
}

func isFlowFile(name string) bool {
	ending := filepath.Ext(name)
	return (ending == ".json" || ending == ".jsonc") && filepath.IsLocal(name) && filepath.Base(name) == name && name[0] != '.'
}

// current returns a file's content, or nil if there is no such file. Like the scheduler, it follows no link out of the folder.
func (f Folder) current(name string) ([]byte, error) {
	root, err := os.OpenRoot(f.FlowDir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	if info, err := root.Stat(name); err != nil || !info.Mode().IsRegular() {
		return nil, nil
	}
	file, err := root.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, flows.MaxFileSize+1))
}

// List returns a file's versions, newest first. They outlive the file.
func (f Folder) List(name string) ([]Version, error) {
	if !isFlowFile(name) {
		return nil, fmt.Errorf("%w: %q is not the name of a flow's file", ErrNotFound, name)
	}
	if content, _ := f.current(name); content != nil {
		_ = f.locked(name, func() error { return f.keep(name, onDisk) }) // with a full disk, the earlier ones are still of use
	}
	all, err := datafile.Read[index](f.path(name, "index.json"))
	if err == nil && len(all.Versions) == 0 {
		err = fmt.Errorf("%w: %s has none in the data folder %s", ErrNotFound, name, f.DataDir)
	}
	slices.Reverse(all.Versions)
	return all.Versions, err
}

// Read returns a version with its content.
func (f Folder) Read(name string, number int) (Version, []byte, error) {
	all, err := f.List(name)
	if err != nil {
		return Version{}, nil, err
	} else if number < 1 || number > len(all) {
		return Version{}, nil, fmt.Errorf("%w: %s has the versions 1 to %d", ErrNotFound, name, len(all))
	}
	content, err := os.ReadFile(f.path(name, strconv.Itoa(number)))
	return all[len(all)-number], content, err
}

// Change calls write, which creates, replaces or removes a file, and keeps what it has written under
// the author's name. It refuses to overwrite a version that it cannot keep.
func (f Folder) Change(name string, author Author, write func() error) error {
	return f.locked(name, func() error {
		if err := f.keep(name, onDisk); err != nil {
			return fmt.Errorf("nothing was changed, as the present version of %s cannot be kept: %w", name, err)
		}
		if err := write(); err != nil {
			return err
		}
		_ = f.keep(name, author) // the change stands, and Watch keeps it or says why not
		return nil
	})
}

// Rename is Change for a file that gets another name. Its versions go along.
func (f Folder) Rename(from, to string, author Author, rename func() error) error {
	// Locks that are always taken in one order cannot wait for each other.
	return f.Change(min(from, to), author, func() error {
		return f.Change(max(from, to), author, func() error {
			if err := rename(); err != nil {
				return err
			}
			_ = f.copyVersions(from, to) // the file is renamed, and they are still there under the former name
			return nil
		})
	})
}

func (f Folder) copyVersions(from, to string) error {
	former, err := datafile.Read[index](f.path(from, "index.json"))
	if err != nil {
		return err
	}
	return datafile.Update(f.path(to, "index.json"), func(all *index) error {
		for _, version := range former.Versions {
			content, err := os.ReadFile(f.path(from, strconv.Itoa(version.Number)))
			if err != nil {
				return err
			}
			version.Number = len(all.Versions) + 1
			if err := datafile.Replace(f.path(to, strconv.Itoa(version.Number)), content); err != nil {
				return err
			}
			all.Versions = append(all.Versions, version)
		}
		all.Latest = former.Latest
		return nil
	})
}

// Contents yields the content of each of a file's versions that can be read, newest first.
func (f Folder) Contents(name string) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		all, _ := f.List(name) // there may be none
		for _, version := range all {
			if content, err := os.ReadFile(f.path(name, strconv.Itoa(version.Number))); err == nil && !yield(content) {
				return
			}
		}
	}
}

// locked keeps a Watch, in any process, from taking a saved file for one that was edited on disk.
func (f Folder) locked(name string, work func() error) error {
	unlock, err := datafile.Lock(f.path(name, "file"))
	if err != nil {
		return err
	}
	defer unlock()
	return work()
}

// keep adds the file as it is now, unless that is its last version. The audit log is told of what
// happens on disk; whoever calls Change has told it of the rest.
func (f Folder) keep(name string, author Author) error {
	content, err := f.current(name)
	known, indexErr := datafile.Read[index](f.path(name, "index.json"))
	if err := errors.Join(err, indexErr); err != nil {
		return err
	}
	entry, digest := audit.Entry{Who: author.Who, Via: author.Via, Action: "delete", Flow: strings.TrimSuffix(name, ".json"), Outcome: audit.Done}, ""
	if content != nil {
		sum := sha256.Sum256(content)
		digest = hex.EncodeToString(sum[:])
	}
	if digest == known.Latest {
		return nil
	}
	err = datafile.Update(f.path(name, "index.json"), func(all *index) error {
		if all.Latest = digest; content == nil {
			return nil
		}
		number := len(all.Versions) + 1
		all.Versions = append(all.Versions, Version{number, time.Now().UTC(), author})
		entry.Action, entry.Detail = "save", "version="+strconv.Itoa(number)
		return datafile.Replace(f.path(name, strconv.Itoa(number)), content)
	})
	if err != nil || author != onDisk {
		return err
	}
	return audit.In(f.DataDir).Record(&entry)
}

// Restore writes a version back. It writes in place, as a text editor does, so that the file keeps its owner, its mode and its links.
func (f Folder) Restore(name string, number int, author Author) error {
	_, content, err := f.Read(name, number)
	if err != nil {
		return err
	}
	path := filepath.Join(f.FlowDir, name)
	return f.Change(name, author, func() error {
		_, missing := os.Lstat(path)
		if err := os.WriteFile(path, content, 0o600); err != nil || !errors.Is(missing, fs.ErrNotExist) {
			return err
		}
		return datafile.InheritOwner(path)
	})
}
