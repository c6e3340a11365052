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

// probeBytes is the length of the read that tests for the end of a file. It is sent along with the last bytes, so that it costs no round trip.
const probeBytes = 64

var errEndOfFile = errors.New("the end of the file")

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
	// Some servers answer FSTAT by the file's name, so it is asked at once, along with the first reads.
	spreads, original := !sequential && size-offset >= minSpread, sync.OnceValues(h.file.Stat)
	if spreads {
		go func() { _, _ = original() }()
	}
	delivered := offset
	ctx, t := h.newTransfer(ctx, onlyIfSame(original, open), func(p *piece) (err error) {
		if spreads {
			_, _ = original() // is known before any byte is used
		}
		if p.n < len(p.data) && !errors.Is(p.err, io.EOF) {
			return p.handle.classify(cmp.Or(p.err, errMalformed))
		}
		delivered += int64(p.n)
		if p.n > 0 {
			_, err = w.Write(p.data[:p.n])
		}
		if err == nil && p.n < len(p.data) {
			return errEndOfFile
		}
		return err
	})
	for asked := offset; err == nil; {
		if spreads {
			t.spread(ctx, size-asked)
		}
		length := h.packetSize
		if asked <= size {
			length = min(length, cmp.Or(size-asked, probeBytes))
		}
		// With no size to go by, ask for as much again as has come.
		enough := sequential || asked > size && (delivered <= size || asked-delivered > delivered-offset)
		var p *piece
		if len(t.queue) == 0 || !enough {
			p = t.reserve(length)
		}
		if p == nil {
			err = t.makeRoom(ctx)
			continue
		}
		// Servers in front of object stores need a file's reads in order, and large pieces are best used as they come.
		t.start(ctx, p, (*sftp.File).ReadAt, asked, !h.openSSH || len(p.data) >= safePacket)
		asked += int64(len(p.data))
	}
	t.queue = nil              // reads past the end
	_ = t.end(ctx, sequential) // such a server may allow nothing else until the file is closed
	if errors.Is(err, errEndOfFile) {
		return nil
	}
	return err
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
	ctx, t := h.newTransfer(ctx, fileOpener(name, os.O_WRONLY), func(p *piece) error { return p.handle.classify(p.err) })
	err = t.upload(ctx, r, size)
	if err == nil && (!h.openSSH || len(t.handles) > 1) { // only one channel of OpenSSH is sure to work in turn
		err = t.drain(ctx)
	}
	h.written = err == nil
	return cmp.Or(err, t.end(ctx, err == nil))
}

// upload sends all of r, and leaves the last writes in flight.
func (t *transfer) upload(ctx context.Context, r io.Reader, size int64) (err error) {
	first := t.handles[0]
	for offset := int64(0); err == nil && ctx.Err() == nil; {
		length, left := first.packetSize, size-offset
		if left >= 0 {
			length = min(length, left+1) // one more, to meet the end of r
		} else {
			left = offset // with no size to go by, expect as much again
		}
		if first.openSSH { // gateways to object stores take each handle for an upload of its own
			t.spread(ctx, left)
		}
		p := t.reserve(length)
		if p == nil {
			err = t.makeRoom(ctx)
			continue
		}
		var n int
		if n, err = store.Fill(r, p.data); n > 0 {
			p.data = p.data[:n]
			t.start(ctx, p, (*sftp.File).WriteAt, offset, true)
			offset += int64(n)
		}
	}
	if err == io.EOF { //nolint:errorlint // a wrapped EOF is a reader's failure, not its end
		err = nil
	}
	return cmp.Or(err, ctx.Err())
}
