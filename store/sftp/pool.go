package sftp

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/flowrun/flowrun/store"
)

const (
	// channelsPerConn stays below the ten that OpenSSH allows.
	channelsPerConn = 8
	// limitMemory is how long a limit that the server showed is kept to before it is tested again.
	limitMemory = 10 * time.Minute
)

var errClosed = &store.ConnectError{Message: "the connection has been closed"}

// pool spreads calls over sessions. It logs in when the first call comes, and adds channels and
// connections in the background while there is demand and the server goes along.
type pool struct {
	location store.Location
	env      store.Env
	ctx      context.Context
	cancel   context.CancelCauseFunc
	running  sync.WaitGroup

	mu      sync.Mutex
	changed chan struct{} // closed and replaced when a waiting call should look again
	conns   []*conn
	dialing int
	leases  int
	demand  int64 // the weight of all leases, and of the calls that wait for one

	failure  error // of the last login that calls were waiting for
	failures int
	failedAt time.Time

	maxConns, maxChannels int
	limitedAt             time.Time
}

func newPool(l store.Location, env store.Env) *pool {
	p := &pool{location: l, env: env, changed: make(chan struct{})}
	p.ctx, p.cancel = context.WithCancelCause(context.Background())
	return p
}

func (p *pool) close() {
	p.mu.Lock()
	p.cancel(errClosed)
	p.announce()
	p.mu.Unlock()
	p.running.Wait()
}

func (p *pool) announce() {
	close(p.changed)
	p.changed = make(chan struct{})
}

// probe tests a rested connection with a harmless request. Firewalls drop such connections in silence,
// and a call that found this out would wait a whole timeout, and not know whether it had taken effect.
func (p *pool) probe(c *conn) {
	c.probing = true
	s := c.sessions[0]
	p.running.Go(func() {
		ctx, cancel := context.WithTimeout(c.ctx, 2*time.Second+4*time.Duration(c.roundTrip.Load()))
		defer cancel()
		if s.ask(fxpRealpath, ".").wait(ctx).err != nil {
			c.cancel(errLost)
		}
		p.mu.Lock()
		defer p.mu.Unlock()
		c.probing, c.lastUsed = false, time.Now()
		p.announce()
	})
}

// grow starts what is missing for want sessions: channels first, since they need no login.
func (p *pool) grow(want int) {
	if p.ctx.Err() != nil || len(p.conns) == 0 {
		return
	}
	if p.maxConns == 0 || time.Since(p.limitedAt) > limitMemory {
		p.maxConns, p.maxChannels = max(p.location.MaxConnections, 1), channelsPerConn
	}
	want -= p.dialing * p.maxChannels
	for _, c := range p.conns {
		want -= len(c.sessions) + c.opening
	}
	for _, c := range p.conns {
		for ; want > 0 && c.alive() && !c.probing && len(c.sessions)+c.opening < p.maxChannels; want-- {
			p.addChannel(c)
		}
	}
	for ; want > 0 && len(p.conns)+p.dialing < p.maxConns; want -= p.maxChannels {
		p.addConn(false)
	}
}

// addConn logs in. Only the failure of a needed connection is anyone's error.
func (p *pool) addConn(needed bool) {
	p.dialing++
	p.running.Go(func() {
		s, err := connect(p.ctx, p.location, p.env)
		p.mu.Lock()
		defer p.mu.Unlock()
		defer p.announce()
		p.dialing--
		switch {
		case err == nil:
			s.conn.lastUsed = time.Now()
			p.conns = append(p.conns, s.conn)
			p.serve(s)
		case needed:
			p.failure, p.failedAt = err, time.Now()
			p.failures++
		default:
			p.maxConns, p.limitedAt = max(1, len(p.conns)+p.dialing), time.Now()
			p.env.Log.Debug("going on with fewer connections", "server", p.location.Address(), "reason", err)
		}
	})
}

func (p *pool) addChannel(c *conn) {
	c.opening++
	p.running.Go(func() {
		s, err := c.openSession(false)
		p.mu.Lock()
		defer p.mu.Unlock()
		defer p.announce()
		c.opening--
		if err == nil {
			p.serve(s)
			return
		}
		p.maxChannels, p.limitedAt = 1, time.Now() // some servers hang up on a second channel
		if errors.As(err, new(*ssh.OpenChannelError)) {
			p.maxChannels = len(c.sessions) + c.opening
		}
		p.env.Log.Debug("going on with fewer channels", "server", p.location.Address(), "reason", err)
	})
}

func (p *pool) serve(s *session) {
	c := s.conn
	c.sessions = append(c.sessions, s)
	p.running.Go(s.transmit)
	p.running.Go(func() {
		s.receive()
		p.mu.Lock()
		defer p.mu.Unlock()
		p.conns = slices.DeleteFunc(p.conns, func(other *conn) bool { return other == c })
		p.announce()
	})
}
