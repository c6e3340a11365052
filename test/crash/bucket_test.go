package crash

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/flowrun/flowrun/store"
	"github.com/flowrun/flowrun/store/s3/s3test"
)

// bucketDir is the folder of an image that mirrors the bucket.
const bucketDir = serverDir + "/bucket"

// fillBucket makes the bucket hold what the image says.
func fillBucket(bucket *s3test.Server, m image) {
	for key := range bucket.Objects() {
		bucket.Delete(key)
	}
	for _, f := range m.files {
		if key, ok := strings.CutPrefix(f.path(), bucketDir+"/"); ok {
			bucket.Put(key, f.content)
		}
	}
}

// bucketDriver mirrors each change of the bucket. It gives all objects one time, since filling the
// bucket changes theirs, so only tags tell versions apart.
type bucketDriver struct {
	driver
	bucket *s3test.Server
}

func (d bucketDriver) Close() error { return d.Driver.Close() }

func (d bucketDriver) List(ctx context.Context, dir string) ([]store.Entry, error) {
	entries, err := d.driver.List(ctx, dir)
	for i := range entries {
		entries[i].Modified = uploadTime
	}
	return entries, err
}

func (d bucketDriver) Stat(ctx context.Context, name string) (store.Entry, error) {
	entry, err := d.driver.Stat(ctx, name)
	entry.Modified = uploadTime
	return entry, err
}

func (d bucketDriver) Write(ctx context.Context, name string, r io.Reader, size int64) error {
	return d.on("write", name, func() error { return d.mirror(name, d.Driver.Write(ctx, name, r, size)) })
}

func (d bucketDriver) Remove(ctx context.Context, name string) error {
	return d.RemoveIf(ctx, name, store.Entry{Size: -1})
}

func (d bucketDriver) RemoveIf(ctx context.Context, name string, want store.Entry) error {
	want.Modified = time.Time{}
	return d.on("remove", name, func() error {
		return d.mirror(name, d.Driver.(store.ConditionalRemover).RemoveIf(ctx, name, want))
	})
}

// heldDir keeps unfinished uploads as objects that no reader looks at, so that they are part of an image.
const heldDir = "/held/"

func (d bucketDriver) BeginUpload(ctx context.Context, _ string, r io.Reader, size int64) (store.PendingUpload, error) {
	held := store.PendingUpload{ID: heldDir + rand.Text(), Expires: time.Now().Add(time.Hour)}
	return held, d.Write(ctx, held.ID, r, size)
}

func (d bucketDriver) CompleteUpload(_ context.Context, name string, held store.PendingUpload, replace bool) error {
	return d.on("rename", name, func() error {
		objects := d.bucket.Objects()
		content, ok := objects[held.ID[1:]]
		if !ok {
			return fs.ErrNotExist
		} else if _, taken := objects[name[1:]]; taken && !replace {
			return fs.ErrExist
		}
		d.bucket.Put(name[1:], content)
		d.bucket.Delete(held.ID[1:])
		return errors.Join(d.mirror(name, nil), d.mirror(held.ID, nil))
	})
}

func (d bucketDriver) AbortUpload(ctx context.Context, _ string, held store.PendingUpload) error {
	return d.RemoveIf(ctx, held.ID, store.Entry{Size: -1})
}

func (d bucketDriver) mirror(name string, err error) error {
	if err != nil {
		return err
	}
	full := d.disk.abs(bucketDir + name)
	content, ok := d.bucket.Objects()[name[1:]]
	if !ok {
		return os.Remove(full)
	}
	return errors.Join(os.MkdirAll(filepath.Dir(full), 0o777), os.WriteFile(full, []byte(content), 0o666))
}
