package action

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/flowrun/flowrun/batch"
	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/nodes/kit/output"
	"github.com/flowrun/flowrun/nodes/kit/placement"
)

// stage is how far a target has come. The numbers are journalled.
type stage int

const (
	wanted   stage = iota
	written        // whole, under its temporary name or as an unfinished upload
	named          // done
	skipped        // as IfExists says
	reserved       // Direct, and its name is settled: whatever has that name now is an earlier attempt's
)

// Target is where a file, or a copy of it, goes.
type Target struct {
	placement.Target
	// Folder names the place for people. It is empty if that is the file's own.
	Folder string `json:",omitempty"`
	// CopiedKey, if set, is the key in firstCopies under which the finished copy is remembered.
	CopiedKey string `json:"Receipt,omitempty"`

	Stage stage `json:",omitempty"`
	// NeedsCopy is set once a rename has proved unable to move the file, as between file systems.
	NeedsCopy bool `json:"Far,omitempty"`
	// Size is that of the unfinished upload. At any stage but written, such an upload only waits to be aborted.
	Size int64 `json:",omitempty"`
	// Leftover is set while a temporary file that is no longer wanted may still exist.
	Leftover bool `json:"Litter,omitempty"`

	// Epoch is that of the lease under which the temporary file got its name. Idle says that the last
	// attempt has ended, so that its worker is not paused in the middle of it.
	Epoch int64 `json:",omitempty"`
	Idle  bool  `json:",omitempty"`

	ownsTemporary bool          // this attempt may write the temporary file
	untried       bool          // this process wrote the copy, and has not tried to name it
	output        output.Staged // for one of a step's Outputs
	refusal       error         // of the rename, until the temporary file has been removed
	writeOnly     bool          // the account may not look at the name
}

// NewTarget returns a new name for a file in its own place, which keeps both files if it is taken.
func NewTarget(c *engine.Call, at batch.Place, name string) *Target {
	return &Target{Target: placement.Target{At: at.Ref, Path: batch.Path(name), IfExists: placement.KeepBoth, Suffix: placement.Suffix(c)}}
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
		x.UserName == y.UserName && x.Endpoint == y.Endpoint && x.Bucket == y.Bucket && x.Share == y.Share && x.JumpHost == y.JumpHost
}

// name gives the written copies their names.
func (s *Step) name(ctx context.Context, a *batch.Attempt, targets []placedTarget) error {
	for _, t := range targets {
		untried := t.untried
		t.untried = false
		give := s.renameTemporary
		if t.Upload != nil {
			give = s.completeUpload
		}
		err := give(ctx, a, t, untried)
		// The step may now wait for days, and a temporary file that goes meanwhile must not pass for a
		// copy. An upload that an earlier attempt may have completed stays, since it alone can tell.
		if placement.IsRefusal(ctx, err) && (untried || t.Upload == nil) {
			t.Stage = wanted
			if t.Upload == nil { // the journal must know before the temporary file is removed
				t.refusal = placement.SuggestDirect(t.at, err)
				a.Checkpoint()
				return nil
			}
		}
		if err != nil {
			return err
		}
		a.Changed(t.at, t.Path.Dir())
		a.Checkpoint()
	}
	return nil
}

func (s *Step) renameTemporary(ctx context.Context, a *batch.Attempt, t placedTarget, untried bool) error {
	err := t.rename(ctx, a, t.at, s.temporary(t.Target))
	t.Leftover = t.Stage == skipped
	if errors.Is(err, fs.ErrNotExist) && !untried {
		t.Stage, err = named, nil
	}
	return err
}

// rename gives the target's name to a file of the place from, unless IfExists skips it.
func (t placedTarget) rename(ctx context.Context, a *batch.Attempt, from batch.Place, file string) error {
	renamed, err := t.Rename(ctx, a.Log, from, file, t.at)
	if renamed {
		t.Stage = named
	} else if err == nil {
		t.Stage = skipped
	}
	return err
}

// settle applies IfExists before the copy is written, and reports whether that is still to be done.
func (t placedTarget) settle(ctx context.Context, a *batch.Attempt) (bool, error) {
	isWanted, err := t.Settle(ctx, a.Log, t.at)
	if !isWanted && err == nil {
		t.Stage = skipped
	}
	return isWanted, err
}

// prepare clears what the last stage has left, and fails if that stage was refused.
func (s *Step) prepare(ctx context.Context, a *batch.Attempt) error {
	for _, t := range s.targets() {
		to, err := a.Find(t.At)
		if err != nil {
			return err
		}
		if refusal := t.refusal; refusal != nil {
			t.refusal = nil
			s.discardTemporary(ctx, a, placedTarget{t, to})
			return refusal
		}
		if t.Stage != written {
			t.AbortUpload(ctx, to)
		}
		if t.IfExists == placement.ReplaceIfNewer {
			t.Modified = s.Only.Modified
		}
		s.becomeDirect(ctx, a, placedTarget{t, to})
	}
	return nil
}

// becomeDirect lets a FileAction that has been given Direct finish the copies that it left pending.
func (s *Step) becomeDirect(ctx context.Context, a *batch.Attempt, t placedTarget) {
	if t.Direct || t.Stage != wanted || t.Folder == "" {
		return
	}
	t.Direct = slices.ContainsFunc(a.Nodes(), func(node any) bool {
		actor, ok := node.(Actor)
		return ok && actor.rule().isDirectTo(t.at)
	})
	if t.Direct {
		s.discardTemporary(ctx, a, t)
	}
}

// discardTemporary removes a temporary file where the account may. Elsewhere, the next attempt overwrites it.
func (s *Step) discardTemporary(ctx context.Context, a *batch.Attempt, t placedTarget) {
	if t.at.Remove(ctx, s.temporary(t.Target)) == nil {
		a.Changed(t.at, t.Path.Dir())
	}
}
