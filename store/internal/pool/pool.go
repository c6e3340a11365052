// Package pool spreads a driver's calls over its connections to one server.
//
// The first connection is opened alone, so that a wrong password is tried once. Further ones are opened
// in the background as calls need them, and a server that refuses them is used with those that it allows.
package pool

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/flowrun/flowrun/store"
)

const (
	// refusalMemory is how long a refused login answers all calls, so that a queue of them cannot lock the account.
	refusalMemory = 10 * time.Second
	// limitMemory is how long the pool keeps to the number of connections that the server allowed.
	limitMemory = time.Minute
)

// ErrClosed is the error of calls after [Pool.Close].
var ErrClosed = &store.ConnectError{Message: "the connection has been closed"}

// Conn is a connection that is logged in. The pool forgets one that is no longer alive.
type Conn interface {
	comparable
	Alive() bool
	Close() error
}

// Config describes a pool. The unit of load is the driver's own.
type Config[C Conn] struct {
	// Connect opens a connection that ends when ctx does. First says that the pool has no other, and
	// only then does an error reach the calls.
	Connect func(ctx context.Context, first bool) (C, error)
	Max     int
	// Want says how many connections are worth having for the calls that run or wait. If it is nil, each
	// call gets a connection to itself.
	Want func(calls int, load int64) int
	// FullLoad is the load on a connection from which calls prefer to wait for one that is being opened.
	FullLoad int64
	Log      *slog.Logger
}

// Pool is safe for concurrent use.
type Pool[C Conn] struct {
	config Config[C]
	ctx    context.Context
	cancel context.CancelCauseFunc
	dials  sync.WaitGroup

	mu      sync.Mutex
	members []*member[C]
	waiting []*Lease[C]
	dialing int
	calls   int   // that run or wait
	load    int64 // of those calls

	allowed      int // the most connections to try before limitedUntil
	limitedUntil time.Time
	refusal      error
	refusedUntil time.Time
}

type member[C Conn] struct {
	conn C
	load int64
}

// Lease is one call's use of a connection.
type Lease[C Conn] struct {
	Conn   C
	pool   *Pool[C]
	member *member[C]
	load   int64
	ready  chan error
}

// New returns a pool that connects when the first call comes.
func New[C Conn](config Config[C]) *Pool[C] {
	p := &Pool[C]{config: config}
	p.ctx, p.cancel = context.WithCancelCause(context.Background())
	return p
}

// Get leases the least busy connection, for a load of at least 1. Calls are served in order, but an
// urgent one goes to the front.
func (p *Pool[C]) Get(ctx context.Context, load int64, urgent bool) (*Lease[C], error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	l := &Lease[C]{pool: p, load: load, ready: make(chan error, 1)}
	p.mu.Lock()
	p.calls, p.load = p.calls+1, p.load+load
	if urgent {
		p.waiting = slices.Insert(p.waiting, 0, l)
	} else {
		p.waiting = append(p.waiting, l)
	}
	p.dispatch()
	p.mu.Unlock()
	var err error
	select {
	case err = <-l.ready:
	case <-ctx.Done():
		err = ctx.Err()
	}
	if err != nil {
		l.Release()
		return nil, err
	}
	return l, nil
}

// Release ends the lease.
func (l *Lease[C]) Release() {
	p := l.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	p.calls, p.load = p.calls-1, p.load-l.load
	if l.member != nil {
		l.member.load -= l.load
	} else if i := slices.Index(p.waiting, l); i >= 0 {
		p.waiting = slices.Delete(p.waiting, i, i+1)
	}
	p.dispatch()
}

// CloseIdle closes the connections that no call uses. When one has died of rest, the others have too.
func (p *Pool[C]) CloseIdle() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, m := range p.members {
		if m.load == 0 {
			m.conn.Close()
		}
	}
}

// Close drops every connection.
func (p *Pool[C]) Close() error {
	p.mu.Lock()
	p.cancel(ErrClosed)
	p.dispatch()
	p.mu.Unlock()
	p.dials.Wait()
	return nil
}

// dispatch serves the waiting calls, and opens connections for them. The caller has the lock.
func (p *Pool[C]) dispatch() {
	if len(p.waiting) == 0 {
		return
	}
	p.members = slices.DeleteFunc(p.members, func(m *member[C]) bool { return !m.conn.Alive() })
	exclusive := p.config.Want == nil
	switch {
	case p.ctx.Err() != nil:
		p.failWaiting(ErrClosed)
	case len(p.members) == 0 && time.Now().Before(p.refusedUntil):
		p.failWaiting(p.refusal)
	case len(p.members) == 0:
		p.grow(1)
	case exclusive:
		p.grow(p.calls)
	default:
		p.grow(p.config.Want(p.calls, p.load))
	}
	for len(p.waiting) > 0 {
		m := p.leastBusy()
		if m == nil || exclusive && m.load > 0 || !exclusive && m.load >= p.config.FullLoad && p.dialing > 0 {
			return
		}
		l := p.waiting[0]
		p.waiting = p.waiting[1:]
		l.Conn, l.member, m.load = m.conn, m, m.load+l.load
		l.ready <- nil
	}
}

func (p *Pool[C]) leastBusy() (best *member[C]) {
	for _, m := range p.members {
		if (best == nil || m.load < best.load) && m.conn.Alive() {
			best = m
		}
	}
	return best
}

func (p *Pool[C]) failWaiting(err error) {
	for _, l := range p.waiting {
		l.ready <- err
	}
	p.waiting = nil
}

func (p *Pool[C]) grow(want int) {
	want = min(want, max(p.config.Max, 1))
	if want > p.allowed && time.Now().Before(p.limitedUntil) {
		want = p.allowed
	}
	for first := len(p.members) == 0; len(p.members)+p.dialing < want && p.ctx.Err() == nil; p.dialing++ {
		p.dials.Go(func() { p.dial(first) })
	}
}

func (p *Pool[C]) dial(first bool) {
	conn, err := p.config.Connect(p.ctx, first)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.dialing--
	if err == nil && !conn.Alive() {
		err = store.Transient(store.ConnectErrorf("the server hung up right after the login; ask its owner why"))
	}
	switch {
	case err == nil:
		p.members = append(p.members, &member[C]{conn: conn})
		p.allowed = max(p.allowed, len(p.members))
	case !first:
		p.allowed, p.limitedUntil = max(len(p.members), 1), time.Now().Add(limitMemory)
		p.config.Log.Debug("going on with fewer connections", "reason", err)
	case store.IsTransient(err):
		p.failWaiting(err)
	default:
		p.refusal, p.refusedUntil = err, time.Now().Add(refusalMemory)
	}
	p.dispatch()
}
