package output

import (
	"context"
	"errors"
	"io"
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

// maxHolds bounds the uploads of one output in one attempt.
const maxHolds = 3

// hold settles the output's name and uploads its content. It leaves Held nil, and the step a plain
// Direct one, if the output is not wanted or the store cannot hold it.
func (p *publish) hold(ctx context.Context, log *slog.Logger, at, data batch.Place) error {
	wanted, replace, err := true, true, error(nil)
	if p.IfExists != Replace {
		wanted, replace, err = p.settle(ctx, log, at, data)
	} else if at.Location().TransferProtocol == store.Azure {
		_, statErr := at.Stat(ctx, string(p.To))
		replace = !errors.Is(statErr, fs.ErrNotExist)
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
	staged := paths.OnDisk(data, string(p.From))
	info, err := os.Stat(staged)
	if err != nil {
		return err
	}
	held, err := at.Hold(ctx, string(p.To), func() (io.ReadCloser, error) { return os.Open(staged) }, info.Size())
	if errors.Is(err, errors.ErrUnsupported) {
		log.Warn("the store cannot keep this upload waiting, so a crash could repeat the output", "path", p.Output(), "error", err)
		p.IfExists, p.Held = Replace, nil
		return nil
	} else if err != nil {
		return err
	}
	if held.Fragile && replace { // whoever takes the old file drops our upload with it
		held.Expires = time.Time{}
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
	if _, err := os.Stat(staged); errors.Is(err, fs.ErrNotExist) && a.MayBeDone {
		// It is published, unless someone cleared the data folder, and then the upload is all there is.
		if err = p.finish(ctx, a, true); errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrExist) {
			return nil
		}
		return err
	}
	for attempt := 1; p.Held != nil; attempt++ {
		err := p.finish(ctx, a, a.Repeat && attempt == 1)
		gone := errors.Is(err, fs.ErrNotExist)
		if err != nil && !gone && !errors.Is(err, fs.ErrExist) {
			return err
		}
		if !gone && err != nil {
			defer (&publish{To: p.To, Held: p.Held}).drop(ctx, a.At)
		}
		done := err == nil
		if !done {
			usedUp := gone && (a.MayBeDone && attempt == 1 || errors.Is(err, store.ErrMayBeDone)) && time.Now().Before(p.Held.Expires)
			if done, err = p.isPublished(ctx, a.At, data, usedUp); err != nil {
				return err
			}
		}
		if done {
			_ = os.Remove(staged) // the next run clears it otherwise
			return nil
		}
		p.Held.Expires = time.Time{} // from now on, its being gone proves nothing
		if attempt == maxHolds {
			return errors.New("someone else keeps taking its name or ending its upload; give each writer names of its own")
		}
		if gone {
			a.Log.Warn("uploading an output again, because the store no longer has its upload", "path", p.Output())
		}
		if err := p.hold(ctx, a.Log, a.At, data); err != nil {
			return err
		}
	}
	return p.send(ctx, a)
}

// finish ends the upload. After a delay it looks at the name first, for stores that ignore conditions.
func (p *publish) finish(ctx context.Context, a *batch.Attempt, late bool) error {
	if late && p.IfExists != Replace {
		if _, err := a.At.Stat(ctx, string(p.To)); err == nil {
			return fs.ErrExist
		}
	}
	return a.At.Release(ctx, string(p.To), *p.Held, p.IfExists == Replace)
}

// isPublished reports whether an upload that could not be finished had been finished before. UsedUp
// is the answer when someone may have taken the output away since.
func (p *publish) isPublished(ctx context.Context, at, data batch.Place, usedUp bool) (bool, error) {
	existing, err := at.Stat(ctx, string(p.To))
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
		return usedUp, nil
	} else if err != nil {
		return false, err
	}
	return sameContent(ctx, at, string(p.To), existing, data, string(p.From))
}

// holdEarly uploads an output, and then its marker if it has one, while the run goes on.
func (f *File) holdEarly(step, marker *publish, nameMarker func()) {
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
		step.drop(c, at)
		marker.drop(c, at)
	})
}

func (p *publish) drop(ctx context.Context, at batch.Place) {
	if p != nil && p.Held != nil {
		_ = at.Drop(ctx, string(p.To), *p.Held) // what stays is invisible
	}
}
