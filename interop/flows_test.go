//go:build interop

package interop

import (
	"testing"

	"github.com/flowrun/flowrun/internal/binarytest"
	"github.com/flowrun/flowrun/internal/exampletest"
	"github.com/flowrun/flowrun/internal/realserver"
)

func TestMain(m *testing.M) { binarytest.Main(m) }

func TestExampleFlows(t *testing.T) {
	for _, kind := range []realserver.Kind{realserver.OpenSSH, realserver.Vsftpd, realserver.VsftpdTLS} {
		t.Run(string(kind), func(t *testing.T) {
			server := start(t, kind)
			exampletest.Run(t, exampletest.Server{Location: server.Location, Dir: server.Dir, Own: server.Own})
		})
	}
}
