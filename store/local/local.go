// Package local is the store driver for this machine's own file systems.
package local

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"syscall"

	"github.com/flowrun/flowrun/store"
)

type driver struct{ buffers sync.Pool }

// New is the [store.NewDriver] for Local.
func New(store.Location, store.Env) (store.Driver, error) {
	return &driver{buffers: sync.Pool{New: func() any { return new(buffer) }}}, nil
}

type buffer [256 << 10]byte

func (*driver) Capabilities() store.Capabilities {
	return store.Capabilities{Concurrency: 4}
}
func (*driver) Close() error { return nil }

func (*driver) List(ctx context.Context, dir string) ([]store.Entry, error) {
	f, err := os.Open(dir)
	if err != nil {
		return nil, bare(err)
	}
	defer f.Close()
	var entries []store.Entry
	for ctx.Err() == nil {
		infos, err := f.Readdir(1024)
		if err == io.EOF {
			return entries, nil
		} else if err != nil {
			return nil, bare(err)
		}
		if len(entries)+len(infos) > store.MaxNames {
			return nil, store.ErrTooManyNames
		}
		for _, info := range infos {
			entries = append(entries, entry(info))
		}
	}
	return nil, ctx.Err()
}

func entry(info fs.FileInfo) store.Entry {
	e := store.Entry{Name: info.Name(), Size: info.Size(), Modified: info.ModTime(), Accessed: accessed(info)}
	switch mode := info.Mode(); {
	case mode.IsDir():
		e.Kind = store.Folder
	case mode&fs.ModeSymlink != 0:
		e.Kind = store.Link
	case !mode.IsRegular():
		e.Kind = store.Other
	}
	return e
}

func (*driver) Stat(_ context.Context, path string) (store.Entry, error) {
	info, err := os.Stat(path)
	if err != nil {
		return store.Entry{}, bare(err)
	}
	return entry(info), nil
}

func (*driver) HasWriter(path string) (open, known bool) { return hasWriter(path) }

func (*driver) RealPath(_ context.Context, dir string) (string, error) {
	resolved, err := filepath.EvalSymlinks(dir)
	return filepath.ToSlash(resolved), bare(err)
}

func (*driver) Open(_ context.Context, path string) (io.ReadCloser, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, bare(err)
	}
	return f, nil
}

func (d *driver) Read(ctx context.Context, path string, offset, _ int64, w io.Writer) error {
	f, err := os.Open(path)
	if err != nil {
		return bare(err)
	}
	defer f.Close()
	if offset > 0 {
		if _, err := f.Seek(offset, io.SeekStart); err != nil {
			return bare(err)
		}
	}
	return d.copy(ctx, w, f)
}

func (d *driver) Write(ctx context.Context, path string, r io.Reader, _ int64) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o666)
	if err != nil {
		return bare(err)
	}
	w := &WriteBehind{File: f}
	if err := d.copy(ctx, w, r); err != nil {
		w.Close()
		return err
	}
	return bare(w.Close())
}

func (d *driver) copy(ctx context.Context, w io.Writer, r io.Reader) error {
	buf := d.buffers.Get().(*buffer)
	defer d.buffers.Put(buf)
	_, err := io.CopyBuffer(struct{ io.Writer }{w}, cancellable{ctx, r}, buf[:])
	return bare(err)
}

type cancellable struct {
	ctx context.Context
	r   io.Reader
}

func (c cancellable) Read(p []byte) (int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	return c.r.Read(p)
}

func (*driver) Rename(_ context.Context, from, to string, replace bool) error {
	return rename(from, to, replace)
}

func (*driver) Remove(_ context.Context, path string) error {
	return uninterrupted(func() error { return syscall.Unlink(path) })
}

func (*driver) Mkdir(_ context.Context, dir string) error { return bare(os.Mkdir(dir, 0o777)) }

// bare drops the path from an error, since the Store names it.
func bare(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

// uninterrupted repeats a system call that a signal cut short, as happens on network file systems.
func uninterrupted(call func() error) error {
	for {
		if err := call(); !errors.Is(err, syscall.EINTR) {
			return err
		}
	}
}
