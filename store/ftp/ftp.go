// Package ftp is the store driver for FTP and for FTPS, explicit and implicit.
//
// It speaks the protocol itself, because client libraries wait for each reply before they send the
// next command, which doubles the round trips of a small file, and keep to themselves the replies and
// listing lines that tell a missing file from a forbidden or an unread one. For a server that
// cannot follow that, basic.go makes the transfers with github.com/jlaffaye/ftp.
package ftp

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"path"
	"strings"
	"sync/atomic"
	"time"

	"github.com/flowrun/flowrun/store"
	"github.com/flowrun/flowrun/store/internal/pool"
)

type driver struct {
	location store.Location
	address  string
	tls      *tls.Config // nil for plain FTP
	parser   parser
	log      *slog.Logger
	pool     *pool.Pool[*conn]
	server   quirks
	// A change follows a look at its file, and must not wait behind transfers while that look grows old.
	looks, changes batcher
	renaming       pool.NameLocks
}

// quirks is what the connections of one driver have learnt about their server.
type quirks struct {
	known         atomic.Bool // a login has succeeded, and the next four are settled
	lockstep      atomic.Bool // loses a command that is sent before the last one was answered
	queues        atomic.Bool // leaves commands unread until the running transfer has ended
	altersNames   atomic.Bool // turns the spaces at the end of a new name into underscores
	mlst          atomic.Bool // has MLST and MLSD
	pasv          atomic.Bool // has no EPSV that works
	dataProven    atomic.Bool // a data connection has worked
	dialFirst     atomic.Bool // wants the data connection before the command
	noHalfClose   atomic.Bool // the path to it ends a download when our side of the connection is closed
	noEarlyUpload atomic.Bool // gets the bytes of an upload only after its go-ahead
	lostBatch     atomic.Bool // a connection broke under a batch of calls, so each now risks only its own retries
	dashA         atomic.Int32
	laxCWD        atomic.Int32           // enters folders that do not exist
	home          atomic.Pointer[string] // the login folder
	warned        atomic.Bool            // about a listing line in no known form
}

// The values of a quirk that is found out by trying.
const (
	untried int32 = iota
	yes
	no
)

// New is the [store.NewDriver] for FTP and FTPS.
func New(location store.Location, env store.Env) (store.Driver, error) {
	d := &driver{location: location, address: location.Address(), log: cmp.Or(env.Log, slog.New(slog.DiscardHandler))}
	if strings.ContainsAny(location.UserName+location.Password+strings.Join(location.SiteCommands, ""), lineBreakers) {
		return nil, &store.ConnectError{Message: "UserName, Password or SiteCommands holds a line break, which FTP cannot send; remove it"}
	}
	var err error
	if d.parser, err = newParser(location); err != nil {
		return nil, err
	}
	if location.TransferProtocol == store.FTPS {
		if d.tls, err = tlsConfig(location); err != nil {
			return nil, &store.ConnectError{Message: err.Error()}
		}
	}
	if location.FTPClient == store.BasicFTP {
		d.server.lockstep.Store(true)
		d.server.dialFirst.Store(true)
	}
	d.pool = pool.New(pool.Config[*conn]{Connect: d.connect, Max: min(d.Capabilities().Concurrency, location.MaxConnections), Log: d.log})
	d.looks.driver, d.changes.driver, d.changes.urgent = d, d, true
	return d, nil
}

func (d *driver) Capabilities() store.Capabilities {
	l := d.location
	can := store.Capabilities{Concurrency: max(l.MaxConnections, 1) * maxBatch, MayAllowOneTransfer: true, ConvertsText: l.TransferMode == store.ASCII}
	if l.SequentialReads {
		can.Concurrency = 1
	}
	return can
}

func (d *driver) Close() error { return d.pool.Close() }

// longIdle is how long a connection has to rest before its silence is put down to a firewall that
// forgot it, rather than to the server.
const longIdle = 10 * time.Second

func checkPaths(paths ...string) error {
	for _, p := range paths {
		if strings.ContainsAny(p, lineBreakers) {
			return fmt.Errorf("the name %q holds a line break or a NUL, which FTP cannot send; rename it", p)
		}
	}
	return nil
}

// with runs one operation on a connection of its own.
func (d *driver) with(ctx context.Context, operation func(*conn) error, paths ...string) error {
	if err := checkPaths(paths...); err != nil {
		return err
	}
	return d.withConn(ctx, false, operation)
}

// withConn moves the operation to another connection if a kept one turns out to be dead before the
// server has said a word.
func (d *driver) withConn(ctx context.Context, urgent bool, operation func(*conn) error) error {
	for {
		lease, err := d.pool.Get(ctx, 1, urgent)
		if err != nil {
			return err
		}
		c := lease.Conn
		rested := time.Since(c.lastUsed) > longIdle
		c.answered, c.moving = false, false
		stop := context.AfterFunc(ctx, func() { c.Close() })
		// "Forbidden" is what remains when a refused name is then seen. It may have been created in between.
		err = operation(c)
		if errors.Is(err, fs.ErrPermission) && !c.moving && c.Alive() {
			err = operation(c)
		}
		if !stop() {
			c.Close()
		}
		died := !c.Alive() && store.IsTransient(err) && !c.lastUsed.IsZero() && !c.answered && (rested || !isTimeout(err))
		if died {
			d.pool.CloseIdle()
		}
		c.lastUsed = time.Now()
		lease.Release()
		switch {
		case err != nil && ctx.Err() != nil:
			return ctx.Err()
		case !died:
			return d.suggestBasic(err)
		}
	}
}

