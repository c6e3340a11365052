package state

import (
	"encoding/gob"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"
)

// client is the Backend of a visitor whom the owner serves.
type client struct {
	mu   sync.Mutex
	conn net.Conn
	in   *gob.Decoder
	out  *gob.Encoder
}

func dialSocket(dir, socket string) (conn net.Conn, err error) {
	err = withSocketAddress(dir, socket, func(address string) (err error) {
		conn, err = net.DialTimeout("unix", address, lockPatience)
		return err
	})
	return conn, err
}

func dial(dir string) (*client, error) {
	conn, err := dialSocket(dir, socketFile)
	if err != nil {
		return nil, err
	}
	c := &client{conn: conn, in: gob.NewDecoder(conn), out: gob.NewEncoder(conn)}
	var format int
	err = errors.Join(conn.SetDeadline(time.Now().Add(lockPatience)), c.in.Decode(&format), conn.SetDeadline(time.Time{}))
	if err == nil && format > formatVersion {
		err = newerFormat(dir, format)
	}
	if err != nil {
		conn.Close()
		return nil, err
	}
	return c, nil
}

func (c *client) call(req request) (reply, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.receive(c.out.Encode(req))
}

// receive reads the next reply, unless sending the request has failed.
func (c *client) receive(sendErr error) (r reply, err error) {
	if err = sendErr; err == nil {
		err = c.in.Decode(&r)
	}
	if err != nil {
		return r, fmt.Errorf("%w (%w); run the command again", ErrOwnerLeft, err)
	}
	if r.Error != "" {
		return r, errors.New(r.Error)
	}
	return r, nil
}

func (c *client) Get(table Table, key string) ([]byte, error) {
	r, err := c.call(request{Verb: verbGet, Table: table, Key: key})
	if err != nil {
		return nil, err
	}
	return r.Entries[0].change().Value, nil
}

// Scan fetches page by page, so it may see writes that are made while it runs.
func (c *client) Scan(table Table, prefix string, visit func(key string, value []byte) bool) error {
	for from, more := prefix, true; more; {
		r, err := c.call(request{Verb: verbScan, Table: table, Key: prefix, From: from})
		if err != nil {
			return err
		}
		for _, e := range r.Entries {
			if !visit(e.Key, e.change().Value) {
				return nil
			}
		}
		if more = r.More; more {
			from = r.Entries[len(r.Entries)-1].Key + "\x00"
		}
	}
	return nil
}

func (c *client) Snapshot(visit func(Change) bool) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	r, err := c.receive(c.out.Encode(request{Verb: verbSnapshot}))
	for wanted := true; err == nil; r, err = c.receive(nil) {
		for _, e := range r.Entries {
			wanted = wanted && visit(e.change())
		}
		if !r.More {
			break
		}
	}
	return err
}

func (c *client) Tables() ([]Table, error) {
	r, err := c.call(request{Verb: verbTables})
	return r.Tables, err
}

func (c *client) Write(changes []Change) error {
	entries := make([]entry, len(changes))
	for i, change := range changes {
		entries[i] = entryOf(change)
	}
	_, err := c.call(request{Verb: verbWrite, Entries: entries})
	return err
}

func (c *client) Close() error {
	if err := c.conn.Close(); !errors.Is(err, net.ErrClosed) {
		return err
	}
	return nil
}
