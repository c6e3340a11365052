//go:build unix

package datafile

import (
	"os"
	"path/filepath"
	"syscall"
)

// InheritOwner gives a file that root has made to the owner of its folder. Otherwise one command
// under sudo would leave private files that the service cannot read.
func InheritOwner(path string) error {
	if os.Geteuid() != 0 {
		return nil
	}
	folder, err := os.Stat(filepath.Dir(path))
	if err != nil {
		return err
	}
	owner := folder.Sys().(*syscall.Stat_t)
	if owner.Uid == 0 {
		return nil
	}
	if err := os.Lchown(path, int(owner.Uid), int(owner.Gid)); !os.IsPermission(err) { // some shares have one owner for all
		return err
	}
	return nil
}
