//go:build interop

package interop

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/flowrun/flowrun/store"
	"github.com/flowrun/flowrun/store/ftp"
	"github.com/flowrun/flowrun/store/storetest"
	"github.com/flowrun/flowrun/test/realserver"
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

// pureFTPd covers the steps of the suite that Pure-FTPd cannot take: it touches no name with a backslash,
// and creates none that ends with a space. Each such step has to end in a clear refusal, and is then
// done on the disk so that the suite goes on.
type pureFTPd struct{ store.Driver }

func newPureFTPd(location store.Location, env store.Env) (store.Driver, error) {
	driver, err := ftp.New(location, env)
	return pureFTPd{driver}, err
}

func afterRefusal(expected bool, err error, onDisk func() error) error {
	if !expected {
		return err
	}
	if text := fmt.Sprint(err); errors.Is(err, fs.ErrNotExist) ||
		!strings.Contains(text, "ends with a space") && !strings.Contains(text, "Prohibited file name") {
		return fmt.Errorf("got %s, want a refusal of the name", text)
	}
	return onDisk()
}

func (p pureFTPd) Read(ctx context.Context, name string, offset, size int64, w io.Writer) error {
	return afterRefusal(strings.Contains(name, `\`), p.Driver.Read(ctx, name, offset, size, w), func() error {
		content, err := os.ReadFile(name)
		if err == nil {
			_, err = w.Write(content)
		}
		return err
	})
}

func (p pureFTPd) Rename(ctx context.Context, from, to string, replace bool) error {
	return afterRefusal(strings.Contains(from, `\`) || strings.HasSuffix(to, " "), p.Driver.Rename(ctx, from, to, replace),
		func() error { return os.Rename(from, to) })
}

func (p pureFTPd) Remove(ctx context.Context, name string) error {
	return afterRefusal(strings.Contains(name, `\`), p.Driver.Remove(ctx, name), func() error { return os.Remove(name) })
}
