package placement

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"sync"

	"github.com/flowrun/flowrun/batch"
	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/state"
)

// testedFolders has, for a folder on a server, either passed or the path of a temporary file that could
// be neither renamed nor removed.
const testedFolders state.Table = "tested-folders"

const passed = "\x00"

// Folder uploads temporary files to a server. Partners' accounts often lack the right to rename, and a
// commit that found that out would be stuck. So the first file that a flow ever sends there goes alone,
// and is renamed once more, before its commit. It is safe for concurrent use.
type Folder struct {
	call     *engine.Call
	area     *batch.Area
	key      string
	replaces bool

	mu      sync.Mutex
	tested  bool
	verdict error
}

// FolderOf returns the run's Folder for a staging area. Root is the part of the area's folder that is the same in every run.
func FolderOf(c *engine.Call, area *batch.Area, root string, ifExists IfExists) *Folder {
	folders := engine.PerRunMap[map[string]*Folder](c)
	key := fmt.Sprintf("%s %q %t", area.At.Ref, root, ifExists == Replace)
	if folders[key] == nil {
		folders[key] = &Folder{call: c, area: area, key: key, replaces: ifExists == Replace}
	}
	return folders[key]
}

// Upload sends content to a temporary name of the area.
func (f *Folder) Upload(ctx context.Context, name string, open Opener, size int64) error {
	sent, err := f.testOnce(ctx, name, open, size)
	if sent || err != nil {
		return err
	}
	return UploadTemporary(ctx, f.area.At, name, open, size)
}

// Test tests the folder with an empty file, for copies that are sent only after their commit.
func (f *Folder) Test(ctx context.Context) error {
	name := f.area.NewPath()
	sent, err := f.testOnce(ctx, name, nil, 0)
	if !sent {
		return err
	}
	removeErr := f.area.At.Remove(ctx, name)
	if errors.Is(removeErr, fs.ErrPermission) {
		f.call.Log().Warn("the empty file with which this folder was tested cannot be deleted; the folder's owner can remove it", "path", f.area.At.URL(name))
	} else if removeErr != nil {
		f.call.Ledger().Discard(f.area, name)
	}
	return err
}

// testOnce tests the folder with this content, unless that has been done. Sent means that name now exists.
func (f *Folder) testOnce(ctx context.Context, name string, open Opener, size int64) (sent bool, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.tested {
		return false, f.verdict
	}
	record, err := f.call.Ledger().Get(testedFolders, f.key)
	if err == nil && string(record) != passed {
		sent, err = f.test(ctx, string(record), name, open, size)
		if err == nil {
			err = f.remember(passed)
		}
	}
	// Any other error may be this file's own.
	if err == nil || batch.IsOutage(err) || errors.As(err, new(unfitError)) {
		f.tested, f.verdict = true, err
	}
	return sent, err
}

// test uploads content under one temporary name, and renames it to name. Open is nil for an empty file
// that the caller will remove.
func (f *Folder) test(ctx context.Context, leftover, name string, open Opener, size int64) (sent bool, err error) {
	at, first := f.area.At, f.area.NewPath()
	if leftover != "" { // testing with that one again keeps each run from adding another
		moved := f.area.NewPath()
		if err := at.Rename(ctx, leftover, moved, f.replaces); err == nil {
			f.call.Ledger().Discard(f.area, moved)
		} else if !errors.Is(err, fs.ErrNotExist) {
			return false, f.cannotRename(err, leftover)
		}
	}
	forbidden, err := at.AskRights(ctx, first, name)
	switch {
	case err != nil:
		return false, err
	case forbidden.DeleteAndRename:
		return false, unfitError{fmt.Errorf("the account may neither rename nor delete in %s; %s", at.URL(batch.Path(name).Dir()), useDirect)}
	case open == nil && forbidden.Delete: // the empty file would stay
		return false, nil
	case open == nil:
		open = NoContent
	}
	if err := UploadTemporary(ctx, at, first, open, size); err != nil {
		f.discard(first, err)
		return false, err
	}
	if err := at.Rename(ctx, first, name, f.replaces); err != nil {
		if IsRefusal(ctx, err) && errors.Is(at.Remove(ctx, first), fs.ErrPermission) {
			return false, errors.Join(f.cannotRename(err, first), f.remember(first))
		}
		f.discard(first, err)
		f.discard(name, err) // the reply may have been lost
		return false, f.cannotRename(err, "")
	}
	if f.replaces || forbidden.Delete {
		return true, nil
	}
	return true, f.testOverwriting(ctx, first, name)
}

// testOverwriting fails if a clash would go unnoticed: the server hides the file taken, and renames over it.
func (f *Folder) testOverwriting(ctx context.Context, free, taken string) error {
	at := f.area.At
	if _, err := at.Stat(ctx, taken); !errors.Is(err, fs.ErrPermission) && !errors.Is(err, fs.ErrNotExist) { // FTP may call a hidden file missing
		return nil
	}
	err := at.Upload(ctx, free, NoContent, 0)
	if err == nil {
		err = at.Rename(ctx, free, taken, false)
	}
	if err == nil {
		return unfitError{fmt.Errorf("%s hides its files and lets a rename overwrite them, so a taken name cannot be noticed; "+
			"set IfExists to Replace, and give each file a name of its own, as with %%TIMESTAMP%%", at.URL(batch.Path(taken).Dir()))}
	}
	f.discard(free, err)
	if IsRefusal(ctx, err) {
		return nil
	}
	return err
}

func (f *Folder) discard(name string, cause error) {
	if batch.IsOutage(cause) {
		f.area.MarkUnreachable()
	}
	f.call.Ledger().Discard(f.area, name)
}

func (f *Folder) remember(record string) error {
	return f.call.Ledger().WriteNow(state.Change{Table: testedFolders, Key: f.key, Value: []byte(record)})
}

// unfitError says that no file can be put into a folder with the flow's settings.
type unfitError struct{ error }

func (f *Folder) cannotRename(err error, leftover string) error {
	if !IsRefusal(f.call, err) {
		return err
	}
	err = fmt.Errorf("%w; %s", err, useDirect)
	if leftover != "" {
		err = fmt.Errorf("%w. The account may not delete %s either, so ask the folder's owner to", err, f.area.At.URL(leftover))
	}
	return unfitError{err}
}

// NoContent opens an empty file.
func NoContent() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader("")), nil }
