package output

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"time"

	"github.com/flowrun/flowrun/batch"
	"github.com/flowrun/flowrun/nodes/kit/paths"
	"github.com/flowrun/flowrun/store"
)

// publish is the step that gives a staged file its name. The rename takes the staged file away in
// the same instant, so a repeat can tell that it is done, whatever has become of the output since.
type publish struct {
	At       string `json:",omitempty"`
	From, To batch.Path
	IfExists IfExists
	Suffix   string    `json:",omitempty"` // for KeepBoth
	Modified time.Time `json:",omitzero"`  // for ReplaceIfNewer
	Marker   bool      `json:",omitempty"`
	// Direct means that From is in the data folder, and is uploaded instead of renamed.
	Direct bool `json:",omitempty"`
	// Held is the unfinished upload of a Direct output, where the store has such a thing.
	Held *store.PendingUpload `json:",omitempty"`
	// Lost is set when someone else removed the staged file, so that a repeat does not take that for success.
	Lost bool `json:",omitempty"`

	at     *store.Store // nil for the data folder; only for naming the output
	growth *growth      // nil if the staged file was whole from the start
	isNew  bool         // this process has published it, under a name that was free
}

func (*publish) Kind() string     { return "publish/1" }
func (p *publish) Place() string  { return p.At }
func (p *publish) Staged() string { return string(p.From) }
func (p *publish) String() string { return "publish " + p.Output() }

func (p *publish) Output() string {
	if p.at == nil {
		return "/" + string(p.To)
	}
	return p.at.URL(string(p.To))
}

func (p *publish) Do(ctx context.Context, a *batch.Attempt) error {
	if p.At != "" {
		p.at = a.At.Store
	}
	a.Changed(a.At, p.To.Dir())
	if p.Held != nil {
		return p.release(ctx, a)
	}
	if p.Direct {
		return p.send(ctx, a)
	}
	a.Changed(a.At, p.From.Dir())
	err := p.rename(ctx, a)
	if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if _, statErr := a.At.Stat(ctx, string(p.From)); !errors.Is(statErr, fs.ErrNotExist) {
		return err
	}
	if a.MayBeDone && !p.Lost {
		return nil
	}
	p.Lost = true
	return fmt.Errorf("someone else removed its temporary file %s; set StagingFolder to a folder that nobody else clears, "+
		"give this commit up with flowrun state abandon, and have the source file taken again with flowrun state forget", a.At.URL(string(p.From)))
}

func (p *publish) rename(ctx context.Context, a *batch.Attempt) error {
	from := string(p.From)
	err := a.At.Rename(ctx, from, string(p.To), p.IfExists == Replace)
	if !errors.Is(err, fs.ErrExist) {
		p.isNew = err == nil && p.IfExists != Replace
		return err
	}
	wanted, replace, err := p.settle(ctx, a.Log, a.At, a.At)
	if err != nil {
		return err
	}
	if !wanted {
		return a.At.Remove(ctx, from)
	}
	return a.At.Rename(ctx, from, string(p.To), replace)
}

// send uploads a Direct output. The staged copy goes last, so a repeat sends it again rather than never.
func (p *publish) send(ctx context.Context, a *batch.Attempt) error {
	data, err := a.Find("")
	if err != nil {
		return err
	}
	staged := paths.OnDisk(data, string(p.From))
	open, size, err := p.content(staged)
	if errors.Is(err, fs.ErrNotExist) && a.MayBeDone {
		return nil
	}
	if err == nil && p.IfExists != Skip {
		err = a.At.Upload(ctx, string(p.To), open, size)
		if err == nil {
			err = a.At.Sync(ctx, []string{string(p.To), p.To.Dir()})
		}
	}
	if err != nil {
		return err
	}
	return os.Remove(staged)
}

// settleEarly fixes the output's name before the commit.
func (p *publish) settleEarly(ctx context.Context, log *slog.Logger, at, data batch.Place) error {
	if p.IfExists == Replace {
		return nil
	}
	if !p.Direct {
		_, _, err := p.settle(ctx, log, at, at)
		return err
	}
	wanted, _, err := p.settle(ctx, log, at, data)
	if p.IfExists = Replace; !wanted {
		p.IfExists = Skip
	}
	return err
}

// settle applies IfExists to whatever has the output's name now. It may change the name.
func (p *publish) settle(ctx context.Context, log *slog.Logger, at, stagedAt batch.Place) (wanted, replace bool, err error) {
	existing, err := at.Stat(ctx, string(p.To))
	if errors.Is(err, fs.ErrNotExist) {
		return true, false, nil
	} else if err != nil {
		return false, false, err
	}
	switch p.IfExists {
	case Fail:
		return false, false, fmt.Errorf("%s exists already, and IfExists is Fail; move it away, or choose another IfExists", p.Output())
	case KeepBoth:
		p.keepBoth(log)
		return true, false, nil
	case ReplaceIfNewer:
		if p.Modified.IsZero() || p.Modified.After(existing.Modified) {
			return true, true, nil
		}
	}
	if !p.Marker {
		log.Info("keeping the file that is there, as IfExists says", "path", p.Output())
	}
	return false, false, nil
}

func (p *publish) keepBoth(log *slog.Logger) {
	taken := p.Output()
	p.To, p.IfExists = batch.Path(paths.WithSuffix(string(p.To), p.Suffix)), KeepBoth
	log.Info("the output's name is taken, so it gets a suffix", "taken", taken, "path", p.Output())
}

func sameContent(ctx context.Context, at batch.Place, path string, existing store.Entry, stagedAt batch.Place, stagedPath string) (bool, error) {
	staged, err := stagedAt.Stat(ctx, stagedPath)
	if err != nil || existing.Kind != store.File || staged.Size != existing.Size || at.Location().SequentialReads {
		return false, err
	}
	ours, err := stagedAt.Digest(ctx, stagedPath, staged)
	if err != nil {
		return false, err
	}
	// A file that cannot be read, as in a drop folder, counts as different, which loses nothing.
	theirs, err := at.Digest(ctx, path, existing)
	return err == nil && ours == theirs, nil
}
