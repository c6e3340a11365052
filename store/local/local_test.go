package local_test

import (
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/flowrun/flowrun/store"
	"github.com/flowrun/flowrun/store/local"
	"github.com/flowrun/flowrun/store/storetest"
)

func start(t *testing.T) storetest.Server {
	l := store.Defaults()
	l.TransferProtocol, l.RemotePath = store.Local, t.TempDir()
	s, err := store.Open(l, store.Drivers{store.Local: local.New}, store.Env{})
	if err != nil {
		t.Fatal(err)
	}
	return storetest.Server{Store: s, Dir: l.RemotePath}
}

func TestConformance(t *testing.T) { storetest.Run(t, start) }

func TestOneOfManyRenamesWinsAName(t *testing.T) {
	s := start(t)
	var all sync.WaitGroup
	var winners atomic.Int32
	for i := range 50 {
		name := fmt.Sprint(i)
		s.Put(t, name, []byte(name))
		all.Go(func() {
			if s.Store.Rename(t.Context(), name, "prize", false) == nil {
				winners.Add(1)
			}
		})
	}
	all.Wait()
	if left, _ := os.ReadDir(s.Dir); winners.Load() != 1 || len(left) != 50 {
		t.Errorf("%d winners, %d files left", winners.Load(), len(left))
	}
}

func TestSyncOfManyPathsPassesOverGoneOnes(t *testing.T) {
	s := start(t)
	paths := []string{"gone", ""}
	for i := range 50 {
		paths = append(paths, s.Put(t, fmt.Sprint(i), nil).Name)
	}
	if err := s.Store.Sync(t.Context(), paths); err != nil {
		t.Error(err)
	}
}

func TestOpenHandsOutTheFile(t *testing.T) {
	s := start(t)
	r, err := s.Store.Open(t.Context(), "f", s.Put(t, "f", []byte("x")))
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	if _, ok := r.(*os.File); !ok {
		t.Errorf("got a %T", r)
	}
}

func TestSameFileSystem(t *testing.T) {
	dir := t.TempDir()
	if !local.SameFileSystem(dir, filepath.Dir(dir)) {
		t.Error("a folder and its parent differ")
	}
}
