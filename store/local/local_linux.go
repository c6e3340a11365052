package local

import (
	"errors"
	"io/fs"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// bulkFiles is the number of files from which one sync of their file system beats a sync of each.
const bulkFiles = 32

func accessed(info fs.FileInfo) int64 {
	seconds, _ := info.Sys().(*syscall.Stat_t).Atim.Unix()
	return seconds
}

func renameExclusive(from, to string) error {
	return unix.Renameat2(unix.AT_FDCWD, from, unix.AT_FDCWD, to, unix.RENAME_NOREPLACE)
}

// SameFileSystem reports whether a file can be renamed from one existing folder to the other.
func SameFileSystem(a, b string) bool {
	// Two bind mounts of one device count as different. Old kernels report no mount, so both are 0.
	mount := func(path string) uint64 {
		var stat unix.Statx_t
		if unix.Statx(unix.AT_FDCWD, path, 0, unix.STATX_MNT_ID, &stat) != nil || stat.Mask&unix.STATX_MNT_ID == 0 {
			return 0
		}
		return stat.Mnt_id
	}
	return sameDevice(a, b) && mount(a) == mount(b)
}

// syncInBulk syncs each file system that holds many of the files, and returns the paths still to sync.
func syncInBulk(paths []string) (rest []string, err error) {
	if len(paths) <= bulkFiles {
		return paths, nil
	}
	type device struct {
		paths []string
		files int
	}
	devices := map[uint64]device{}
	for _, path := range paths {
		var stat unix.Stat_t
		if unix.Stat(path, &stat) != nil {
			rest = append(rest, path)
			continue
		}
		id := uint64(stat.Dev) //nolint:unconvert // 32 bits on some processors
		d := devices[id]
		d.paths = append(d.paths, path)
		if stat.Mode&unix.S_IFMT != unix.S_IFDIR {
			d.files++
		}
		devices[id] = d
	}
	for _, d := range devices {
		if d.files > bulkFiles {
			if err := syncFileSystem(d.paths[0]); err == nil {
				continue
			} else if !errors.Is(err, errors.ErrUnsupported) {
				return nil, err
			}
		}
		rest = append(rest, d.paths...)
	}
	return rest, nil
}

func syncFileSystem(path string) error {
	f, err := os.Open(path)
	if err != nil {
		return errors.ErrUnsupported // the sync of this one path will tell why
	}
	defer f.Close()
	if isNetworked(int(f.Fd())) {
		return errors.ErrUnsupported // only fsync is sure to reach the other side's disk
	}
	return os.NewSyscallError("syncfs", uninterrupted(func() error { return unix.Syncfs(int(f.Fd())) }))
}
