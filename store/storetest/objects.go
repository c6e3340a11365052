package storetest

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/flowrun/flowrun/store"
)

// withoutFolders returns what an object store has to pass in place of a case about real folders.
func withoutFolders(name string) (test func(*testing.T, Server), differs bool) {
	test, differs = map[string]func(*testing.T, Server){
		"List": testPages, "Missing": testMissingObjects, "Remove": testVersions, "Folders": testWholeOrNothing,
	}[name]
	return test, differs
}

func testPages(t *testing.T, s Server) {
	const many = 1010
	var puts errgroup.Group
	puts.SetLimit(8)
	for i := range many {
		puts.Go(func() error { return s.Store.Upload(t.Context(), fmt.Sprintf("many/%d", i), Source(nil), 0) })
	}
	must(t, puts.Wait())
	s.Put(t, "a.csv", []byte("hello"))
	s.Put(t, "many-more", nil)
	s.Put(t, "many_$folder$", nil)
	got := list(t, s, "")
	if a := got["a.csv"]; len(got) != 3 || a.Kind != store.File || a.Size != 5 || a.Tag == 0 || a.Modified.IsZero() || got["many"].Kind != store.Folder {
		t.Errorf("listed %v", got)
	}
	if e, err := s.Store.Stat(t.Context(), "a.csv"); err != nil || e.Tag != got["a.csv"].Tag || !e.Same(got["a.csv"]) {
		t.Errorf("Stat gave %v, %v; listed as %v", e, err, got["a.csv"])
	}
	if n := len(list(t, s, "many")); n != many {
		t.Errorf("listed %d names, want %d", n, many)
	}
}

func testMissingObjects(t *testing.T, s Server) {
	ctx := t.Context()
	if got := list(t, s, "nowhere"); len(got) != 0 {
		t.Errorf("an empty folder lists as %v", got)
	}
	s.lacks(t, "nothing")
	_, err := s.Store.Download(ctx, "nothing", store.Entry{Size: 1}, io.Discard)
	wantError(t, err, fs.ErrNotExist)
	wantError(t, s.Store.RemoveIf(ctx, "nothing", store.Entry{Size: 1}), fs.ErrNotExist)
	_, err = s.Store.CopyTo(ctx, "nothing", store.Entry{Size: 1}, s.Store, "new", false)
	wantError(t, err, fs.ErrNotExist)
}

// testVersions replaces a file by one of the same size, most likely within the second.
func testVersions(t *testing.T, s Server) {
	ctx := t.Context()
	s.Put(t, "a+b 50%.csv", []byte("old"))
	old := list(t, s, "")["a+b 50%.csv"]
	s.Put(t, old.Name, []byte("new"))
	now := list(t, s, "")[old.Name]
	copyTo := func(want store.Entry, name string, replace bool) error {
		copied, err := s.Store.CopyTo(ctx, old.Name, want, s.Store, name, replace)
		if copied != (err == nil) {
			t.Errorf("CopyTo gave %v, %v", copied, err)
		}
		return err
	}
	_, err := s.Store.Download(ctx, old.Name, old, io.Discard)
	for _, err := range []error{err, s.Store.RemoveIf(ctx, old.Name, old), s.Store.RenameIf(ctx, old.Name, old, "g", false), copyTo(old, "g", false)} {
		wantError(t, err, store.ErrChanged)
	}
	s.lacks(t, "g")

	s.Put(t, "taken", []byte("new"))
	wantError(t, copyTo(now, "taken", false), fs.ErrExist)
	must(t, copyTo(now, "taken", true))
	// This is how a crash leaves a rename, which has to go on from there.
	must(t, copyTo(now, "g", false))
	must(t, s.Store.RenameIf(ctx, old.Name, now, "g", false))
	s.lacks(t, old.Name)
	s.Holds(t, "g", []byte("new"))
	must(t, s.Store.RemoveIf(ctx, "g", list(t, s, "")["g"]))
	s.lacks(t, "g")
}

func testWholeOrNothing(t *testing.T, s Server) {
	ctx := t.Context()
	large := Content(1, 11<<20)
	for _, data := range [][]byte{large[:5], large} {
		wantError(t, s.Store.Upload(ctx, "f", Source(data), int64(len(data)+1)), store.ErrChanged)
		s.lacks(t, "f")
	}
	must(t, s.Store.Upload(ctx, "f", Source(large[:10<<20]), -1))
	s.Serves(t, "f", store.Entry{Size: 10 << 20}, large[:10<<20])
	must(t, s.Store.Remove(ctx, "f"))
	if !s.Store.HasTwoPhaseUpload() {
		return
	}
	for _, data := range [][]byte{nil, large[:5], large} {
		held, err := s.Store.BeginUpload(ctx, "f", Source(data), int64(len(data)), false)
		if data == nil && errors.Is(err, errors.ErrUnsupported) { // some compatible stores take no empty part
			continue
		}
		must(t, err)
		if got := list(t, s, ""); len(got) != 0 {
			t.Errorf("a held file shows as %v", got)
		}
		if done, err := s.Store.CompleteUpload(ctx, "f", held, store.CompleteOptions{}); !done {
			t.Fatalf("the upload was not finished: %v", err)
		}
		s.Holds(t, "f", data)
		// Someone takes the file, and a repeat must not bring it back.
		must(t, s.Store.Remove(ctx, "f"))
		for _, mayBeDone := range []bool{false, true} {
			if done, err := s.Store.CompleteUpload(ctx, "f", held, store.CompleteOptions{MayBeDone: mayBeDone}); done != mayBeDone || err != nil {
				t.Errorf("a repeat gave %v, %v", done, err)
			}
		}
		s.lacks(t, "f")
	}
}
