// Package storetest is the suite that every store driver passes, and the tools for testing one.
package storetest

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/flowrun/flowrun/store"
)

// Server is a store under test.
type Server struct {
	// Store is rooted at an empty folder. The suite closes it.
	Store *store.Store
	// Dir is that folder on this machine. An object store or HDFS has none, and is set up and looked at through Store.
	Dir string
}

// Run tests a driver. It calls start for each case.
func Run(t *testing.T, start func(t *testing.T) Server) {
	for _, c := range []struct {
		name string
		test func(*testing.T, Server)
	}{
		{"List", testList}, {"Missing", testMissing}, {"OddNames", testOddNames}, {"Sizes", testSizes},
		{"Changed", testChanged}, {"FailingWriter", testFailingWriter}, {"Cancel", testCancel},
		{"Upload", testUpload}, {"Rename", testRename}, {"Remove", testRemove}, {"Folders", testFolders},
		{"Concurrent", testConcurrent},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := start(t)
			defer s.Store.Close()
			if test, differs := withoutFolders(c.name); differs && s.Store.IsObjectStore() {
				c.test = test
			}
			c.test(t, s)
		})
	}
}

// Content returns size bytes that depend only on seed.
func Content(seed, size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(seed), byte(seed >> 8), byte(seed >> 16)}).Read(data) // never fails
	return data
}

// Source returns the function from which store.Store.Upload reads data.
func Source(data []byte) func() (io.ReadCloser, error) {
	return func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(data)), nil }
}

// Put creates a file behind the store's back, and returns it as a listing would, less its time.
func (s Server) Put(t testing.TB, name string, data []byte) store.Entry {
	t.Helper()
	if s.Dir == "" {
		must(t, s.Store.Upload(t.Context(), name, Source(data), int64(len(data))))
		return store.Entry{Name: filepath.Base(name), Size: int64(len(data))}
	}
	path := filepath.Join(s.Dir, name)
	s.mkdir(t, filepath.Dir(name))
	must(t, os.WriteFile(path, data, 0o666))
	must(t, os.Chmod(path, 0o666)) // a real server runs as another user
	return store.Entry{Name: filepath.Base(name), Size: int64(len(data))}
}

func (s Server) mkdir(t testing.TB, name string) {
	t.Helper()
	if s.Dir == "" {
		must(t, s.Store.MkdirAll(t.Context(), name))
	}
	if name == "." || s.Dir == "" {
		return
	}
	s.mkdir(t, filepath.Dir(name))
	path := filepath.Join(s.Dir, name)
	if err := os.Mkdir(path, 0o777); !errors.Is(err, os.ErrExist) {
		must(t, err)
		must(t, os.Chmod(path, 0o777))
	}
}

// Holds fails the test unless the file is on the disk with exactly this content.
func (s Server) Holds(t testing.TB, name string, want []byte) {
	t.Helper()
	if s.Dir == "" {
		s.Serves(t, name, store.Entry{Size: -1}, want)
	} else if got, err := os.ReadFile(filepath.Join(s.Dir, name)); err != nil || !bytes.Equal(got, want) {
		t.Errorf("%q holds %d bytes (%v), not the %d expected", name, len(got), err, len(want))
	}
}

// Serves fails the test unless a download of the file gives exactly this content.
func (s Server) Serves(t testing.TB, name string, entry store.Entry, want []byte) {
	t.Helper()
	var got bytes.Buffer
	n, err := s.Store.Download(t.Context(), name, entry, &got)
	if err != nil || n != int64(len(want)) || !bytes.Equal(got.Bytes(), want) {
		t.Errorf("download of %q gave %d bytes (%v), not the %d expected", name, got.Len(), err, len(want))
	}
}

func (s Server) lacks(t testing.TB, name string) {
	t.Helper()
	_, err := os.Lstat(filepath.Join(s.Dir, name))
	if s.Dir == "" {
		_, err = s.Store.Stat(t.Context(), name)
	}
	if !errors.Is(err, os.ErrNotExist) {
		t.Errorf("%q is there (%v)", name, err)
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t testing.TB, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("got error %v, want %v", err, want)
	}
}

// WriterFunc makes a function an io.Writer, so that a test can act in the middle of a download.
type WriterFunc func(p []byte) (int, error)

func (f WriterFunc) Write(p []byte) (int, error) { return f(p) }
