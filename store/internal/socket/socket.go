// Package socket gives a network connection a timeout on progress, and the lifetime of a context.
// The protocol libraries have neither.
package socket

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"sync"
	"time"

	"github.com/flowrun/flowrun/store"
)

// ErrLost is the cause of a connection that broke, or that the server closed.
var ErrLost = errors.New("the connection was lost; check the network and the server")

// timeoutError is a net.Error, so that TLS passes it on as a timeout.
type timeoutError time.Duration

func (timeoutError) Timeout() bool   { return true }
func (timeoutError) Temporary() bool { return true }
func (e timeoutError) Error() string {
	return fmt.Sprintf("the server sent nothing for %v; check the network, or raise TimeoutSeconds", time.Duration(e))
}

// Conn is a connection on which a read or a write fails after Timeout without progress.
type Conn struct {
	net.Conn
	Timeout time.Duration
	ctx     context.Context
	cancel  context.CancelCauseFunc
}

// Dial connects as the location says. Its error is a [store.ConnectError].
func Dial(ctx context.Context, l store.Location, address string) (*Conn, error) {
	raw, err := l.Dialer().DialContext(ctx, "tcp", address)
	dns, isDNS := errors.AsType[*net.DNSError](err)
	switch {
	case err == nil:
		return New(ctx, raw, l.Timeout()), nil
	case errors.As(err, new(*store.ConnectError)):
		return nil, err
	case isDNS && dns.IsNotFound:
		return nil, store.Transient(store.ConnectErrorf("the host %s is unknown; check RemoteHost", dns.Name))
	}
	return nil, store.Transient(store.ConnectErrorf("cannot reach the server: %v; check RemoteHost and Port", err))
}

// New wraps a connection, and closes it when ctx ends.
func New(ctx context.Context, raw net.Conn, timeout time.Duration) *Conn {
	c := &Conn{Conn: raw, Timeout: timeout}
	c.ctx, c.cancel = context.WithCancelCause(ctx)
	context.AfterFunc(c.ctx, func() { raw.Close() })
	return c
}

// Context ends with the connection. Its cause says why.
func (c *Conn) Context() context.Context { return c.ctx }

// Alive reports whether the connection is still open.
func (c *Conn) Alive() bool { return c.ctx.Err() == nil }

// Fail closes the connection because of err, and returns the first reason that anyone had to.
func (c *Conn) Fail(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.As(err, new(*net.OpError)) {
		err = ErrLost
	}
	c.cancel(err)
	c.Conn.Close()
	return context.Cause(c.ctx)
}

// Close does not wait for the server.
func (c *Conn) Close() error {
	c.cancel(ErrLost)
	return c.Conn.Close()
}

// SetDeadline does nothing, so that a library cannot clear the deadline of a read that is under way.
func (*Conn) SetDeadline(time.Time) error { return nil }

func (c *Conn) Read(p []byte) (int, error) {
	_ = c.SetReadDeadline(time.Now().Add(c.Timeout)) // on a closed connection, Read fails too
	n, err := c.Conn.Read(p)
	return n, c.explain(err)
}

func (c *Conn) Write(p []byte) (written int, err error) {
	for {
		_ = c.SetWriteDeadline(time.Now().Add(c.Timeout))
		n, err := c.Conn.Write(p[written:])
		written += n
		if n == 0 || !errors.Is(err, os.ErrDeadlineExceeded) {
			return written, c.explain(err)
		}
	}
}

func (c *Conn) explain(err error) error {
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return timeoutError(c.Timeout)
	}
	return err
}

// minProgress is the number of bytes that count as progress before a reply is complete. Keep-alives stay below it.
const minProgress = 1024

// Multiplexed is a connection that a library reads all the time, to hand replies to many callers.
// So its timeout runs only while the server owes a reply. Any fault closes it.
type Multiplexed struct {
	*Conn
	reader *bufio.Reader

	mu           sync.Mutex
	owed         int
	received     int // since lastProgress
	lastProgress time.Time
}

// Multiplex takes c over.
func Multiplex(c *Conn) *Multiplexed {
	return &Multiplexed{Conn: c, reader: bufio.NewReaderSize(c.Conn, 128<<10)}
}

// Expect notes that the server owes one more reply.
func (m *Multiplexed) Expect() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.owed++
	if m.owed == 1 {
		m.restartTimeout()
	}
}

// Answered notes that it has given one.
func (m *Multiplexed) Answered() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.owed--
	m.restartTimeout()
}

// Idle returns the time for which the server has owed nothing.
func (m *Multiplexed) Idle() time.Duration {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.owed > 0 {
		return 0
	}
	return time.Since(m.lastProgress)
}

func (m *Multiplexed) restartTimeout() {
	m.received, m.lastProgress = 0, time.Now()
	var deadline time.Time
	if m.owed > 0 {
		deadline = m.lastProgress.Add(m.Timeout)
	}
	_ = m.SetReadDeadline(deadline) // fails only when closed
}

func (m *Multiplexed) moved(n int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.received += n
	if m.received >= minProgress && m.owed > 0 {
		m.restartTimeout()
	}
}

func (m *Multiplexed) Read(p []byte) (int, error) {
	n, err := m.reader.Read(p)
	if err != nil {
		return n, m.Fail(m.explain(err))
	}
	m.moved(n)
	return n, nil
}

// Write needs no deadline of its own: a request is owed a reply, and a read that times out closes the connection.
func (m *Multiplexed) Write(p []byte) (written int, err error) {
	const step = 64 << 10 // less goes into the system's buffer even on a dead link, and so is no progress
	for written < len(p) {
		n, err := m.Conn.Conn.Write(p[written:min(written+step, len(p))])
		written += n
		if err != nil {
			return written, m.Fail(err)
		}
		if n == step {
			m.moved(n)
		}
	}
	return written, nil
}
