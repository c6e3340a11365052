package ftp

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/flowrun/flowrun/store"
)

const (
	// refusalMemory is how long a refused login answers for later calls, which could lock the account.
	refusalMemory = 5 * time.Second
	// limitMemory is how long the pool keeps to the number of connections that the server allowed.
	limitMemory = time.Minute
	// A server may go on counting a connection for hangUpLag after it was dropped, here or by the last run.
	hangUpLag   = 2 * time.Second
	redialPause = 100 * time.Millisecond
)

var errClosed = errors.New("the connections to the server have been closed")

// pool hands out connections, first come first served unless a call is urgent. It opens the first
// alone, so that a wrong password is tried once, and the others side by side as calls wait for them.
type pool struct {
	connect func(context.Context) (*conn, error)
	size    int
	life    context.Context
	end     context.CancelFunc
	dials   sync.WaitGroup

	mu           sync.Mutex
	idle         []*conn
	waiting      []chan grant
	open         int
	dialing      int
	limitedUntil time.Time // before this, no more than allowed connections are tried
	allowed      int
	lastDrop     time.Time
	refusal      error
	refusedUntil time.Time
}

type grant struct {
	conn *conn
	err  error
}

func newPool(size int, connect func(context.Context) (*conn, error)) *pool {
	p := &pool{size: size, connect: connect, lastDrop: time.Now()}
	p.life, p.end = context.WithCancel(context.Background())
	return p
}

func (p *pool) take(ctx context.Context, urgent bool) (*conn, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	turn := make(chan grant, 1)
	p.mu.Lock()
	if urgent {
		p.waiting = slices.Insert(p.waiting, 0, turn)
	} else {
		p.waiting = append(p.waiting, turn)
	}
	p.dispatch()
	p.mu.Unlock()
	select {
	case g := <-turn:
		return g.conn, g.err
	case <-ctx.Done():
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if i := slices.Index(p.waiting, turn); i >= 0 {
		p.waiting = slices.Delete(p.waiting, i, i+1)
	} else if g := <-turn; g.conn != nil {
		p.idle = append(p.idle, g.conn)
		p.dispatch()
	}
	return nil, ctx.Err()
}

// give takes a connection back. One that died of rest takes along those that have rested longer.
func (p *pool) give(c *conn, diedIdle bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for diedIdle && len(p.idle) > 0 && p.idle[0].lastUsed.Before(c.lastUsed) {
		p.idle[0].close()
		p.idle, p.open = p.idle[1:], p.open-1
	}
	if c.lastUsed = time.Now(); c.closed() {
		p.open--
		p.lastDrop = c.lastUsed
	} else {
		p.idle = append(p.idle, c)
	}
	p.dispatch()
}

// dispatch serves waiting calls from idle connections, and dials for the rest. The lock is held.
func (p *pool) dispatch() {
	now := time.Now()
	if p.life.Err() != nil {
		p.failWaiting(errClosed)
	} else if p.open == 0 && now.Before(p.refusedUntil) {
		p.failWaiting(p.refusal)
	}
	for len(p.waiting) > 0 && len(p.idle) > 0 {
		last := len(p.idle) - 1
		p.waiting[0] <- grant{conn: p.idle[last]}
		p.waiting, p.idle = p.waiting[1:], p.idle[:last]
	}
	limit := p.size
	if p.open == 0 {
		limit = 1
	} else if now.Before(p.limitedUntil) {
		limit = p.allowed
	}
	for p.dialing < len(p.waiting) && p.open+p.dialing < limit {
		p.dialing++
		alone := p.open == 0
		p.dials.Go(func() { p.dial(alone) })
	}
}

func (p *pool) failWaiting(err error) {
	for _, turn := range p.waiting {
		turn <- grant{err: err}
	}
	p.waiting = nil
}

// dial adds a connection. Only the failure of one that was to be alone fails the waiting calls.
func (p *pool) dial(alone bool) {
	c, err := p.connect(p.life)
	crowded := errors.As(err, new(crowdedError))
	if alone && crowded {
		time.Sleep(redialPause)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.dialing--
	switch now := time.Now(); {
	case err == nil:
		p.open++
		p.allowed = max(p.allowed, p.open)
		p.idle = append(p.idle, c)
	case errors.Is(err, errLockstep):
		p.lastDrop = now
	case !alone:
		p.allowed, p.limitedUntil = max(p.open, 1), now.Add(limitMemory)
	case crowded && now.Sub(p.lastDrop) < hangUpLag:
	case store.IsTransient(err):
		p.failWaiting(err)
	default:
		p.refusal, p.refusedUntil = err, now.Add(refusalMemory)
	}
	p.dispatch()
}

func (p *pool) close() {
	p.mu.Lock()
	p.end()
	for _, c := range p.idle {
		c.close()
	}
	p.dispatch()
	p.mu.Unlock()
	p.dials.Wait()
}
