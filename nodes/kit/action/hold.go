package action

import (
	"context"
	"errors"
	"io/fs"

	"github.com/flowrun/flowrun/batch"
	"github.com/flowrun/flowrun/nodes/kit/output"
	"github.com/flowrun/flowrun/nodes/kit/paths"
	"github.com/flowrun/flowrun/store"
)

// hold makes a copy in a store that has no rename. An unfinished upload stands in for the temporary
// file there. Only a copy that the server cannot hold has its name at once.
func (s *Step) hold(ctx context.Context, a *batch.Attempt, source *content, t placedTarget) (err error) {
	if t.holds++; t.holds > store.MaxUploadAttempts {
		return store.ErrContested
	}
	if a.Repeat && t.IfExists != output.Replace {
		if err := s.findCopy(ctx, a, source, t); err != nil || t.Stage == named {
			return err
		}
	}
	if t.Replaces, err = s.settle(ctx, a, t, false); err != nil || t.Stage == skipped {
		return err
	}
	if source != nil {
		switch held, err := a.At.BeginCopy(ctx, source.path, source.entry, t.at.Store, string(t.Path), t.Replaces); {
		case err == nil:
			t.Stage, t.Held, t.Size, t.untried = written, &held, source.entry.Size, true
			return nil
		case !errors.Is(err, errors.ErrUnsupported):
			return err
		}
	}
	return s.upload(ctx, a, source, t)
}

// upload is hold for a copy that the server cannot both make and hold.
func (s *Step) upload(ctx context.Context, a *batch.Attempt, source *content, t placedTarget) error {
	name := string(t.Path)
	size, err := s.send(ctx, a, source, outlet{t.at, name, t.Replaces, func(open opener, size int64) error {
		held, err := t.at.BeginUpload(ctx, name, open, size, t.Replaces)
		if errors.Is(err, errors.ErrUnsupported) {
			a.Log.Warn("the store cannot keep this upload waiting, so a crash could repeat the copy", "path", t.String(), "error", err)
			return t.at.Upload(ctx, name, open, size)
		}
		if err == nil {
			t.Held = &held
		}
		return err
	}})
	switch {
	case err != nil:
		return err
	case t.Held == nil:
		return s.confirm(ctx, t, size)
	}
	t.Stage, t.Size, t.untried = written, size, true
	return nil
}

// confirm ends a copy that has its name, and whose every part the store has acknowledged. That it will
// not show the copy is no reason for another: a reader may have taken this one.
func (s *Step) confirm(ctx context.Context, t placedTarget, size int64) error {
	if s.removes() {
		err := checkSize(ctx, t.at, string(t.Path), size)
		if errors.As(err, new(wrongSize)) || batch.IsOutage(err) || err != nil && ctx.Err() != nil {
			return err
		}
	}
	t.Stage, t.Held = named, nil
	return nil
}

// release finishes a held copy. If its name is taken, or the store has lost it, it is wanted again.
func (s *Step) release(ctx context.Context, a *batch.Attempt, t placedTarget, untried bool) error {
	done, err := t.at.CompleteUpload(ctx, string(t.Path), *t.Held, store.CompleteOptions{Replace: t.Replaces, Late: !untried, MayBeDone: !untried,
		IsOurs: func(existing store.Entry) (bool, error) {
			return s.isCopy(ctx, &content{a.At, string(s.Path), s.Only.entry()}, content{t.at, string(t.Path), existing}, t.Size)
		}})
	if done {
		return s.confirm(ctx, t, t.Size)
	} else if err == nil {
		t.Stage = wanted
	}
	return err
}

// dropHeld gives an upload up. The journal has to say first that it is not wanted, since one that is
// gone would pass for a finished copy.
func (t placedTarget) dropHeld(ctx context.Context) {
	t.at.AbortUpload(ctx, string(t.Path), t.Held)
	t.Held = nil
}

// findCopy looks whether an earlier attempt has left the copy, under either of its names.
func (s *Step) findCopy(ctx context.Context, a *batch.Attempt, source *content, t placedTarget) error {
	size := s.Only.Size
	if a.At.Location().TransferMode == store.ASCII {
		size = -1
	}
	for _, name := range []string{string(t.Path), paths.WithSuffix(string(t.Path), t.Suffix)} {
		existing, err := t.at.Stat(ctx, name)
		found := false
		if err == nil {
			found, err = s.isCopy(ctx, source, content{t.at, name, existing}, size)
		}
		if found {
			t.Path, t.Stage = batch.Path(name), named
			return nil
		} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// isCopy reports whether an object has the file's content, whose size is -1 if that is unknown.
func (s *Step) isCopy(ctx context.Context, source *content, object content, size int64) (bool, error) {
	if size >= 0 && object.entry.Size != size {
		return false, nil
	}
	if s.Only.Digest == "" && source != nil {
		ours, err := source.at.Digest(ctx, source.path, source.entry)
		if errors.Is(err, fs.ErrNotExist) {
			return false, errGone
		} else if err != nil {
			return false, err
		}
		s.Only.Digest = ours
	}
	theirs, err := object.at.Digest(ctx, object.path, object.entry)
	return err == nil && theirs == s.Only.Digest, err
}
