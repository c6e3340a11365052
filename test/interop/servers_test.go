//go:build interop

package interop

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/flowrun/flowrun/store"
	"github.com/flowrun/flowrun/store/ftp"
	"github.com/flowrun/flowrun/store/sftp"
	"github.com/flowrun/flowrun/store/storetest"
	"github.com/flowrun/flowrun/test/realserver"
)

// start runs a server until the test ends.
func start(t *testing.T, kind realserver.Kind, settings ...string) *realserver.Server {
	t.Helper()
	server, err := realserver.Start(kind, settings...)
	must(t, err)
	t.Cleanup(func() {
		if log := server.Log(); t.Failed() {
			t.Logf("the end of the server's log:\n%s", log[max(0, len(log)-1500):])
		}
		must(t, server.Stop())
	})
	return server
}

// open returns a store that never retries, so that no fault goes unseen.
func open(t *testing.T, location store.Location, newFTP store.NewDriver) *store.Store {
	t.Helper()
	location.Retries, location.TimeoutSeconds = 0, 10
	drivers := store.Drivers{store.SFTP: sftp.New, store.FTP: newFTP, store.FTPS: newFTP}
	s, err := store.Open(location, drivers, store.Env{HostKeys: new(storetest.HostKeys)})
	must(t, err)
	t.Cleanup(func() { s.Close() })
	return s
}

// folder returns a store on a new folder of the server.
func folder(t *testing.T, server *realserver.Server) storetest.Server {
	t.Helper()
	location := server.Location
	var err error
	location.RemotePath, err = os.MkdirTemp(server.Dir, "case")
	must(t, err)
	must(t, server.Own(location.RemotePath))
	newFTP := ftp.New
	if server.Kind == realserver.PureFTPd || server.Kind == realserver.PureFTPdTLS {
		newFTP = newPureFTPd
	}
	return storetest.Server{Store: open(t, location, newFTP), Dir: location.RemotePath}
}

// conform runs what every real server has to pass.
func conform(t *testing.T, kind realserver.Kind, settings ...string) {
	server := start(t, kind, settings...)
	for _, client := range clients(server) {
		server.Location.FTPClient = client
		t.Run(client.Choices()[client-1], func(t *testing.T) { conformOn(t, server) })
	}
}

// clients lists the values of FtpClient that make a difference on a server.
func clients(server *realserver.Server) []store.FTPClient {
	if server.Location.TransferProtocol == store.SFTP {
		return []store.FTPClient{store.FastFTP}
	}
	return []store.FTPClient{store.FastFTP, store.BasicFTP}
}

func conformOn(t *testing.T, server *realserver.Server) {
	storetest.Run(t, func(t *testing.T) storetest.Server { return folder(t, server) })
	t.Run("BothWays", func(t *testing.T) { storetest.BothWays(t, folder(t, server), 200, 200_000) })
	t.Run("Forbidden", func(t *testing.T) { testForbidden(t, folder(t, server)) })
	t.Run("DropFolder", func(t *testing.T) { testDropFolder(t, folder(t, server)) })
	t.Run("DotFilesAndLinks", func(t *testing.T) { testDotFilesAndLinks(t, folder(t, server)) })
}

// testForbidden checks that what the account may not touch never passes for missing or empty.
func testForbidden(t *testing.T, s storetest.Server) {
	ctx := t.Context()
	for name, mode := range map[string]os.FileMode{"secret": 0o600, "closed": 0o700, "fixed": 0o755} {
		if mode&0o100 != 0 {
			s.Put(t, name+"/f", []byte("x"))
		} else {
			s.Put(t, name, []byte("x"))
		}
		must(t, os.Chmod(filepath.Join(s.Dir, name), mode))
	}
	_, read := s.Store.Download(ctx, "secret", store.Entry{Size: 1}, io.Discard)
	_, readInside := s.Store.Download(ctx, "closed/f", store.Entry{Size: 1}, io.Discard)
	_, list := s.Store.List(ctx, "closed")
	for what, err := range map[string]error{
		"read": read, "read in a closed folder": readInside, "list": list,
		"delete": s.Store.Remove(ctx, "fixed/f"), "delete in a closed folder": s.Store.Remove(ctx, "closed/f"),
		"rename": s.Store.Rename(ctx, "fixed/f", "fixed/g", false),
		"upload": s.Store.Upload(ctx, "fixed/new", storetest.Source([]byte("x")), 1),
	} {
		if !errors.Is(err, fs.ErrPermission) || errors.Is(err, fs.ErrNotExist) {
			t.Errorf("%s gave %v, want a refusal", what, err)
		}
	}
}

// testDropFolder works in a folder that may be written to but not listed.
func testDropFolder(t *testing.T, s storetest.Server) {
	ctx := t.Context()
	s.Put(t, "drop/taken", []byte("theirs"))
	must(t, os.Chmod(filepath.Join(s.Dir, "drop"), 0o733))
	if entries, err := s.Store.List(ctx, "drop"); !errors.Is(err, fs.ErrPermission) {
		t.Errorf("listed %v, %v", entries, err)
	}
	must(t, s.Store.Upload(ctx, "drop/part", storetest.Source([]byte("ours")), 4))
	if err := s.Store.Rename(ctx, "drop/part", "drop/taken", false); !errors.Is(err, fs.ErrExist) {
		t.Errorf("a rename onto a taken name gave %v", err)
	}
	must(t, s.Store.Rename(ctx, "drop/part", "drop/whole", false))
	s.Holds(t, "drop/whole", []byte("ours"))
}

func testDotFilesAndLinks(t *testing.T, s storetest.Server) {
	s.Put(t, "sub/.hidden", []byte("12345"))
	must(t, os.Symlink("sub/.hidden", filepath.Join(s.Dir, "to-file")))
	must(t, os.Symlink("sub", filepath.Join(s.Dir, "to-folder")))
	if entries, err := s.Store.List(t.Context(), "sub"); err != nil || len(entries) != 1 || entries[0].Name != ".hidden" {
		t.Errorf("listed %v, %v", entries, err)
	}
	if entries, err := s.Store.List(t.Context(), ""); err != nil || len(entries) != 3 {
		t.Errorf("listed %v, %v", entries, err)
	}
	if e, err := s.Store.Stat(t.Context(), "to-file"); err != nil || e.Kind != store.File || e.Size != 5 || e.Slack != 0 {
		t.Errorf("a link to a file is %v, %v", e, err)
	}
	if e, err := s.Store.Stat(t.Context(), "to-folder"); err != nil || e.Kind != store.Folder {
		t.Errorf("a link to a folder is %v, %v", e, err)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
