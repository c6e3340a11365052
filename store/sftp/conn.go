package sftp

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"sync/atomic"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/flowrun/flowrun/store"
)

// trickleBytes within one timeout count as progress even if no reply is complete. Keep-alives stay below it.
const trickleBytes = 1024

// conn is one SSH connection. The SSH library has no deadlines, so conn watches the socket itself.
type conn struct {
	ctx    context.Context // ends with the connection
	cancel context.CancelCauseFunc
	socket *socket
	ssh    ssh.Conn

	born      time.Time
	expected  atomic.Int64 // answers that the server owes
	lastHeard atomic.Int64 // the age at the last answer, or at the start of the wait for one
	roundTrip atomic.Int64 // the shortest seen, or 0

	// Guarded by the pool.
	sessions []*session
	opening  int // channels being set up
	leases   int
	lastUsed time.Time
	probing  bool
}

type socket struct {
	net.Conn
	reader   *bufio.Reader
	received atomic.Int64
	wrote    atomic.Pointer[chan struct{}]
}

func (s *socket) Read(p []byte) (int, error) {
	n, err := s.reader.Read(p)
	s.received.Add(int64(n))
	return n, err
}

func (s *socket) Write(p []byte) (int, error) {
	wrote := s.wrote.Swap(nil)
	if wrote != nil {
		defer close(*wrote)
	}
	return s.Conn.Write(p)
}

// nextWrite returns a channel that is closed after the next write.
func (s *socket) nextWrite() <-chan struct{} {
	wrote := make(chan struct{})
	s.wrote.Store(&wrote)
	return wrote
}

// dial opens a socket that lives until ctx ends or the server is silent for too long.
func dial(ctx context.Context, l store.Location) (*conn, error) {
	timeout, address := l.Timeout(), l.Address()
	raw, err := l.Dialer().DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	c := &conn{socket: &socket{Conn: raw, reader: bufio.NewReaderSize(raw, 128<<10)}, born: time.Now()}
	c.ctx, c.cancel = context.WithCancelCause(ctx)
	go c.watch(timeout)
	return c, nil
}

func (c *conn) watch(timeout time.Duration) {
	defer c.socket.Close()
	tick := time.NewTicker(max(timeout/8, time.Millisecond))
	defer tick.Stop()
	var received, heard int64
	for {
		select {
		case <-c.ctx.Done():
			return
		case <-tick.C:
		}
		if c.socket.received.Load()-received >= trickleBytes {
			c.hear()
		}
		waiting := c.expected.Load() > 0
		if now := c.lastHeard.Load(); now != heard {
			heard, received = now, c.socket.received.Load()
		}
		if waiting && time.Since(c.born)-time.Duration(heard) > timeout {
			c.cancel(fmt.Errorf("the server sent nothing for %v; check the network, or raise TimeoutSeconds", timeout))
		}
	}
}

func (c *conn) hear() { c.lastHeard.Store(int64(time.Since(c.born))) }

// expect notes that the server owes an answer, and answered that it gave one.
func (c *conn) expect() {
	if c.expected.Load() == 0 {
		c.hear()
	}
	c.expected.Add(1)
}

func (c *conn) answered() {
	c.hear()
	c.expected.Add(-1)
}

func (c *conn) measure(roundTrip time.Duration) {
	if shortest := c.roundTrip.Load(); shortest == 0 || int64(roundTrip) < shortest {
		c.roundTrip.Store(int64(roundTrip))
	}
}

// sessionsFor is how many sessions are worth having at this distance, to keep so many bytes under way.
func (c *conn) sessionsFor(bytes int64) int {
	atTopSpeed := int64(time.Duration(c.roundTrip.Load()).Seconds() * topSpeed)
	return 1 + int(min(bytes, atTopSpeed, maxInFlight)/channelWindow)
}

func (c *conn) alive() bool { return c.ctx.Err() == nil }

var errLost = errors.New("the connection was lost; check the network and the server")

// fail drops the connection, and returns the first reason that anyone had to.
func (c *conn) fail(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.As(err, new(*net.OpError)) {
		err = errLost
	}
	c.cancel(err)
	c.socket.Close()
	return context.Cause(c.ctx)
}
