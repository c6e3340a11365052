// Package sftp is the store driver for SFTP.
//
// It speaks version 3 of the protocol itself, over golang.org/x/crypto/ssh. Speed on a far server is a
// matter of not waiting: many READDIRs in flight, a file's reads sent with the test for its end, no
// wait for CLOSE, one file over many channels. The client of github.com/pkg/sftp can do none of these,
// has no deadlines, and takes a short read for the end of the file; little of it would be left in use.
package sftp

import (
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"path"
	"sync/atomic"

	"github.com/flowrun/flowrun/store"
)

type driver struct {
	pool  *pool
	slots slots
	// reading holds the one file that may be read at a time. It is nil without SequentialReads.
	reading chan struct{}

	inFlight atomic.Int64 // bytes asked for or sent by all transfers, and not yet dealt with
	large    atomic.Int64 // transfers that would like more sessions
}

// New is the [store.NewDriver] for SFTP.
func New(l store.Location, env store.Env) (store.Driver, error) {
	if env.Log == nil {
		env.Log = slog.New(slog.DiscardHandler)
	}
	d := &driver{pool: newPool(l, env)}
	if l.SequentialReads {
		d.reading = make(chan struct{}, 1)
	}
	return d, nil
}

func (d *driver) Capabilities() store.Capabilities {
	can := store.Capabilities{Concurrency: 1000, MayAllowOneTransfer: true}
	if d.reading != nil {
		can.Concurrency = 1
	}
	return can
}

func (d *driver) Close() error {
	d.pool.close()
	return nil
}

func (d *driver) with(ctx context.Context, do func(*session) error) error {
	l, err := d.pool.acquire(ctx, 0)
	if err != nil {
		return err
	}
	defer d.pool.release(l)
	return do(l.session)
}

func (d *driver) Stat(ctx context.Context, file string) (entry store.Entry, err error) {
	err = d.with(ctx, func(s *session) error {
		entry, err = s.ask(fxpStat, file).attrs(ctx)
		return err
	})
	entry.Name = path.Base(file)
	return entry, err
}

func (d *driver) RealPath(ctx context.Context, dir string) (resolved string, err error) {
	err = d.with(ctx, func(s *session) error {
		return s.ask(fxpRealpath, dir).wait(ctx).decode(fxpName, func(d *decoder) {
			d.uint32()
			resolved = string(d.bytes())
		})
	})
	return resolved, err
}

func (d *driver) Mkdir(ctx context.Context, dir string) error {
	return d.with(ctx, func(s *session) error { return s.ask(fxpMkdir, dir, noAttrs).status(ctx) })
}

func (d *driver) Remove(ctx context.Context, file string) error {
	return d.with(ctx, func(s *session) error {
		if !s.openSSH {
			if entry, found, err := s.find(ctx, file); err != nil {
				return err
			} else if found && entry.Kind == store.Folder {
				return errors.New("it is a folder, not a file; move it away, or choose another name")
			}
		}
		return s.ask(fxpRemove, file).status(ctx)
	})
}

func (d *driver) Rename(ctx context.Context, from, to string, replace bool) error {
	return d.with(ctx, func(s *session) error {
		if replace && s.extensions[extensionRename] {
			if err := s.ask(fxpExtended, extensionRename, from, to).status(ctx); !hasStatus(err, statusUnsupported) {
				return err
			}
		}
		if !replace && !s.openSSH { // the protocol forbids it, but many servers overwrite
			if err := s.checkFree(ctx, to); err != nil {
				return err
			}
		}
		err := s.ask(fxpRename, from, to).status(ctx)
		if unexplained(err) {
			if err := s.checkFree(ctx, to); err != nil {
				return err
			}
		}
		return err
	})
}

func (s *session) checkFree(ctx context.Context, name string) error {
	_, found, err := s.find(ctx, name)
	if found {
		return fs.ErrExist
	}
	return err
}

// find looks for a name. A refusal is no error, since drop folders let nobody look.
func (s *session) find(ctx context.Context, name string) (entry store.Entry, found bool, err error) {
	entry, err = s.ask(fxpLstat, name).attrs(ctx)
	if errors.As(err, new(*statusError)) && !store.IsTransient(err) {
		return entry, false, nil
	}
	return entry, err == nil, err
}
