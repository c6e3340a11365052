//go:build unix

package state

import (
	"errors"

	"golang.org/x/sys/unix"
)

func freeSpace(dir string) (uint64, error) {
	var fs unix.Statfs_t
	if err := unix.Statfs(dir, &fs); err != nil {
		return 0, err
	}
	if fs.Blocks == 0 {
		return 0, errors.ErrUnsupported
	}
	return fs.Bavail * uint64(fs.Bsize), nil
}
