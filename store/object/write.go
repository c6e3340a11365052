package object

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/flowrun/flowrun/store"
)

const (
	// maxParts is S3's limit. The others allow more.
	maxParts = 10_000
	// abortTimeout bounds the clean-up after a failed or cancelled upload.
	abortTimeout = 2 * time.Second
)

// Write implements store.Driver. The object appears once r has ended without an error, and never before.
func (d *Driver) Write(ctx context.Context, path string, r io.Reader, size int64) error {
	key := keyOf(path)
	if key == "" {
		return errBucket
	}
	if d.partsForbidden.Load() && size <= maxSinglePut {
		return d.putWhole(ctx, key, r, true)
	}
	parts := d.newPartReader(r, size)
	first, release, err := parts.next(ctx)
	if err != nil {
		return err
	}
	if first.Last {
		defer release()
		return d.api.Put(ctx, key, first.Data)
	}
	id, partTags, err := d.send(ctx, key, first, release, parts)
	if err == nil {
		if err = d.api.Complete(ctx, key, id, partTags, true); err != nil {
			AbortDetached(ctx, d.api, key, id)
		}
	}
	d.needsSinglePut(ctx, key, size, err) // r is spent, but Store.Upload repeats a forbidden write once
	return err
}

// BeginUpload implements store.TwoPhaseUploader.
func (d *Driver) BeginUpload(ctx context.Context, path string, r io.Reader, size int64) (store.PendingUpload, error) {
	if d.uploads.Streamed {
		return store.PendingUpload{}, errors.ErrUnsupported
	}
	upload := d.newPendingUpload()
	parts := d.newPartReader(r, size)
	first, release, err := parts.next(ctx)
	if err == nil {
		upload.ID, upload.Parts, err = d.send(ctx, keyOf(path), first, release, parts)
	}
	if d.needsSinglePut(ctx, keyOf(path), size, err) {
		return store.PendingUpload{}, fmt.Errorf("the account may not upload in parts (%v), so a single PUT is used: %w", err.Error(), errors.ErrUnsupported)
	}
	return upload, err
}

func (d *Driver) newPendingUpload() store.PendingUpload {
	return store.PendingUpload{Expires: time.Now().Add(d.uploads.Lifetime), Fragile: d.uploads.Fragile}
}

// CompleteUpload implements store.TwoPhaseUploader.
func (d *Driver) CompleteUpload(ctx context.Context, path string, upload store.PendingUpload, replace bool) error {
	err := d.api.Complete(ctx, keyOf(path), upload.ID, upload.Parts, replace)
	if errors.Is(err, ErrCondition) {
		return fs.ErrExist
	}
	return err
}

// AbortUpload implements store.TwoPhaseUploader.
func (d *Driver) AbortUpload(ctx context.Context, path string, upload store.PendingUpload) error {
	return d.api.Abort(ctx, keyOf(path), upload.ID)
}

// send begins an upload and sends its parts, as many at once as there is memory for.
func (d *Driver) send(ctx context.Context, key string, part Part, release func(), parts *partReader) (id string, partTags []string, err error) {
	if id, err = d.api.Begin(ctx, key); err != nil {
		release()
		return "", nil, err
	}
	group, groupCtx := errgroup.WithContext(ctx)
	if d.uploads.Streamed {
		group.SetLimit(1)
	}
	var results []*string
	for err == nil {
		this, done, partTag := part, release, new(string)
		results = append(results, partTag)
		group.Go(func() error {
			defer done()
			return d.client.Retry(groupCtx, func() (err error) {
				*partTag, err = d.api.PutPart(groupCtx, key, id, this)
				return err
			})
		})
		if part.Last {
			break
		}
		part, release, err = parts.next(groupCtx)
	}
	if sendErr := group.Wait(); sendErr != nil {
		err = sendErr
	}
	if err != nil {
		AbortDetached(ctx, d.api, key, id)
		return "", nil, err
	}
	for _, partTag := range results {
		partTags = append(partTags, *partTag)
	}
	return id, partTags, nil
}

// AbortDetached aborts an upload that has failed, even if its context has ended.
func AbortDetached(ctx context.Context, api API, key, id string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), abortTimeout)
	defer cancel()
	_ = api.Abort(ctx, key, id) // the parts that stay are invisible
}

// partReader reads a stream as parts.
type partReader struct {
	*Driver
	r      *bufio.Reader
	size   int64 // or -1
	number int
	offset int64
}

func (d *Driver) newPartReader(r io.Reader, size int64) *partReader {
	return &partReader{Driver: d, r: bufio.NewReaderSize(r, 16), size: size} // the buffer is only for peeking
}

// length is the size of the next part, such that the object has at most maxParts.
func (c *partReader) length() int64 {
	if c.size < 0 {
		return partSize << (c.number / (maxParts / 10))
	}
	return min(partSize*(1+c.size/(maxParts*partSize)), max(c.size-c.offset, 1))
}

// next reads a part, once there is memory for it. Release gives that back.
func (c *partReader) next(ctx context.Context) (_ Part, release func(), err error) {
	length := c.length()
	weight := min(length, int64(c.parts)*partSize/2)
	if err := c.writing.Acquire(ctx, weight); err != nil {
		return Part{}, nil, err
	}
	var data []byte
	release = func() { c.writing.Release(weight) }
	if length == partSize {
		buffer := c.buffers.Get().(*[partSize]byte)
		data, release = buffer[:], func() {
			c.buffers.Put(buffer)
			c.writing.Release(weight)
		}
	} else {
		data = make([]byte, length)
	}
	n, err := store.Fill(c.r, data)
	if err == nil {
		_, err = c.r.Peek(1)
	}
	if err != nil && err != io.EOF { //nolint:errorlint // only a bare io.EOF is a proper end
		release()
		return Part{}, nil, err
	}
	c.number++
	c.offset += int64(n)
	return Part{Number: c.number, Offset: c.offset - int64(n), Data: data[:n], Last: err != nil}, release, nil
}
