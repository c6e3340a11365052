// Package action is the journalled step that deletes, renames or copies a source file.
package action

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/flowrun/flowrun/batch"
	"github.com/flowrun/flowrun/nodes/kit/memory"
	"github.com/flowrun/flowrun/nodes/kit/paths"
	"github.com/flowrun/flowrun/store"
)

// Verb is what a step does to its file.
type Verb string

// The verbs.
const (
	Delete Verb = "delete"
	Rename Verb = "rename"
	Copy   Verb = "copy"
)

// Clash says what happens when the new name is taken. The zero value keeps both files.
type Clash int

// The ways to settle a clash.
const (
	KeepBoth Clash = iota + 1
	Fail
	Replace
)

// Choices implements engine.Dropdown.
func (Clash) Choices() []string { return []string{"KeepBoth", "Fail", "Replace"} }

// Version is a file as it was when it was taken.
type Version struct {
	Size     int64
	Modified time.Time
	Slack    time.Duration `json:",omitempty"`
	Digest   string        `json:",omitempty"` // of the content, if that may be read again
	// Drifts means that the server's sizes and times tell nothing.
	Drifts bool `json:",omitempty"`
}

// Is reports whether a listed file looks like this version.
func (v *Version) Is(file store.Entry) bool {
	return v.Drifts && v.Size == file.Size || file.Same(store.Entry{Size: v.Size, Modified: v.Modified, Slack: v.Slack})
}

// Step acts on one file.
type Step struct {
	Verb     Verb
	At       string `json:",omitempty"`
	Path     batch.Path
	To       batch.Path `json:",omitempty"`
	IfExists Clash      `json:",omitempty"`
	Suffix   string     `json:",omitempty"` // for KeepBoth
	// Only is the version that the step is for. Any other is left alone, and Mark is dropped so that
	// it is taken in its turn.
	Only *Version    `json:",omitempty"`
	Mark *memory.Ref `json:",omitempty"`
}

// New makes an empty step, for engine.NodeType.WithSteps.
func New() batch.Step { return &Step{} }

// Kind implements batch.Step.
func (*Step) Kind() string { return "action/1" }

// Place implements batch.Step.
func (s *Step) Place() string { return s.At }

// Subject implements batch.Subject.
func (s *Step) Subject() string { return subject(s.At, string(s.Path)) }

func subject(ref, path string) string { return path + "\x00" + ref }

// Pending reports whether steps on a file are committed and not done, and whether one of them is
// for the version that is listed now.
func Pending(ledger *batch.Ledger, at batch.Place, file store.Entry) (found, thisVersion bool) {
	for _, pending := range ledger.Pending(subject(at.Ref, file.Name)) {
		if step, ok := pending.(*Step); ok && step.Only != nil {
			found, thisVersion = true, thisVersion || step.Only.Is(file)
		}
	}
	return found, thisVersion
}

func (s *Step) String() string {
	if s.Verb == Delete {
		return fmt.Sprintf("delete %s", s.Path)
	}
	return fmt.Sprintf("%s %s to %s", s.Verb, s.Path, s.To)
}

// Do implements batch.Step. A file that is gone counts as done.
func (s *Step) Do(ctx context.Context, a *batch.Attempt) error {
	a.Changed(a.At, s.Path.Dir())
	if s.Verb != Delete {
		a.Changed(a.At, s.To.Dir()) // also if an earlier run did the step, and could not sync it
	}
	err := s.verify(ctx, a)
	if err == nil {
		err = s.act(ctx, a)
	}
	switch {
	case errors.Is(err, store.ErrChanged):
		a.Log.Warn(fmt.Sprintf("did not %s: the file has changed since it was taken, and will be taken again as a new version", s))
		if err := s.clearHalfCopy(ctx, a); err != nil || s.Mark == nil {
			return err
		}
		return s.Mark.Drop(a)
	case errors.Is(err, fs.ErrNotExist) && s.Verb != Delete:
		// What is missing may be the folder to move to.
		if _, statErr := a.At.Stat(ctx, string(s.Path)); errors.Is(statErr, fs.ErrNotExist) {
			return s.clearHalfCopy(ctx, a)
		}
	case errors.Is(err, fs.ErrNotExist):
		return nil
	}
	return err
}

// verify returns store.ErrChanged unless the file is the version that was taken. Size and time
// cannot tell where the time is rough, or after a delay in which the step may have been done and the
// name used again; then the content does.
func (s *Step) verify(ctx context.Context, a *batch.Attempt) error {
	only := s.Only
	if only == nil || only.Drifts && !a.Repeat {
		return nil
	}
	now, err := a.At.Stat(ctx, string(s.Path))
	if err != nil {
		return err
	}
	if !only.Is(now) {
		return store.ErrChanged
	}
	if only.Digest == "" || !a.Repeat && only.Slack+now.Slack == 0 && !now.Modified.IsZero() {
		return nil
	}
	digest, err := a.At.Digest(ctx, string(s.Path), now)
	if err == nil && digest != only.Digest {
		return store.ErrChanged
	}
	return err
}

func (s *Step) act(ctx context.Context, a *batch.Attempt) error {
	from := string(s.Path)
	switch s.Verb {
	case Delete:
		return a.At.Remove(ctx, from)
	case Copy:
		return s.copy(ctx, a)
	}
	err := s.rename(ctx, a, from)
	if errors.Is(err, store.ErrCrossDevice) {
		if err = s.copy(ctx, a); err == nil {
			err = a.At.Remove(ctx, from)
		}
	}
	return err
}

// rename gives a file the step's new name, or the next best that IfExists allows.
func (s *Step) rename(ctx context.Context, a *batch.Attempt, from string) error {
	err := a.At.Rename(ctx, from, string(s.To), s.IfExists == Replace)
	if errors.Is(err, fs.ErrExist) && s.IfExists != Fail {
		err = a.At.Rename(ctx, from, s.otherName(), false)
	}
	return err
}

func (s *Step) otherName() string { return paths.WithSuffix(string(s.To), s.Suffix) }
