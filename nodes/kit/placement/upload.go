package placement

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"log/slog"

	"github.com/flowrun/flowrun/batch"
	"github.com/flowrun/flowrun/store"
)

// Opener returns a file's content from its start, once for each attempt to send it.
type Opener = func() (io.ReadCloser, error)

// BeginUpload sends the content as an unfinished upload, after [Target.Settle]. If the store cannot keep
// one waiting, Upload stays nil and the target becomes Direct.
func (t *Target) BeginUpload(ctx context.Context, log *slog.Logger, at batch.Place, open Opener, size int64) error {
	upload, err := at.BeginUpload(ctx, string(t.Path), open, size, t.Replaces)
	switch {
	case errors.Is(err, errors.ErrUnsupported):
		log.Warn("the store cannot keep this upload waiting, so a crash could repeat the file", "path", at.URL(string(t.Path)), "error", err)
		t.Upload, t.Direct, t.Exclusive = nil, true, !t.Replaces && !t.seenFree
	case err != nil:
		return err
	default:
		t.Upload = &upload
	}
	return nil
}

// CompleteUpload makes the unfinished upload the file, and reports whether that has happened, now or
// before. If not, the name is taken or the store has lost the upload, and the caller starts again at Settle.
// If an earlier attempt may have succeeded, the content's size and digest tell whose file has the name.
func (t *Target) CompleteUpload(ctx context.Context, at batch.Place, how store.CompleteOptions, size int64, digest func() (string, error)) (done bool, err error) {
	how.Replace = t.Replaces || t.IfExists == Replace
	how.IsOurs = func(existing store.Entry) (bool, error) {
		if size >= 0 && existing.Size != size {
			return false, nil
		}
		ours, err := digest()
		if err != nil {
			return false, err
		}
		theirs, err := at.Digest(ctx, string(t.Path), existing)
		return err == nil && theirs == ours, err
	}
	done, err = at.CompleteUpload(ctx, string(t.Path), *t.Upload, how)
	t.taken = errors.Is(err, fs.ErrExist)
	if done || err != nil && !t.taken {
		return done, err
	}
	t.lostUploads++
	if t.lostUploads >= store.MaxUploadAttempts {
		return false, store.ErrContested
	}
	return false, nil
}

// AbortUpload discards the unfinished upload, if there is one. The journal must no longer count on it,
// since an upload that is gone passes for a file that was delivered.
func (t *Target) AbortUpload(ctx context.Context, at batch.Place) {
	at.AbortUpload(ctx, string(t.Path), t.Upload)
	t.Upload = nil
}
