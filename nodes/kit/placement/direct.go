package placement

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"reflect"

	"github.com/flowrun/flowrun/batch"
	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/store"
)

const useDirect = "if the server forbids renaming or names such as .flowrun-1.tmp, set Direct to true"

// IsRefusal reports whether err is an answer, rather than an outage or the end of the run.
func IsRefusal(ctx context.Context, err error) bool {
	return err != nil && !batch.IsOutage(err) && ctx.Err() == nil
}

// SuggestDirect adds that remedy to a server's refusal of a temporary file or its rename.
func SuggestDirect(at batch.Place, err error) error {
	if errors.Is(err, fs.ErrPermission) && at.Location().TransferProtocol != store.Local {
		return fmt.Errorf("%w; %s", err, useDirect)
	}
	return err
}

// UploadTemporary sends content to a temporary name.
func UploadTemporary(ctx context.Context, at batch.Place, name string, open Opener, size int64) error {
	return SuggestDirect(at, at.Upload(ctx, name, open, size))
}

// Write calls write, which puts the file at Path. A folder that hides its files may refuse a taken name
// without saying why, so for KeepBoth a refusal there is tried once more, with the suffix.
func (t *Target) Write(ctx context.Context, log *slog.Logger, at batch.Place, write func() error) error {
	refusal := write()
	explained := errors.Is(refusal, fs.ErrNotExist) || errors.Is(refusal, fs.ErrExist) || errors.Is(refusal, store.ErrChanged)
	if t.IfExists != KeepBoth || !IsRefusal(ctx, refusal) || explained {
		return refusal
	}
	if _, err := at.Stat(ctx, string(t.Path)); !errors.Is(err, fs.ErrPermission) {
		return refusal
	}
	plain := t.Path
	t.addSuffix(log, at)
	err := write()
	if !IsRefusal(ctx, err) {
		return err
	}
	t.Path = plain
	if errors.Is(err, fs.ErrNotExist) { // what has the name may be this file, which an earlier attempt renamed
		return err
	}
	return refusal
}

// WriteDirect is Write for a Direct target, whose write uses [Target.Send]. It reports false if the
// store has refused the name as taken, and IfExists keeps the file that is there.
func (t *Target) WriteDirect(ctx context.Context, log *slog.Logger, at batch.Place, write func() error) (written bool, err error) {
	err = t.Write(ctx, log, at, write)
	if !t.Exclusive || !errors.Is(err, fs.ErrExist) {
		return err == nil, err
	}
	t.taken = true
	if wanted, err := t.Settle(ctx, log, at); !wanted {
		return false, err
	}
	t.Exclusive = false // the name is now this run's own, or may be replaced
	err = write()
	return err == nil, err
}

// Send uploads the content to name, which is Path or a temporary name.
func (t *Target) Send(ctx context.Context, at batch.Place, name string, open Opener, size int64) error {
	if t.Exclusive {
		return at.UploadNew(ctx, name, open, size)
	}
	return at.Upload(ctx, name, open, size)
}

type checkedForHiding map[string]bool // by the Ref of a place

// WarnIfHidden warns, once in a run, if a Direct file may overwrite another because the account cannot look at name.
func WarnIfHidden(c *engine.Call, at batch.Place, name string, ifExists IfExists) {
	checked := engine.PerRunMap[checkedForHiding](c)
	if ifExists == Replace || checked[at.Ref] {
		return
	}
	checked[at.Ref] = true
	if _, err := at.Stat(c, name); errors.Is(err, fs.ErrPermission) {
		c.Log().Warn("the account cannot see whether a name is taken, so Direct may overwrite a file; "+
			"give each file a name of its own, and set IfExists to Replace", "folder", at.URL(""))
	}
}

// IsAt reports whether a node's location is the place at. A folder that an expression picks may be any.
func IsAt(l *engine.Location, at batch.Place) bool {
	resolved, err := l.Resolve()
	if l.Computed("RemotePath") {
		resolved.RemotePath = at.Location().RemotePath
	}
	return err == nil && reflect.DeepEqual(resolved.Place(), at.Location().Place())
}
