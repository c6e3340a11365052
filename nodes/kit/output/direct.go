package output

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/flowrun/flowrun/batch"
	"github.com/flowrun/flowrun/nodes/kit/paths"
	"github.com/flowrun/flowrun/nodes/kit/placement"
	"github.com/flowrun/flowrun/store"
)

// sendDirect uploads a Direct output. The staged file goes last, so a repeat sends it again rather than never.
func (p *publish) sendDirect(ctx context.Context, a *batch.Attempt) error {
	data, err := a.Find("")
	if err != nil {
		return err
	}
	staged := paths.OnDisk(data, string(p.From))
	open, size, err := p.content(staged)
	if errors.Is(err, fs.ErrNotExist) && a.MayBeDone {
		return nil
	}
	if err == nil && !p.Skipped {
		err = p.send(ctx, a, open, size)
	}
	if err != nil {
		return err
	}
	p.isNew = p.WasFree()
	return os.Remove(staged)
}

func (p *publish) send(ctx context.Context, a *batch.Attempt, open placement.Opener, size int64) error {
	written, err := p.WriteDirect(ctx, a.Log, a.At, func() error { return p.Send(ctx, a.At, string(p.Path), open, size) })
	if !written {
		return err
	}
	return a.At.Sync(ctx, []string{string(p.Path), p.Path.Dir()})
}

func (d *Destination) isDirectTo(at batch.Place) bool {
	return d.Direct && d.Connection.Location != nil && placement.IsAt(d.Connection.Location, at)
}

// isDirectNow reports whether the flow, as it is now, writes Direct to the step's place.
func isDirectNow(a *batch.Attempt) bool {
	return slices.ContainsFunc(a.Nodes(), func(node any) bool {
		writer, ok := node.(interface{ isDirectTo(batch.Place) bool })
		return ok && writer.isDirectTo(a.At)
	})
}

// sendTemporaryAgain publishes an output whose temporary file the server will not rename, by reading that
// back and uploading it under the final name.
func (p *publish) sendTemporaryAgain(ctx context.Context, a *batch.Attempt) error {
	from := string(p.From)
	scratch, _, err := a.Scratch()
	if err != nil {
		return err
	}
	defer os.Remove(scratch.Name())
	defer scratch.Close()
	_, err = a.At.Download(ctx, from, store.Entry{Size: -1}, scratch)
	if placement.IsRefusal(ctx, err) {
		return fmt.Errorf("its temporary file can be neither renamed nor read back (%w); %s", err, startOver)
	} else if err != nil {
		return err
	}
	open, size, err := p.content(scratch.Name())
	if err != nil {
		return err
	}
	wanted, err := p.Settle(ctx, a.Log, a.At)
	if wanted {
		err = p.send(ctx, a, open, size)
	}
	if err == nil {
		_ = a.At.Remove(ctx, from) // if it stays, the clearing of the staging area says so
	}
	return err
}
