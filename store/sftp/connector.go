package sftp

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/flowrun/flowrun/store"
	"github.com/flowrun/flowrun/store/internal/pool"
)

const (
	// maxChannels stays below the ten that OpenSSH allows on a connection.
	maxChannels = 8
	// limitMemory is how long a limit that the server showed is kept to before it is tested again.
	limitMemory = 10 * time.Minute
	// staleAfter is the rest after which a connection must prove that it is alive.
	staleAfter = 5 * time.Second
)

// connector gives the pool its sessions: channels first, since they need no login, and then connections.
type connector struct {
	location store.Location
	env      store.Env

	mu           sync.Mutex
	logins       []*login
	channels     int // that the server is known to take on one connection
	limitedUntil time.Time
}

// login is a connection, perhaps still being set up.
type login struct {
	first    func() (*session, error) // waits for it
	dead     func() bool
	channels int
}

func (c *connector) connect(ctx context.Context, _ bool) (*session, error) {
	for {
		l, before := c.reserveChannel(ctx)
		if l == nil {
			return nil, errors.New("MaxConnections is reached")
		}
		first, err := l.first()
		if err != nil || before == 0 {
			return first, err
		}
		s, err := first.openSession(false)
		if err == nil {
			return s, nil
		}
		if !first.Alive() { // some servers hang up on a second channel
			before = 1
		}
		c.mu.Lock()
		c.channels, c.limitedUntil = min(c.channels, before), time.Now().Add(limitMemory)
		c.mu.Unlock()
	}
}

// reserveChannel returns a connection with room for a channel, and the number that it had before.
func (c *connector) reserveChannel(ctx context.Context) (_ *login, before int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.logins = slices.DeleteFunc(c.logins, func(l *login) bool { return l.dead() })
	for _, l := range c.logins {
		if l.channels < c.channels {
			l.channels++
			return l, l.channels - 1
		}
	}
	if len(c.logins) >= max(c.location.MaxConnections, 1) {
		return nil, 0
	}
	l := &login{channels: 1, dead: func() bool { return false }}
	l.first = sync.OnceValues(func() (*session, error) {
		s, err := firstSession(ctx, c.location, c.env)
		c.mu.Lock()
		defer c.mu.Unlock()
		l.dead = func() bool { return err != nil || !s.Alive() }
		if err == nil && s.openSSH && time.Now().After(c.limitedUntil) {
			c.channels = maxChannels
		}
		return s, err
	})
	c.logins = append(c.logins, l)
	return l, 0
}

// sessionsWanted is the pool's Want. A call's load is the bytes that it may have under way.
func (d *driver) sessionsWanted(calls int, load int64) int {
	const callsPerSession = 64
	return max(min(1+calls/callsPerSession, maxChannels), d.sessionsFor(load/2))
}

// sessionsFor is how many sessions are worth having at this distance, to keep so many bytes under way.
func (d *driver) sessionsFor(bytes int64) int {
	return 1 + int(min(bytes, d.bytesPerRoundTrip())/channelWindow)
}

// filesForDistance is how many small files have to be open at once to hide the round trip.
func (d *driver) filesForDistance() int { return 256 + int(d.bytesPerRoundTrip()/(20<<10)) }

func (d *driver) bytesPerRoundTrip() int64 {
	return min(int64(time.Duration(d.roundTrip.Load()).Seconds()*topSpeed), maxBudget)
}

// lease returns a session for a call that moves about size bytes.
func (d *driver) lease(ctx context.Context, size int64) (*pool.Lease[*session], error) {
	for {
		lease, err := d.pool.Get(ctx, min(max(size, 256), minSpread), false)
		if err != nil || d.survivedRest(lease.Conn) {
			return lease, err
		}
		lease.Release()
	}
}

// survivedRest tests a rested connection with a harmless request. Firewalls drop such connections in silence,
// and a call that found this out would wait a whole timeout, and not know whether it had taken effect.
func (d *driver) survivedRest(s *session) bool {
	s.probing.Lock()
	defer s.probing.Unlock()
	if s.Idle() < min(staleAfter, s.Timeout) {
		return !s.probeFailed
	}
	defer time.AfterFunc(2*time.Second+4*time.Duration(d.roundTrip.Load()), func() { s.Close() }).Stop()
	_, err := s.client.RealPath(".")
	s.probeFailed = store.IsTransient(s.classify(err)) && !s.Alive()
	return !s.probeFailed
}
