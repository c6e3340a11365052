// Package action is what happens to a source file itself: the journalled [Step] that copies, moves or
// deletes it, and the FileAction [Rule]s from which a source makes such steps.
package action

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/flowrun/flowrun/batch"
	"github.com/flowrun/flowrun/state"
	"github.com/flowrun/flowrun/store"
)

// Step is all that one commit does to one file. It goes by stages, each of which is durable and in the
// journal before the next begins: write the copies, give them their names, move or delete the file.
type Step struct {
	At   string `json:",omitempty"`
	Path batch.Path
	// Only is the version that the step is for. Any other is left alone, and is taken in its turn.
	// A step with no copies may leave it out.
	Only *Version `json:",omitempty"`
	// Receipt is that of the file, unless it has failed or has not been passed on yet.
	Receipt *state.ReceiptRef `json:",omitempty"`

	Copies []*Target `json:",omitempty"`
	Move   *Target   `json:",omitempty"`
	Delete bool      `json:",omitempty"`

	// Outputs are those of the file's commit that may be the file itself, under another address.
	Outputs []*Target `json:",omitempty"`
	// Probing is set before a probe is written to find that out, of them or of a target.
	Probing bool `json:",omitempty"`

	// Download is a file in the data folder that may have the content, and so save reading it again.
	Download batch.Path `json:",omitempty"`
	// History names the FileAction and the file. It is written when a step without a Receipt ends.
	History *state.Receipt `json:",omitempty"`
	// Early is set for a step before the file's outputs. It is dropped if it is refused.
	Early bool `json:",omitempty"`
	// Dropped means that all that is left to do is to clear the copies that have no name yet.
	Dropped bool `json:",omitempty"`
	// Outcome is what has become of a dropped step's file, if it was not replaced.
	Outcome state.Removal `json:",omitempty"`

	noAlias bool // no target or output is the file itself
	ended   bool
	failure error
}

// New makes an empty step, for engine.NodeType.WithSteps.
func New() batch.Step { return &Step{} }

// Kind implements batch.Step.
func (*Step) Kind() string { return "action/1" }

// Place implements batch.Step.
func (s *Step) Place() string { return s.At }

// Staged implements batch.Staged, for a step that acts on a scratch file.
func (s *Step) Staged() string { return string(s.Path) }

// OtherPlaces implements batch.MultiPlace.
func (s *Step) OtherPlaces() (refs []string) {
	for _, t := range slices.Concat(s.targets(), s.Outputs) {
		refs = append(refs, t.At)
	}
	return refs
}

// Subject implements batch.Subject.
func (s *Step) Subject() string { return subject(s.At, string(s.Path)) }

func subject(ref, path string) string { return path + "\x00" + ref }

// ReceiptRef implements batch.OnReceipt.
func (s *Step) ReceiptRef() *state.ReceiptRef { return s.Receipt }

// IsPending reports whether a step for the listed version of a file is committed and not done, and
// passes a test of its receipt.
func IsPending(ledger *batch.Ledger, at batch.Place, file store.Entry, counts func(*state.ReceiptRef) bool) bool {
	return slices.ContainsFunc(ledger.Pending(subject(at.Ref, file.Name)), func(pending batch.Step) bool {
		step, ok := pending.(*Step)
		return ok && step.Only != nil && step.Only.Is(file) && counts(step.Receipt)
	})
}

// IsDelivered implements batch.Delivery. A source's own rename or move only tidies up, and does not count.
func (s *Step) IsDelivered() bool {
	return s.Dropped || !slices.ContainsFunc(s.targets(), func(t *Target) bool {
		return t.Stage != named && t.Stage != skipped && (t != s.Move || t.Folder != "")
	})
}

// IsEmpty reports whether the step has nothing to do.
func (s *Step) IsEmpty() bool { return len(s.Copies) == 0 && s.Move == nil && !s.Delete }

func (s *Step) targets() []*Target {
	if s.Move == nil {
		return s.Copies
	}
	return append(slices.Clip(s.Copies), s.Move)
}

// Removes reports whether the step takes the file away.
func (s *Step) Removes() bool { return s.Delete || s.Move != nil && s.Move.Stage != skipped }

func (s *Step) String() string {
	name, isScratch := string(s.Path), s.At == "" && s.History != nil
	if isScratch {
		name = s.History.URL
	}
	var parts []string
	for _, t := range s.Copies {
		parts = append(parts, fmt.Sprintf("copy %s to %s", name, t))
	}
	switch {
	case s.Delete && !isScratch:
		parts = append(parts, "delete "+name)
	case s.Move != nil && s.Move.Folder == "":
		parts = append(parts, fmt.Sprintf("rename %s to %s", name, s.Move))
	case s.Move != nil:
		parts = append(parts, fmt.Sprintf("move %s to %s", name, s.Move))
	}
	return strings.Join(parts, ", then ")
}

