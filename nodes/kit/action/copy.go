package action

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"

	"github.com/flowrun/flowrun/batch"
	"github.com/flowrun/flowrun/nodes/kit/paths"
	"github.com/flowrun/flowrun/store"
)

// copy makes a durable copy under a temporary name, and then names it. The bytes pass through a
// scratch file, so that a server that allows one connection works too.
func (s *Step) copy(ctx context.Context, a *batch.Attempt) error {
	source, err := a.At.Stat(ctx, string(s.Path))
	if err != nil {
		return err
	}
	scratch, _, err := a.Scratch()
	if err != nil {
		return err
	}
	defer os.Remove(scratch.Name())
	defer scratch.Close()
	hash := sha256.New()
	size, err := a.At.Download(ctx, string(s.Path), source, io.MultiWriter(scratch, hash))
	if err != nil {
		return err
	}
	digest := hex.EncodeToString(hash.Sum(nil))
	if s.Only != nil && s.Only.Digest != "" && s.Only.Digest != digest {
		return store.ErrChanged
	}
	if done, err := s.isCopied(ctx, a, size, digest); done || err != nil {
		return err
	}
	staged := s.stagedName()
	content := func() (io.ReadCloser, error) { return io.NopCloser(io.NewSectionReader(scratch, 0, size)), nil }
	err = a.At.Upload(ctx, staged, content, size)
	if err == nil {
		err = a.At.Sync(ctx, []string{staged})
	}
	if err == nil {
		err = s.rename(ctx, a, staged)
	}
	if err != nil {
		_ = a.At.Remove(ctx, staged) // the next attempt overwrites it otherwise
		return err
	}
	return a.At.Sync(ctx, []string{s.To.Dir()})
}

// stagedName is the same in every attempt, so that a repeat finds what a crash left.
func (s *Step) stagedName() string {
	return path.Join(s.To.Dir(), batch.Temporary(paths.Digest(s.otherName())))
}

// clearHalfCopy removes what an earlier attempt may have left of a copy that will now never be made.
func (s *Step) clearHalfCopy(ctx context.Context, a *batch.Attempt) error {
	if !a.Repeat || s.Verb == Delete {
		return nil
	}
	err := a.At.Remove(ctx, s.stagedName())
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) { // then none could be written either
		return nil
	}
	return err
}

// isCopied reports whether an earlier attempt has left the copy under either of its names.
func (s *Step) isCopied(ctx context.Context, a *batch.Attempt, size int64, digest string) (bool, error) {
	if !a.Repeat {
		return false, nil
	}
	for _, name := range []string{string(s.To), s.otherName()} {
		existing, err := a.At.Stat(ctx, name)
		if errors.Is(err, fs.ErrNotExist) || err == nil && existing.Size != size {
			continue
		} else if err != nil {
			return false, err
		}
		if theirs, err := a.At.Digest(ctx, name, existing); err != nil || theirs == digest {
			return err == nil, cmp.Or(err, a.At.Sync(ctx, []string{s.To.Dir()}))
		}
	}
	return false, nil
}
