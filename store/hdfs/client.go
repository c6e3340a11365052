package hdfs

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync/atomic"

	"github.com/colinmarc/hdfs/v2"

	"github.com/flowrun/flowrun/store"
	"github.com/flowrun/flowrun/store/internal/socket"
)

// client is a connection to the NameNode, and those to DataNodes that go with it. The library takes
// no context, so all of them are closed when ctx ends.
type client struct {
	*hdfs.Client
	defaults    hdfs.ServerDefaults
	location    store.Location
	ctx         context.Context
	cancel      context.CancelCauseFunc
	noOverwrite atomic.Pointer[string] // the name that the rename under way must not overwrite
}

// connect does nothing the second time. Its error is a [store.ConnectError].
func (c *client) connect() error {
	l := c.location
	if c.Client != nil {
		return nil
	}
	inner, err := hdfs.NewClient(hdfs.ClientOptions{
		Addresses: []string{l.Address()}, User: l.UserName, NamenodeDialFunc: c.dialNameNode, DatanodeDialFunc: c.dial,
	})
	if err != nil {
		err = cause(c.ctx, err)
		if errors.As(err, new(*store.ConnectError)) {
			return err
		}
		return store.Transient(store.ConnectErrorf("cannot connect: %v; check RemoteHost and Port", err))
	}
	context.AfterFunc(c.ctx, func() { inner.Close() })
	// The NameNode does not answer a login, so only the first call shows a refusal.
	if c.defaults, err = inner.ServerDefaults(); err == nil {
		c.Client = inner
		return nil
	}
	// The library drops the text of a refusal that belongs to no call.
	err = c.classify(err)
	if store.IsTransient(err) && !strings.Contains(err.Error(), "unexpected sequence number") {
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

func (c *client) dial(_ context.Context, _, address string) (net.Conn, error) {
	conn, err := socket.Dial(c.ctx, c.location, address)
	if err != nil {
		return nil, err
	}
	return noEOF{conn}, nil
}

func (c *client) dialNameNode(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := c.dial(ctx, network, address)
	if err != nil {
		c.cancel(err)
		return nil, err
	}
	return nameNode{conn, c}, nil
}

// noEOF keeps a closed connection from being mistaken for the end of a file.
type noEOF struct{ *socket.Conn }

func (c noEOF) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if err != nil {
		err = c.Fail(err)
	}
	return n, err
}

// nameNode is the connection to the NameNode. Any error on it closes the whole client.
type nameNode struct {
	net.Conn
	client *client
}

func (n nameNode) Read(p []byte) (int, error) { return n.check(n.Conn.Read(p)) }

func (n nameNode) Write(request []byte) (int, error) {
	if name := n.client.noOverwrite.Load(); name != nil {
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
