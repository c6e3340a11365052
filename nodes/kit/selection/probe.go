package selection

import (
	"context"
	"errors"
	"path"
	"slices"

	"github.com/flowrun/flowrun/batch"
	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/nodes/kit/action"
	"github.com/flowrun/flowrun/nodes/kit/paths"
	"github.com/flowrun/flowrun/store"
)

const probeEnding = ".flowrun-probe"

// Unlocked keeps the files that the server lets us rename, which a Windows server does not while
// an upload has them open. The way back is in the journal first, so a crash cannot strand a file.
func (s *Selection) Unlocked(c *engine.Call, at batch.Place, files []store.Entry) ([]store.Entry, error) {
	if s.ConfirmComplete != ConfirmRename && s.ConfirmComplete != ConfirmSizeAndRename || at.IsObjectStore() || c.Trial() || len(files) == 0 {
		return files, nil
	}
	probe := func(e store.Entry) string { return join(paths.Dir(e.Name), paths.Fit(path.Base(e.Name)+probeEnding)) }
	back := make([]batch.Step, len(files))
	for i, e := range files {
		back[i] = &action.Step{At: at.Ref, Path: batch.Path(probe(e)), Move: action.NewTarget(c, at, e.Name)}
	}
	var probeErr error
	err := c.Ledger().WithRecovery(back, func() {
		probeErr = batch.Each(len(files), at.Concurrency(), func(i int) error {
			err := at.Rename(c, files[i].Name, probe(files[i]), false)
			// A successor may have taken the way back out of the journal before this request arrived.
			if c.Ledger().CleanUpAfterLostLease(func(ctx context.Context) { _ = at.Rename(ctx, probe(files[i]), files[i].Name, false) }) {
				return c.Err()
			}
			if err == nil || store.IsTransient(err) || errors.As(err, new(*store.ConnectError)) {
				return err
			}
			c.Log().Info("leaving a file that cannot be renamed yet for a later run", "error", err)
			files[i].Kind = store.Other
			return c.Err()
		})
	})
	return slices.DeleteFunc(files, func(e store.Entry) bool { return e.Kind != store.File }), errors.Join(probeErr, err)
}
