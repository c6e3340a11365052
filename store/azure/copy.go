package azure

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"time"

	"github.com/flowrun/flowrun/store"
	"github.com/flowrun/flowrun/store/object"
)

// BeginCopy implements object.PartCopier. A blob gets its properties only when it is completed, so
// the upload's id carries them.
func (c *container) BeginCopy(ctx context.Context, from object.Object, target object.API, key, origin string) (string, error) {
	header := from.Headers("X-Ms-Meta-")
	header.Set(originHeader, origin)
	for name, values := range from.Headers(object.Properties()...) {
		header["X-Ms-Blob-"+name] = values
	}
	id, err := target.Begin(ctx, key)
	return id + "?" + url.Values(header).Encode(), err
}

// CopyPart implements object.PartCopier. The server fetches the source by its URL, which needs its own SAS or token.
func (c *container) CopyPart(ctx context.Context, from object.Object, target object.API, key, id string, part object.Span) (string, error) {
	to := target.(*container)
	header := http.Header{"X-Ms-Source-If-Match": {from.Version}, "X-Ms-Source-Range": {part.Range()}}
	source := c.sourceURL(from.Key)
	if c.account != nil {
		source += "?" + c.account.readSAS(c.name, from.Key)
	} else if c.authorize != nil {
		bearer := &http.Request{Header: http.Header{}}
		if err := c.authorize(bearer); err != nil {
			return "", err
		}
		header.Set("X-Ms-Copy-Source-Authorization", bearer.Header.Get("Authorization"))
	}
	header.Set("X-Ms-Copy-Source", source)
	_, _, err := to.client.Do(ctx, object.Request{Method: http.MethodPut, URL: to.url(key), Header: header, ServerBytes: part.Length,
		Query: url.Values{"comp": {"block"}, "blockid": {blockID(id, part.Number)}}})
	if refusal, ok := errors.AsType[*object.Refusal](err); ok && refusal.Status == http.StatusInternalServerError && refusal.Code == "" {
		return "", errors.ErrUnsupported // so Azurite declines under a SAS; Azure's own faults have a code
	}
	return "", err
}

func (c *container) sourceURL(key string) string {
	if c.sas == "" {
		return c.url(key)
	}
	return c.url(key) + "?" + c.sas
}

// Copy returns only once the copy has ended: until then its blob is there, but empty.
func (c *container) Copy(ctx context.Context, from object.Object, target object.API, key, origin string, replace bool) error {
	to := target.(*container)
	if replace { // it may be the unfinished copy of an earlier attempt
		if earlier, err := to.Head(ctx, key); err == nil && earlier.Origin == origin && earlier.Header.Get("X-Ms-Copy-Status") == "pending" {
			return to.waitForCopy(ctx, key)
		}
	}
	header := object.IfNotExists(from.Headers("X-Ms-Meta-"), replace)
	header.Set(originHeader, origin)
	header.Set("X-Ms-Copy-Source", c.sourceURL(from.Key))
	header.Set("X-Ms-Source-If-Match", from.Version)
	reply, _, err := to.client.Do(ctx, object.Request{Method: http.MethodPut, URL: to.url(key), Header: header})
	if err != nil || reply.Header.Get("X-Ms-Copy-Status") == "success" {
		return err
	}
	return to.waitForCopy(ctx, key)
}

// waitForCopy watches a copy until it ends, or stands still for too long.
func (c *container) waitForCopy(ctx context.Context, key string) error {
	progress, moved := "", time.Now()
	for pause := 20 * time.Millisecond; ; pause = min(2*pause, 2*time.Second) {
		o, err := c.Head(ctx, key)
		if errors.Is(err, fs.ErrNotExist) {
			return store.Transient(errors.New("someone deleted the copy while it was being made; have readers pass over blobs whose copy is pending"))
		} else if err != nil || !o.Unfinished {
			return err
		}
		if status := o.Header.Get("X-Ms-Copy-Status"); status != "pending" {
			_ = c.Delete(ctx, o) // the next attempt overwrites it otherwise
			return store.Transient(fmt.Errorf("the copy ended as %s; check that nothing else writes to the file or to its copy", status))
		}
		if now := o.Header.Get("X-Ms-Copy-Progress"); now != progress {
			progress, moved = now, time.Now()
		} else if time.Since(moved) > c.timeout {
			return store.Transient(fmt.Errorf("the copy stands still at %s bytes; if it is only slow, raise TimeoutSeconds", progress))
		}
		if err := store.Sleep(ctx, pause); err != nil {
			return err
		}
	}
}
