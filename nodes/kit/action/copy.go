package action

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/flowrun/flowrun/batch"
	"github.com/flowrun/flowrun/nodes/kit/placement"
	"github.com/flowrun/flowrun/store"
)

// write makes the copies. Unless they are Direct, no reader sees them yet.
func (s *Step) write(ctx context.Context, a *batch.Attempt, targets []placedTarget) error {
	ready, err := s.ownTemporaries(ctx, a, slices.DeleteFunc(slices.Clone(targets), placedTarget.needsNoTemporary))
	if !ready {
		return err
	}
	now, err := s.look(ctx, a)
	source := &content{at: a.At, path: string(s.Path), entry: now}
	if errors.Is(err, fs.ErrNotExist) {
		source = nil
	} else if err != nil {
		return err
	}
	for _, t := range targets {
		if err := s.writeOne(ctx, a, source, t); err != nil {
			return err
		}
		a.Checkpoint()
	}
	return nil
}

func (t placedTarget) needsNoTemporary() bool { return t.Direct || t.at.HasTwoPhaseUpload() }

// writeOne takes one copy a stage further. The source is nil if the file is gone.
func (s *Step) writeOne(ctx context.Context, a *batch.Attempt, source *content, t placedTarget) error {
	if t.Stage == reserved {
		return s.writeDirect(ctx, a, source, t)
	}
	if !t.needsNoTemporary() {
		return s.writeTemporary(ctx, a, source, t)
	}
	isWanted, err := t.settle(ctx, a)
	if isWanted && !t.Direct {
		err = s.beginUpload(ctx, a, source, t)
	}
	if isWanted && t.Direct && err == nil {
		t.Stage, t.untried = reserved, true
	}
	return err
}

func (s *Step) writeTemporary(ctx context.Context, a *batch.Attempt, source *content, t placedTarget) error {
	// The rename finds a clash, so a look only saves sending what is unlikely to be wanted.
	if t.IfExists == placement.Skip || t.IfExists == placement.ReplaceIfNewer || t.IfExists == placement.Fail && a.Repeat {
		if isWanted, err := t.settle(ctx, a); !isWanted {
			t.Leftover = err == nil && a.Repeat
			return err
		}
	}
	name := s.temporary(t.Target)
	size, err := s.copyTo(ctx, a, source, t, name)
	err = placement.SuggestDirect(t.at, err)
	if err == nil && t.writeOnly {
		err = s.checkUnseen(ctx, a, t)
	}
	if err == nil && s.Removes() {
		err = checkSize(ctx, t.at, name, size)
	}
	// The next holder of the lease may have cleared the name before this wrote to it.
	if a.CleanUpAfterLostLease(func(ctx context.Context) { _ = t.at.Remove(ctx, name) }) {
		return ctx.Err()
	} else if err != nil {
		return err
	}
	t.Stage, t.untried = written, true
	a.Changed(t.at, name, t.Path.Dir())
	return nil
}

func (s *Step) writeDirect(ctx context.Context, a *batch.Attempt, source *content, t placedTarget) error {
	if source != nil && s.mayOverwriteItself(t) {
		source = &content{at: source.at, path: source.path, entry: source.entry, mayBeTarget: true}
	}
	var size int64
	isWritten, err := t.WriteDirect(ctx, a.Log, t.at, func() (err error) {
		size, err = s.copyTo(ctx, a, source, t, string(t.Path))
		return err
	})
	if errors.Is(err, fs.ErrPermission) && t.untried { // nothing was written, and the name may be taken by the next run
		t.Stage = wanted
	}
	t.untried = false
	if err != nil {
		return err
	}
	if !isWritten {
		t.Stage = skipped
		return nil
	}
	a.Changed(t.at, string(t.Path), t.Path.Dir())
	return s.confirm(ctx, t, size)
}

// confirm ends a copy that has its name, and whose every byte the store has acknowledged. That the store
// will not show the copy is no reason for another: a reader may have taken this one.
func (s *Step) confirm(ctx context.Context, t placedTarget, size int64) error {
	if s.Removes() {
		err := checkSize(ctx, t.at, string(t.Path), size)
		if errors.As(err, new(wrongSize)) || batch.IsOutage(err) || err != nil && ctx.Err() != nil {
			return err
		}
	}
	t.Stage, t.Upload = named, nil
	return nil
}

// copyTo has the server copy the file to a name or, if it cannot, uploads it.
func (s *Step) copyTo(ctx context.Context, a *batch.Attempt, source *content, t placedTarget, name string) (size int64, err error) {
	if source != nil {
		if copied, err := a.At.CopyTo(ctx, source.path, source.entry, t.at.Store, name, !t.Exclusive); copied || err != nil {
			return source.entry.Size, err
		}
	}
	return s.relay(ctx, a, source, t.at, func(open placement.Opener, size int64) error { return t.Send(ctx, t.at, name, open, size) })
}

// relay sends the file through this process, from its download if that is still there.
func (s *Step) relay(ctx context.Context, a *batch.Attempt, source *content, to batch.Place, upload uploader) (size int64, err error) {
	if download := s.download(ctx, a); download != nil {
		size, err = s.transfer(ctx, a, download, to, upload)
		if !errors.Is(err, store.ErrChanged) && !errors.Is(err, errGone) {
			return size, err
		}
	}
	if source == nil {
		return 0, errGone
	}
	return s.transfer(ctx, a, source, to, upload)
}

func (s *Step) download(ctx context.Context, a *batch.Attempt) *content {
	data, err := a.Find("")
	if err != nil || s.Download == "" || s.Only.Digest == "" {
		return nil
	}
	entry, err := data.Stat(ctx, string(s.Download))
	if err != nil {
		return nil
	}
	return &content{at: data, path: string(s.Download), entry: entry}
}

// checkSize asks the server how much it has stored. A drop folder does not say, and has acknowledged each write.
func checkSize(ctx context.Context, at batch.Place, name string, size int64) error {
	stored, err := at.Stat(ctx, name)
	switch {
	case errors.Is(err, fs.ErrPermission), at.Location().TransferMode == store.ASCII:
		return nil
	case err == nil && stored.Size >= 0 && size >= 0 && stored.Size != size:
		return wrongSize{fmt.Errorf("the copy %s has %d bytes in place of %d; check the room on that server", at.URL(name), stored.Size, size)}
	}
	return err
}

type wrongSize struct{ error }
