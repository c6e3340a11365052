package azure

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"time"

	"github.com/flowrun/flowrun/store"
	"github.com/flowrun/flowrun/store/object"
)

func (c *container) Put(ctx context.Context, key string, data []byte) error {
	header := http.Header{"X-Ms-Blob-Type": {"BlockBlob"}, "Content-Md5": {object.MD5(data)}, "X-Ms-Blob-Content-Type": {object.ContentType(key)}}
	_, _, err := c.client.Do(ctx, object.Request{Method: http.MethodPut, URL: c.url(key), Header: header, Body: data})
	return err
}

// Begin needs no request: an upload is the blocks whose ids start with its own.
func (*container) Begin(context.Context, string) (string, error) { return rand.Text()[:26], nil }

// blockID has the length that most of Microsoft's libraries use, since all blocks of a blob must agree in that.
func blockID(upload string, number int) string {
	return base64.StdEncoding.EncodeToString(fmt.Appendf(nil, "%s%022d", upload, number))
}

// placeholder is the receipt of an empty part. Azure takes no empty block, so one byte stands in, is
// never committed, and shows by its absence that the upload has ended.
const placeholder = "-"

func (c *container) PutPart(ctx context.Context, key, id string, part object.Part) (receipt string, err error) {
	if len(part.Data) == 0 {
		part.Data, receipt = []byte{0}, placeholder
	}
	_, _, err = c.client.Do(ctx, object.Request{Method: http.MethodPut, URL: c.url(key), Body: part.Data,
		Query: url.Values{"comp": {"block"}, "blockid": {blockID(id, part.Number)}}, Header: http.Header{"Content-Md5": {object.MD5(part.Data)}}})
	if object.HasCode(err, "InvalidBlobOrBlock") {
		err = fmt.Errorf("another program has left blocks under this name; write or delete the blob once with any tool: %w", errors.ErrUnsupported)
	}
	return receipt, err
}

func (c *container) Complete(ctx context.Context, key, id string, receipts []string, replace bool) error {
	if receipts[0] == placeholder {
		query := url.Values{"comp": {"blocklist"}, "blocklisttype": {"uncommitted"}}
		_, blocks, err := c.client.Do(ctx, object.Request{Method: http.MethodGet, URL: c.url(key), Query: query})
		if err == nil && !bytes.Contains(blocks, []byte(blockID(id, 1))) {
			err = fs.ErrNotExist
		}
		if err != nil && !errors.Is(err, fs.ErrPermission) { // an account that may only write cannot tell
			return err
		}
		receipts = nil
	}
	list := []byte(`<?xml version="1.0" encoding="utf-8"?><BlockList>`)
	for i := range receipts {
		list = fmt.Appendf(list, "<Uncommitted>%s</Uncommitted>", blockID(id, i+1))
	}
	_, _, err := c.client.Do(ctx, object.Request{Method: http.MethodPut, URL: c.url(key), Query: url.Values{"comp": {"blocklist"}},
		Header: object.UnlessTaken(http.Header{"X-Ms-Blob-Content-Type": {object.ContentType(key)}}, replace), Body: append(list, "</BlockList>"...)})
	if object.HasCode(err, "InvalidBlockList") {
		return fs.ErrNotExist
	}
	return err
}

// Abort has no request either: Azure drops uncommitted blocks after a week.
func (*container) Abort(context.Context, string, string) error { return nil }

// Copy returns only once the copy has ended: until then its blob is there, but empty.
func (c *container) Copy(ctx context.Context, from object.Object, target object.API, key, origin string, replace bool) error {
	to := target.(*container)
	if replace { // it may be the unfinished copy of an earlier attempt
		if earlier, err := to.Head(ctx, key); err == nil && earlier.Origin == origin && earlier.Header.Get("X-Ms-Copy-Status") == "pending" {
			return to.await(ctx, key)
		}
	}
	source := c.url(from.Key)
	if c.sas != "" {
		source += "?" + c.sas
	}
	header := object.UnlessTaken(from.Headers("X-Ms-Meta-"), replace)
	header.Set(originHeader, origin)
	header.Set("X-Ms-Copy-Source", source)
	header.Set("X-Ms-Source-If-Match", from.Version)
	reply, _, err := to.client.Do(ctx, object.Request{Method: http.MethodPut, URL: to.url(key), Header: header})
	if err != nil || reply.Header.Get("X-Ms-Copy-Status") == "success" {
		return err
	}
	return to.await(ctx, key)
}

// await watches a copy until it ends, or stands still for too long.
func (c *container) await(ctx context.Context, key string) error {
	progress, moved := "", time.Now()
	for pause := 20 * time.Millisecond; ; pause = min(2*pause, 2*time.Second) {
		o, err := c.Head(ctx, key)
		if errors.Is(err, fs.ErrNotExist) {
			return store.Transient(errors.New("someone deleted the copy while it was being made"))
		} else if err != nil || !o.Unfinished {
			return err
		}
		if status := o.Header.Get("X-Ms-Copy-Status"); status != "pending" {
			_ = c.Delete(ctx, o) // the next attempt overwrites it otherwise
			return store.Transient(fmt.Errorf("the copy ended as %s", status))
		}
		if now := o.Header.Get("X-Ms-Copy-Progress"); now != progress {
			progress, moved = now, time.Now()
		} else if time.Since(moved) > c.timeout {
			return store.Transient(fmt.Errorf("the copy stands still at %s bytes; if it is only slow, raise TimeoutSeconds", progress))
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
