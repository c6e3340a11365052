package store_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/flowrun/flowrun/store"
	"github.com/flowrun/flowrun/store/local"
	"github.com/flowrun/flowrun/store/storetest"
)

var errCut = store.Transient(errors.New("cut"))

// faulty is the local driver, less what a test puts in its way.
type faulty struct {
	store.Driver
	listed    []store.Entry
	remove    func() error
	readLimit int64 // bytes after which each read ends, with readErr
	readErr   error
	afterRead func()
	offsets   []int64
	stats     int
	synced    []string
}

func (f *faulty) List(context.Context, string) ([]store.Entry, error) { return f.listed, nil }
func (f *faulty) Remove(context.Context, string) error                { return f.remove() }

func (f *faulty) Sync(_ context.Context, paths []string) error {
	f.synced = slices.Sorted(slices.Values(paths))
	return nil
}

func (f *faulty) Stat(ctx context.Context, path string) (store.Entry, error) {
	f.stats++
	return f.Driver.Stat(ctx, path)
}

func (f *faulty) Read(ctx context.Context, path string, offset, size int64, w io.Writer) error {
	f.offsets = append(f.offsets, offset)
	var rest bytes.Buffer
	if err := f.Driver.Read(ctx, path, offset, size, &rest); err != nil {
		return err
	}
	if f.afterRead != nil {
		f.afterRead()
		defer func() { f.readLimit = 1000 }()
	}
	if _, err := w.Write(rest.Next(int(f.readLimit))); err != nil || rest.Len() == 0 {
		return err
	}
	return f.readErr
}

func open(t *testing.T, f *faulty, change func(*store.Location)) storetest.Server {
	l := store.Defaults()
	l.TransferProtocol, l.RemotePath, l.RetryIntervalSeconds = store.Local, t.TempDir(), 0
	if change != nil {
		change(&l)
	}
	s, err := store.Open(l, store.Drivers{l.TransferProtocol: func(l store.Location, env store.Env) (_ store.Driver, err error) {
		f.Driver, err = local.New(l, env)
		return f, err
	}}, store.Env{})
	if err != nil {
		t.Fatal(err)
	}
	return storetest.Server{Store: s, Dir: l.RemotePath}
}

func TestRetries(t *testing.T) {
	for _, c := range []struct {
		name      string
		err       error
		bystander bool
		calls     int
		waited    time.Duration
	}{
		{"network fault", errCut, false, 3, 3 * time.Second},
		{"bystander", errCut, true, 103, 103 * time.Second},
		{"refusal", errors.New("550 no"), false, 1, 0},
		{"listed code", errors.New("55 later"), false, 3, 3 * time.Second},
		{"listed text", errors.New("550 File Is Locked"), false, 3, 3 * time.Second},
		{"login", &store.ConnectError{Message: "account is locked"}, false, 1, 0},
	} {
		synctest.Test(t, func(t *testing.T) {
			f, calls, start := new(faulty), 0, time.Now()
			s := open(t, f, func(l *store.Location) {
				l.RetryIntervalSeconds, l.RetryableErrors = 1, []string{"55", "is locked", ""}
			}).Store
			f.remove = func() error {
				if calls++; c.bystander {
					_, _ = s.List(t.Context(), "")
				}
				return c.err
			}
			if err := s.Remove(t.Context(), "f"); !errors.Is(err, c.err) || calls != c.calls || time.Since(start) != c.waited {
				t.Errorf("%s: %v after %d calls and %v", c.name, err, calls, time.Since(start))
			}
		})
	}
}

func TestGoneOnARetryIsDoneOnlyIfTheCallWasSent(t *testing.T) {
	for first, want := range map[error]error{errCut: nil, store.Transient(&store.ConnectError{}): fs.ErrNotExist} {
		f := &faulty{remove: func() (err error) {
			err, first = first, fs.ErrNotExist
			return err
		}}
		if err := open(t, f, nil).Store.Remove(t.Context(), "f"); !errors.Is(err, want) {
			t.Errorf("got %v, want %v", err, want)
		}
	}
}

