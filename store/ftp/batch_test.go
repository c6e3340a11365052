package ftp_test

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/flowrun/flowrun/store"
	"github.com/flowrun/flowrun/store/ftp/ftptest"
)

func sideBySide(n int, do func(i int)) {
	var all sync.WaitGroup
	for i := range n {
		all.Go(func() { do(i) })
	}
	all.Wait()
}

func TestCallsInOneBatchKeepTheirOwnResults(t *testing.T) {
	const files = 100
	for name, config := range map[string]ftptest.Config{"MLST": {}, "vsftpd": {Greeting: vsftpd, Unsupported: noMLSD}} {
		t.Run(name, func(t *testing.T) {
			f := serve(t, config, func(l *store.Location) { l.MaxConnections = 1 })
			for i := 0; i < files; i += 2 {
				f.Put(t, fmt.Sprint(i), make([]byte, i))
			}
			sideBySide(files, func(i int) {
				var want error
				if i%2 == 1 {
					want = fs.ErrNotExist
				}
				name, renamed := fmt.Sprint(i), fmt.Sprint(i, ".done")
				if err := f.Store.Rename(t.Context(), name, renamed, false); !errors.Is(err, want) {
					t.Errorf("renaming %s: %v", name, err)
				}
				if entry, err := f.Store.Stat(t.Context(), renamed); !errors.Is(err, want) || err == nil && entry.Size != int64(i) {
					t.Errorf("%s has %d bytes: %v", renamed, entry.Size, err)
				}
				if err := f.Store.Remove(t.Context(), renamed); !errors.Is(err, want) {
					t.Errorf("deleting %s: %v", renamed, err)
				}
			})
			if left, err := os.ReadDir(f.Dir); len(left) > 0 || err != nil {
				t.Errorf("%v are left: %v", left, err)
			}
		})
	}
}

func TestOnlyOneOfManyRenamesGetsAName(t *testing.T) {
	const files = 20
	f := serve(t, ftptest.Config{Greeting: vsftpd, Unsupported: noMLSD})
	for i := range files {
		f.Put(t, fmt.Sprint(i), nil)
	}
	var renamed atomic.Int32
	sideBySide(files, func(i int) {
		if err := f.Store.Rename(t.Context(), fmt.Sprint(i), "target", false); err == nil {
			renamed.Add(1)
		} else if !errors.Is(err, fs.ErrExist) {
			t.Error(err)
		}
	})
	if left, _ := filepath.Glob(filepath.Join(f.Dir, "*")); renamed.Load() != 1 || len(left) != files {
		t.Errorf("%d renames succeeded, and %d of %d files are left", renamed.Load(), len(left), files)
	}
}

func TestRenamesSurviveABatchThatBreaksOff(t *testing.T) {
	const files = 50
	var renames atomic.Int32
	f := serve(t, ftptest.Config{Greeting: vsftpd, Unsupported: noMLSD, Fault: func(verb, _ string) (fault ftptest.Fault) {
		if verb == "RNTO" && renames.Add(1) == 10 {
			fault.Reply = "421 going down"
		}
		return fault
	}}, retrying)
	for i := range files {
		f.Put(t, fmt.Sprint(i), make([]byte, i))
	}
	sideBySide(files, func(i int) {
		if err := f.Store.Rename(t.Context(), fmt.Sprint(i), fmt.Sprint(i, ".done"), false); err != nil {
			t.Error(err)
		}
	})
	for i := range files {
		f.Holds(t, fmt.Sprint(i, ".done"), make([]byte, i))
	}
}
