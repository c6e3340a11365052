package sftp

import (
	"context"
	"errors"
	"io"
	"slices"
	"sync"

	"github.com/flowrun/flowrun/store"
)

const (
	// probeBytes is the length of the read that tests for the end of a file.
	probeBytes = 1024
	// minRead is the least that short replies bring the read size down to.
	minRead = 4096
)

func (d *driver) Read(ctx context.Context, file string, offset, size int64, w io.Writer) error {
	if d.reading != nil {
		select {
		case d.reading <- struct{}{}:
			defer func() { <-d.reading }()
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	open := func(s *session) answer { return s.ask(fxpOpen, file, openRead, noAttrs) }
	h, err := d.open(ctx, size-offset, open)
	if err != nil {
		return err
	}
	r := reader{transfer: newTransfer(h), open: open, size: size, asked: offset, readSize: maxRead}
	err = r.copy(ctx, w)
	if closed := r.close(); d.reading != nil {
		closed[0].wait(ctx) // the server may allow nothing else until then; the bytes are in either way
	}
	return err
}

// reader keeps reads in flight, and delivers their bytes in order.
type reader struct {
	*transfer
	open     func(*session) answer
	size     int64 // -1 when unknown, or shown to be wrong
	asked    int64 // the offset up to which reads are sent
	received int64
	readSize int64
	sameFile func(*handle) bool
}

func (r *reader) copy(ctx context.Context, w io.Writer) error {
	for ctx.Err() == nil {
		r.fill(ctx)
		c := r.next()
		var n int64
		var writeErr error
		err := c.answer.wait(ctx).decode(fxpData, func(d *decoder) {
			data := d.bytes()
			if n = int64(len(data)); n > c.length {
				d.err = errMalformed
			} else if n > 0 {
				_, writeErr = w.Write(data)
			}
		})
		switch {
		case hasStatus(err, statusEOF):
			return nil
		case err != nil || writeErr != nil:
			return errors.Join(err, writeErr)
		case n == 0 && r.size >= 0 && c.offset >= r.size:
			return nil
		case n == 0:
			return store.Transient(errors.New("the server answered a read with no bytes"))
		}
		r.account(c.lane, -n)
		if r.received += n; c.offset+n > r.size {
			r.size = -1
		}
		if n < c.length {
			r.readSize = max(min(r.readSize, n), minRead)
			r.queue = slices.Insert(r.queue, 0, read(c.lane, c.offset+n, c.length-n))
		}
	}
	return ctx.Err()
}

func read(l *lane, offset, length int64) chunk {
	return chunk{l, offset, length, l.ask(fxpRead, l.id, offset, uint32(length))}
}

// fill sends the reads that there is room for, and leaves at least one in the queue.
func (r *reader) fill(ctx context.Context) {
	sequential := r.driver.reading != nil
	if left := r.size - r.asked; !sequential && left >= 2*channelWindow {
		if r.sameFile == nil {
			r.sameFile = sameFileAs(ctx, r.lanes[0].handle)
		}
		r.spread(ctx, left, r.open, r.sameFile)
	}
	for len(r.queue) == 0 || !sequential {
		length := min(r.readSize, r.lanes[0].readSize.Load())
		switch {
		case r.size < 0 && r.inFlight > r.received+length:
			return // with no size to go by, ask for as much again as has come
		case r.size < 0:
		case r.asked < r.size:
			length = min(length, r.size-r.asked)
		case r.asked == r.size || len(r.queue) == 0:
			length = min(length, probeBytes)
		default:
			return
		}
		l, length := r.reserve(length)
		if l == nil {
			return
		}
		r.queue = append(r.queue, read(l, r.asked, length))
		r.asked += length
	}
}

// sameFileAs returns the test that keeps out a handle on a file that has since replaced first's.
func sameFileAs(ctx context.Context, first *handle) func(*handle) bool {
	asked := first.ask(fxpFstat, first.id)
	original := sync.OnceValues(func() (store.Entry, error) { return asked.attrs(ctx) })
	return func(h *handle) bool {
		other := h.ask(fxpFstat, h.id)
		want, wantErr := original()
		got, err := other.attrs(ctx)
		return wantErr == nil && err == nil && !want.Modified.IsZero() && got.Size == want.Size && got.Modified.Equal(want.Modified)
	}
}
