package ftp

import (
	"bufio"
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
	"github.com/flowrun/flowrun/store/internal/socket"
)

const (
	// lineBreakers would end a command early and turn the rest of a name into another.
	lineBreakers = "\r\n\x00"
	maxLine      = 16 << 10 // bytes in a line of a reply or a listing
	maxReply     = 1 << 20
)

var errNotFTP = errors.New("not FTP")

// conn is a control connection. One operation at a time uses it; only Close may come from elsewhere.
type conn struct {
	*driver
	socket  *socket.Conn
	wire    net.Conn // the socket, or TLS on top of it
	replies *bufio.Reader
	dataTLS *tls.Config
	basic   *basicClient // nil for our own client

	portAsked string // the passive command whose reply is still to be read
	port      int    // a passive port that no transfer has used
	portTime  time.Time

	early answers // for the next ask

	lastUsed time.Time
	answered bool // whether the server has answered the present operation
	moving   bool // whether that operation has begun to move a file, and so cannot be repeated
}

func (c *conn) Close() error { return c.socket.Close() }

func (c *conn) Alive() bool { return c.socket.Alive() }

// lost gives the connection up after a fault of the network.
func (c *conn) lost(doing string, err error) error {
	c.Close()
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
	var packet []byte
	for _, command := range commands {
		command, err := c.spellCommand(command)
		if err != nil {
			return err
		}
		packet = append(append(packet, command...), "\r\n"...)
	}
	if _, err := c.wire.Write(packet); err != nil {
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
	r.verb, r.argument, _ = strings.Cut(command, " ")
	if r.verb == "PASS" {
		r.argument = ""
	}
	var text strings.Builder
	for code := ""; ; {
		raw, err := c.replies.ReadSlice('\n')
		if errors.Is(err, bufio.ErrBufferFull) || text.Len() > maxReply {
			c.Close()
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
				return r, c.lost("waiting for the reply to "+r.verb, fmt.Errorf("%.80q is %w", line, errNotFTP))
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
	r.text = text.String()
	if r.code == 421 { // the server is hanging up
		c.Close()
		return r, r.err()
	}
	c.answered = true
	return r, nil
}
