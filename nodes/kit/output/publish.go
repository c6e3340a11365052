package output

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"

	"github.com/flowrun/flowrun/batch"
	"github.com/flowrun/flowrun/nodes/kit/placement"
	"github.com/flowrun/flowrun/store"
)

// publish is the step that gives a staged file its name.
type publish struct {
	placement.Target
	// From is the staged file. It lies in the target's place or, if the target is Direct, in the data folder.
	From batch.Path
	// Skipped is set for a Direct output that IfExists has turned down.
	Skipped bool `json:",omitempty"`
	// Lost is set when someone else removed the staged file, so that a repeat does not take that for success.
	Lost bool `json:",omitempty"`

	at     *store.Store // nil for the data folder; only for naming the output
	growth *growth      // nil if the staged file was whole from the start
	isNew  bool         // this process has published it, under a name that was free
	// rejects says that the file has rejected rows. It is needed only before the commit.
	rejects bool
}

// UnmarshalJSON also reads the first release's steps, which have To in place of Path, and no Skipped.
func (p *publish) UnmarshalJSON(data []byte) error {
	type fields publish
	stored := struct {
		*fields
		To batch.Path
	}{fields: (*fields)(p)}
	err := json.Unmarshal(data, &stored)
	if stored.To != "" {
		p.Path, p.Skipped = stored.To, p.Direct && p.Upload == nil && p.IfExists == placement.Skip
	}
	return err
}

func (*publish) Kind() string     { return "publish/1" }
func (p *publish) Place() string  { return p.At }
func (p *publish) Staged() string { return string(p.From) }
func (p *publish) String() string { return "publish " + p.Output() }

// HoldsRejects implements batch.Rejects.
func (p *publish) HoldsRejects() bool { return p.rejects }

func (p *publish) Output() string {
	if p.at == nil {
		return "/" + string(p.Path)
	}
	return p.at.URL(string(p.Path))
}

func (p *publish) Do(ctx context.Context, a *batch.Attempt) error {
	if p.At != "" {
		p.at = a.At.Store
	}
	a.Changed(a.At, p.Path.Dir())
	switch {
	case p.Upload != nil:
		return p.completeUpload(ctx, a)
	case p.Direct:
		return p.sendDirect(ctx, a)
	}
	return p.rename(ctx, a)
}

const startOver = "give this commit up with flowrun state abandon, and have the source file taken again with flowrun state forget"

func (p *publish) rename(ctx context.Context, a *batch.Attempt) error {
	from := string(p.From)
	a.Changed(a.At, p.From.Dir())
	renamed, err := p.Rename(ctx, a.Log, a.At, from, a.At)
	p.isNew = renamed && !p.Replaces
	if err == nil && !renamed {
		err = a.At.Remove(ctx, from)
	}
	if !errors.Is(err, fs.ErrNotExist) {
		if placement.IsRefusal(ctx, err) && isDirectNow(a) {
			return p.sendTemporaryAgain(ctx, a)
		}
		return placement.SuggestDirect(a.At, err)
	}
	if _, statErr := a.At.Stat(ctx, from); !errors.Is(statErr, fs.ErrNotExist) && !errors.Is(statErr, fs.ErrPermission) {
		return err
	}
	if a.MayBeDone && !p.Lost {
		return nil
	}
	p.Lost = true
	return fmt.Errorf("someone else removed its temporary file %s; set StagingFolder to a folder that nobody else clears, %s", a.At.URL(from), startOver)
}

// settleEarly fixes the output's name before the commit.
func (p *publish) settleEarly(ctx context.Context, log *slog.Logger, at batch.Place) error {
	wanted, err := p.Settle(ctx, log, at)
	p.Skipped = p.Direct && !wanted && err == nil
	return err
}
