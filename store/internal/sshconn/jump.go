package sshconn

import (
	"context"
	"errors"
	"io"
	"net"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/flowrun/flowrun/store"
	"github.com/flowrun/flowrun/store/internal/socket"
)

// jumpSettings turns the remedies for a server into those for a jump host.
var jumpSettings = strings.NewReplacer("RemoteHost and Port", "JumpHost", "RemoteHost", "JumpHost", "UserName", "the user in JumpHost",
	"Password", "JumpPassword", "HostKey", "JumpHostKey", "an SFTP server", "an SSH server")

// dial reaches the server, through the jump host if there is one. Its errors are [store.ConnectError].
func dial(ctx context.Context, l store.Location, env store.Env) (*socket.Conn, error) {
	if l.JumpHost == "" {
		return socket.Dial(ctx, l, l.Address())
	}
	at, err := l.Jump()
	if err != nil {
		return nil, store.ConnectErrorf("JumpHost: %v", err)
	}
	jump, err := Connect(ctx, at, env)
	if err != nil {
		reworded := store.ConnectErrorf("at the jump host %s: %s", at.Address(), jumpSettings.Replace(err.Error()))
		if store.IsTransient(err) {
			reworded = store.Transient(reworded)
		}
		return nil, reworded
	}
	jump.Expect()
	tunnel, err := jump.Client.Dial("tcp", l.Address())
	jump.Answered()
	if err != nil {
		err = jump.Fail(err)
		if refusal, ok := errors.AsType[*ssh.OpenChannelError](err); ok && refusal.Reason == ssh.Prohibited {
			return nil, store.ConnectErrorf("the jump host %s does not forward to %s; ask its owner to allow that (AllowTcpForwarding and PermitOpen)", at.Address(), l.Address())
		}
		return nil, store.Transient(store.ConnectErrorf("the jump host %s cannot reach %s: %v; check RemoteHost and Port", at.Address(), l.Address(), err))
	}
	return withDeadlines(tunnel, jump.Conn), nil
}

// withDeadlines passes a tunnel through a pipe, which has them. The result and the connection to the jump host end together.
func withDeadlines(tunnel io.ReadWriter, jump *socket.Conn) *socket.Conn {
	near, far := net.Pipe()
	pass := func(to io.Writer, from io.Reader) {
		_, _ = io.Copy(to, from) // either way, the connection is over
		jump.Close()
	}
	go pass(tunnel, far)
	go pass(far, tunnel)
	conn := socket.New(jump.Context(), near, jump.Timeout)
	context.AfterFunc(conn.Context(), func() { jump.Close() }) // both copies may be stuck in the tunnel
	return conn
}
