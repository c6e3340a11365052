//go:build interop

package interop

import (
	"testing"

	"github.com/flowrun/flowrun/test/exampleflows"
	"github.com/flowrun/flowrun/test/realbinary"
	"github.com/flowrun/flowrun/test/realserver"
)

func TestMain(m *testing.M) { realbinary.Main(m) }

func TestExampleFlows(t *testing.T) {
	for _, kind := range []realserver.Kind{realserver.OpenSSH, realserver.Vsftpd, realserver.VsftpdTLS} {
		t.Run(string(kind), func(t *testing.T) {
			server := start(t, kind)
			exampleflows.Run(t, exampleflows.Server{Location: server.Location, Dir: server.Dir, Own: server.Own})
		})
	}
}
