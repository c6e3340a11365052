//go:build linux || darwin

package local

import (
	"errors"
	"io/fs"
	"os"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/flowrun/flowrun/store"
)

func rename(from, to string, replace bool) error {
	err := uninterrupted(func() error {
		if replace {
			return unix.Rename(from, to)
		}
		err := renameExclusive(from, to)
		if !unsupported(err) {
			return err
		}
		// This file system cannot refuse a taken name in the same step.
		if _, err := os.Lstat(to); err == nil {
			return fs.ErrExist
		} else if !errors.Is(err, fs.ErrNotExist) {
			return bare(err)
		}
		return unix.Rename(from, to)
	})
	if errors.Is(err, unix.EXDEV) {
		return store.ErrCrossDevice
	}
	return err
}

func unsupported(err error) bool {
	return errors.Is(err, unix.EINVAL) || errors.Is(err, errors.ErrUnsupported)
}

func syncPath(path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	if err = f.Sync(); unsupported(err) {
		if info, statErr := f.Stat(); statErr == nil && info.IsDir() {
			return nil // network file systems write a folder's entries through, and have nothing to sync
		}
	}
	return err
}

func sameDevice(a, b string) bool {
	var first, second unix.Stat_t
	return unix.Stat(a, &first) == nil && unix.Stat(b, &second) == nil && first.Dev == second.Dev
}

// HasOtherNames reports whether a file is known to have further hard links.
func HasOtherNames(info fs.FileInfo) bool { return info.Sys().(*syscall.Stat_t).Nlink > 1 }
