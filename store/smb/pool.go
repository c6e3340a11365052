package smb

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/flowrun/flowrun/store"
)

const (
	// fullLoad is the number of calls on a connection from which another one is worth having.
	fullLoad = 32
	// refusalMemory keeps a burst of calls from locking an account whose password is wrong.
	refusalMemory = 5 * time.Second
	// limitMemory is how long we make do with fewer connections after a further one failed.
	limitMemory = 10 * time.Minute
	// grace is how long a cancelled call may take to close its files, before its connection is dropped.
	grace = time.Second
)

var errClosed = &store.ConnectError{Message: "the connection has been closed"}

// pool spreads calls over connections. It logs in when the first call comes, and adds connections in
// the background, one at a time, while those that it has are busy.
type pool struct {
	location store.Location
	log      *slog.Logger
	ctx      context.Context
	cancel   context.CancelCauseFunc

	mu        sync.Mutex
	conns     []*conn
	latest    *attempt
	limitedAt time.Time
}

// attempt is one login. Its other fields are set when done is closed.
type attempt struct {
	done  chan struct{}
	conn  *conn
	err   error
	ended time.Time
}

func newPool(l store.Location, log *slog.Logger) *pool {
	p := &pool{location: l, log: log}
	p.ctx, p.cancel = context.WithCancelCause(context.Background())
	return p
}

func (p *pool) Close() error {
	p.cancel(errClosed)
	return nil
}

// with runs a call that is about to move size bytes.
func (p *pool) with(ctx context.Context, size int64, call func(*conn) error) error {
	load := 1 + int(min(max(size, 0)/pieceSize, fullLoad))
	c, err := p.take(ctx, load)
	if err != nil {
		return err
	}
	returned := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		select {
		case <-returned:
		case <-time.After(grace):
			c.cancel(errLost)
		}
	})
	defer func() {
		stop()
		close(returned)
		p.mu.Lock()
		defer p.mu.Unlock()
		c.load -= load
	}()
	return call(c)
}

func (p *pool) take(ctx context.Context, load int) (*conn, error) {
	if p.ctx.Err() != nil {
		return nil, errClosed
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.conns = slices.DeleteFunc(p.conns, func(c *conn) bool { return c.ctx.Err() != nil })
	a := p.latest
	underWay := a != nil && a.ended.IsZero()
	if len(p.conns) > 0 {
		c := slices.MinFunc(p.conns, func(a, b *conn) int { return cmp.Compare(a.load, b.load) })
		if c.load >= fullLoad && !underWay && len(p.conns) < p.location.MaxConnections && time.Since(p.limitedAt) > limitMemory {
			p.add()
		}
		c.load += load
		return c, nil
	}
	justRefused := a != nil && a.err != nil && !store.IsTransient(a.err) && time.Since(a.ended) < refusalMemory
	if !underWay && !justRefused {
		a = p.add()
	}
	p.mu.Unlock()
	select {
	case <-a.done:
	case <-ctx.Done():
	}
	p.mu.Lock()
	if err := cmp.Or(ctx.Err(), a.err); err != nil {
		return nil, err
	}
	a.conn.load += load
	return a.conn, nil
}

func (p *pool) add() *attempt {
	a := &attempt{done: make(chan struct{})}
	p.latest = a
	go func() {
		defer close(a.done)
		c, err := connect(p.ctx, p.location)
		p.mu.Lock()
		defer p.mu.Unlock()
		a.conn, a.err, a.ended = c, err, time.Now()
		if err == nil {
			p.conns = append(p.conns, c)
		} else if len(p.conns) > 0 {
			p.limitedAt = a.ended
			p.log.Debug("going on with fewer connections", "server", p.location.Address(), "reason", err)
		}
	}()
	return a
}
