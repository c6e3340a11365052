package object

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/flowrun/flowrun/store"
)

const (
	// partSize is the least that S3 takes, and a multiple of the 256 KiB that GCS asks for.
	partSize = 5 << 20
	// partsPerConnection is how many parts may be in memory in each direction, for each of MaxConnections.
	partsPerConnection = 2
)

// Driver is a store.Driver for one bucket.
type Driver struct {
	api     API
	uploads Uploads
	client  *Client

	parts            int
	reading, writing *semaphore.Weighted // bytes in memory
	buffers          sync.Pool
	partsForbidden   atomic.Bool // see needsSinglePut
}

// NewDriver returns the driver over an API whose requests go through client.
func NewDriver(api API, uploads Uploads, client *Client) *Driver {
	parts := partsPerConnection * max(client.location.MaxConnections, 1)
	return &Driver{api: api, uploads: uploads, client: client, parts: parts,
		reading: semaphore.NewWeighted(int64(parts) * partSize), writing: semaphore.NewWeighted(int64(parts) * partSize),
		buffers: sync.Pool{New: func() any { return new([partSize]byte) }}}
}

func keyOf(path string) string { return strings.TrimPrefix(path, "/") }

// List implements store.Driver. A folder with no objects is empty, since it vanishes with its last one.
func (d *Driver) List(ctx context.Context, dir string) ([]store.Entry, error) {
	prefix := keyOf(strings.TrimSuffix(dir, "/") + "/")
	var entries []store.Entry
	folders := map[string]bool{}
	for token := ""; ; {
		var page Page
		err := d.client.Retry(ctx, func() (err error) {
			page, err = d.api.List(ctx, prefix, token)
			return err
		})
		if errors.Is(err, fs.ErrNotExist) {
			return nil, d.client.noBucket()
		} else if err != nil {
			return nil, err
		}
		for _, o := range page.Objects {
			if o.Size == 0 && (strings.HasSuffix(o.Key, "/") || strings.HasSuffix(o.Key, "_$folder$")) {
				continue // a marker for a folder
			}
			e := o.entry()
			e.Name = nameIn(prefix, o.Key)
			entries = append(entries, e)
		}
		for _, folder := range page.Folders {
			if folder != prefix && !folders[folder] {
				folders[folder] = true
				entries = append(entries, store.Entry{Name: nameIn(prefix, strings.TrimSuffix(folder, "/")), Size: -1, Kind: store.Folder})
			}
		}
		switch {
		case len(entries) > store.MaxNames:
			return nil, store.ErrTooManyNames
		case page.Next == "":
			return entries, nil
		case page.Next == token:
			return nil, errors.New("the store sends the same page again and again; ask its owner")
		}
		token = page.Next
	}
}

// nameIn returns a key without its folder. One that no path can reach keeps a slash, so that Store.List warns of it.
func nameIn(prefix, key string) string {
	name := strings.Clone(strings.TrimPrefix(key, prefix))
	if name == "" || name == "." || name == ".." {
		return key + "/"
	}
	return name
}

// Stat implements store.Driver. It finds no folder but the bucket.
func (d *Driver) Stat(ctx context.Context, path string) (store.Entry, error) {
	if keyOf(path) == "" {
		return store.Entry{Name: "/", Size: -1, Kind: store.Folder}, nil
	}
	o, err := d.api.Head(ctx, keyOf(path))
	return o.entry(), err
}

// headIfSame describes the object at path, which has to be want.
func (d *Driver) headIfSame(ctx context.Context, path string, want store.Entry) (Object, error) {
	if keyOf(path) == "" {
		return Object{}, errBucket
	}
	o, err := d.api.Head(ctx, keyOf(path))
	if err == nil && (o.Unfinished || !want.Same(o.entry())) {
		err = store.ErrChanged
	}
	return o, err
}

var errBucket = errors.New("this is the bucket itself; give a file's name")

// Remove implements store.Driver. S3 does not say whether the object was there.
func (d *Driver) Remove(ctx context.Context, path string) error {
	if keyOf(path) == "" {
		return errBucket
	}
	return d.api.Delete(ctx, Object{Key: keyOf(path)})
}

// RemoveIf implements store.ConditionalRemover.
func (d *Driver) RemoveIf(ctx context.Context, path string, want store.Entry) error {
	o, err := d.headIfSame(ctx, path, want)
	if err == nil {
		err = d.api.Delete(ctx, o)
	}
	if errors.Is(err, ErrCondition) {
		return store.ErrChanged
	}
	return err
}

// Mkdir implements store.Driver. A folder needs no making.
func (*Driver) Mkdir(context.Context, string) error { return nil }

// Capabilities implements store.Driver.
func (d *Driver) Capabilities() store.Capabilities {
	return store.Capabilities{Concurrency: cap(d.client.slots), TwoPhaseUpload: !d.uploads.Streamed, UnicodeNames: true}
}

// Close implements store.Driver.
func (d *Driver) Close() error {
	d.client.close()
	return nil
}

// checkFree is fs.ErrExist if there is an object at key. It protects against stores that
// ignore If-None-Match. An account that may only write cannot tell, and relies on the condition.
func (d *Driver) checkFree(ctx context.Context, key string) (Object, error) {
	switch o, err := d.api.Head(ctx, key); {
	case err == nil:
		return o, fmt.Errorf("%s: %w", key, fs.ErrExist)
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, fs.ErrPermission):
		return Object{}, nil
	default:
		return Object{}, err
	}
}
