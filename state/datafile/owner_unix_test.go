//go:build unix

package datafile

import (
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

// Anyone but root can only check that the files stay their own.
func TestFilesBelongToTheOwnerOfTheDataFolder(t *testing.T) {
	dir, owner := t.TempDir(), os.Geteuid()
	if owner == 0 {
		owner = 65534
	}
	if err := os.Chown(dir, owner, -1); err != nil {
		t.Fatal(err)
	}
	if err := Update(Path(dir, "a", "b.json"), func(*int) error { return nil }); err != nil {
		t.Fatal(err)
	}
	err := filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err == nil && int(info.Sys().(*syscall.Stat_t).Uid) != owner {
			t.Errorf("%s has another owner", path)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}
