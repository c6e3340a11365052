package ftp

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/flowrun/flowrun/store/internal/socket"
)

// portLife is how long a passive port that was asked for ahead is trusted to be open still.
const portLife = 2 * time.Second

func (c *conn) passiveCommand() string {
	if c.server.pasv.Load() {
		return "PASV"
	}
	return "EPSV"
}

// keepPort notes the port of a reply to EPSV or PASV. The address in it is ignored: behind NAT it is
// wrong, and a server has no business sending us to another host.
func (c *conn) keepPort(r reply) {
	c.port, c.portTime = 0, time.Now()
	var numbers []int
	for _, digits := range strings.FieldsFunc(r.text, func(r rune) bool { return r < '0' || r > '9' }) {
		n, _ := strconv.Atoi(digits)
		numbers = append(numbers, n)
	}
	switch n := len(numbers); {
	case r.code == 229 && n >= 1:
		c.port = numbers[n-1]
	case r.code == 227 && n >= 6:
		c.port = numbers[4]<<8 | numbers[5]
	}
}

// collectPort reads the reply to a passive command that was sent ahead.
func (c *conn) collectPort() error {
	if c.portAsked == "" {
		return nil
	}
	heard := c.answered // this reply may have been waiting since long before the connection died
	r, err := c.receive(c.portAsked)
	c.portAsked, c.answered = "", heard
	asked := c.portTime
	c.keepPort(r)
	c.portTime = asked
	return err
}

// takeAddress returns where the server waits for the next data connection.
func (c *conn) takeAddress(command string) (string, error) {
	if err := c.collectPort(); err != nil {
		return "", err
	}
	if c.port == 0 || time.Since(c.portTime) > portLife {
		r, err := c.askOne(command)
		if err == nil && r.code >= 500 && command == "EPSV" {
			c.server.pasv.Store(true)
			r, err = c.askOne("PASV")
		}
		if err != nil {
			return "", err
		}
		c.keepPort(r)
		if c.port == 0 {
			return "", fmt.Errorf("no passive port: %w", cmp.Or(r.err(), error(r)))
		}
	}
	port := c.port
	c.port = 0
	return net.JoinHostPort(c.dataHost(), strconv.Itoa(port)), nil
}

// dataHost is the very address that the control connection reached, unless only a proxy knows that.
func (c *conn) dataHost() string {
	if c.location.Proxy != "" {
		return c.location.RemoteHost
	}
	host, _, _ := net.SplitHostPort(c.socket.RemoteAddr().String())
	return host
}

// dataConn is a data connection that is set up in the background, while its command is on its way.
type dataConn struct {
	net.Conn // the socket, or TLS on top of it; set when ready is closed
	socket   *socket.Conn
	ready    chan struct{}
	err      error
	cancel   context.CancelFunc
	proxied  bool
}

// startData starts a data connection, and runs early on it as soon as it is up.
func (c *conn) startData(address string, early func(*dataConn) error) (_ *dataConn, err error) {
	ctx, cancel := context.WithCancel(c.socket.Context())
	data := &dataConn{ready: make(chan struct{}), cancel: cancel, proxied: c.location.Proxy != ""}
	if !c.server.dataProven.Load() || c.server.dialFirst.Load() {
		if data.socket, err = c.dialOrFallBack(ctx, address); err != nil {
			cancel()
			return nil, err
		}
	}
	go func() {
		defer close(data.ready)
		if data.socket == nil {
			if data.socket, data.err = socket.Dial(ctx, c.location, address); data.err != nil {
				return
			}
		}
		data.Conn = data.socket
		if c.dataTLS != nil {
			secured := tls.Client(data.socket, c.dataTLS)
			data.Conn, data.err = secured, secured.Handshake()
		}
		if data.err == nil && early != nil {
			data.err = early(data)
		}
	}()
	return data, nil
}

// dialOrFallBack tries PASV when the port from EPSV is closed, as it is behind a firewall that
// understands only the older command.
func (c *conn) dialOrFallBack(ctx context.Context, address string) (*socket.Conn, error) {
	s, err := socket.Dial(ctx, c.location, address)
	if err != nil && !c.server.dataProven.Load() {
		var other error
		if address, other = c.takeAddress("PASV"); other == nil {
			if s, err = socket.Dial(ctx, c.location, address); err == nil {
				c.server.pasv.Store(true)
			}
		}
	}
	if err != nil {
		return nil, c.lost("opening a data connection (a firewall may block the server's passive ports)", err)
	}
	return s, nil
}

// finish tells the server that nothing more is coming. The socket stays open for reading, since
// closing it on unread TLS tickets would reset it and lose the end of an upload.
func (d *dataConn) finish() error {
	if secured, ok := d.Conn.(*tls.Conn); ok {
		// A proxy may answer the end of our side by closing both, with the same loss. TLS marks the end by itself.
		if err := secured.CloseWrite(); err != nil || d.proxied {
			return err
		}
	}
	return d.socket.Conn.(*net.TCPConn).CloseWrite()
}

// uploadEarly sends a whole file without waiting for the go-ahead. If a session dies meanwhile, its bytes
// can reach a port that the server has given to another. That one's own connection is then never
// accepted, which shows as a reset or, with TLS, as a failed handshake.
func (d *dataConn) uploadEarly(content []byte) error {
	_, err := d.Write(content)
	err = cmp.Or(err, d.finish())
	if _, secured := d.Conn.(*tls.Conn); err == nil && !secured {
		_, err = io.Copy(io.Discard, d.socket)
	}
	return err
}

// halfClose is finish at the start of a download, where a fault shows when the data is read.
func (d *dataConn) halfClose() error {
	_ = d.finish()
	return nil
}

// discard ends the connection, at whatever stage it is.
func (d *dataConn) discard() {
	d.cancel()
	<-d.ready
	if d.socket != nil {
		d.socket.Close()
	}
}

// dataStream turns the faults of a data connection into transient errors, so that they differ from
// those of the caller's reader or writer.
type dataStream struct {
	control *conn
	data    *dataConn
}

func (f dataStream) Read(p []byte) (int, error) {
	n, err := f.data.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = f.control.lost("receiving data", err)
	}
	return n, err
}

func (f dataStream) Write(p []byte) (int, error) {
	n, err := f.data.Write(p)
	if err != nil {
		f.data.err = err
		if isTimeout(err) {
			err = f.control.lost("sending data", err)
		}
	}
	return n, err
}
