package smb

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"sync"
	"time"
)

// socket is a connection that ends when the server owes an answer and no byte moves for too long.
// The library has no deadlines, and is always reading.
type socket struct {
	net.Conn
	ctx     context.Context // ends with the connection
	cancel  context.CancelCauseFunc
	reader  *bufio.Reader
	timeout time.Duration

	mu       sync.Mutex
	expected int
	heard    []byte // what the server sent, while it is not nil
}

const (
	// writeStep is the amount of a large write that counts as progress.
	writeStep = 64 << 10
	// maxLogin is far more than a server sends until a login is through.
	maxLogin = 1 << 20
)

func dial(ctx context.Context, address string, timeout time.Duration) (*socket, error) {
	raw, err := (&net.Dialer{Timeout: timeout}).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	s := &socket{Conn: raw, reader: bufio.NewReaderSize(raw, 16<<10), timeout: timeout, heard: []byte{}}
	s.ctx, s.cancel = context.WithCancelCause(ctx)
	context.AfterFunc(s.ctx, func() { raw.Close() })
	return s, nil
}

// expect changes the number of answers that the server owes.
func (s *socket) expect(more int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.expected += more; s.expected == 0 || s.expected == more {
		s.rewind()
	}
}

func (s *socket) rewind() {
	var deadline time.Time
	if s.expected > 0 {
		deadline = time.Now().Add(s.timeout)
	}
	_ = s.SetDeadline(deadline) // fails only when closed
}

// moved notes the outcome of a read or a write.
func (s *socket) moved(received []byte, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.heard != nil {
		s.heard = append(s.heard, received...)
	}
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded):
		s.cancel(fmt.Errorf("the server sent nothing for %v; check the network, or raise TimeoutSeconds", s.timeout))
	case err != nil, len(s.heard) > maxLogin:
		s.cancel(errLost)
	default:
		s.rewind()
	}
}

// stopRecording returns what the server has sent since the start.
func (s *socket) stopRecording() (heard []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	heard, s.heard = s.heard, nil
	return heard
}

func (s *socket) Read(p []byte) (int, error) {
	n, err := s.reader.Read(p)
	s.moved(p[:n], err)
	return n, err
}

func (s *socket) Write(p []byte) (written int, err error) {
	for written < len(p) && err == nil {
		var n int
		n, err = s.Conn.Write(p[written:min(written+writeStep, len(p))])
		// A small request goes into the system's buffer even on a dead link, so it is no progress.
		if written += n; n == writeStep || err != nil {
			s.moved(nil, err)
		}
	}
	return written, err
}
