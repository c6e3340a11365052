package action

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"strings"

	"github.com/flowrun/flowrun/batch"
	"github.com/flowrun/flowrun/nodes/kit/output"
	"github.com/flowrun/flowrun/nodes/kit/paths"
	"github.com/flowrun/flowrun/store"
)

// stage is how far a target has come.
type stage int

const (
	wanted  stage = iota
	written       // whole, under its temporary name or held
	named
	skipped // as IfExists says
)

// Target is where a file, or a copy of it, goes.
type Target struct {
	At string
	// Folder names the place for people. It is empty if that is the file's own.
	Folder   string `json:",omitempty"`
	Path     batch.Path
	IfExists output.IfExists
	// Suffix is for KeepBoth. No two targets in a folder have the same.
	Suffix string
	// Receipt, if set, is the key under which the finished copy is remembered.
	Receipt string `json:",omitempty"`

	Stage stage `json:",omitempty"`
	// Far is set once a rename has proved to cross file systems.
	Far bool `json:",omitempty"`

	// Epoch is that of the lease under which the temporary file got its name. Idle says that the last
	// attempt has ended, so that its worker is not frozen in the middle of it.
	Epoch int64 `json:",omitempty"`
	Idle  bool  `json:",omitempty"`

	// Litter is set while a copy that was skipped after all still has its temporary file.
	Litter bool `json:",omitempty"`

	// Held is the unfinished upload, of Size bytes, that stands in for a temporary file. Replaces says
	// that it may overwrite. At any stage but written, it only waits to be dropped.
	Held     *store.PendingUpload `json:",omitempty"`
	Size     int64                `json:",omitempty"`
	Replaces bool                 `json:",omitempty"`

	claimed bool          // this attempt may write the temporary file
	untried bool          // this process wrote the copy, and has not tried to name it
	output  output.Staged // for one of a step's Outputs
	blind   bool          // the account may not look at the name
	holds   int           // how often this process has uploaded it
}

func (t *Target) String() string {
	if t.Folder == "" {
		return string(t.Path)
	}
	return strings.TrimSuffix(t.Folder, "/") + "/" + string(t.Path)
}

type placedTarget struct {
	*Target
	at batch.Place
}

// sameFolders reports whether the same paths lead to the same files in two places.
func sameFolders(a, b batch.Place) bool {
	x, y := a.Location().Place(), b.Location().Place()
	return x.TransferProtocol == y.TransferProtocol && strings.EqualFold(x.RemoteHost, y.RemoteHost) && x.Port == y.Port &&
		x.UserName == y.UserName && x.Endpoint == y.Endpoint && x.Bucket == y.Bucket && x.Share == y.Share
}

func isAbs(p string) bool { return path.IsAbs(p) || filepath.IsAbs(p) }

// name gives the written copies their names. The rename takes the temporary file away in the same
// instant, so a repeat can tell that it is done, whatever has become of the copy since.
func (s *Step) name(ctx context.Context, a *batch.Attempt, targets []placedTarget) error {
	for _, t := range targets {
		untried := t.untried
		t.untried = false
		give := s.renameTemporary
		if t.Held != nil {
			give = s.release
		}
		if err := give(ctx, a, t, untried); err != nil {
			if !batch.IsOutage(err) && ctx.Err() == nil {
				t.Stage = wanted // it may wait for days, and a temporary file that goes meanwhile is no copy
			}
			return err
		}
		a.Changed(t.at, t.Path.Dir())
		a.Checkpoint()
	}
	return nil
}

func (s *Step) renameTemporary(ctx context.Context, a *batch.Attempt, t placedTarget, untried bool) error {
	err := s.rename(ctx, a, t.at, s.temporary(t.Target), t)
	if err == nil && t.Stage == skipped {
		t.Litter = true
	}
	if errors.Is(err, fs.ErrNotExist) && !untried {
		t.Stage, err = named, nil
	}
	return err
}

// rename gives a file of the place at the target's name, or the next best that IfExists allows.
func (s *Step) rename(ctx context.Context, a *batch.Attempt, at batch.Place, from string, t placedTarget) error {
	folder, err := folderFrom(ctx, at, t.at)
	if err != nil {
		return err
	}
	try := func(replace bool) error {
		if folder == "" { // a name goes back to the server as it came
			return at.Rename(ctx, from, string(t.Path), replace)
		}
		return at.Rename(ctx, from, path.Join(folder, string(t.Path)), replace)
	}
	err = try(t.IfExists == output.Replace)
	if errors.Is(err, fs.ErrExist) && t.IfExists != output.Fail {
		var replace bool
		if replace, err = s.settle(ctx, a, t, true); err != nil || t.Stage == skipped {
			return err
		}
		err = try(replace)
	}
	if err == nil {
		t.Stage = named
	}
	return err
}

// folderFrom returns the path by which at reaches the folder of to.
func folderFrom(ctx context.Context, at, to batch.Place) (string, error) {
	if at.Ref == to.Ref {
		return "", nil
	}
	if folder := to.FullPath(""); isAbs(folder) {
		return folder, nil
	}
	if err := to.MkdirAll(ctx, ""); err != nil {
		return "", err
	}
	return to.RealPath(ctx, "")
}

// settle applies IfExists to whatever has the target's name now. It may change the name, or skip the target.
func (s *Step) settle(ctx context.Context, a *batch.Attempt, t placedTarget, taken bool) (replace bool, err error) {
	if t.IfExists == output.Replace {
		return true, nil
	}
	if !taken || t.IfExists == output.ReplaceIfNewer {
		existing, err := t.at.Stat(ctx, string(t.Path))
		switch {
		case errors.Is(err, fs.ErrNotExist), errors.Is(err, fs.ErrPermission) && !t.at.HasTwoPhaseUpload(): // a rename will tell
			return false, nil
		case err != nil:
			return false, err
		case t.IfExists == output.ReplaceIfNewer && s.Only.Modified.After(existing.Modified):
			return true, nil
		}
	}
	switch t.IfExists {
	case output.Fail:
		return false, clash(t.at, string(t.Path))
	case output.KeepBoth:
		t.Path, t.IfExists = batch.Path(paths.WithSuffix(string(t.Path), t.Suffix)), output.Fail
	default:
		t.Stage = skipped
		a.Log.Info("keeping the file that is there, as IfExists says", "path", t.String())
	}
	return false, nil
}

func clash(at batch.Place, name string) error {
	return fmt.Errorf("%s exists already, and IfExists is Fail; move it away, or choose another IfExists", at.URL(name))
}
