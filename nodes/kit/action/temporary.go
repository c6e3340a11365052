package action

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strconv"

	"github.com/flowrun/flowrun/batch"
	"github.com/flowrun/flowrun/nodes/kit/paths"
)

// temporary is the name of a copy until it is whole. It follows from the journal, so that a repeat
// finds what a crash left.
func (s *Step) temporary(t *Target) string {
	distinct := paths.Digest(s.Subject() + t.Suffix)
	if t.Epoch != 0 {
		distinct += "-" + strconv.FormatInt(t.Epoch, 10)
	}
	return path.Join(t.Path.Dir(), batch.Temporary(distinct))
}

// ownTemporaries puts the lease's epoch into the temporary names, so that a paused worker that goes on
// cannot overwrite them. Unless it reports ready, the step has to be journalled before any is written.
func (s *Step) ownTemporaries(ctx context.Context, a *batch.Attempt, targets []placedTarget) (ready bool, err error) {
	ready = true
	for _, t := range targets {
		if a.Epoch() == 0 || t.ownsTemporary {
			continue
		}
		stuck := false
		if a.Repeat {
			err := t.at.Remove(ctx, s.temporary(t.Target))
			stuck = err != nil && !errors.Is(err, fs.ErrNotExist)
			if stuck && (batch.IsOutage(err) || ctx.Err() != nil) {
				return false, err
			} else if !stuck {
				a.Changed(t.at, t.Path.Dir())
			}
		}
		if !stuck || !t.Idle { // a folder that allows no delete must not get one more file from each run
			t.Epoch = a.Epoch()
		}
		t.ownsTemporary, t.Idle, ready = true, false, false
		a.Checkpoint()
	}
	return ready, nil
}

// releaseTemporaries notes that an attempt has failed, and will not write its temporary files any more.
func (s *Step) releaseTemporaries() {
	for _, t := range slices.Concat(s.targets(), s.Outputs) {
		if t.ownsTemporary {
			t.ownsTemporary, t.Idle = false, true
		}
	}
}
