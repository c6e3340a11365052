package sftp

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"sync"

	"github.com/pkg/sftp"

	"github.com/flowrun/flowrun/store"
)

// probeBytes is the length of the read that tests for the end of a file.
const probeBytes = 64

// Read asks for one packet in each ReadAt. The library's own ways to read ahead lose bytes when a reply is short.
func (d *driver) Read(ctx context.Context, name string, offset, size int64, w io.Writer) error {
	sequential := d.reading != nil
	if sequential {
		if err := d.reading.Acquire(ctx, 1); err != nil {
			return err
		}
		defer d.reading.Release(1)
	}
	open := fileOpener(name, os.O_RDONLY)
	h, err := d.open(ctx, size-offset, open)
	if err != nil {
		return err
	}
	t := newTransfer(h)
	defer func() { _ = t.end(ctx, sequential) }() // such a server may allow nothing else until the file is closed
	// Some servers answer FSTAT by the file's name, so it is asked at once, along with the first reads.
	spreads, original := !sequential && size-offset >= minSpread, sync.OnceValues(h.file.Stat)
	if spreads {
		go func() { _, _ = original() }()
	}

	for asked, delivered := offset, offset; ; {
		if spreads {
			t.spread(size-asked, onlyIfSame(original, open))
		}
		for len(t.queue) == 0 || !sequential {
			length := h.packetSize()
			if asked < size {
				length = min(length, size-asked)
			} else if asked == size {
				length = probeBytes // sent along with the last bytes, so that it costs no round trip
			} else if len(t.queue) > 0 && (delivered <= size || asked-delivered > delivered-offset) {
				break // with no size to go by, ask for as much again as has come
			}
			p := t.reserve(length)
			if p == nil {
				break
			}
			// Servers in front of object stores need a file's reads in order, and large pieces are best used as they come.
			t.start(ctx, p, (*sftp.File).ReadAt, asked, !h.openSSH || len(p.data) >= safePacket)
			asked += int64(len(p.data))
		}
		p, err := t.next(ctx)
		if err != nil {
			return err
		} else if p == nil {
			continue
		}
		if spreads {
			_, _ = original() // is known before any byte is used
		}
		ended := errors.Is(p.err, io.EOF)
		if !ended && p.n < len(p.data) {
			return p.handle.classify(cmp.Or(p.err, errMalformed))
		}
		if p.n > 0 {
			_, err = w.Write(p.data[:p.n])
		}
		delivered += int64(p.n)
		t.free(p)
		if ended || err != nil {
			return err
		}
	}
}

// onlyIfSame makes open refuse a file that has replaced the original.
func onlyIfSame(original func() (fs.FileInfo, error), open opener) opener {
	return func(h *handle) error {
		if err := open(h); err != nil {
			return err
		}
		got, err := h.file.Stat()
		want, wantErr := original()
		if err != nil || wantErr != nil || want.ModTime().Unix() == 0 || got.Size() != want.Size() || !got.ModTime().Equal(want.ModTime()) {
			return errors.Join(store.ErrChanged, h.file.Close())
		}
		return nil
	}
}

func (d *driver) Write(ctx context.Context, name string, r io.Reader, size int64) error {
	// Write-only, since drop folders refuse anything more.
	h, err := d.open(ctx, size, fileOpener(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC))
	if err != nil {
		return err
	}
	t := newTransfer(h)
	err = t.upload(ctx, r, size, fileOpener(name, os.O_WRONLY))
	if err == nil && (!h.openSSH || len(t.handles) > 1) { // only one channel of OpenSSH is sure to work in turn
		err = t.confirmAll(ctx)
	}
	h.written = err == nil
	return cmp.Or(err, t.end(ctx, err == nil))
}

// upload sends all of r, and leaves the last writes in flight.
func (t *transfer) upload(ctx context.Context, r io.Reader, size int64, reopen opener) error {
	first := t.handles[0]
	for offset, ended := int64(0), false; !ended && ctx.Err() == nil; {
		length, left := first.packetSize(), size-offset
		if left >= 0 {
			length = min(length, left+1) // one more, to meet the end of r
		} else {
			left = offset // with no size to go by, expect as much again
		}
		if first.openSSH { // gateways to object stores take each handle for an upload of its own
			t.spread(left, reopen)
		}
		p := t.reserve(length)
		if p == nil {
			if err := t.confirmOldest(ctx); err != nil {
				return err
			}
			continue
		}
		n, err := store.Fill(r, p.data)
		ended = err == io.EOF //nolint:errorlint // a wrapped EOF is a reader's failure, not its end
		if err != nil && !ended {
			return err
		}
		if n == 0 {
			t.free(p)
			continue
		}
		p.data = p.data[:n]
		t.start(ctx, p, (*sftp.File).WriteAt, offset, true)
		offset += int64(n)
	}
	return ctx.Err()
}