// Do implements batch.Step. A file that is gone counts as done.
func (s *Step) Do(ctx context.Context, a *batch.Attempt) error {
	if s.Dropped {
		return s.clear(ctx, a)
	}
	if s.Early && a.Repeat { // its run is over, so the file must stay for the next
		s.Copies, s.Move, s.Delete = s.targets(), nil, false
	}
	done, err := s.advance(ctx, a)
	s.failure = err
	if err != nil {
		s.releaseTemporaries()
	}
	switch {
	case err == nil && done:
		return s.end(a, s.Removes())
	case err == nil || ctx.Err() != nil || batch.IsOutage(err):
		return err
	case s.Early:
	case errors.Is(err, store.ErrChanged):
		a.Log.Warn(fmt.Sprintf("did not %s: the file has changed since it was taken, and will be taken again as a new version", s))
		if s.mayHaveRemoved(a) {
			s.Outcome = state.RemovalUnknown
		}
	case errors.Is(err, errRewritten):
		a.Log.Warn(fmt.Sprintf("did not %s: %v", s, err))
		s.Outcome = state.RemovalGivenUp
	case errors.Is(err, errGone):
		a.Log.Warn(fmt.Sprintf("did not %s: %v", s, err))
		s.Outcome = state.Removed
	default:
		return err
	}
	// Until the journal says so, a temporary file that is gone would pass for a finished copy.
	s.Dropped = true
	a.Checkpoint()
	return nil
}

var errGone = errors.New("someone else has removed the file")

// advance carries out the next stage, and reports whether that was the last.
func (s *Step) advance(ctx context.Context, a *batch.Attempt) (done bool, err error) {
	if err := s.prepare(ctx, a); err != nil {
		return false, err
	}
	if !s.noAlias && s.Only != nil {
		if s.Probing {
			if ready, err := s.ownTemporaries(ctx, a, s.possibleAliases(a)); !ready {
				return false, err
			}
		}
		if err := s.checkAliases(ctx, a); err != nil {
			return false, err
		} else if s.Probing { // a crash must neither leave a probe behind, nor have one overwrite a copy
			s.Probing = !s.noAlias
			a.Checkpoint()
			return false, nil
		}
	}
	var unwritten, unnamed []placedTarget
	var move placedTarget
	for _, t := range s.targets() {
		to, err := a.Find(t.At)
		if err != nil {
			return false, err
		}
		placed := placedTarget{t, to}
		switch {
		case t.Leftover:
			if err := to.Remove(ctx, s.temporary(t)); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return false, err
			}
			a.Changed(to, t.Path.Dir())
		case t == s.Move && t.Stage == wanted && sameFolders(a.At, to) && !to.IsObjectStore() && !t.NeedsCopy && !t.Direct:
			move = placed
		case t.Stage == wanted, t.Stage == reserved:
			unwritten = append(unwritten, placed)
		case t.Stage == written:
			unnamed = append(unnamed, placed)
		}
	}
	switch {
	case len(unwritten) > 0:
		return false, s.write(ctx, a, unwritten)
	case len(unnamed) > 0:
		return false, s.name(ctx, a, unnamed)
	case !s.Removes():
		return true, nil
	}
	err = s.remove(ctx, a, move)
	if errors.Is(err, store.ErrCrossDevice) {
		s.Move.NeedsCopy = true
		a.Checkpoint()
		return false, nil
	}
	return true, err
}

// remove deletes the file, or renames it if there is a target.
func (s *Step) remove(ctx context.Context, a *batch.Attempt, move placedTarget) error {
	a.Changed(a.At, s.Path.Dir())
	if move.Target != nil {
		a.Changed(move.at, move.Path.Dir()) // also if an earlier run did the step, and could not sync it
	}
	now, err := s.verify(ctx, a)
	if err == nil && move.Target != nil {
		err = move.rename(ctx, a, a.At, string(s.Path))
	} else if err == nil {
		err = a.At.RemoveIf(ctx, string(s.Path), now)
	}
	if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if move.Target != nil { // what is missing may be the folder to move to
		if _, statErr := a.At.Stat(ctx, string(s.Path)); !errors.Is(statErr, fs.ErrNotExist) {
			return err
		}
		if a.Repeat {
			move.Stage = named
		}
	}
	return nil
}

// clear ends a step that was dropped.
func (s *Step) clear(ctx context.Context, a *batch.Attempt) error {
	for _, t := range s.targets() {
		to, err := a.Find(t.At)
		if err != nil {
			continue
		}
		if to.HasTwoPhaseUpload() {
			t.AbortUpload(ctx, to)
			continue
		}
		// Where the removal is refused, no file could be written either.
		if err := to.Remove(ctx, s.temporary(t)); err == nil || errors.Is(err, fs.ErrNotExist) {
			a.Changed(to, t.Path.Dir())
		} else if batch.IsOutage(err) || ctx.Err() != nil {
			return err
		}
	}
	return s.end(a, false)
}
