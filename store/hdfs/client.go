package hdfs

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"github.com/colinmarc/hdfs/v2"

	"github.com/flowrun/flowrun/store"
)

// client is a connection to the NameNode, and those to DataNodes that go with it. The library heeds
// no context, so all of them are closed when ctx ends.
type client struct {
	*hdfs.Client
	defaults hdfs.ServerDefaults
	timeout  time.Duration
	ctx      context.Context
	cancel   context.CancelCauseFunc
	keep     atomic.Pointer[string] // the name that the rename under way must not overwrite
}

// connect does nothing the second time. Its error is a [store.ConnectError].
func (c *client) connect(l store.Location) error {
	if c.Client != nil {
		return nil
	}
	inner, err := hdfs.NewClient(hdfs.ClientOptions{
		Addresses: []string{l.Address()}, User: l.UserName, NamenodeDialFunc: c.dialNameNode, DatanodeDialFunc: c.dial,
	})
	if err != nil {
		return store.Transient(&store.ConnectError{Message: fmt.Sprintf("cannot connect: %v; check RemoteHost and Port", cause(c.ctx, err))})
	}
	context.AfterFunc(c.ctx, func() { inner.Close() })
	// The NameNode does not answer a login, so only the first call shows a refusal.
	if c.defaults, err = inner.ServerDefaults(); err == nil {
		c.Client = inner
		return nil
	}
	// The library drops the text of a refusal that belongs to no call.
	if err = c.classify(err); store.IsTransient(err) && !strings.Contains(err.Error(), "unexpected sequence number") {
		return store.Transient(&store.ConnectError{Message: fmt.Sprintf("cannot use the NameNode: %v", err)})
	}
	return &store.ConnectError{Message: fmt.Sprintf(
		"the NameNode refused %s (%v); check UserName, and that Port is the RPC port of a cluster without Kerberos", l.UserName, err)}
}

// cause prefers the reason for which ctx ended to the error that followed from it.
func cause(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

func (c *client) dial(_ context.Context, network, address string) (net.Conn, error) {
	raw, err := (&net.Dialer{Timeout: c.timeout}).DialContext(c.ctx, network, address)
	if err != nil {
		return nil, err
	}
	return &socket{Conn: raw, timeout: c.timeout, forget: context.AfterFunc(c.ctx, func() { raw.Close() })}, nil
}

func (c *client) dialNameNode(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := c.dial(ctx, network, address)
	if err != nil {
		c.cancel(err)
		return nil, err
	}
	return nameNode{conn, c}, nil
}

// socket gives each read and write a deadline. The library reads only when it is owed an answer.
type socket struct {
	net.Conn
	timeout time.Duration
	forget  func() bool
}

func (s *socket) Read(p []byte) (int, error) {
	_ = s.SetReadDeadline(time.Now().Add(s.timeout)) // fails only when closed
	n, err := s.Conn.Read(p)
	return n, s.explain(err)
}

func (s *socket) Write(p []byte) (int, error) {
	_ = s.SetWriteDeadline(time.Now().Add(s.timeout))
	n, err := s.Conn.Write(p)
	return n, s.explain(err)
}

// SetDeadline keeps the library from clearing the deadline of a read that is under way.
func (*socket) SetDeadline(time.Time) error { return nil }

func (s *socket) Close() error {
	s.forget()
	return s.Conn.Close()
}

// explain also keeps a closed connection from passing for the end of a file.
func (s *socket) explain(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, os.ErrDeadlineExceeded):
		return fmt.Errorf("the server sent nothing for %v; check the network, or raise TimeoutSeconds", s.timeout)
	}
	return errLost
}

// nameNode is the connection with which its client stands and falls.
type nameNode struct {
	net.Conn
	client *client
}

func (n nameNode) Read(p []byte) (int, error) { return n.check(n.Conn.Read(p)) }

func (n nameNode) Write(request []byte) (int, error) {
	if name := n.client.keep.Load(); name != nil {
		request = withoutOverwrite(request, *name)
	}
	return n.check(n.Conn.Write(request))
}

func (n nameNode) check(count int, err error) (int, error) {
	if err != nil {
		n.client.cancel(err)
	}
	return count, err
}

// withoutOverwrite clears the flag of a request to rename to name, and leaves other requests alone.
// The library always sets it, and only without it does the NameNode test and rename in one step.
// Rename2RequestProto ends with the new name and then that flag, which is its field 3.
func withoutOverwrite(request []byte, name string) []byte {
	if !bytes.HasSuffix(request, []byte(name+"\x18\x01")) {
		return request
	}
	return append(bytes.Clone(request[:len(request)-1]), 0)
}
