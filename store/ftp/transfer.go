package ftp

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"path"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/flowrun/flowrun/store"
)

const (
	bufferSize = 256 << 10
	// smallUpload is the size up to which a file is sent without waiting for the server's go-ahead.
	smallUpload = 32 << 10
)

var buffers = sync.Pool{New: func() any { return new([bufferSize]byte) }}

// transfer is a command that uses a data connection.
type transfer struct {
	prelude string // a command that has to succeed first; it travels while the connection is dialled
	command string
	upload  bool
	early   func(*dataConn) error     // runs when the connection is up, perhaps before the go-ahead
	move    func(io.ReadWriter) error // runs after the go-ahead
	check   string                    // a command to follow the transfer
}

// run carries out a transfer, and returns the reply to its check. It asks for the next passive port
// as early as the server can bear, so that a small file costs two round trips, or three.
func (c *conn) run(t transfer) (checked reply, err error) {
	data, err := c.openData(t.early)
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
		if err = c.moveData(t, data); err != nil {
			c.close()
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
	switch {
	case final.code == 425:
		c.server.dialFirst.Store(true)
	case final.ok() && final.says(unreadWords):
		return checked, final.meaning(fs.ErrPermission)
	case final.ok() && final.says(truncatedWords):
		return checked, fmt.Errorf("%w; ask the server's owner to raise its limit on listings, or split the folder", final)
	}
	return checked, final.err()
}

func (c *conn) moveData(t transfer, data *dataConn) error {
	if <-data.ready; data.err != nil {
		if data.socket == nil || isTimeout(data.err) || errors.As(data.err, new(*store.ConnectError)) {
			return c.lost("opening a data connection", data.err)
		}
		return nil // the final reply tells a fault from a server that starts no TLS for no data
	}
	c.server.dataProven.Store(true)
	if t.move == nil {
		return nil
	}
	if err := t.move(faultMarker{c, data}); err != nil {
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
	switch {
	case err != nil:
		return r, err
	case r.code == 226 || r.code == 250 || r.code == 200:
		if hungUp := errors.Is(data.err, io.EOF) || errors.As(data.err, new(*os.SyscallError)); data.err != nil && (t.upload || !hungUp) {
			return r, c.lost("the data connection failed", data.err)
		}
		return r, nil
	case r.code == 550, r.code == 450 && r.says(missingWords+"|no files"):
		return r, nil
	case r.code > 504:
		c.close()
		return r, r
	}
	// This may be the answer to a command sent ahead, so the order of replies is in doubt.
	return r, c.lost("the transfer broke off", r)
}

func (d *driver) Read(ctx context.Context, name string, offset, _ int64, w io.Writer) error {
	ascii := d.location.TransferMode == store.ASCII
	return d.with(ctx, func(c *conn) error {
		skip := offset
		t := transfer{command: "RETR " + name, move: func(data io.ReadWriter) error {
			c.spent = true
			from := io.Reader(data)
			if ascii {
				from = fromNetworkText(data)
			}
			if _, err := io.CopyN(io.Discard, from, skip); err != nil && err != io.EOF {
				return err
			}
			_, err := copyData(w, from)
			return err
		}}
		if c.server.queues.Load() {
			t.early = (*dataConn).finishTLS // vsftpd waits for it before it goes on
		}
		if offset > 0 && !ascii {
			resumed := t
			resumed.prelude, skip = "REST "+strconv.FormatInt(offset, 10), 0
			_, err := c.run(resumed)
			if r := (reply{}); !errors.As(err, &r) || r.verb != "REST" || r.code < 500 {
				return c.explain(err, name)
			}
			skip = offset
		}
		_, err := c.run(t)
		return c.explain(err, name)
	}, name)
}

func (d *driver) Write(ctx context.Context, name string, r io.Reader, _ int64) error {
	check := "SIZE " + name
	if d.location.TransferMode == store.ASCII {
		r, check = toNetworkText(r), ""
	}
	var head bytes.Buffer
	if _, err := head.ReadFrom(io.LimitReader(r, smallUpload)); err != nil {
		return err
	}
	return d.with(ctx, func(c *conn) error {
		sent := int64(head.Len())
		t := transfer{command: "STOR " + name, upload: true, check: check}
		if sent < smallUpload && c.server.queues.Load() {
			t.early = func(data *dataConn) error {
				_, err := data.Write(head.Bytes())
				return cmp.Or(err, data.finish())
			}
		} else {
			t.move = func(data io.ReadWriter) (err error) {
				c.spent = true
				sent, err = copyData(data, io.MultiReader(bytes.NewReader(head.Bytes()), r))
				return err
			}
		}
		size, err := c.run(t)
		if err != nil {
			return c.explain(err, path.Dir(name))
		}
		// A server cannot tell a cut upload from a whole one. A drop folder may refuse to give the size.
		if stored, err := strconv.ParseInt(strings.TrimSpace(size.text), 10, 64); size.code == 213 && err == nil && stored < sent {
			return store.Transient(fmt.Errorf("the server stored %d of %d bytes", stored, sent))
		}
		return nil
	}, name)
}

func copyData(w io.Writer, r io.Reader) (int64, error) {
	buffer := buffers.Get().(*[bufferSize]byte)
	defer buffers.Put(buffer)
	// Hiding ReadFrom and WriteTo keeps files from bringing a small buffer of their own.
	return io.CopyBuffer(struct{ io.Writer }{w}, struct{ io.Reader }{r}, buffer[:])
}
