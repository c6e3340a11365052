//go:build interop

package interop

import (
	"context"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/flowrun/flowrun/internal/realserver"
	"github.com/flowrun/flowrun/store"
	"github.com/flowrun/flowrun/store/ftp"
	"github.com/flowrun/flowrun/store/storetest"
)

func TestVsftpd(t *testing.T)            { conform(t, realserver.Vsftpd) }
func TestVsftpdTLS(t *testing.T)         { conform(t, realserver.VsftpdTLS) }
func TestVsftpdImplicitTLS(t *testing.T) { conform(t, realserver.VsftpdImplicitTLS) }
func TestProFTPD(t *testing.T)           { conform(t, realserver.ProFTPD) }
func TestProFTPDTLS(t *testing.T)        { conform(t, realserver.ProFTPDTLS) }
func TestPureFTPd(t *testing.T)          { conform(t, realserver.PureFTPd) }
func TestPureFTPdTLS(t *testing.T)       { conform(t, realserver.PureFTPdTLS) }

func TestVsftpdStrictTLS(t *testing.T) {
	conform(t, realserver.VsftpdTLS, "ftpd_banner=Welcome", "force_local_logins_ssl=YES", "force_local_data_ssl=YES",
		"strict_ssl_read_eof=YES", "strict_ssl_write_shutdown=YES")
}

func TestVsftpdWithOneConnection(t *testing.T) { oneConnection(t, realserver.Vsftpd, "max_per_ip=1") }

func TestProFTPDWithOneConnection(t *testing.T) {
	oneConnection(t, realserver.ProFTPD, "MaxClientsPerUser 1")
}

func TestPureFTPdWithOneConnection(t *testing.T) { oneConnection(t, realserver.PureFTPd, "-c", "1") }

func oneConnection(t *testing.T, kind realserver.Kind, settings ...string) {
	s := folder(t, start(t, kind, settings...))
	var all sync.WaitGroup
	for i := range 40 {
		name, data := fmt.Sprint(i), storetest.Content(i, 5000)
		entry := s.Put(t, name, data)
		all.Go(func() { s.Serves(t, name, entry, data) })
	}
	all.Wait()
}

// pureFTPd covers the one step of the suite that Pure-FTPd cannot take: creating a name that ends with
// a space. It demands the driver's refusal, and then moves the file on the disk so that the suite goes on.
type pureFTPd struct{ store.Driver }

func newPureFTPd(location store.Location, env store.Env) (store.Driver, error) {
	driver, err := ftp.New(location, env)
	return pureFTPd{driver}, err
}

func (p pureFTPd) Rename(ctx context.Context, from, to string, replace bool) error {
	err := p.Driver.Rename(ctx, from, to, replace)
	if !strings.HasSuffix(to, " ") {
		return err
	}
	if text := fmt.Sprint(err); !strings.Contains(text, "ends with a space") {
		return fmt.Errorf("got %s, want a refusal of the name", text)
	}
	return os.Rename(from, to)
}
