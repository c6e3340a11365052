// Package placement puts a file at a name, for writers and for FileAction alike.
//
// A [Target] is claimed for the run, and is then journalled inside a step. The file gets its name in
// one of three ways:
//
//   - It is written under a temporary name, and renamed with [Target.Rename].
//   - On S3 and Azure, which have no rename, it is uploaded with [Target.BeginUpload] and stays
//     invisible until [Target.CompleteUpload].
//   - With Direct, it is written under the name itself, after [Target.Settle].
//
// The first two use up the temporary file or the upload in the instant in which the name appears. So a
// step that is repeated after a crash can tell that it is done, even if a reader has taken the file.
package placement

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"path"
	"path/filepath"
	"time"

	"github.com/flowrun/flowrun/batch"
	"github.com/flowrun/flowrun/nodes/kit/paths"
	"github.com/flowrun/flowrun/store"
)

// IfExists says what happens when a file's name is taken.
type IfExists int

// The ways to settle a clash of names.
const (
	KeepBoth IfExists = iota + 1
	Fail
	Skip
	Replace
	ReplaceIfNewer
)

// Choices implements engine.Dropdown.
func (IfExists) Choices() []string {
	return []string{"KeepBoth", "Fail", "Skip", "Replace", "ReplaceIfNewer"}
}

// MayReplace reports whether a file that has the name can be overwritten.
func (i IfExists) MayReplace() bool { return i == Replace || i == ReplaceIfNewer }

// Target is the name that a file is to get. Its methods take the place that At refers to.
type Target struct {
	At       string `json:",omitempty"`
	Path     batch.Path
	IfExists IfExists
	// Suffix is added to Path for KeepBoth. No two targets of a run have the same.
	Suffix string `json:",omitempty"`
	// Modified is the source file's time, for ReplaceIfNewer.
	Modified time.Time `json:",omitzero"`
	// Direct means that the content is written under Path itself, with no temporary name.
	Direct bool `json:",omitempty"`
	// Exclusive means that a Direct write must ask the store to refuse a taken name, since Settle could not look.
	Exclusive bool `json:",omitempty"`
	// Replaces is set once IfExists has allowed overwriting the file that has the name.
	Replaces bool `json:",omitempty"`
	// Upload is the content, while it waits in the store as an unfinished upload.
	Upload *store.PendingUpload `json:"Held,omitempty"`

	taken       bool // the store has refused Path as taken, so there is no need to look
	seenFree    bool
	lostUploads int
}

// Settle applies IfExists to whatever has the name now, and reports whether the file is still wanted.
// It may change Path and Replaces. Where the account may not look, the name counts as free until the
// store refuses it.
func (t *Target) Settle(ctx context.Context, log *slog.Logger, at batch.Place) (wanted bool, err error) {
	taken := t.taken
	t.taken, t.Replaces = false, t.IfExists == Replace
	if t.Replaces {
		return true, nil
	}
	var existing store.Entry
	if !taken || t.IfExists == ReplaceIfNewer {
		existing, err = at.Stat(ctx, string(t.Path))
		t.seenFree = errors.Is(err, fs.ErrNotExist)
		hidden := errors.Is(err, fs.ErrPermission)
		if t.seenFree || hidden && !taken {
			return true, nil
		} else if err != nil && !hidden {
			return false, err
		}
	}
	switch {
	case t.IfExists == Fail:
		return false, ExistsError(at, string(t.Path))
	case t.IfExists == KeepBoth:
		t.addSuffix(log, at)
		return true, nil
	case t.IfExists == ReplaceIfNewer && (t.Modified.IsZero() || t.Modified.After(existing.Modified)):
		t.Replaces = true
		return true, nil
	}
	log.Info("keeping the file that is there, as IfExists says", "path", at.URL(string(t.Path)))
	return false, nil
}

// WasFree reports whether Settle has seen that no file had the name.
func (t *Target) WasFree() bool { return t.seenFree }

// ExistsError is the error for a name that is taken when IfExists is Fail.
func ExistsError(at batch.Place, name string) error {
	return fmt.Errorf("%s exists already, and IfExists is Fail; move it away, or choose another IfExists (on CollectFiles, RenameIfExists)", at.URL(name))
}

func (t *Target) addSuffix(log *slog.Logger, at batch.Place) {
	taken := string(t.Path)
	t.Path, t.IfExists = batch.Path(paths.WithSuffix(taken, t.Suffix)), KeepBoth
	log.Info("the name is taken, so the file gets a suffix", "taken", at.URL(taken), "path", at.URL(string(t.Path)))
}

// maxRenames bounds the names that one attempt tries.
const maxRenames = 3

// Rename gives the name to a file of the place from, which is at or another folder of the same account.
// It reports false, and leaves the file, if IfExists keeps the one that is there.
func (t *Target) Rename(ctx context.Context, log *slog.Logger, from batch.Place, file string, at batch.Place) (renamed bool, err error) {
	folder, err := folderFrom(ctx, from, at)
	if err != nil {
		return false, err
	}
	t.Replaces = t.IfExists == Replace
	for tries := 1; ; tries++ {
		err := t.Write(ctx, log, at, func() error {
			if folder == "" { // a name goes back to the server as it came
				return from.Rename(ctx, file, string(t.Path), t.Replaces)
			}
			return from.Rename(ctx, file, path.Join(folder, string(t.Path)), t.Replaces)
		})
		if !errors.Is(err, fs.ErrExist) || tries == maxRenames {
			return err == nil, err
		}
		t.taken = true
		if wanted, err := t.Settle(ctx, log, at); !wanted {
			return false, err
		}
	}
}

// folderFrom returns the path by which from reaches the folder of to.
func folderFrom(ctx context.Context, from, to batch.Place) (string, error) {
	if from.Ref == to.Ref {
		return "", nil
	}
	if folder := to.FullPath(""); path.IsAbs(folder) || filepath.IsAbs(folder) {
		return folder, nil
	}
	if err := to.MkdirAll(ctx, ""); err != nil {
		return "", err
	}
	return to.RealPath(ctx, "")
}
