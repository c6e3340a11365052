package smb

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/cloudsoda/go-smb2"

	"github.com/flowrun/flowrun/store"
)

const (
	chunkSize = 256 << 10
	maxAhead  = 24 << 20
	// maxServerCopy is as far as the library's server-side copy is right. Beyond it, it copies the
	// file's start over and over, and reports success.
	maxServerCopy = 16 << 20
)

// window is the chunks of one file that are in flight, in order.
type window struct {
	driver *driver
	conn   *conn
	chunks []*chunk
	ahead  int64 // how much of driver.ahead it has acquired
}

type chunk struct {
	data []byte
	n    int
	err  error
	done chan struct{}
}

// hasRoom reserves the room for one more chunk. The first needs none, so that every transfer moves.
func (w *window) hasRoom() bool {
	if int64(len(w.chunks)) <= w.ahead {
		return true
	}
	if !w.driver.ahead.TryAcquire(1) {
		return false
	}
	w.ahead++
	return true
}

// buffer returns the space for the chunk at offset. At a file's expected end it has one byte more
// than is left, so that the same request shows whether the file ends there.
func (w *window) buffer(offset, size int64) []byte {
	length := int64(chunkSize)
	if offset <= size {
		length = min(length, size-offset+1)
	}
	if length < chunkSize/4 {
		return make([]byte, length)
	}
	return w.driver.buffers.Get().(*[chunkSize]byte)[:length]
}

func (w *window) start(data []byte, move func() (int, error)) {
	p := &chunk{data: data, done: make(chan struct{})}
	w.chunks = append(w.chunks, p)
	go func() {
		defer close(p.done)
		p.err = w.conn.call(1+(len(data)-1)/creditBytes, func() (err error) {
			p.n, err = move()
			return err
		})
	}()
}

// finish waits for the oldest chunk, and passes it to use, unless that is nil.
func (w *window) finish(use func(*chunk) error) error {
	p := w.chunks[0]
	<-p.done
	if p.err == nil && use != nil {
		p.err = use(p)
	}
	if cap(p.data) == chunkSize {
		w.driver.buffers.Put((*[chunkSize]byte)(p.data[:chunkSize]))
	}
	w.chunks[0], w.chunks = nil, w.chunks[1:]
	if w.ahead > 0 {
		w.ahead--
		w.driver.ahead.Release(1)
	}
	return p.err
}

// drain waits for all chunks, and returns the first error.
func (w *window) drain() (err error) {
	for len(w.chunks) > 0 {
		err = cmp.Or(err, w.finish(nil))
	}
	w.driver.ahead.Release(w.ahead)
	w.ahead = 0
	return err
}

func (d *driver) Read(ctx context.Context, file string, offset, size int64, to io.Writer) error {
	return readError(d.on(ctx, file, size-offset, func(c *conn, name string) error {
		f, err := c.open(name, os.O_RDONLY)
		if err != nil {
			return err
		}
		defer c.release(f)
		w := window{driver: d, conn: c}
		defer func() { _ = w.drain() }() // what is left lies past the end, or behind an error
		for asked, delivered, ended := offset, offset, false; !ended; {
			if err := ctx.Err(); err != nil {
				return err
			}
			// Past the expected end, ask for as much again as has come.
			for (asked <= size || delivered > size && asked-delivered <= delivered-offset) && w.hasRoom() {
				data, at := w.buffer(asked, size), asked
				w.start(data, func() (int, error) { return readAt(f, data, at, size) })
				asked += int64(len(data))
			}
			if err := w.finish(func(p *chunk) (err error) {
				delivered, ended = delivered+int64(p.n), p.n < len(p.data)
				if p.n > 0 {
					_, err = to.Write(p.data[:p.n])
				}
				return err
			}); err != nil {
				return err
			}
		}
		return nil
	}))
}

// readAt fills data unless the file ends first. The library takes any short reply for the end; we
// believe that only at the expected size.
func readAt(f io.ReaderAt, data []byte, offset, size int64) (filled int, err error) {
	for {
		n, err := f.ReadAt(data[filled:], offset+int64(filled))
		filled += n
		if errors.Is(err, io.EOF) {
			return filled, nil
		} else if err != nil || n == 0 || filled == len(data) || offset+int64(filled) == size {
			return filled, err
		}
	}
}

func (d *driver) Write(ctx context.Context, file string, from io.Reader, size int64) error {
	return d.on(ctx, file, size, func(c *conn, name string) error {
		f, err := c.open(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC)
		if err != nil {
			return err
		}
		w := window{driver: d, conn: c}
		for offset, ended := int64(0), false; !ended && err == nil; {
			if err = ctx.Err(); err != nil {
				break
			} else if !w.hasRoom() {
				err = w.finish(nil)
				continue
			}
			data, at := w.buffer(offset, size), offset
			var n int
			n, err = store.Fill(from, data)
			if errors.Is(err, io.EOF) {
				ended, err = true, nil
			}
			if err == nil && n > 0 {
				w.start(data[:n], func() (int, error) { return f.WriteAt(data[:n], at) })
				offset += int64(n)
			}
		}
		return c.finishFile(f, cmp.Or(err, w.drain()))
	})
}

// finishFile closes a written file and, unless the writing failed, first has it flushed to the disk.
func (c *conn) finishFile(f *smb2.File, err error) error {
	if err == nil {
		err = c.call(1, f.Sync)
	}
	return cmp.Or(err, c.call(1, f.Close))
}

func (d *driver) Copy(ctx context.Context, from string, want store.Entry, target store.Driver, to string, replace bool) error {
	if other, ok := target.(*driver); !ok || !strings.EqualFold(other.location.Share, d.location.Share) || want.Size <= 0 || want.Size > maxServerCopy {
		return errors.ErrUnsupported
	}
	if strings.EqualFold(from, to) {
		return fs.ErrExist
	}
	if err := checkNames(to); err != nil {
		return err
	}
	return d.on(ctx, from, 0, func(c *conn, name string) error {
		source, err := c.open(name, os.O_RDONLY)
		if err != nil {
			return readError(err)
		}
		defer c.release(source)
		unchanged := func() error {
			now, err := c.stat(c.share.Stat, name)
			if err == nil && !now.Same(want) {
				return store.ErrChanged
			}
			return err
		}
		if err := unchanged(); err != nil {
			return err
		}
		flag := os.O_RDWR | os.O_CREATE | os.O_EXCL // the server wants read access to the copy too
		if replace {
			flag ^= os.O_EXCL | os.O_TRUNC
		}
		f, err := c.open(wirePath(to), flag)
		if err != nil {
			return err
		}
		var copied int64
		err = c.call(1, func() (err error) {
			copied, err = f.ReadFrom(source)
			return err
		})
		switch {
		case hasStatus(err, statusNotSupported), hasStatus(err, statusInvalidDeviceRequest), hasStatus(err, statusInvalidParameter):
			err = errors.ErrUnsupported
		case err == nil && copied != want.Size:
			err = store.ErrChanged
		case err == nil:
			err = unchanged()
		}
		if err = c.finishFile(f, readError(err)); err != nil {
			_ = c.call(1, func() error { return c.share.Remove(wirePath(to)) }) // the first error says more
		}
		return err
	})
}
