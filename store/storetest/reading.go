package storetest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/flowrun/flowrun/store"
)

func list(t *testing.T, s Server, dir string) map[string]store.Entry {
	t.Helper()
	entries, err := s.Store.List(t.Context(), dir)
	must(t, err)
	byName := map[string]store.Entry{}
	for _, e := range entries {
		byName[e.Name] = e
	}
	if len(byName) != len(entries) {
		t.Errorf("%d entries have only %d names", len(entries), len(byName))
	}
	return byName
}

func testList(t *testing.T, s Server) {
	if got := list(t, s, ""); len(got) != 0 {
		t.Errorf("an empty folder lists as %v", got)
	}
	s.Put(t, "a.csv", []byte("hello"))
	s.mkdir(t, "empty")
	const many = 1100
	for i := range many {
		s.Put(t, fmt.Sprintf("many/%d", i), nil)
	}
	modified := time.Now().Add(-72 * time.Hour).Truncate(time.Second)
	want := store.Entry{Size: 5, Modified: modified}
	if s.Dir == "" {
		want.Modified, want.Slack = time.Now(), 5*time.Minute
	} else {
		must(t, os.Chtimes(filepath.Join(s.Dir, "a.csv"), modified, modified))
	}

	got := list(t, s, "")
	if a := got["a.csv"]; len(got) != 3 || a.Kind != store.File || a.Size != 5 || !a.Same(want) || got["empty"].Kind != store.Folder {
		t.Errorf("listed %v", got)
	}
	if e, err := s.Store.Stat(t.Context(), "a.csv"); err != nil || e.Name != "a.csv" || e.Size != 5 || e.Kind != store.File || !e.Same(want) {
		t.Errorf("Stat of a file gave %v, %v", e, err)
	}
	if e, err := s.Store.Stat(t.Context(), "empty"); err != nil || e.Kind != store.Folder {
		t.Errorf("Stat of a folder gave %v, %v", e, err)
	}
	if empty, full := len(list(t, s, "empty")), len(list(t, s, "many")); empty != 0 || full != many {
		t.Errorf("listed %d and %d names, want 0 and %d", empty, full, many)
	}
	resolved, err := s.Store.RealPath(t.Context(), "many")
	must(t, err)
	if n := len(list(t, s, resolved)); n != many {
		t.Errorf("%s has %d names, want %d", resolved, n, many)
	}
}

func testMissing(t *testing.T, s Server) {
	ctx := t.Context()
	_, err := s.Store.List(ctx, "nowhere")
	if wantError(t, err, fs.ErrNotExist); err != nil && !strings.Contains(err.Error(), "nowhere: the folder does not exist") {
		t.Errorf("unclear message: %v", err)
	}
	for _, name := range []string{"nothing", "nowhere/nothing"} {
		_, err = s.Store.Stat(ctx, name)
		wantError(t, err, fs.ErrNotExist)
		_, err = s.Store.Download(ctx, name, store.Entry{Size: 1}, io.Discard)
		wantError(t, err, fs.ErrNotExist)
		wantError(t, s.Store.Remove(ctx, name), fs.ErrNotExist)
		wantError(t, s.Store.Rename(ctx, name, "new/name", false), fs.ErrNotExist)
	}
	s.lacks(t, "new")
	if _, err := s.Store.List(ctx, "a/../.."); err == nil {
		t.Error("listed the folder above RemotePath")
	}
}

func testOddNames(t *testing.T, s Server) {
	names := []string{" lead", "two  spaces", "[1].csv", "50%.csv", "%41", "#1", "a+b", "-l", "a..b", "..a", "grüße", "a;b", "~"}
	if runtime.GOOS != "windows" {
		names = append(names, "trail ", `back\slash`, `..\up`, "st*r?", `"quoted"`, "a -> b", strings.Repeat("n", 255))
	}
	if runtime.GOOS == "linux" && !s.Store.Capabilities().UnicodeNames {
		names = append(names, "latin\xe9\xfc.csv")
	}
	if s.Store.IsObjectStore() { // Azure and SeaweedFS read a backslash as a slash
		names = append(slices.DeleteFunc(names, func(name string) bool { return strings.Contains(name, `\`) }), "a+b 50%.csv", "a&b=<c>")
	}
	for _, name := range names {
		s.Put(t, name, []byte(name))
	}
	listed := list(t, s, "")
	for _, name := range names {
		entry, ok := listed[name]
		if !ok {
			t.Errorf("%q is not listed", name)
			continue
		}
		s.Serves(t, name, entry, []byte(name))
		if now, err := s.Store.Stat(t.Context(), name); err != nil || !now.Same(entry) {
			t.Errorf("Stat of %q gave %v, %v; listed as %v", name, now, err, entry)
		}
		must(t, s.Store.Rename(t.Context(), name, "done/"+name, false))
		s.Holds(t, "done/"+name, []byte(name))
		must(t, s.Store.Remove(t.Context(), "done/"+name))
		s.lacks(t, "done/"+name)
	}
}

func testSizes(t *testing.T, s Server) {
	for i, size := range []int{0, 1, 32<<10 - 1, 32 << 10, 32<<10 + 1, 255 << 10, 1 << 20, 9<<20 + 17} {
		name, data := fmt.Sprint(size), Content(i, size)
		must(t, s.Store.Upload(t.Context(), name, Source(data), int64(size)))
		s.Holds(t, name, data)
		entry, err := s.Store.Stat(t.Context(), name)
		must(t, err)
		s.Serves(t, name, entry, data)

		r, err := s.Store.Open(t.Context(), name, store.Entry{Size: -1})
		must(t, err)
		if got, err := io.ReadAll(r); err != nil || !bytes.Equal(got, data) {
			t.Errorf("Open gave %d bytes (%v), want %d", len(got), err, size)
		}
		must(t, r.Close())
	}
}

func testChanged(t *testing.T, s Server) {
	for _, sizes := range [][2]int{{100, 200}, {200, 100}, {0, 1}, {1, 0}, {100, 1 << 20}, {1 << 20, 100}} {
		listed := s.Put(t, "f", Content(1, sizes[0]))
		s.Put(t, "f", Content(2, sizes[1]))
		_, err := s.Store.Download(t.Context(), "f", listed, io.Discard)
		wantError(t, err, store.ErrChanged)
	}
}

func testFailingWriter(t *testing.T, s Server) {
	data := Content(1, 2<<20)
	entry := s.Put(t, "f", data)
	full, calls := errors.New("disk full"), 0
	_, err := s.Store.Download(t.Context(), "f", entry, WriterFunc(func([]byte) (int, error) {
		calls++
		return 0, store.Transient(errors.Join(full, fs.ErrPermission))
	}))
	if !errors.Is(err, full) || errors.Is(err, fs.ErrPermission) || store.IsTransient(err) || calls != 1 {
		t.Errorf("got %v after %d writes", err, calls)
	}
	s.Serves(t, "f", entry, data)
}

func testCancel(t *testing.T, s Server) {
	data := Content(1, 4<<20)
	entry := s.Put(t, "f", data)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err := s.Store.Download(ctx, "f", entry, WriterFunc(func(p []byte) (int, error) {
		cancel()
		time.Sleep(time.Millisecond)
		return len(p), nil
	}))
	wantError(t, err, context.Canceled)
	wantError(t, s.Store.Remove(ctx, "f"), context.Canceled)

	r, err := s.Store.Open(t.Context(), "f", entry)
	must(t, err)
	_, err = r.Read(make([]byte, 10))
	must(t, err)
	must(t, r.Close())
	s.Serves(t, "f", entry, data)
}
