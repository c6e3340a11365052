package object

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"

	"github.com/flowrun/flowrun/store"
)

// Read implements store.Driver.
func (d *Driver) Read(ctx context.Context, path string, offset, size int64, w io.Writer) error {
	return d.ReadIf(ctx, path, store.Entry{Size: size}, offset, w)
}

// ReadIf implements store.ConditionalReader. The next range streams straight to w, while
// later ones are prefetched into whatever buffers are free. So a slow writer blocks no other file.
func (d *Driver) ReadIf(ctx context.Context, path string, want store.Entry, offset int64, w io.Writer) error {
	if keyOf(path) == "" || offset > 0 && offset == want.Size {
		_, err := d.headIfSame(ctx, path, want)
		return err
	}
	r := &download{Driver: d, key: keyOf(path), size: want.Size, want: want}
	if want.Size-offset <= partSize {
		return r.stream(ctx, offset, -1, w)
	}
	aheadCtx, cancel := context.WithCancel(ctx)
	var ahead []*fetch
	defer func() {
		cancel()
		for _, f := range ahead {
			_ = r.deliver(f, io.Discard) // only to free its buffer
		}
	}()
	for next := offset; offset < want.Size; offset += partSize {
		direct := len(ahead) == 0
		if direct {
			next = offset + partSize
		}
		for ; next < want.Size && d.reading.TryAcquire(partSize); next += partSize {
			ahead = append(ahead, r.fetch(aheadCtx, next, min(partSize, want.Size-next)))
		}
		var err error
		if direct {
			err = r.stream(ctx, offset, min(partSize, want.Size-offset), w)
		} else {
			err, ahead = r.deliver(ahead[0], w), ahead[1:]
		}
		if errors.Is(err, errNoRanges) {
			cancel()
			return r.stream(ctx, offset, -1, w)
		} else if err != nil {
			return err
		}
	}
	return nil
}

// download is one attempt at one object.
type download struct {
	*Driver
	key  string
	size int64

	mu   sync.Mutex
	want store.Entry
}

var errNoRanges = errors.New("the store does not send ranges")

// open asks for length bytes from offset or, with -1, for all from there.
func (r *download) open(ctx context.Context, offset, length int64) (io.ReadCloser, error) {
	header := http.Header{}
	if length >= 0 {
		header.Set("Range", Span{Offset: offset, Length: length}.Range())
	} else if offset > 0 {
		header.Set("Range", fmt.Sprintf("bytes=%d-", offset))
	}
	o, reply, err := r.api.Get(ctx, r.key, header)
	if err != nil {
		return nil, err
	}
	ranged := reply.StatusCode == http.StatusPartialContent
	o.Size = reply.ContentLength
	if ranged {
		_, total, _ := strings.Cut(reply.Header.Get("Content-Range"), "/")
		if o.Size, err = strconv.ParseInt(total, 10, 64); err != nil {
			o.Size = -1
		}
	}
	err = r.check(o.entry())
	switch {
	case err != nil || ranged:
	case length >= 0:
		err = errNoRanges
	default:
		_, err = io.CopyN(io.Discard, reply.Body, offset)
	}
	if err != nil {
		reply.Body.Close()
		return nil, err
	}
	return reply.Body, nil
}

// check makes sure that all replies are of one version: the wanted one, or else that of the first reply.
func (r *download) check(got store.Entry) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.want.Same(got) {
		return store.ErrChanged
	}
	if r.want.Tag == 0 {
		r.want.Tag = got.Tag
	}
	return nil
}

func (r *download) stream(ctx context.Context, offset, length int64, w io.Writer) error {
	body, err := r.open(ctx, offset, length)
	if err != nil {
		return err
	}
	defer body.Close()
	size := int64(256 << 10)
	if length < 0 && r.size >= 0 {
		size = min(size, r.size+1)
	}
	n, err := io.CopyBuffer(w, body, make([]byte, size))
	if err == nil && length >= 0 && n != length {
		err = fmt.Errorf("the store sent %d bytes for a range of %d; check any proxy on the way", n, length)
	}
	return err
}

// fetch is a range on its way into a buffer.
type fetch struct {
	data []byte
	done chan error
}

func (r *download) fetch(ctx context.Context, offset, length int64) *fetch {
	f := &fetch{r.buffers.Get().(*[partSize]byte)[:length], make(chan error, 1)}
	go func() {
		body, err := r.open(ctx, offset, length)
		if err == nil {
			_, err = io.ReadFull(body, f.data)
			body.Close()
		}
		f.done <- err
	}()
	return f
}

func (r *download) deliver(f *fetch, w io.Writer) error {
	err := <-f.done
	if err == nil {
		_, err = w.Write(f.data)
	}
	r.buffers.Put((*[partSize]byte)(f.data[:partSize]))
	r.reading.Release(partSize)
	return err
}