func (d *driver) Stat(ctx context.Context, name string) (store.Entry, error) {
	if err := checkPaths(name); err != nil {
		return store.Entry{}, err
	}
	var entry store.Entry
	if err := d.looks.do(ctx, step{statCommands(name), func(c *conn) (err error) {
		entry, err = c.stat(name)
		return err
	}}); err != nil {
		return store.Entry{}, err
	}
	return entry, nil
}

func (d *driver) List(ctx context.Context, dir string) (entries []store.Entry, err error) {
	err = d.with(ctx, func(c *conn) error {
		entries, err = c.list(dir)
		return err
	}, dir)
	return entries, err
}

func (d *driver) Remove(ctx context.Context, name string) error {
	if err := checkPaths(name); err != nil {
		return err
	}
	return d.changes.do(ctx, step{
		func(*conn) []string { return []string{"DELE " + name} },
		func(c *conn) error { return c.explain(c.must("DELE "+name), name) },
	})
}

func (d *driver) Mkdir(ctx context.Context, dir string) error {
	return d.with(ctx, func(c *conn) error {
		if err := c.checkNewName(dir); err != nil {
			return err
		} else if strings.HasSuffix(c.spell(dir), ".'") && isDataset(c.spell(dir)) {
			return nil // a prefix is only the start of names
		}
		err := c.must("MKD " + dir)
		if r, ok := refusal(err); ok {
			if _, err := c.stat(dir); err == nil {
				return r.meaning(fs.ErrExist)
			} else if !c.Alive() {
				return err
			}
		}
		return c.explain(err, path.Dir(dir))
	}, dir)
}

func (d *driver) Rename(ctx context.Context, from, to string, replace bool) error {
	if err := checkPaths(from, to); err != nil {
		return err
	}
	release, err := d.renaming.Lock(ctx, to)
	if err != nil {
		return err
	}
	defer release()
	if replace {
		return d.renameOver(ctx, from, to)
	}
	// Many servers overwrite without a word, and FTP has no way to forbid it but to look first.
	look := step{statCommands(to), func(c *conn) error {
		if _, err := c.stat(to); err == nil {
			return fmt.Errorf("%s: %w", to, fs.ErrExist)
		} else if !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	}}
	move := step{
		func(*conn) []string { return renameCommands(from, to) },
		func(c *conn) error { return c.rename(from, to) },
	}
	// In a batch, a server that kept the old name of a failed rename could apply the next RNTO to it.
	if d.server.queues.Load() {
		return d.changes.do(ctx, look, move)
	}
	return d.withConn(ctx, true, (&call{steps: []step{look, move}}).alone)
}

func (d *driver) renameOver(ctx context.Context, from, to string) error {
	var unanswered error
	return d.withConn(ctx, true, func(c *conn) error {
		err := c.rename(from, to)
		if unanswered != nil && errors.Is(err, fs.ErrNotExist) {
			return unanswered // the attempt on the dead connection may be what moved the file
		}
		unanswered = err
		return err
	})
}

func renameCommands(from, to string) []string { return []string{"RNFR " + from, "RNTO " + to} }

func (c *conn) rename(from, to string) error {
	if err := c.checkNewName(to); err != nil {
		return err
	}
	replies, err := c.ask(renameCommands(from, to)...)
	switch {
	case err != nil:
		return err
	case !replies[0].ok():
		return c.explain(replies[0].err(), from)
	case replies[1].ok():
		return nil
	case replies[1].says(takenWords):
		return replies[1].meaning(fs.ErrExist)
	}
	// Some servers look at the old name only now.
	if err := c.explain(replies[1].err(), from); !errors.Is(err, fs.ErrPermission) {
		return err
	}
	return c.explain(replies[1].err(), path.Dir(to))
}

// checkNewName refuses a name in whose place the server would create, or overwrite, another.
func (c *conn) checkNewName(name string) error {
	if c.server.altersNames.Load() && strings.TrimRight(name, " \t") != name {
		return errors.New("Pure-FTPd cannot create a name that ends with a space; choose another")
	}
	return nil
}

// explain gives a refusal that needed name to exist its meaning: missing or forbidden.
// The code is the same for both, and only a name that is shown to be absent counts as missing.
func (c *conn) explain(err error, name string) error {
	r, ok := refusal(err)
	if !ok {
		return err
	}
	switch _, err := c.stat(name); {
	case errors.Is(err, fs.ErrNotExist):
		return r.meaning(fs.ErrNotExist)
	case store.IsTransient(err), !c.Alive():
		return err
	case r.passing():
		return r.err()
	}
	return r.meaning(fs.ErrPermission)
}
