//go:build interop

package interop

import (
	"errors"
	"strings"
	"testing"

	"github.com/flowrun/flowrun/store"
	"github.com/flowrun/flowrun/store/ftp"
	"github.com/flowrun/flowrun/store/storetest"
	"github.com/flowrun/flowrun/test/realserver"
)

func wantNoLogin(t *testing.T, l store.Location, text string) {
	t.Helper()
	_, err := open(t, l, ftp.New).List(t.Context(), "")
	if !errors.As(err, new(*store.ConnectError)) || store.IsTransient(err) || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want a refusal that says %q", err, text)
	}
}

func TestProxies(t *testing.T) {
	for _, proxyKind := range []realserver.Kind{realserver.Tinyproxy, realserver.Microsocks} {
		for _, kind := range []realserver.Kind{realserver.OpenSSH, realserver.Vsftpd, realserver.VsftpdTLS} {
			t.Run(string(proxyKind+"/"+kind), func(t *testing.T) {
				proxy, server := start(t, proxyKind), start(t, kind)
				server.Location.Proxy = proxy.Location.Proxy
				for _, server.Location.FTPClient = range clients(server) {
					storetest.BothWays(t, folder(t, server), 20, 200_000)
					storetest.BothWays(t, folder(t, server), 20, 100)
					storetest.BothWays(t, folder(t, server), 1, 20<<20)
				}
				server.Location.Proxy = strings.Replace(proxy.Location.Proxy, "proxy:", "proxy:wrong", 1)
				wantNoLogin(t, server.Location, "check the user:password@ in Proxy")
			})
		}
	}
}

func TestOpenSSHAsJumpHost(t *testing.T) {
	server, forwarding, closed := start(t, realserver.OpenSSH), start(t, realserver.OpenSSH, "DisableForwarding no"), start(t, realserver.OpenSSH)
	through := func(jump *realserver.Server) {
		server.Location.JumpHost, server.Location.ClientCredentials = jump.Location.UserName+"@"+jump.Location.Address(), jump.KeyFile
	}
	through(forwarding)
	storetest.BothWays(t, folder(t, server), 200, 200_000)
	through(closed)
	wantNoLogin(t, server.Location, "does not forward")
}
