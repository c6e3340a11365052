// Package hdfs is the store driver for Hadoop's file system, with simple authentication.
// It reads no Hadoop configuration: the NameNode tells it all that it needs.
package hdfs

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os/user"
	"path"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/flowrun/flowrun/store"
	"github.com/flowrun/flowrun/store/internal/pool"
	"github.com/flowrun/flowrun/store/internal/socket"
)

const (
	// clientsPerConnection is what each of MaxConnections stands for. A client does one thing at a time.
	clientsPerConnection = 8
	// namesPerCall is what a NameNode sends in one reply by default.
	namesPerCall = 1000
)

type driver struct {
	location store.Location
	ctx      context.Context
	cancel   context.CancelCauseFunc

	mu   sync.Mutex
	idle []*client
}

// New returns the driver for an HDFS location. Without a UserName it acts as this machine's user, as
// Hadoop's own tools do.
func New(l store.Location, _ store.Env) (store.Driver, error) {
	if l.UserName == "" {
		current, err := user.Current()
		if err != nil {
			return nil, errors.New("UserName is empty, and this process's user has no name; set UserName")
		}
		l.UserName = current.Username
	}
	d := &driver{location: l}
	d.ctx, d.cancel = context.WithCancelCause(context.Background())
	return d, nil
}

func (d *driver) Capabilities() store.Capabilities {
	return store.Capabilities{Concurrency: clientsPerConnection * max(d.location.MaxConnections, 1), UnicodeNames: true}
}

func (d *driver) Close() error {
	d.cancel(pool.ErrClosed)
	return nil
}

func checkName(p string) error {
	if !utf8.ValidString(p) || strings.Contains(p, ":") {
		return errors.New("HDFS takes only names in UTF-8 and without a colon; choose another name")
	}
	return nil
}

// withClient gives a call about p a client of its own, so that cancelling it disturbs no other.
func (d *driver) withClient(ctx context.Context, p string, call func(*client) error) error {
	if err := checkName(p); err != nil {
		return err
	}
	if d.ctx.Err() != nil {
		return pool.ErrClosed
	}
	c := d.idleOrNewClient()
	stop := context.AfterFunc(ctx, func() { c.cancel(ctx.Err()) })
	err := c.connect()
	if err == nil {
		err = c.classify(call(c))
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if stop() && c.Client != nil && !store.IsTransient(err) && len(d.idle) < d.Capabilities().Concurrency {
		d.idle = append(d.idle, c)
	} else {
		c.cancel(socket.ErrLost)
	}
	return err
}

func (d *driver) idleOrNewClient() *client {
	d.mu.Lock()
	defer d.mu.Unlock()
	for len(d.idle) > 0 {
		c := d.idle[len(d.idle)-1]
		d.idle = d.idle[:len(d.idle)-1]
		if c.ctx.Err() == nil {
			return c
		}
	}
	c := &client{location: d.location}
	c.ctx, c.cancel = context.WithCancelCause(d.ctx)
	return c
}

func entry(info fs.FileInfo) store.Entry {
	e := store.Entry{Name: info.Name(), Size: info.Size(), Modified: info.ModTime(), Accessed: int64(status(info).GetAccessTime() / 1000)}
	if info.IsDir() {
		e.Kind = store.Folder
	} else if info.Mode()&fs.ModeSymlink != 0 {
		e.Kind = store.Other // Hadoop has links switched off
	}
	return e
}

func (d *driver) List(ctx context.Context, dir string) (entries []store.Entry, err error) {
	err = d.withClient(ctx, dir, func(c *client) error {
		folder, err := c.Open(dir)
		if err != nil {
			return err
		} else if !folder.Stat().IsDir() {
			return classified{store.ErrNotFolder}
		}
		for len(entries) <= store.MaxNames {
			infos, err := folder.Readdir(namesPerCall)
			if err != nil && err != io.EOF { //nolint:errorlint // a wrapped EOF is a lost connection
				return err
			}
			for _, info := range infos {
				entries = append(entries, entry(info))
			}
			if len(infos) < namesPerCall {
				return nil
			}
		}
		return classified{store.ErrTooManyNames}
	})
	return entries, err
}

func (d *driver) Stat(ctx context.Context, p string) (e store.Entry, err error) {
	err = d.withClient(ctx, p, func(c *client) error {
		info, err := c.Stat(p)
		if err == nil {
			e = entry(info)
			e.Name = path.Base(p)
		}
		return err
	})
	return e, err
}

func (d *driver) Rename(ctx context.Context, from, to string, replace bool) error {
	if err := checkName(to); err != nil {
		return err
	}
	return d.withClient(ctx, from, func(c *client) error {
		if !replace {
			c.noOverwrite.Store(&to)
			defer c.noOverwrite.Store(nil)
		}
		return c.Rename(from, to)
	})
}

func (d *driver) Remove(ctx context.Context, file string) error {
	return d.withClient(ctx, file, func(c *client) error { return c.removeFile(file) })
}

func (c *client) removeFile(file string) error {
	if info, err := c.Stat(file); err != nil {
		return err
	} else if info.IsDir() {
		return classified{store.ErrIsFolder}
	}
	return c.Remove(file)
}

func (d *driver) Mkdir(ctx context.Context, dir string) error {
	return d.withClient(ctx, dir, func(c *client) error { return c.Mkdir(dir, 0o755) })
}
