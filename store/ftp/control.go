package ftp

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/flowrun/flowrun/store"
)

const (
	// lineBreakers would end a command early and turn the rest of a name into another.
	lineBreakers = "\r\n\x00"
	maxLine      = 16 << 10 // bytes in a line of a reply or a listing
	maxReply     = 1 << 20
)

// conn is a control connection. One operation at a time uses it; only close may come from elsewhere.
type conn struct {
	*driver
	life    context.Context // ends with the connection, and takes its data connection along
	end     context.CancelFunc
	socket  *socket
	wire    net.Conn // the socket, or TLS on top of it
	replies *bufio.Reader
	dataTLS *tls.Config

	portAsked string // the passive command whose reply is still to be read
	port      int    // a passive port that no transfer has used
	portTime  time.Time

	early answers // for the next ask

	lastUsed time.Time
	heard    bool // whether the server has answered the present operation
	spent    bool // whether that operation has begun to move a file, and so cannot be repeated
}

func (c *conn) close() {
	c.end()
	c.socket.Close()
}

func (c *conn) closed() bool { return c.life.Err() != nil }

// lost gives the connection up after a fault of the network.
func (c *conn) lost(doing string, err error) error {
	c.close()
	switch {
	case isTimeout(err):
		err = fmt.Errorf("no progress for %v (TimeoutSeconds): %w", c.location.Timeout(), os.ErrDeadlineExceeded)
	case errors.Is(err, io.EOF):
		err = errors.New("the server closed the connection")
	}
	return store.Transient(fmt.Errorf("%s: %w", doing, err))
}

func isTimeout(err error) bool {
	var netErr net.Error
	return errors.As(err, &netErr) && netErr.Timeout()
}

// send writes commands in one packet.
func (c *conn) send(commands ...string) error {
	if _, err := io.WriteString(c.wire, strings.Join(commands, "\r\n")+"\r\n"); err != nil {
		return c.lost("sending a command", err)
	}
	return nil
}

// ask returns the reply to each command, in one round trip where the server can take that.
func (c *conn) ask(commands ...string) ([]reply, error) {
	if early := c.early; early.commands != nil && slices.Equal(early.commands, commands) {
		c.early = answers{}
		return early.replies, nil
	}
	lockstep := c.server.lockstep.Load()
	if !lockstep {
		if err := c.send(commands...); err != nil {
			return nil, err
		}
	}
	if err := c.collectPort(); err != nil {
		return nil, err
	}
	replies := make([]reply, len(commands))
	for i, command := range commands {
		var err error
		if lockstep {
			err = c.send(command)
		}
		if err == nil {
			replies[i], err = c.receive(command)
		}
		if err != nil {
			return nil, err
		}
	}
	return replies, nil
}

func (c *conn) askOne(command string) (reply, error) {
	replies, err := c.ask(command)
	if err != nil {
		return reply{}, err
	}
	return replies[0], nil
}

// must runs a command, and returns a negative reply as the error.
func (c *conn) must(command string) error {
	r, err := c.askOne(command)
	if err != nil {
		return err
	}
	return r.err()
}

// receive reads the next reply, which belongs to command.
func (c *conn) receive(command string) (reply, error) {
	var r reply
	if r.verb, r.argument, _ = strings.Cut(command, " "); r.verb == "PASS" {
		r.argument = ""
	}
	var text strings.Builder
	for code := ""; ; {
		raw, err := c.replies.ReadSlice('\n')
		if errors.Is(err, bufio.ErrBufferFull) || text.Len() > maxReply {
			c.close()
			return r, fmt.Errorf("the reply to %s is over the limit of %d bytes a line or %d in all", r.verb, maxLine, maxReply)
		} else if err != nil {
			return r, c.lost("waiting for the reply to "+r.verb, err)
		}
		line := strings.TrimRight(string(raw), "\r\n")
		if code == "" {
			if line == "" {
				continue
			}
			code = line[:min(3, len(line))]
			if r.code, _ = strconv.Atoi(code); r.code < 100 {
				return r, c.lost("waiting for the reply to "+r.verb, fmt.Errorf("%.80q is not FTP", line))
			}
		}
		rest, coded := strings.CutPrefix(line, code)
		if coded = coded && (rest == "" || rest[0] == ' ' || rest[0] == '-'); coded {
			line = rest[min(1, len(rest)):]
		}
		text.WriteString(line)
		if coded && !strings.HasPrefix(rest, "-") {
			break
		}
		text.WriteByte('\n')
	}
	if r.text = text.String(); r.code == 421 { // the server is hanging up
		c.close()
		return r, r.err()
	}
	c.heard = true
	return r, nil
}

// socket is a TCP connection on which each read and write fails after a time without progress.
type socket struct {
	net.Conn
	patience time.Duration
	release  func() bool
}

// dial opens a socket that lasts no longer than ctx.
func dial(ctx context.Context, address string, patience time.Duration) (*socket, error) {
	tcp, err := (&net.Dialer{Timeout: patience}).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	return &socket{tcp, patience, context.AfterFunc(ctx, func() { tcp.Close() })}, nil
}

func (s *socket) Read(p []byte) (int, error) {
	_ = s.SetReadDeadline(time.Now().Add(s.patience)) // on a closed socket, Read fails too
	return s.Conn.Read(p)
}

func (s *socket) Write(p []byte) (written int, err error) {
	for {
		_ = s.SetWriteDeadline(time.Now().Add(s.patience))
		n, err := s.Conn.Write(p[written:])
		if written += n; n == 0 || !isTimeout(err) {
			return written, err
		}
	}
}

func (s *socket) Close() error {
	s.release()
	return s.Conn.Close()
}
