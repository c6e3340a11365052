package store

import (
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"io/fs"
)

// Download writes the bytes of p to w, in order, and returns their number. Want is the file as it was
// listed. The bytes are never a mix of two versions: a file that turns out to differ from want is
// [ErrChanged]. An error from w never matches fs.ErrNotExist or fs.ErrPermission.
func (s *Store) Download(ctx context.Context, p string, want Entry, w io.Writer) (int64, error) {
	full, err := s.locate(p)
	if err != nil {
		return 0, err
	}
	d := download{store: s, path: full, want: want, size: want.Size, w: w}
	if s.Capabilities().ConvertsText {
		d.size = -1
	}
	if s.location.SequentialReads || d.size < 0 {
		d.replay = new(replay)
	}
	err = s.retry(ctx, &d.written, func() error { return d.attempt(ctx) })
	return d.written, s.describe("download", full, noFile, err)
}

// download is the writer that a driver reads into, over all attempts at one file.
type download struct {
	store   *Store
	path    string
	want    Entry
	size    int64 // the bytes to expect, or -1
	w       io.Writer
	written int64
	stop    error   // why Write refused, whatever the driver makes of it
	replay  *replay // set when the file cannot be resumed at an offset
}

// replay lets a new attempt start from the top: it passes over the bytes that were delivered before,
// and checks that they are the same.
type replay struct {
	delivered, again maphash.Hash
	left             int64
}

var errTooLong = errors.New("the server sent more bytes than it says the file has; ask its owner whether it converts files as it sends them")

func (d *download) attempt(ctx context.Context) error {
	offset := d.written
	if offset > 0 {
		if err := d.checkUnchanged(ctx); err != nil {
			return err
		}
		if r := d.replay; r != nil {
			r.again.SetSeed(r.delivered.Seed())
			r.left, offset = offset, 0
		}
	}
	err := d.read(ctx, offset)
	switch {
	case errors.Is(d.stop, errTooLong):
		if d.store.location.SequentialReads {
			return ErrChanged
		}
		err, d.stop = errTooLong, nil
	case d.stop != nil:
		return d.stop
	case err != nil:
		return err
	case d.replay != nil && d.replay.left > 0:
		err = Transient(errors.New("the transfer ended early; check the network, or raise Retries"))
	case d.written < d.size:
		err = Transient(fmt.Errorf("the transfer ended after %d of %d bytes; check the network, or raise Retries", d.written, d.size))
	default:
		return nil
	}
	if changed := d.checkUnchanged(ctx); changed != nil {
		return changed
	}
	return err
}

func (d *download) read(ctx context.Context, offset int64) error {
	if reader, ok := d.store.driver.(ConditionalReader); ok {
		return reader.ReadIf(ctx, d.path, d.want, offset, d)
	}
	return d.store.driver.Read(ctx, d.path, offset, d.size, d)
}

func (d *download) checkUnchanged(ctx context.Context) error {
	if d.store.location.SequentialReads {
		return nil
	}
	now, err := d.store.driver.Stat(ctx, d.path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && !now.Same(d.want) {
		return ErrChanged
	}
	return err
}

func (d *download) Write(p []byte) (int, error) {
	total := len(p)
	if r := d.replay; r != nil && r.left > 0 {
		n := min(r.left, int64(len(p)))
		r.again.Write(p[:n])
		p, r.left = p[n:], r.left-n
		if r.left == 0 && r.again.Sum64() != r.delivered.Sum64() {
			d.stop = ErrChanged
		}
	}
	if d.stop == nil && d.size >= 0 && d.written+int64(len(p)) > d.size {
		d.stop = errTooLong
	}
	if d.stop != nil {
		return 0, d.stop
	}
	if len(p) == 0 {
		return total, nil
	}
	n, err := d.w.Write(p)
	d.written += int64(n)
	if err == nil && n < len(p) {
		err = io.ErrShortWrite
	}
	if err != nil {
		d.stop = unrelatedError{err}
		return 0, d.stop
	}
	if d.replay != nil {
		d.replay.delivered.Write(p)
	}
	d.store.progress.Add(1)
	return total, nil
}

// Open returns the bytes that [Store.Download] would write. A local file is handed out as it is, so
// its reader is an *os.File. Errors of a remote file show when it is read.
func (s *Store) Open(ctx context.Context, p string, want Entry) (file io.ReadCloser, err error) {
	opener, ok := s.driver.(Opener)
	if !ok {
		return Pipe(ctx, func(ctx context.Context, w io.Writer) error {
			_, err := s.Download(ctx, p, want, w)
			return err
		}), nil
	}
	err = s.on(ctx, "open", p, noFile, func(full string) error {
		if file, err = opener.Open(ctx, full); err != nil {
			return err
		}
		if f, ok := file.(fs.File); ok {
			if info, err := f.Stat(); err == nil && !want.Same(Entry{Size: info.Size(), Modified: info.ModTime()}) {
				file.Close()
				file = nil
				return ErrChanged
			}
		}
		return nil
	})
	return file, err
}

type pipe struct {
	*io.PipeReader
	cancel context.CancelFunc
	done   chan struct{}
}

// Pipe returns a reader of what produce writes in the background, which ends with produce's error.
// Closing it ends produce's context, and waits for produce to return.
func Pipe(ctx context.Context, produce func(context.Context, io.Writer) error) io.ReadCloser {
	ctx, cancel := context.WithCancel(ctx)
	r, w := io.Pipe()
	done := make(chan struct{})
	context.AfterFunc(ctx, func() { w.CloseWithError(ctx.Err()) })
	go func() {
		defer close(done)
		err := produce(ctx, w)
		if err != nil && ctx.Err() != nil {
			err = ctx.Err()
		}
		w.CloseWithError(err)
	}()
	return pipe{r, cancel, done}
}

func (p pipe) Close() error {
	p.cancel()
	<-p.done
	return p.PipeReader.Close()
}
