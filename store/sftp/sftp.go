// Package sftp is the store driver for SFTP, on the client of github.com/pkg/sftp.
//
// Speed on a far server is a matter of not waiting. So the library is called from many goroutines, and
// on several channels where the server is known to cope. stream.go has the few requests that are our own.
package sftp

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"sync/atomic"

	"github.com/pkg/sftp"
	"golang.org/x/sync/semaphore"

	"github.com/flowrun/flowrun/store"
	"github.com/flowrun/flowrun/store/internal/pool"
)

type driver struct {
	location     store.Location
	pool         *pool.Pool[*session]
	openFiles    openLimit
	openAtServer *atomic.Int64       // its entry in openAtServers
	reading      *semaphore.Weighted // lets one file be read at a time; nil without SequentialReads

	roundTrip atomic.Int64 // the shortest seen, or 0
	inFlight  atomic.Int64 // the bytes that all transfers have under way
	large     atomic.Int64 // transfers that would like more sessions
}

// New is the [store.NewDriver] for SFTP.
func New(l store.Location, env store.Env) (store.Driver, error) {
	d := &driver{location: l, openFiles: openLimit{limit: firstOpenLimit}}
	count, _ := openAtServers.LoadOrStore(l.Address(), new(atomic.Int64))
	d.openAtServer = count.(*atomic.Int64)
	d.pool = pool.New(pool.Config[*session]{
		Connect: (&connector{location: l, env: env}).connect, Max: l.MaxConnections * maxChannels,
		Want: d.sessionsWanted, FullLoad: minSpread, Log: env.Log,
	})
	if l.SequentialReads {
		d.reading = semaphore.NewWeighted(1)
	}
	return d, nil
}

// maxCalls is the most calls that are worth having in flight, at any distance.
const maxCalls = 1000

func (d *driver) Capabilities() store.Capabilities {
	can := store.Capabilities{Concurrency: maxCalls, MayAllowOneTransfer: true}
	if d.reading != nil {
		can.Concurrency = 1
	} else if d.roundTrip.Load() > 0 { // each call has goroutines, which near a server cost more than they gain
		can.Concurrency = min(d.filesForDistance()/2, maxCalls)
	}
	return can
}

func (d *driver) Close() error { return d.pool.Close() }

// query runs a call that opens no file.
func query[T any](ctx context.Context, d *driver, call func(*session) (T, error)) (none T, _ error) {
	lease, err := d.lease(ctx, 0)
	if err != nil {
		return none, err
	}
	return await(ctx, func() (T, error) {
		defer lease.Release()
		return call(lease.Conn)
	}, nil)
}

func (d *driver) change(ctx context.Context, call func(*session) error) error {
	_, err := query(ctx, d, func(s *session) (struct{}, error) { return struct{}{}, call(s) })
	return err
}

func (d *driver) Stat(ctx context.Context, name string) (store.Entry, error) {
	return query(ctx, d, func(s *session) (store.Entry, error) { return s.entry(s.client.Stat(name)) })
}

func (s *session) entry(info fs.FileInfo, err error) (store.Entry, error) {
	if err != nil {
		return store.Entry{}, s.classify(err)
	}
	return newEntry(info.Name(), info.Sys().(*sftp.FileStat)), nil
}

func (d *driver) RealPath(ctx context.Context, dir string) (string, error) {
	return query(ctx, d, func(s *session) (string, error) {
		resolved, err := s.client.RealPath(dir)
		return resolved, s.classify(err)
	})
}

func (d *driver) Mkdir(ctx context.Context, dir string) error {
	return d.change(ctx, func(s *session) error { return s.classify(s.client.Mkdir(dir)) })
}

func (d *driver) Remove(ctx context.Context, name string) error {
	return d.change(ctx, func(s *session) error {
		if !s.openSSH { // many servers remove an empty folder as if it were a file
			if entry, err := s.entry(s.client.Lstat(name)); store.IsTransient(err) {
				return err
			} else if entry.Kind == store.Folder {
				return store.ErrIsFolder
			}
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		_, err := s.stream.send(fxpRemove, name)(fxpStatus) // the library's Remove would go on to try RMDIR
		return err
	})
}

func (d *driver) Rename(ctx context.Context, from, to string, replace bool) error {
	return d.change(ctx, func(s *session) error {
		if _, atomically := s.client.HasExtension("posix-rename@openssh.com"); replace && atomically {
			if err := s.classify(s.client.PosixRename(from, to)); !hasStatus(err, statusUnsupported) {
				return err
			}
		}
		if !replace && !s.openSSH { // the protocol forbids it, but many servers overwrite
			if err := cmp.Or(s.checkFree(to), ctx.Err()); err != nil {
				return err
			}
		}
		err := s.classify(s.client.Rename(from, to))
		if isRefusal(err) && !errors.Is(err, fs.ErrPermission) { // the protocol has no code for a taken name
			return cmp.Or(s.checkFree(to), err)
		}
		return err
	})
}

// checkFree takes a refusal to look for a free name, since drop folders let nobody look.
func (s *session) checkFree(name string) error {
	switch _, err := s.entry(s.client.Lstat(name)); {
	case err == nil:
		return fs.ErrExist
	case store.IsTransient(err):
		return err
	}
	return nil
}
