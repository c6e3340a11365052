//go:build !linux

package local

import (
	"io"
	"os"
)

func syncInBulk(paths []string) (rest []string, err error) { return paths, nil }

// WriteBehind returns f: only Linux can be asked to start a write-out without waiting for it.
func WriteBehind(f *os.File) io.Writer { return f }
