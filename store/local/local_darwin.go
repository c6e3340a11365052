package local

import (
	"io/fs"
	"syscall"

	"golang.org/x/sys/unix"
)

func accessed(info fs.FileInfo) int64 { return info.Sys().(*syscall.Stat_t).Atimespec.Sec }

func renameExclusive(from, to string) error { return unix.RenamexNp(from, to, unix.RENAME_EXCL) }

// SameFileSystem reports whether a file can be renamed from one existing folder to the other.
func SameFileSystem(a, b string) bool { return sameDevice(a, b) }
