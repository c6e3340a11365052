package action

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"

	"github.com/flowrun/flowrun/batch"
	"github.com/flowrun/flowrun/nodes/kit/output"
	"github.com/flowrun/flowrun/store"
)

// write makes the copies, where no reader sees them yet.
func (s *Step) write(ctx context.Context, a *batch.Attempt, targets []placedTarget) error {
	holds := func(t placedTarget) bool { return t.at.HasTwoPhaseUpload() }
	if ready, err := s.claim(ctx, a, slices.DeleteFunc(slices.Clone(targets), holds)); !ready {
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

// writeOne makes one copy. The source is nil if the file is gone.
func (s *Step) writeOne(ctx context.Context, a *batch.Attempt, source *content, t placedTarget) (err error) {
	if t.at.HasTwoPhaseUpload() {
		return s.hold(ctx, a, source, t)
	}
	// The rename finds a clash, so a look only saves sending what is unlikely to be wanted.
	if t.IfExists == output.Skip || t.IfExists == output.ReplaceIfNewer || t.IfExists == output.Fail && a.Repeat {
		if _, err = s.settle(ctx, a, t, false); err != nil || t.Stage == skipped {
			t.Litter = err == nil && a.Repeat
			return err
		}
	}
	name := s.temporary(t.Target)
	size, err := s.send(ctx, a, source, outlet{t.at, name, true, func(open opener, size int64) error {
		return t.at.Upload(ctx, name, open, size)
	}})
	if err == nil && t.blind {
		err = s.checkUnseen(ctx, a, t)
	}
	if err == nil && s.removes() {
		err = checkSize(ctx, t.at, name, size)
	}
	// A successor may have cleared the name before this wrote to it.
	if a.Parting(func(ctx context.Context) { _ = t.at.Remove(ctx, name) }) {
		return ctx.Err()
	} else if err != nil {
		return err
	}
	t.Stage, t.untried = written, true
	a.Changed(t.at, name, t.Path.Dir())
	return nil
}

// outlet is where a copy is written, and how its bytes get there unless the server copies them.
type outlet struct {
	at      batch.Place
	name    string
	replace bool
	upload  func(open opener, size int64) error
}

type opener = func() (io.ReadCloser, error)

// send copies the file in the cheapest way: by its server, from the download, or through this process.
func (s *Step) send(ctx context.Context, a *batch.Attempt, source *content, to outlet) (size int64, err error) {
	// No server copies an empty file into an upload, and a copy that has its name at once could be repeated.
	if source != nil && (source.entry.Size != 0 || !to.at.HasTwoPhaseUpload()) {
		if copied, err := a.At.CopyTo(ctx, source.path, source.entry, to.at.Store, to.name, to.replace); copied || err != nil {
			return source.entry.Size, err
		}
	}
	if download := s.download(ctx, a); download != nil {
		size, err = s.transfer(ctx, a, download, to)
		if !errors.Is(err, store.ErrChanged) && !errors.Is(err, errGone) {
			return size, err
		}
	}
	if source == nil {
		return 0, errGone
	}
	return s.transfer(ctx, a, source, to)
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
