package store

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"time"
)

// Holder is a Driver whose store can take a file's bytes and keep them out of sight until it is told
// to show them. Showing uses them up in the same step, as a rename does a temporary file.
type Holder interface {
	// Hold uploads the bytes for path. If they cannot be held, it is errors.ErrUnsupported.
	Hold(ctx context.Context, path string, r io.Reader, size int64) (Held, error)
	// Release makes them the file. It is fs.ErrNotExist if they are no longer held and, unless replace
	// is set, fs.ErrExist if the name is taken and the store minds that.
	Release(ctx context.Context, path string, held Held, replace bool) error
	// Drop gives them up.
	Drop(ctx context.Context, path string, held Held) error
}

// CopyHolder is a Holder whose server can fill an unfinished upload from another file.
type CopyHolder interface {
	// HoldCopy is [Copier.Copy], except that target holds the copy.
	HoldCopy(ctx context.Context, from string, want Entry, target Driver, to string) (Held, error)
}

// Held names the bytes that a store holds. It is no credential, so it may be journalled.
type Held struct {
	ID    string
	Parts []string
	// Expires is when the store may drop them by itself.
	Expires time.Time
	// Fragile means that the store also drops them when anyone writes or deletes the file.
	Fragile bool `json:",omitempty"`
}

// CanHold reports whether new files are best put in place by [Store.Hold], for want of a real rename.
func (s *Store) CanHold() bool {
	_, ok := s.driver.(Holder)
	return ok && s.location.TransferProtocol != GCS
}

// Hold is Upload, except that nothing shows before [Store.Release].
func (s *Store) Hold(ctx context.Context, p string, open func() (io.ReadCloser, error), size int64) (held Held, err error) {
	holder, ok := s.driver.(Holder)
	if !ok {
		return held, errors.ErrUnsupported
	}
	err = s.on(ctx, "upload", p, "the store lost the upload", func(full string) error {
		_, err := feed(open, size, func(r io.Reader) (err error) {
			held, err = holder.Hold(ctx, full, r, size)
			return err
		})
		return err
	})
	return held, err
}

// HoldCopy is [Store.CopyTo], except that nothing shows before the other store's Release. Where the
// server cannot do that, it is errors.ErrUnsupported.
func (s *Store) HoldCopy(ctx context.Context, p string, want Entry, to *Store, toPath string) (held Held, err error) {
	holder, ok := s.driver.(CopyHolder)
	if !ok || s.location.account() != to.location.account() {
		return held, errors.ErrUnsupported
	}
	target, err := to.locate(toPath)
	if err != nil {
		return held, err
	}
	err = s.on(ctx, "copy", p, noFile, func(source string) (err error) {
		held, err = holder.HoldCopy(ctx, source, want, to.driver, target)
		return err
	})
	return held, err
}

// Release makes held bytes the file p, in one step. It is fs.ErrNotExist if they are gone.
func (s *Store) Release(ctx context.Context, p string, held Held, replace bool) error {
	mayBeDone := false
	return s.on(ctx, "finish the upload of", p, "the store no longer has it", func(full string) error {
		err := s.driver.(Holder).Release(ctx, full, held, replace)
		if mayBeDone && errors.Is(err, fs.ErrNotExist) {
			return errors.Join(ErrMayBeDone, err)
		}
		mayBeDone = mayBeDone || replyLost(err)
		return err
	})
}

// ErrMayBeDone comes with fs.ErrNotExist from [Store.Release] when a reply was lost on the way.
var ErrMayBeDone = errors.New("an earlier attempt may have succeeded")

// Drop gives held bytes up. It tries once, since they are invisible anyway.
func (s *Store) Drop(ctx context.Context, p string, held Held) error {
	full := s.FullPath(p)
	return s.describe("give up the upload of", full, "the store no longer has it", s.driver.(Holder).Drop(ctx, full, held))
}
