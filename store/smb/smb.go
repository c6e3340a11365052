// Package smb is the store driver for Windows shares and Samba, over SMB 2 and 3.
package smb

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/cloudsoda/go-smb2"
	"golang.org/x/sync/semaphore"

	"github.com/flowrun/flowrun/store"
	"github.com/flowrun/flowrun/store/internal/pool"
)

const (
	callsPerConn = 64
	namesPerCall = 4096
	// fullLoad is the number of requests on a connection from which another one is worth having.
	fullLoad = 32
	// cancelGrace is how long a cancelled call may take to close its files, before its connection is dropped.
	cancelGrace = time.Second
)

type driver struct {
	location store.Location
	pool     *pool.Pool[*conn]
	ahead    *semaphore.Weighted // the chunks in flight over all transfers, not counting the first of each
	buffers  sync.Pool
	renaming pool.NameLocks
}

// New returns the driver for an SMB location.
func New(l store.Location, env store.Env) (store.Driver, error) {
	d := &driver{location: l, ahead: semaphore.NewWeighted(maxAhead / chunkSize)}
	d.pool = pool.New(pool.Config[*conn]{
		Connect: func(ctx context.Context, _ bool) (*conn, error) { return connect(ctx, l) },
		Want:    func(_ int, load int64) int { return 1 + int(load-1)/fullLoad },
		Max:     l.MaxConnections, FullLoad: 2 * fullLoad, Log: env.Log,
	})
	d.buffers.New = func() any { return new([chunkSize]byte) }
	return d, nil
}

func (d *driver) Capabilities() store.Capabilities {
	return store.Capabilities{Concurrency: callsPerConn * max(d.location.MaxConnections, 1), UnicodeNames: true}
}

func (d *driver) Close() error { return d.pool.Close() }

// backslash stands for one in a name. The library maps the other characters that Windows forbids
// to the same private range of Unicode, as Linux and macOS do.
const backslash = "\uf026"

// wirePath spells a path as the library takes it.
func wirePath(p string) string {
	return strings.ReplaceAll(strings.TrimPrefix(path.Clean("/"+p), "/"), `\`, backslash)
}

// checkNames refuses what would reach the server as another name.
func checkNames(paths ...string) error {
	for _, p := range paths {
		if !utf8.ValidString(p) {
			return errors.New("SMB takes only Unicode names, and this one is not UTF-8; rename the file")
		}
	}
	return nil
}

// on runs a call about one path. Size is how many bytes it is about to move.
func (d *driver) on(ctx context.Context, p string, size int64, call func(c *conn, name string) error) error {
	if err := checkNames(p); err != nil {
		return err
	}
	lease, err := d.pool.Get(ctx, 1+min(max(size, 0)/chunkSize, fullLoad), false)
	if err != nil {
		return err
	}
	defer lease.Release()
	returned := make(chan struct{})
	defer close(returned)
	defer context.AfterFunc(ctx, func() {
		select {
		case <-returned:
		case <-time.After(cancelGrace):
			lease.Conn.Close()
		}
	})()
	return call(lease.Conn, wirePath(p))
}

func entry(info fs.FileInfo) store.Entry {
	const junction, symlink = 0xA0000003, 0xA000000C // other reparse points are files, such as deduplicated ones
	stat := info.Sys().(*smb2.FileStat)
	e := store.Entry{
		Name: strings.ReplaceAll(stat.FileName, backslash, `\`), Size: stat.EndOfFile,
		Modified: stat.LastWriteTime, Accessed: max(stat.LastAccessTime.Unix(), 0),
	}
	if stat.ReparsePointTag == junction || stat.ReparsePointTag == symlink {
		e.Kind = store.Link
	} else if info.IsDir() {
		e.Kind = store.Folder
	}
	return e
}

func (d *driver) List(ctx context.Context, dir string) (entries []store.Entry, err error) {
	err = d.on(ctx, dir, 0, func(c *conn, name string) error {
		folder, err := c.open(name, os.O_RDONLY)
		if err != nil {
			return err
		}
		defer c.release(folder)
		for ctx.Err() == nil {
			var infos []fs.FileInfo
			read := func() (err error) {
				infos, err = folder.Readdir(namesPerCall)
				return err
			}
			// The library sends this request even if it has too few credits for it, as happens
			// when a busy server holds some back. Alone, it has them all.
			err = c.call(listCredits, read)
			if hasStatus(err, statusInvalidParameter) {
				err = c.call(maxCredits, read)
			}
			switch {
			case errors.Is(err, io.EOF), hasStatus(err, statusNoSuchFile) && entries == nil: // an empty drive has not even "."
				return nil
			case hasStatus(err, statusInvalidParameter):
				return store.ErrNotFolder
			case err != nil:
				return err
			case len(entries)+len(infos) > store.MaxNames:
				return store.ErrTooManyNames
			}
			for _, info := range infos {
				entries = append(entries, entry(info))
			}
		}
		return ctx.Err()
	})
	return entries, err
}

func (d *driver) Stat(ctx context.Context, p string) (e store.Entry, err error) {
	err = d.on(ctx, p, 0, func(c *conn, name string) error {
		e, err = c.stat(c.share.Stat, name)
		return err
	})
	e.Name = path.Base(p)
	return e, err
}

func (d *driver) Rename(ctx context.Context, from, to string, replace bool) error {
	if err := checkNames(to); err != nil {
		return err
	}
	// The library always asks the server to replace. So we look first, and lock the name meanwhile.
	done, err := d.renaming.Lock(ctx, to)
	if err != nil {
		return err
	}
	defer done()
	return d.on(ctx, from, 0, func(c *conn, name string) error {
		if !replace {
			if _, err := c.stat(c.share.Lstat, wirePath(to)); err == nil {
				return fs.ErrExist
			} else if !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
		return c.call(1, func() error { return c.share.Rename(name, wirePath(to)) })
	})
}

func (d *driver) Remove(ctx context.Context, file string) error {
	return d.on(ctx, file, 0, func(c *conn, name string) error {
		// The library would delete an empty folder too.
		if e, err := c.stat(c.share.Lstat, name); err != nil {
			return err
		} else if e.Kind == store.Folder {
			return store.ErrIsFolder
		}
		return c.call(1, func() error { return c.share.Remove(name) })
	})
}

func (d *driver) Mkdir(ctx context.Context, dir string) error {
	return d.on(ctx, dir, 0, func(c *conn, name string) error {
		return c.call(1, func() error { return c.share.Mkdir(name, 0o777) })
	})
}
