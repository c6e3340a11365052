package output

import (
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"time"

	"github.com/flowrun/flowrun/batch"
	"github.com/flowrun/flowrun/nodes/kit/paths"
	"github.com/flowrun/flowrun/store"
)

// S3 and Azure have no rename, and a copy followed by a delete could be repeated. So there an output is
// uploaded to its own name before the commit, and the upload is left unfinished. Finishing it is the
// publish: that uses the upload up in the same instant, as a rename does a staged file. The content also
// stays in the data folder until then, since an upload can neither change its name nor be read back.

// hold settles the output's name and uploads its content. It leaves Held nil, and the step a plain
// Direct one, if the output is not wanted or the store cannot hold it.
func (p *publish) hold(ctx context.Context, log *slog.Logger, at, data batch.Place) error {
	wanted, replace, err := true, true, error(nil)
	if p.IfExists != Replace {
		wanted, replace, err = p.settle(ctx, log, at, data)
	}
	switch {
	case errors.Is(err, fs.ErrPermission): // an account that may only write; the store will mind a clash
	case err != nil:
		return err
	case !wanted:
		p.IfExists, p.Held = Skip, nil
		return nil
	case replace:
		p.IfExists = Replace
	}
	open, size, err := p.content(paths.OnDisk(data, string(p.From)))
	if err != nil {
		return err
	}
	held, err := at.BeginUpload(ctx, string(p.To), open, size, p.IfExists == Replace)
	if errors.Is(err, errors.ErrUnsupported) {
		log.Warn("the store cannot keep this upload waiting, so a crash could repeat the output", "path", p.Output(), "error", err)
		p.IfExists, p.Held = Replace, nil
		return nil
	} else if err != nil {
		return err
	}
	p.Held = &held
	return nil
}

// release publishes a held output, and uploads it again if its name is taken or the store has lost it.
func (p *publish) release(ctx context.Context, a *batch.Attempt) error {
	data, err := a.Find("")
	if err != nil {
		return err
	}
	staged := paths.OnDisk(data, string(p.From))
	// Without its staged file it is published, unless someone cleared the data folder. Then the upload is all there is.
	_, err = os.Stat(staged)
	cleared := errors.Is(err, fs.ErrNotExist) && a.MayBeDone
	for holds := 1; p.Held != nil; holds++ {
		p.isNew = p.IfExists != Replace
		done, err := a.At.CompleteUpload(ctx, string(p.To), *p.Held, store.CompleteOptions{
			Replace: p.IfExists == Replace, Late: a.Repeat && holds == 1, MayBeDone: a.MayBeDone && holds == 1,
			IsOurs: func(existing store.Entry) (bool, error) {
				if p.isNew = false; cleared {
					return true, nil
				}
				return sameContent(ctx, a.At, string(p.To), existing, data, string(p.From))
			}})
		if err != nil {
			return err
		} else if done || cleared {
			_ = os.Remove(staged) // the next run clears it otherwise
			return nil
		}
		p.Held.Expires = time.Time{} // from now on, its being gone proves nothing
		defer a.At.AbortUpload(ctx, string(p.To), p.Held)
		if holds == store.MaxUploadAttempts {
			return store.ErrContested
		}
		a.Log.Warn("uploading an output again, because its name was taken or the store lost its upload", "path", p.Output())
		if err := p.hold(ctx, a.Log, a.At, data); err != nil {
			return err
		}
	}
	p.isNew = false
	return p.send(ctx, a)
}

// holdEarly uploads an output, and then its marker if it has one, while the run goes on.
func (f *File) holdEarly(step, marker *publish, nameMarker func()) error {
	if f.original != nil { // it is too large to wait for its copy
		step.growth = &growth{f.size, make(chan struct{})}
		defer close(step.growth.ended)
	}
	c, at, data := f.call, f.target.at, f.call.Ledger().Data
	wait := f.inBackground(func() error {
		if err := step.hold(c, c.Log(), at, data); err != nil || marker == nil {
			return err
		}
		nameMarker()
		return marker.hold(c, c.Log(), at, data)
	})
	f.release = append(f.release, func() {
		_ = wait() // the commit reports it
		at.AbortUpload(c, string(step.To), step.Held)
		if marker != nil {
			at.AbortUpload(c, string(marker.To), marker.Held)
		}
	})
	if f.original == nil {
		return nil
	}
	return f.copyOriginal()
}
