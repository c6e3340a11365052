package action

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/flowrun/flowrun/batch"
	"github.com/flowrun/flowrun/nodes/kit/output"
	"github.com/flowrun/flowrun/nodes/kit/paths"
	"github.com/flowrun/flowrun/store"
)

// write makes the copies: under temporary names, or in an object store, where a file appears whole,
// under their own.
func (s *Step) write(ctx context.Context, a *batch.Attempt, targets []placedTarget) error {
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
	direct, replace := t.at.IsObjectStore(), true
	if direct && a.Repeat && t.IfExists != output.Replace {
		if err := s.findCopy(ctx, source, t); err != nil || t.Stage == named {
			return err
		}
	}
	// Elsewhere the rename finds a clash, so a look only saves sending what is unlikely to be wanted.
	if direct || t.IfExists == output.Skip || t.IfExists == output.ReplaceIfNewer || t.IfExists == output.Fail && a.Repeat {
		if replace, err = s.settle(ctx, a, t, false); err != nil || t.Stage == skipped {
			t.Litter = err == nil && a.Repeat && !direct
			return err
		}
	}
	name, next := string(t.Path), named
	if !direct {
		name, next, replace = s.temporary(t.Target), written, true
	}
	size, err := s.send(ctx, a, source, t.at, name, replace)
	if err == nil && s.removes() {
		err = checkSize(ctx, t.at, name, size)
	}
	if err != nil {
		return err
	}
	t.Stage, t.untried = next, true
	a.Changed(t.at, name, t.Path.Dir())
	return nil
}

// send copies the file in the cheapest way: by its server, from the download, or through this process.
func (s *Step) send(ctx context.Context, a *batch.Attempt, source *content, to batch.Place, name string, replace bool) (size int64, err error) {
	if source != nil {
		if copied, err := a.At.CopyTo(ctx, source.path, source.entry, to.Store, name, replace); copied || err != nil {
			return source.entry.Size, err
		}
	}
	if download := s.download(ctx, a); download != nil {
		size, err = s.transfer(ctx, a, download, to, name)
		if !errors.Is(err, store.ErrChanged) && !errors.Is(err, errGone) {
			return size, err
		}
	}
	if source == nil {
		return 0, errGone
	}
	return s.transfer(ctx, a, source, to, name)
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
		return fmt.Errorf("the copy %s has %d bytes in place of %d; check the room on that server", at.URL(name), stored.Size, size)
	}
	return err
}

// findCopy looks whether an earlier attempt has left the copy in an object store, under either of its names.
func (s *Step) findCopy(ctx context.Context, source *content, t placedTarget) error {
	for _, name := range []string{string(t.Path), paths.WithSuffix(string(t.Path), t.Suffix)} {
		existing, err := t.at.Stat(ctx, name)
		if errors.Is(err, fs.ErrNotExist) || err == nil && s.Only.Size >= 0 && existing.Size != s.Only.Size {
			continue
		}
		if err == nil && s.Only.Digest == "" && source != nil {
			var ours string
			if ours, err = source.at.Digest(ctx, source.path, source.entry); err == nil {
				s.Only.Digest = ours
			}
		}
		if err != nil {
			return err
		}
		theirs, err := t.at.Digest(ctx, name, existing)
		if err == nil && theirs == s.Only.Digest {
			t.Path, t.Stage = batch.Path(name), named
		}
		if err != nil || t.Stage == named {
			return err
		}
	}
	return nil
}
