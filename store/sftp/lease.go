package sftp

import (
	"context"
	"slices"
	"time"

	"github.com/flowrun/flowrun/store"
)

const (
	// callsPerSession is the number of calls in flight that justifies another session.
	callsPerSession = 64
	// fullLoad keeps a session busy for two round trips.
	fullLoad = 2 * channelWindow
	// refusalMemory is how long a refused login answers all calls, so that a queue cannot lock the account.
	refusalMemory = 10 * time.Second
	// staleAfter is the rest after which a connection must prove that it is alive.
	staleAfter = 5 * time.Second
)

// lease is one call's use of a session.
type lease struct {
	*session
	weight int64 // the bytes that the call may have under way
}

// acquire leases the least busy session for a call that moves about size bytes.
func (p *pool) acquire(ctx context.Context, size int64) (lease, error) {
	weight := min(max(size, 256), channelWindow)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.demand += weight
	defer func() { p.demand -= weight }()
	for failures := p.failures; ctx.Err() == nil && p.ctx.Err() == nil; {
		s := p.leastBusy(nil)
		switch {
		case s != nil:
			forCalls := min(1+p.leases/callsPerSession, channelsPerConn)
			p.grow(max(forCalls, s.conn.sessionsFor(p.demand/2)))
			// A file stays on the session that opened it, so a full one is the last resort.
			if s.load < fullLoad || !p.growing() {
				return p.lease(s, weight), nil
			}
		case p.failures != failures, p.failure != nil && !store.IsTransient(p.failure) && time.Since(p.failedAt) < refusalMemory:
			return lease{}, p.failure
		case len(p.conns)+p.dialing == 0:
			p.addConn(true)
		}
		changed := p.changed
		p.mu.Unlock()
		select {
		case <-changed:
		case <-ctx.Done():
		}
		p.mu.Lock()
	}
	if err := ctx.Err(); err != nil {
		return lease{}, err
	}
	return lease{}, errClosed
}

// acquireOther leases a session that is not in use, if there is one, and works towards having want of them.
func (p *pool) acquireOther(inUse []*session, want int) (lease, bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.grow(want)
	if s := p.leastBusy(inUse); s != nil {
		return p.lease(s, channelWindow), true
	}
	return lease{}, false
}

func (p *pool) growing() bool {
	return p.dialing > 0 || slices.ContainsFunc(p.conns, func(c *conn) bool { return c.opening > 0 })
}

func (p *pool) leastBusy(except []*session) (best *session) {
	for _, c := range p.conns {
		if c.leases == 0 && !c.probing && time.Since(c.lastUsed) > min(staleAfter, p.location.Timeout()) {
			p.probe(c)
		}
		if c.probing || !c.alive() {
			continue
		}
		for _, s := range c.sessions {
			if (best == nil || s.load < best.load) && !slices.Contains(except, s) {
				best = s
			}
		}
	}
	return best
}

func (p *pool) lease(s *session, weight int64) lease {
	s.load += weight
	s.conn.leases++
	p.demand += weight
	p.leases++
	return lease{s, weight}
}

func (p *pool) release(l lease) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if l.load > fullLoad/2 && l.load-l.weight <= fullLoad/2 {
		p.announce()
	}
	l.load -= l.weight
	p.demand -= l.weight
	p.leases--
	if l.conn.leases--; l.conn.leases == 0 {
		l.conn.lastUsed = time.Now()
	}
}
