package datafile_test

import (
	"errors"
	"os"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/flowrun/flowrun/state/datafile"
)

func TestUpdatesTakeTurns(t *testing.T) {
	path := datafile.Path(t.TempDir(), "counts", "one.json")
	var writers sync.WaitGroup
	for range 20 {
		writers.Go(func() {
			if err := datafile.Update(path, func(n *int) error { *n++; return nil }); err != nil {
				t.Error(err)
			}
		})
	}
	writers.Wait()
	refused := errors.New("refused")
	if err := datafile.Update(path, func(n *int) error { *n = -1; return refused }); !errors.Is(err, refused) {
		t.Errorf("got %v, want the edit's error", err)
	}
	if n, err := datafile.Read[int](path); n != 20 || err != nil {
		t.Errorf("got %d, %v; want 20", n, err)
	}
	if info, err := os.Stat(path); err != nil || runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Errorf("got %v, %v; want a private file", info, err)
	}
}

func TestDamagedFileIsNotTakenForEmpty(t *testing.T) {
	path := datafile.Path(t.TempDir(), "one.json")
	if err := datafile.Replace(path, []byte("{")); err != nil {
		t.Fatal(err)
	}
	if err := datafile.Update(path, func(*int) error { return nil }); err == nil || !strings.Contains(err.Error(), "one.json is damaged") {
		t.Errorf("got %v", err)
	}
}
