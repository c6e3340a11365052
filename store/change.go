package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
)

// Upload creates or overwrites p, and the folders above it, with the bytes that open gives. Open is
// called for each attempt. Size is the number of bytes, or -1 if that is unknown.
func (s *Store) Upload(ctx context.Context, p string, open func() (io.ReadCloser, error), size int64) error {
	return s.on(ctx, "upload", p, noFolder, func(full string) error {
		sent, err := s.write(ctx, full, open, size)
		// Not every server says why it refuses a file, so any refusal at the start may be a missing folder.
		// A driver may have read ahead by then.
		atStart := sent == 0 || errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission)
		if !refused(err) || errors.As(err, new(unrelatedError)) || !atStart {
			return err
		}
		if again, err := s.createParent(ctx, full, err); !again {
			return err
		}
		_, err = s.write(ctx, full, open, size)
		return err
	})
}

// createParent creates the folder of a file that the server refused, and says whether to try again.
func (s *Store) createParent(ctx context.Context, full string, refusal error) (again bool, err error) {
	dir := s.parent(full)
	switch err := s.mkdirAll(ctx, dir); {
	case err == nil:
		return true, nil
	case !refused(err):
		return false, err
	case errors.Is(refusal, fs.ErrNotExist):
		return false, unrelatedError{fmt.Errorf("the folder %s is missing and cannot be created: %v; create it, or check the account's rights", dir, err.Error())}
	}
	return false, refusal
}

func (s *Store) write(ctx context.Context, full string, open func() (io.ReadCloser, error), size int64) (int64, error) {
	return withSource(open, size, func(r io.Reader) error { return s.driver.Write(ctx, full, r, size) })
}

// withSource opens a source and hands it to write. One of the wrong size ends in an error, so that an object store never
// shows it.
func withSource(open func() (io.ReadCloser, error), size int64, write func(io.Reader) error) (int64, error) {
	r, err := open()
	if err != nil {
		return 0, unrelatedError{err}
	}
	defer r.Close()
	source := countingReader{r: r, size: size}
	err = write(&source)
	switch {
	case source.err != nil:
		err = unrelatedError{source.err}
	case err == nil && size >= 0 && source.n != size:
		err = unrelatedError{source.wrongSize()}
	}
	return source.n, err
}

type countingReader struct {
	r       io.Reader
	n, size int64
	err     error
}

func (c *countingReader) Read(p []byte) (int, error) {
	n, err := c.r.Read(p)
	c.n += int64(n)
	if err == io.EOF && c.size >= 0 && c.n != c.size {
		c.err = c.wrongSize()
		return n, c.err
	}
	if err != nil && err != io.EOF {
		c.err = err
	}
	return n, err
}

func (c *countingReader) wrongSize() error {
	return fmt.Errorf("sent %d bytes in place of %d: %w", c.n, c.size, ErrChanged)
}

// Rename moves a file, and creates the folders above to. A taken name is fs.ErrExist unless replace is
// set. The error is fs.ErrNotExist only when from was missing before anything could have moved it.
func (s *Store) Rename(ctx context.Context, from, to string, replace bool) error {
	return s.RenameIf(ctx, from, Entry{Size: -1}, to, replace)
}

// RenameIf is Rename for one version of a file, as [Store.RemoveIf] is Remove.
func (s *Store) RenameIf(ctx context.Context, from string, want Entry, to string, replace bool) error {
	rename := s.rename
	if renamer, ok := s.driver.(ConditionalRenamer); ok {
		rename = func(ctx context.Context, from, to string, replace bool) error {
			err := renamer.RenameIf(ctx, from, want, to, replace)
			if errors.Is(err, fs.ErrExist) {
				return errNameTaken
			}
			return err
		}
	}
	target, err := s.locate(to)
	if err != nil {
		return err
	}
	mayBeDone := false
	return s.on(ctx, "rename", from, noFile, func(source string) error {
		err := rename(ctx, source, target, replace)
		if mayBeDone && errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		mayBeDone = mayBeDone || replyLost(err)
		if refused(err) && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("to %s: %w", target, err)
		}
		return err
	})
}

func (s *Store) rename(ctx context.Context, from, to string, replace bool) error {
	refusal := s.driver.Rename(ctx, from, to, replace)
	if !refused(refusal) || errors.Is(refusal, ErrCrossDevice) {
		return refusal
	}
	// Servers give one answer for a missing file and for a missing folder, and some look at to first.
	if _, err := s.driver.Stat(ctx, from); errors.Is(err, fs.ErrPermission) && errors.Is(refusal, fs.ErrNotExist) {
		return s.renameUnseen(ctx, from, to, replace, refusal)
	} else if refused(err) && !errors.Is(err, fs.ErrNotExist) {
		return notMissing(refusal)
	} else if err != nil {
		return err
	}
	switch {
	case !errors.Is(refusal, fs.ErrExist):
		if again, err := s.createParent(ctx, to, refusal); !again {
			return err
		}
	case !replace || from == to:
		return errNameTaken
	default:
		if err := s.driver.Remove(ctx, to); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return notMissing(s.driver.Rename(ctx, from, to, replace))
}

var errNameTaken = &opError{"the name is taken; move that file away, or let the step keep both files or replace it", fs.ErrExist}

func notMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return unrelatedError{err}
	}
	return err
}

// Remove deletes a file, and never a folder. The error is fs.ErrNotExist only when the file was
// missing before anything could have deleted it.
func (s *Store) Remove(ctx context.Context, p string) error {
	return s.remove(ctx, p, s.driver.Remove)
}

// RemoveIf is Remove for one version of a file: any other stays, and is [ErrChanged]. A store that has
// no conditional delete removes whatever is there, so the caller looks first.
func (s *Store) RemoveIf(ctx context.Context, p string, want Entry) error {
	remover, ok := s.driver.(ConditionalRemover)
	if !ok {
		return s.Remove(ctx, p)
	}
	return s.remove(ctx, p, func(ctx context.Context, full string) error { return remover.RemoveIf(ctx, full, want) })
}

func (s *Store) remove(ctx context.Context, p string, remove func(context.Context, string) error) error {
	mayBeDone := false
	return s.on(ctx, "delete", p, noFile, func(full string) error {
		err := remove(ctx, full)
		if mayBeDone && errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		mayBeDone = mayBeDone || replyLost(err)
		return err
	})
}
