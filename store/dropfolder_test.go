package store_test

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"strings"
	"testing"

	"github.com/flowrun/flowrun/store"
	"github.com/flowrun/flowrun/store/local"
)

// secretive is like vsftpd under a folder that cannot be read: what is missing counts as forbidden.
type secretive struct{ store.Driver }

func forbidden(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return fs.ErrPermission
	}
	return err
}

func (d secretive) Stat(ctx context.Context, p string) (store.Entry, error) {
	entry, err := d.Driver.Stat(ctx, p)
	return entry, forbidden(err)
}

func (d secretive) Write(ctx context.Context, p string, r io.Reader, size int64) error {
	ahead, _ := io.ReadAll(r)
	return forbidden(d.Driver.Write(ctx, p, strings.NewReader(string(ahead)), size))
}

func TestUploadMakesFoldersThatTheServerWillNotCallMissing(t *testing.T) {
	at := store.Defaults()
	at.TransferProtocol, at.RemotePath = store.Local, t.TempDir()
	opened, err := store.Open(at, store.Drivers{store.Local: func(l store.Location, env store.Env) (store.Driver, error) {
		driver, err := local.New(l, env)
		return secretive{driver}, err
	}}, store.Env{})
	if err != nil {
		t.Fatal(err)
	}
	err = opened.Upload(t.Context(), "2027/01/a", func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader("abc")), nil }, 3)
	if entry, _ := opened.Stat(t.Context(), "2027/01/a"); err != nil || entry.Size != 3 {
		t.Errorf("got %d bytes, %v", entry.Size, err)
	}
}
