package storetest

import (
	"context"
	"errors"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/flowrun/flowrun/store"
)

// Silence tests that the timeout, a cancellation and Close each end a call to a server that accepts
// the connection and never speaks.
func Silence(t *testing.T, protocol store.Protocol, newDriver store.NewDriver) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer listener.Close()
	call := func(ctx context.Context, timeout float64, meanwhile func(*store.Store)) error {
		l := store.Defaults()
		l.TransferProtocol, l.RemoteHost, l.Port = protocol, "127.0.0.1", listener.Addr().(*net.TCPAddr).Port
		l.UserName, l.RemotePath, l.TimeoutSeconds, l.Retries = "user", "/in", timeout, 0
		s, err := store.Open(l, store.Drivers{protocol: newDriver}, store.Env{})
		must(t, err)
		defer s.Close()
		time.AfterFunc(30*time.Millisecond, func() { meanwhile(s) })
		_, err = s.List(ctx, "")
		return err
	}
	const forEver = 3600
	err = call(t.Context(), 0.1, func(*store.Store) {})
	if !store.IsTransient(err) || !errors.As(err, new(*store.ConnectError)) || !strings.Contains(err.Error(), "TimeoutSeconds") {
		t.Errorf("the timeout gave %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	wantError(t, call(ctx, forEver, func(*store.Store) { cancel() }), context.Canceled)
	if err := call(t.Context(), forEver, func(s *store.Store) { s.Close() }); err == nil || !strings.Contains(err.Error(), "closed") {
		t.Errorf("Close gave %v", err)
	}
}
