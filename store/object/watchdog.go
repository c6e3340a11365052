package object

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"time"

	"github.com/flowrun/flowrun/store"
)

// watchdog ends a request whose timer runs out. The timer runs only while we wait for the store.
type watchdog struct {
	ctx     context.Context
	timer   *time.Timer
	timeout time.Duration
	end     func()
}

var (
	errNoProgress = errors.New("silent")
	errClosed     = errors.New("the store is closed")
)

func (c *Client) startWatchdog(ctx context.Context, timeout time.Duration) *watchdog {
	ctx, cancel := context.WithCancelCause(ctx)
	timer := time.AfterFunc(timeout, func() { cancel(errNoProgress) })
	detach := context.AfterFunc(c.alive, func() { cancel(errClosed) })
	return &watchdog{ctx, timer, timeout, func() {
		timer.Stop()
		detach()
		cancel(nil)
	}}
}

func (w *watchdog) explain(host string, err error) error {
	switch cause := context.Cause(w.ctx); {
	case errors.Is(cause, errNoProgress):
		return store.Transient(fmt.Errorf("the store made no progress for %s; if it is only slow, raise TimeoutSeconds", w.timeout))
	case cause != nil:
		return cause
	case errors.As(err, new(*store.ConnectError)): // from the proxy
		return err
	case errors.As(err, new(*tls.CertificateVerificationError)):
		return &store.ConnectError{Message: fmt.Sprintf("the certificate of %s is refused: %v; if you trust its authority, give that in CaFile", host, err)}
	case errors.As(err, new(tls.RecordHeaderError)):
		return &store.ConnectError{Message: host + " does not speak TLS; if it is meant not to, start Endpoint with http://"}
	}
	if op, ok := errors.AsType[*net.OpError](err); ok && op.Op == "dial" {
		return store.Transient(&store.ConnectError{Message: fmt.Sprintf("cannot reach %s: %v; check Endpoint and the network", host, op.Err)})
	}
	return store.Transient(fmt.Errorf("the connection broke: %v; check the network, or raise Retries", err.Error()))
}

// requestBody is a request's body. After an early reply the transport may go on reading, when the buffer
// has been reused for another part, so reads fail after end.
type requestBody struct {
	watchdog *watchdog
	mu       sync.Mutex
	content  *io.SectionReader
	ended    bool
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

func (s *requestBody) open() io.ReadCloser {
	r, left := io.NewSectionReader(s.content, 0, s.content.Size()), s.content.Size()
	return io.NopCloser(readerFunc(func(p []byte) (int, error) {
		s.mu.Lock()
		defer s.mu.Unlock()
		switch {
		case !s.ended:
			s.watchdog.timer.Reset(s.watchdog.timeout)
		case left > 0:
			return 0, errClosed
		}
		n, err := r.Read(p)
		left -= int64(n)
		return n, err
	}))
}

func (s *requestBody) end() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ended = true
}

// responseBody is a reply's body.
type responseBody struct {
	watchdog *watchdog
	body     io.ReadCloser
}

func (r *responseBody) Read(p []byte) (int, error) {
	r.watchdog.timer.Reset(r.watchdog.timeout)
	n, err := r.body.Read(p)
	r.watchdog.timer.Stop()
	if err != nil && err != io.EOF {
		return n, r.watchdog.explain("the store", err)
	}
	return n, err
}

func (r *responseBody) Close() error {
	defer r.watchdog.end()
	return r.body.Close()
}
