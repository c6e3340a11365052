package storetest

import (
	"bytes"
	"math/rand/v2"
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// Relay is a bad network on loopback: it passes TCP connections on to a server, late, and cuts or
// stalls them.
type Relay struct {
	listener net.Listener
	target   string
	delay    atomic.Int64 // one way
	accepted atomic.Int64
	faults   atomic.Int64
	watcher  atomic.Pointer[func()]
	running  sync.WaitGroup

	mu     sync.Mutex
	links  map[*link]struct{}
	closed bool
	random *rand.Rand
	plan   Faults
}

// Faults says how a Relay breaks connections by itself.
type Faults struct {
	Seed uint64
	// MeanBytes is how many bytes a connection carries, on average, before it breaks. 0 means never.
	MeanBytes int64
	// StallShare is the share of the faults, from 0 to 1, that are stalls. The rest are cuts.
	StallShare float64
}

type link struct {
	client, server net.Conn
	stalled        atomic.Bool
	lastSender     atomic.Value // client or server
	left           atomic.Int64 // bytes until the fault, if one is planned
	planned, stall bool
}

// NewRelay starts a relay to target, a "host:port". It stops when the test ends.
func NewRelay(t testing.TB, target string) *Relay {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	r := &Relay{listener: listener, target: target, links: map[*link]struct{}{}}
	r.running.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			r.accepted.Add(1)
			r.running.Go(func() { r.serve(client) })
		}
	})
	t.Cleanup(r.Close)
	return r
}

// Port is the relay's port on 127.0.0.1.
func (r *Relay) Port() int { return r.listener.Addr().(*net.TCPAddr).Port }

// SetRoundTrip delays all further data by half of d in each direction.
func (r *Relay) SetRoundTrip(d time.Duration) { r.delay.Store(int64(d / 2)) }

// SetFaults plans a fault for each new connection.
func (r *Relay) SetFaults(plan Faults) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.plan, r.random = plan, rand.New(rand.NewPCG(plan.Seed, 0))
}

// Watch has before called ahead of each message, in either direction. A message is all that one
// side sends until the other speaks, however the network cuts it into pieces.
func (r *Relay) Watch(before func()) { r.watcher.Store(&before) }

// Cut closes the connections that are open now.
func (r *Relay) Cut() { r.each((*link).close) }

// Stall silences the connections that are open now, for good, and keeps them open.
func (r *Relay) Stall() { r.each(func(l *link) { l.stalled.Store(true) }) }

// Accepted is the number of connections so far.
func (r *Relay) Accepted() int { return int(r.accepted.Load()) }

// Broken is the number of planned faults that have happened.
func (r *Relay) Broken() int { return int(r.faults.Load()) }

// Open is the number of connections that are open now.
func (r *Relay) Open() (n int) {
	r.each(func(*link) { n++ })
	return n
}

// Close stops the relay and cuts its connections.
func (r *Relay) Close() {
	r.listener.Close()
	r.mu.Lock()
	r.closed = true
	r.mu.Unlock()
	r.Cut()
	r.running.Wait()
}

func (r *Relay) each(do func(*link)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for l := range r.links {
		do(l)
	}
}

func (l *link) close() {
	l.client.Close()
	l.server.Close()
}

func (r *Relay) serve(client net.Conn) {
	server, err := net.Dial("tcp", r.target)
	if err != nil {
		client.Close()
		return
	}
	l := &link{client: client, server: server}
	r.mu.Lock()
	if r.closed {
		l.close()
	}
	if l.planned = r.plan.MeanBytes > 0; l.planned {
		l.left.Store(1 + r.random.Int64N(2*r.plan.MeanBytes))
		l.stall = r.random.Float64() < r.plan.StallShare
	}
	r.links[l] = struct{}{}
	r.mu.Unlock()

	var both sync.WaitGroup
	both.Go(func() {
		r.forward(l, server, client)
		l.close()
	})
	r.forward(l, client, server)
	if !l.stalled.Load() {
		l.close()
	}
	both.Wait()
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.links, l)
}

func (r *Relay) forward(l *link, to, from net.Conn) {
	type piece struct {
		data []byte
		due  time.Time
	}
	pieces := make(chan piece, 1024)
	go func() {
		defer close(pieces)
		buf := make([]byte, 64<<10)
		for {
			n, err := from.Read(buf)
			if err != nil {
				return
			}
			pieces <- piece{bytes.Clone(buf[:n]), time.Now().Add(time.Duration(r.delay.Load()))}
		}
	}()
	for p := range pieces {
		time.Sleep(time.Until(p.due))
		startsMessage := l.lastSender.Swap(from) != from
		if watcher := r.watcher.Load(); watcher != nil && startsMessage {
			(*watcher)()
		}
		if l.stalled.Load() {
			continue
		}
		size := int64(len(p.data))
		left := l.left.Add(-size)
		if !l.planned || left > 0 {
			if _, err := to.Write(p.data); err != nil {
				l.close()
			}
		} else if left+size > 0 {
			r.faults.Add(1)
			_, _ = to.Write(p.data[:left+size]) // the connection breaks here anyway
			if l.stalled.Store(l.stall); !l.stall {
				l.close()
			}
		}
	}
}
