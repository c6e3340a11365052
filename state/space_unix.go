//go:build unix

package state

import (
	"errors"

	"golang.org/x/sys/unix"
)

// DiskSpace returns the bytes that are free on the disk of a folder, and its size.
func DiskSpace(dir string) (free, total uint64, err error) {
	var fs unix.Statfs_t
	if err := unix.Statfs(dir, &fs); err != nil {
		return 0, 0, err
	}
	if fs.Blocks == 0 {
		return 0, 0, errors.ErrUnsupported
	}
	return fs.Bavail * uint64(fs.Bsize), fs.Blocks * uint64(fs.Bsize), nil
}