func TestDownloadGoesOnWhileItGetsSomewhere(t *testing.T) {
	for _, readErr := range []error{errCut, nil} {
		f, data := &faulty{readLimit: 20, readErr: readErr}, storetest.Content(1, 100)
		s := open(t, f, nil)
		if s.Serves(t, "f", s.Put(t, "f", data), data); !slices.Equal(f.offsets, []int64{0, 20, 40, 60, 80}) {
			t.Errorf("read from %v", f.offsets)
		}
	}
}

func TestSequentialDownloadStartsOverAndCompares(t *testing.T) {
	for seed, want := range map[int]error{1: nil, 2: store.ErrChanged} {
		f, data := &faulty{readLimit: 20, readErr: errCut}, storetest.Content(1, 100)
		s := open(t, f, func(l *store.Location) { l.SequentialReads = true })
		f.afterRead = func() { s.Put(t, "f", storetest.Content(seed, 100)) }
		var got bytes.Buffer
		_, err := s.Store.Download(t.Context(), "f", s.Put(t, "f", data), &got)
		if !errors.Is(err, want) || err == nil && !bytes.Equal(got.Bytes(), data) || f.stats > 0 || !slices.Equal(f.offsets, []int64{0, 0}) {
			t.Errorf("got %v after %d stats and reads from %v", err, f.stats, f.offsets)
		}
	}
}

func TestImpossibleNamesAreNotListed(t *testing.T) {
	f := &faulty{listed: []store.Entry{{Name: ""}, {Name: "../up"}, {Name: ".."}, {Name: "a\x00"}, {Name: "fine"}}}
	if got, err := open(t, f, nil).Store.List(t.Context(), ""); err != nil || len(got) != 1 || got[0].Name != "fine" {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestNewFoldersAreSyncedOnce(t *testing.T) {
	f := new(faulty)
	s := open(t, f, nil).Store
	if err := s.Upload(t.Context(), "a/b/f", storetest.Source(nil), 0); err != nil {
		t.Fatal(err)
	}
	for _, want := range [][]string{{"", "a", "a/b", "a/b/f"}, {"a/b/f"}} {
		err := s.Sync(t.Context(), []string{"a/b/f"})
		if err != nil || !slices.EqualFunc(f.synced, want, func(full, p string) bool { return full == s.FullPath(p) }) {
			t.Errorf("synced %v, %v; want %v", f.synced, err, want)
		}
	}
}

func TestPaths(t *testing.T) {
	for root, want := range map[string]string{"/in": "sftp://localhost/in/a%20b", "": "sftp://localhost/~/a%20b", "sftp://u@h:2/": "sftp://h:2/a%20b"} {
		s := open(t, new(faulty), func(l *store.Location) { l.TransferProtocol, l.RemotePath, l.Password = store.SFTP, root, "x" }).Store
		if s.URL("a b") != want || s.FullPath("/x/y") != "/x/y" || s.FullPath("") != path.Clean(s.Location().RemotePath) {
			t.Errorf("%q: %s, %s, %s", root, s.URL("a b"), s.FullPath("/x/y"), s.FullPath(""))
		}
		if _, err := s.List(t.Context(), "a/../../b"); err == nil || !strings.Contains(err.Error(), "leads out of") {
			t.Errorf("got %v", err)
		}
	}
}

func TestSame(t *testing.T) {
	now := time.Now()
	exact := store.Entry{Size: 1, Modified: now}
	for other, want := range map[store.Entry]bool{
		{Size: 2, Modified: now}:                                      false,
		{Size: 1, Modified: now.Add(time.Second)}:                     false,
		{Size: 1, Modified: now.Add(time.Second), Slack: time.Minute}: true,
		{Size: -1, Modified: now}:                                     true,
		{Size: 1}:                                                     true,
	} {
		if exact.Same(other) != want || other.Same(exact) != want {
			t.Errorf("%v: want %v", other, want)
		}
	}
}
