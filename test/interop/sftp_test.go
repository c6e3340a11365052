//go:build interop

package interop

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/flowrun/flowrun/store"
	"github.com/flowrun/flowrun/store/sftp"
	"github.com/flowrun/flowrun/store/storetest"
	"github.com/flowrun/flowrun/test/realserver"
)

func TestOpenSSH(t *testing.T) { conform(t, realserver.OpenSSH) }

func TestOpenSSHWithOneChannel(t *testing.T) { conform(t, realserver.OpenSSH, "MaxSessions 1") }

func TestProFTPDSFTP(t *testing.T) { conform(t, realserver.ProFTPDSFTP) }

func TestOpenSSHKeys(t *testing.T) {
	server := start(t, realserver.OpenSSH)
	must(t, server.Put("in/a.csv", []byte("a"), time.Now()))
	location, known := server.Location, new(storetest.HostKeys)
	location.Password, location.ClientCredentials = "", server.KeyFile
	remove := func() error {
		s, err := store.Open(location, store.Drivers{store.SFTP: sftp.New}, store.Env{HostKeys: known})
		must(t, err)
		defer s.Close()
		return s.Remove(t.Context(), "in/a.csv")
	}
	must(t, remove())
	must(t, server.ChangeHostKey())
	if err := remove(); !errors.As(err, new(*store.ConnectError)) || !strings.Contains(err.Error(), "SHA256:") {
		t.Errorf("a changed host key gave %v", err)
	}
}
