package ftp

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"strconv"
	"strings"
	"sync"

	"github.com/flowrun/flowrun/store"
)

const (
	bufferSize = 256 << 10
	// smallFile is the size below which round trips, not bytes, decide how long a transfer takes.
	smallFile = 32 << 10
)

var buffers = sync.Pool{New: func() any { return new([bufferSize]byte) }}

func (d *driver) Read(ctx context.Context, name string, offset, size int64, w io.Writer) error {
	return d.with(ctx, func(c *conn) error {
		if offset > 0 { // a server that refuses the transfer may keep the offset for the next file (RFC 3659, 5.3)
			defer c.Close()
		}
		// vsftpd replies only when the end of a download is acknowledged. A proxy in front of it does that
		// sooner if our side is closed already, unless it takes the one side for both.
		halfClose := c.server.queues.Load() && !c.server.noHalfClose.Load() && !d.location.SequentialReads &&
			d.location.Proxy == "" && offset == 0 && size > 0 && size < smallFile
		n, err := c.download(name, offset, halfClose, w)
		if halfClose && n < size && (err == nil || c.moving && store.IsTransient(err)) {
			c.server.noHalfClose.Store(true)
			if n == 0 && c.Alive() {
				_, err = c.download(name, offset, false, w)
			}
		}
		return c.explain(err, name)
	}, name)
}

func (c *conn) download(name string, offset int64, halfClose bool, w io.Writer) (n int64, err error) {
	ascii := c.location.TransferMode == store.ASCII
	var skip int64
	t := transfer{command: "RETR " + name, move: func(data io.ReadWriter) error {
		c.moving = true
		from := io.Reader(data)
		if ascii {
			from = fromNetworkText(data)
		}
		if _, err := io.CopyN(io.Discard, from, skip); err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		var err error
		n, err = copyData(w, from)
		return err
	}}
	if halfClose {
		t.early = (*dataConn).halfClose
	}
	if offset > 0 && !ascii {
		t.prelude, t.offset = "REST "+strconv.FormatInt(offset, 10), offset
		var r reply
		if _, err = c.run(t); !errors.As(err, &r) || r.verb != "REST" || r.code < 500 {
			return n, err
		}
	}
	t.prelude, t.offset, skip = "", 0, offset
	_, err = c.run(t)
	return n, err
}

func (d *driver) Write(ctx context.Context, name string, r io.Reader, _ int64) error {
	check := "SIZE " + name
	if d.location.TransferMode == store.ASCII {
		r, check = toNetworkText(r), ""
	}
	var head bytes.Buffer
	if _, err := head.ReadFrom(io.LimitReader(r, smallFile)); err != nil {
		return err
	}
	return d.with(ctx, func(c *conn) error {
		if err := c.checkNewName(name); err != nil {
			return err
		}
		sent := int64(head.Len())
		t := transfer{command: "STOR " + name, upload: true, check: check}
		if sent < smallFile && c.server.queues.Load() && !c.server.noEarlyUpload.Load() {
			t.early = func(data *dataConn) error { return data.uploadEarly(head.Bytes()) }
		} else {
			t.move = func(data io.ReadWriter) (err error) {
				c.moving = true
				sent, err = copyData(data, io.MultiReader(bytes.NewReader(head.Bytes()), r))
				return err
			}
		}
		size, err := c.run(t)
		if t.early != nil && store.IsTransient(err) { // perhaps a firewall resets every connection at its end
			c.server.noEarlyUpload.Store(true)
		}
		if err != nil {
			return c.explain(err, path.Dir(name))
		}
		// A server cannot tell a cut upload from a whole one. A drop folder may refuse to give the size.
		if stored, err := strconv.ParseInt(strings.TrimSpace(size.text), 10, 64); size.code == 213 && err == nil && stored < sent {
			return store.Transient(fmt.Errorf("the server stored %d of %d bytes; check the room on it", stored, sent))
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
