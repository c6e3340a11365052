package demo

import (
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/flowrun/flowrun/store"
	"github.com/flowrun/flowrun/store/sftp"
)

type trustFirstKey struct{}

func (trustFirstKey) Known(string) (string, string, error) { return "", "", nil }
func (trustFirstKey) Remember(_, _, _ string) error        { return nil }
func (trustFirstKey) AcceptCommand(_, _ string) string     { return "" }

// Users point flows of their own at the demo's server, so it has to do more than the example needs.
func TestTheServerTakesFilesAndKeepsToItsFolder(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	d, err := Start(t.TempDir())
	must(err)
	defer d.Close()
	logIn := func(password string) store.Driver {
		at := store.Defaults()
		at.RemoteHost, at.Port, at.UserName, at.Password, at.RemotePath = d.site.Host, d.site.Port, d.site.User, password, "/"
		driver, err := sftp.New(at, store.Env{HostKeys: trustFirstKey{}, Log: slog.New(slog.DiscardHandler)})
		must(err)
		t.Cleanup(func() { driver.Close() })
		return driver
	}
	ctx, server := t.Context(), logIn(d.site.Password)
	must(server.Mkdir(ctx, "/new"))
	must(server.Write(ctx, "/new/a", strings.NewReader("one"), 3))
	must(server.Write(ctx, "/new/b", strings.NewReader("two"), 3))
	if server.Rename(ctx, "/new/a", "/new/b", false) == nil {
		t.Error("a plain rename has replaced a file")
	}
	must(server.Rename(ctx, "/new/a", "/new/b", true))
	if content, _ := os.ReadFile(filepath.Join(d.site.ServerDir, "new", "b")); string(content) != "one" {
		t.Errorf("b holds %q", content)
	}
	must(server.Remove(ctx, "/new/b"))
	if _, err := server.Stat(ctx, "/new/b"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a removed file gives %v", err)
	}
	if _, err := server.Stat(ctx, "/../server"); err == nil {
		t.Error("the server shows the folder above its own")
	}
	if _, err := logIn("wrong").List(ctx, "/"); err == nil {
		t.Error("a wrong password logs in")
	}
}
