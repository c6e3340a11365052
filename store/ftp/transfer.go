package ftp

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"time"

	"github.com/flowrun/flowrun/store"
)

// transfer is a command that uses a data connection.
type transfer struct {
	prelude string // a command that has to succeed first; it travels while the connection is dialled
	offset  int64  // that the prelude names, if it is a REST
	command string
	upload  bool
	early   func(*dataConn) error     // runs when the connection is up, perhaps before the go-ahead
	move    func(io.ReadWriter) error // runs after the go-ahead
	check   string                    // a command to follow the transfer
}

// run carries out a transfer, and returns the reply to its check. It asks for the next passive port
// as early as the server can bear, so that a small file costs two round trips, or three.
func (c *conn) run(t transfer) (checked reply, err error) {
	if c.basic != nil {
		return c.basic.run(t)
	}
	address, err := c.takeAddress(c.passiveCommand())
	if err != nil {
		return checked, err
	}
	data, err := c.startData(address, t.early)
	if err != nil {
		return checked, err
	}
	defer data.discard()
	if t.prelude != "" {
		if err := c.must(t.prelude); err != nil {
			return checked, err
		}
	}
	var ahead []string
	if t.check != "" {
		ahead = append(ahead, t.check)
	}
	if !c.server.lockstep.Load() {
		ahead = append(ahead, c.passiveCommand())
	}
	sent := false
	sendAhead := func(first ...string) error {
		sent, c.portTime = true, time.Now()
		if commands := append(first, ahead...); len(commands) > 0 {
			return c.send(commands...)
		}
		return nil
	}
	if c.server.queues.Load() {
		err = sendAhead(t.command)
	} else {
		err = c.send(t.command)
	}
	if err != nil {
		return checked, err
	}

	final, err := c.receive(t.command)
	if err == nil && final.code < 200 {
		if err = c.moveData(t, data, dataStream{c, data}); err != nil {
			c.Close()
			return checked, err
		}
		// Once a download has ended the server is past its transfer; with an upload, only its reply shows that.
		if !sent && !t.upload {
			err = sendAhead()
		}
		if err == nil {
			final, err = c.receiveFinal(t, data)
		}
	}
	if err == nil && !sent {
		err = sendAhead()
	}
	if err == nil && t.check != "" {
		checked, err = c.receive(t.check)
	}
	if err != nil {
		return checked, err
	}
	if n := len(ahead); n > 0 && ahead[n-1] != t.check {
		c.portAsked = ahead[n-1]
	}
	if final.code == 425 {
		c.server.dialFirst.Store(true)
	}
	return checked, final.outcome()
}

// outcome is err for the reply that ends a transfer, where a positive code may come with bad news.
func (r reply) outcome() error {
	switch {
	case r.ok() && r.says(unreadWords):
		return r.meaning(fs.ErrPermission)
	case r.ok() && r.says(truncatedWords):
		return fmt.Errorf("%w; ask the server's owner to raise its limit on listings, or split the folder", r)
	}
	return r.err()
}

func (c *conn) moveData(t transfer, data *dataConn, stream io.ReadWriter) error {
	<-data.ready
	if data.err != nil {
		if data.socket == nil || isTimeout(data.err) || errors.As(data.err, new(*store.ConnectError)) {
			return c.lost("opening a data connection", data.err)
		}
		return nil // the final reply tells a fault from a server that starts no TLS for no data
	}
	c.server.dataProven.Store(true)
	if t.move == nil {
		return nil
	}
	if err := t.move(stream); err != nil {
		if t.upload && data.err != nil && !isTimeout(data.err) {
			return nil // the server hung up, and its final reply says why: a full disk, perhaps
		}
		// A reset keeps the server from taking half an upload for all of it.
		_ = data.socket.Conn.(*net.TCPConn).SetLinger(0)
		data.socket.Close()
		return err
	}
	if t.upload {
		if err := data.finish(); err != nil {
			return c.lost("sending data", err)
		}
		return nil
	}
	_ = data.Close() // every byte is in; some servers wait for this before they reply
	return nil
}

// receiveFinal reads the reply that ends a transfer which has begun.
func (c *conn) receiveFinal(t transfer, data *dataConn) (reply, error) {
	r, err := c.receive(t.command)
	for err == nil && r.code < 200 {
		r, err = c.receive(t.command)
	}
	if err != nil {
		return r, err
	}
	return r, c.checkFinal(t, data, r)
}

// checkFinal gives the connection up if a transfer that had begun ended badly.
func (c *conn) checkFinal(t transfer, data *dataConn, r reply) error {
	switch {
	case r.code == 226 || r.code == 250 || r.code == 200:
		if hungUp := errors.Is(data.err, io.EOF) || errors.As(data.err, new(*os.SyscallError)); data.err != nil && (t.upload || !hungUp) {
			return c.lost("the data connection failed", data.err)
		}
		return nil
	case r.code == 550 && r.says(forbiddenWords+"|"+noFilesWords), r.code == 450 && r.says(emptyWords):
		return nil
	case r.code == 550: // so IIS reports a dropped data connection; as text, it cannot pass for a refusal
		return c.lost("the transfer broke off", errors.New(r.Error()))
	case r.code > 504 && r.code != 522: // a stray connection to the port fails the server's handshake once
		c.Close()
		return r
	}
	// This may be the answer to a command sent ahead, so the order of replies is in doubt.
	return c.lost("the transfer broke off", r)
}
