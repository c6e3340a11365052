package storetest

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"sync"
	"testing"
	"testing/iotest"
)

func testUpload(t *testing.T, s Server) {
	ctx := t.Context()
	must(t, s.Store.Upload(ctx, "a/b/f", Source([]byte("a long first version")), -1))
	must(t, s.Store.Upload(ctx, "a/b/f", Source([]byte("short")), 5))
	must(t, s.Store.Sync(ctx, []string{"a/b/f", "a/b", "gone"}))
	s.Holds(t, "a/b/f", []byte("short"))
	for _, size := range []int64{4, 6} {
		if s.Store.Upload(ctx, "g", Source([]byte("short")), size) == nil {
			t.Errorf("5 bytes passed for %d", size)
		}
	}
	broken := errors.New("broken source")
	wantError(t, s.Store.Upload(ctx, "g", func() (io.ReadCloser, error) {
		return io.NopCloser(iotest.ErrReader(broken)), nil
	}, -1), broken)
}

func testRename(t *testing.T, s Server) {
	ctx := t.Context()
	a, b := []byte("first"), []byte("second")
	s.Put(t, "a", a)
	s.Put(t, "b", b)
	wantError(t, s.Store.Rename(ctx, "a", "b", false), fs.ErrExist)
	wantError(t, s.Store.Rename(ctx, "gone", "b", false), fs.ErrNotExist)
	wantError(t, s.Store.Rename(ctx, "gone", "b", true), fs.ErrNotExist)
	if !s.Store.IsObjectStore() {
		if err := s.Store.Rename(ctx, "a", "b/below-a-file", false); err == nil || errors.Is(err, fs.ErrNotExist) {
			t.Errorf("a rename into a file gave %v", err)
		}
	}
	s.Holds(t, "a", a)
	s.Holds(t, "b", b)

	must(t, s.Store.Rename(ctx, "a", "b", true))
	s.Holds(t, "b", a)
	s.lacks(t, "a")
	must(t, s.Store.Rename(ctx, "b", "x/y/z", false))
	must(t, s.Store.Rename(ctx, "x/y/z", "p/q", true))
	s.Holds(t, "p/q", a)
}

func testRemove(t *testing.T, s Server) {
	s.Put(t, "f", nil)
	s.mkdir(t, "empty")
	must(t, s.Store.Remove(t.Context(), "f"))
	if err := s.Store.Remove(t.Context(), "empty"); err == nil {
		t.Error("removed a folder")
	}
	if got := list(t, s, ""); len(got) != 1 || got["empty"].Name == "" {
		t.Errorf("left %v", got)
	}
}

func testFolders(t *testing.T, s Server) {
	var all sync.WaitGroup
	for i := range 12 {
		all.Go(func() {
			if err := s.Store.MkdirAll(t.Context(), fmt.Sprintf("a/b/%d", i%3)); err != nil {
				t.Error(err)
			}
		})
	}
	all.Wait()
	must(t, s.Store.MkdirAll(t.Context(), ""))
	if got := list(t, s, "a/b"); len(got) != 3 {
		t.Errorf("made %v", got)
	}
	s.Put(t, "file", nil)
	if s.Store.MkdirAll(t.Context(), "file") == nil {
		t.Error("a file passed for a folder")
	}
}

func testConcurrent(t *testing.T, s Server) {
	const files = 60
	var all sync.WaitGroup
	for i := range files {
		all.Go(func() {
			ctx, data := t.Context(), Content(i, i*1500)
			staged, final := fmt.Sprintf("staging/%d", i), fmt.Sprintf("out/%d", i)
			uploadErr := s.Store.Upload(ctx, staged, Source(data), int64(len(data)))
			renameErr := s.Store.Rename(ctx, staged, final, false)
			entry, err := s.Store.Stat(ctx, final)
			if err := errors.Join(uploadErr, renameErr, err); err != nil {
				t.Error(err)
				return
			}
			s.Serves(t, final, entry, data)
		})
	}
	all.Wait()
	if staged, out := len(list(t, s, "staging")), len(list(t, s, "out")); staged != 0 || out != files {
		t.Errorf("%d files are staged and %d are out, want 0 and %d", staged, out, files)
	}
}

// BothWays uploads files side by side, as a writer does, and then lists and downloads them.
func BothWays(t *testing.T, s Server, files, size int) {
	t.Helper()
	var all sync.WaitGroup
	for i := range files {
		all.Go(func() {
			name, data := fmt.Sprint("both/", i), Content(i, size)
			err := s.Store.Upload(t.Context(), name+".part", Source(data), int64(size))
			if err = errors.Join(err, s.Store.Rename(t.Context(), name+".part", name, false)); err != nil {
				t.Error(err)
			}
			s.Holds(t, name, data)
		})
	}
	all.Wait()
	listed := list(t, s, "both")
	if len(listed) != files {
		t.Fatalf("listed %d of %d files", len(listed), files)
	}
	for i := range files {
		all.Go(func() { s.Serves(t, fmt.Sprint("both/", i), listed[fmt.Sprint(i)], Content(i, size)) })
	}
	all.Wait()
}
