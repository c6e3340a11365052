package local

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"golang.org/x/sys/windows"

	"github.com/flowrun/flowrun/store"
)

func accessed(info fs.FileInfo) int64 {
	return info.Sys().(*syscall.Win32FileAttributeData).LastAccessTime.Nanoseconds() / 1e9
}

func rename(from, to string, replace bool) error {
	source, err := windows.UTF16PtrFromString(filepath.FromSlash(from))
	if err != nil {
		return err
	}
	target, err := windows.UTF16PtrFromString(filepath.FromSlash(to))
	if err != nil {
		return err
	}
	flags := uint32(windows.MOVEFILE_WRITE_THROUGH)
	if replace {
		flags |= windows.MOVEFILE_REPLACE_EXISTING
	}
	if err = windows.MoveFileEx(source, target, flags); errors.Is(err, windows.ERROR_NOT_SAME_DEVICE) {
		return store.ErrCrossDevice
	}
	return err
}

// syncPath passes over folders: renames are written through.
func syncPath(path string) error {
	if info, err := os.Stat(path); err != nil || info.IsDir() {
		return err
	}
	f, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer f.Close()
	return f.Sync()
}

// SameFileSystem reports whether a file can be renamed from one existing folder to the other.
func SameFileSystem(a, b string) bool {
	first := volume(a)
	return first != "" && strings.EqualFold(first, volume(b))
}

func volume(dir string) string {
	path, err := windows.UTF16PtrFromString(filepath.FromSlash(dir))
	name := make([]uint16, windows.MAX_LONG_PATH)
	if err != nil || windows.GetVolumePathName(path, &name[0], uint32(len(name))) != nil {
		return ""
	}
	return windows.UTF16ToString(name)
}

// HasOtherNames reports whether a file is known to have further hard links.
func HasOtherNames(fs.FileInfo) bool { return false }
