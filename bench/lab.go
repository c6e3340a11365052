package main

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/flowrun/flowrun/store"
	"github.com/flowrun/flowrun/test/realserver"
)

// lab is one workload's scratch folder and server.
type lab struct {
	options
	ctx      context.Context
	dir      string
	server   server
	bucket   store.Location
	postgres *realserver.Postgres
	cleanups []func() error
	setAside int
}

func newLab(ctx context.Context, o options) (*lab, error) {
	// Beside the servers' folders, so that renew can move those here.
	dir, err := os.MkdirTemp("/tmp", "flowrun-bench-")
	l := &lab{options: o, ctx: ctx, dir: dir}
	l.atClose(func() error { return os.RemoveAll(dir) })
	return l, err
}

func (l *lab) atClose(cleanup func() error) { l.cleanups = append(l.cleanups, cleanup) }

func (l *lab) close() (err error) {
	for _, cleanup := range slices.Backward(l.cleanups) {
		err = errors.Join(err, cleanup())
	}
	return err
}

func (l *lab) path(name string) string { return filepath.Join(l.dir, name) }

// in holds the input that is on this machine.
func (l *lab) in() string { return l.path("in") }

// out is empty at each attempt, and is /out in flowrun's data folder.
func (l *lab) out() string { return l.path("work/out") }

func (l *lab) scaled(n int) int { return max(1, int(float64(n)*l.scale)) }

// renew makes dir an empty folder. Small files are only moved away, because ext4 is slow to create
// files right after many were deleted.
func (l *lab) renew(dir string) error {
	err := eachFile(dir, func(path string, info fs.FileInfo) error {
		if info.Size() > 1<<20 {
			return os.Remove(path)
		}
		return nil
	})
	if l.setAside++; err == nil {
		err = os.Rename(dir, l.path("old-"+strconv.Itoa(l.setAside)))
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return os.Mkdir(dir, 0o755)
}
