package action

import (
	"context"
	"errors"
	"io/fs"

	"github.com/flowrun/flowrun/batch"
	"github.com/flowrun/flowrun/nodes/kit/placement"
	"github.com/flowrun/flowrun/store"
)

// beginUpload makes a copy in a store that has no rename, as an unfinished upload. The server fills that
// if it can. If the store cannot keep an upload waiting, the target is left Direct.
func (s *Step) beginUpload(ctx context.Context, a *batch.Attempt, source *content, t placedTarget) error {
	if source != nil {
		upload, err := a.At.BeginCopy(ctx, source.path, source.entry, t.at.Store, string(t.Path), t.Replaces)
		if err == nil {
			t.Stage, t.Upload, t.Size, t.untried = written, &upload, source.entry.Size, true
		}
		if !errors.Is(err, errors.ErrUnsupported) {
			return err
		}
	}
	size, err := s.relay(ctx, a, source, t.at, func(open placement.Opener, size int64) error {
		return t.BeginUpload(ctx, a.Log, t.at, open, size)
	})
	if err == nil && t.Upload != nil {
		t.Stage, t.Size, t.untried = written, size, true
	}
	return err
}

// completeUpload gives a copy its name. If that is taken, or the store has lost the upload, the copy is wanted again.
func (s *Step) completeUpload(ctx context.Context, a *batch.Attempt, t placedTarget, untried bool) error {
	done, err := t.CompleteUpload(ctx, t.at, store.CompleteOptions{Late: !untried, MayBeDone: !untried}, t.Size, func() (string, error) {
		if s.Only.Digest != "" {
			return s.Only.Digest, nil
		}
		digest, err := a.At.Digest(ctx, string(s.Path), s.Only.entry())
		if errors.Is(err, fs.ErrNotExist) {
			err = errGone
		}
		return digest, err
	})
	if done {
		return s.confirm(ctx, t, t.Size)
	} else if err == nil {
		t.Stage = wanted
	}
	return err
}
