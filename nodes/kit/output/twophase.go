package output

import (
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"math"
	"os"
	"time"

	"github.com/flowrun/flowrun/batch"
	"github.com/flowrun/flowrun/nodes/kit/paths"
	"github.com/flowrun/flowrun/store"
)

// On S3 and Azure an output is an unfinished upload from before the commit, and completing that is the
// publish. The content also stays in the data folder until then, since an upload can neither change its
// name nor be read back.

// beginUpload settles the output's name and uploads its content. It leaves a plain Direct step if the
// output is not wanted, or the store cannot keep an upload waiting.
func (p *publish) beginUpload(ctx context.Context, log *slog.Logger, at, data batch.Place) error {
	if err := p.settleEarly(ctx, log, at); err != nil {
		return err
	}
	if p.Skipped {
		p.Upload = nil
		return nil
	}
	open, size, err := p.content(paths.OnDisk(data, string(p.From)))
	if err != nil {
		return err
	}
	return p.BeginUpload(ctx, log, at, open, size)
}

// completeUpload publishes the output, and uploads it again if its name is taken or the store has lost it.
func (p *publish) completeUpload(ctx context.Context, a *batch.Attempt) error {
	data, err := a.Find("")
	if err != nil {
		return err
	}
	from := string(p.From)
	staged, err := data.Stat(ctx, from)
	// Without its staged file it is published, unless someone cleared the data folder. Then the upload is all there is.
	cleared := errors.Is(err, fs.ErrNotExist) && a.MayBeDone
	if errors.Is(err, fs.ErrNotExist) {
		staged.Size = math.MaxInt64 // no object can be compared with it
	} else if err != nil {
		return err
	}
	how := store.CompleteOptions{Late: a.Repeat, MayBeDone: a.MayBeDone}
	for p.Upload != nil {
		p.isNew = !how.Late && !p.Replaces
		done, err := p.CompleteUpload(ctx, a.At, how, staged.Size, func() (string, error) { return data.Digest(ctx, from, staged) })
		if err != nil {
			return err
		} else if done || cleared {
			_ = os.Remove(paths.OnDisk(data, from)) // the next run clears it otherwise
			return nil
		}
		how.Late, how.MayBeDone = false, false
		p.Upload.Expires = time.Time{} // from now on, its being gone proves nothing
		defer a.At.AbortUpload(ctx, string(p.Path), p.Upload)
		a.Log.Warn("uploading an output again, because its name was taken or the store lost its upload", "path", p.Output())
		if err := p.beginUpload(ctx, a.Log, a.At, data); err != nil {
			return err
		}
	}
	return p.sendDirect(ctx, a)
}

// beginUploads uploads an output, and then its marker if it has one, while the run goes on.
func (f *File) beginUploads(step, marker *publish, nameMarker func()) error {
	if f.original != nil { // it is too large to wait for its copy
		step.growth = &growth{f.size, make(chan struct{})}
		defer close(step.growth.ended)
	}
	c, at, data := f.call, f.target.at, f.call.Ledger().Data
	uploads := f.uploads()
	wait := f.inBackground(func() error {
		if err := step.beginUpload(c, c.Log(), at, data); err != nil || marker == nil {
			return err
		}
		nameMarker()
		return marker.beginUpload(c, c.Log(), at, data)
	})
	f.release = append(f.release, func() {
		_ = wait()                     // the commit reports it
		_ = uploads.try(func() error { // an upload that stays is invisible
			ctx, cancel := context.WithTimeout(c, at.Location().Timeout())
			defer cancel()
			step.AbortUpload(ctx, at)
			if marker != nil {
				marker.AbortUpload(ctx, at)
			}
			return store.Transient(ctx.Err())
		})
	})
	if f.original == nil {
		return nil
	}
	return f.copyOriginal()
}
