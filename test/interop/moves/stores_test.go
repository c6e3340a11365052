//go:build interop && linux

package moves

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	. "github.com/flowrun/flowrun/engine/enginetest"
	"github.com/flowrun/flowrun/nodes"
	"github.com/flowrun/flowrun/store"
	"github.com/flowrun/flowrun/store/storetest"
	"github.com/flowrun/flowrun/test/realbinary"
	"github.com/flowrun/flowrun/test/realserver"
)

func TestMain(m *testing.M) { realbinary.Main(m) }

func isFull() bool { return os.Getenv("FLOWRUN_SOAK") == "full" }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// servers has a location for each kind of store.
type servers map[store.Protocol]store.Location

func TestMoves(t *testing.T) {
	if !realserver.OnlyLoopback() {
		realbinary.AgainOnLoopback(t)
		return
	}
	all := startServers(t)
	t.Run("Crash", func(t *testing.T) { testCrashes(t, all) })
	t.Run("Changed", func(t *testing.T) { testChangedSources(t, all) })
	t.Run("Guards", func(t *testing.T) { testGuards(t, all) })
	t.Run("Large", func(t *testing.T) { testLargeFile(t, all) })
}

func startServers(t *testing.T) servers {
	local := store.Defaults()
	local.TransferProtocol, local.RemotePath = store.Local, t.TempDir()
	all := servers{store.Local: local}
	var mu sync.Mutex
	var starts sync.WaitGroup
	add := func(l store.Location, stop func() error) {
		mu.Lock()
		defer mu.Unlock()
		all[l.TransferProtocol] = l
		t.Cleanup(func() { must(t, stop()) })
	}
	for _, kind := range []realserver.Kind{realserver.SeaweedFS, realserver.Azurite, realserver.FakeGCS} {
		starts.Go(func() {
			if server, err := realserver.StartBucket(kind); err != nil {
				t.Error(err)
			} else if kind == realserver.FakeGCS {
				add(withMoves(t, server.Location), server.Stop)
			} else if kind == realserver.Azurite {
				add(withBlockCopies(t, server.Location, server.SasURI()), server.Stop)
			} else {
				add(server.Location, server.Stop)
			}
		})
	}
	starts.Go(func() {
		if server, err := realserver.StartHadoop(); err != nil {
			t.Error(err)
		} else {
			add(server.Location, server.Stop)
		}
	})
	for _, kind := range []realserver.Kind{realserver.OpenSSH, realserver.Vsftpd, realserver.Samba} {
		if server, err := realserver.Start(kind); err != nil {
			t.Error(err)
		} else {
			server.Location.ClientCredentials = server.KeyFile
			add(server.Location, server.Stop)
		}
	}
	if starts.Wait(); t.Failed() {
		t.FailNow()
	}
	return all
}

// folder is a new folder of a store. The test reaches it directly.
type folder struct {
	storetest.Server
	t *testing.T
}

func (all servers) folder(t *testing.T, kind store.Protocol) folder {
	l := all[kind]
	l.RemotePath = path.Join(l.RemotePath, rand.Text())
	s, err := store.Open(l, nodes.Builtin().Drivers, store.Env{HostKeys: new(storetest.HostKeys)})
	must(t, err)
	t.Cleanup(func() { s.Close() })
	must(t, s.MkdirAll(t.Context(), ""))
	return folder{storetest.Server{Store: s}, t}
}

func (f folder) settings() Settings {
	l := f.Store.Location()
	if l.TransferProtocol == store.Local {
		return Settings{"TransferProtocol": "Local", "RemotePath": l.RemotePath}
	}
	settings := Connection(l)
	settings["Share"], settings["ClientCredentials"] = l.Share, l.ClientCredentials
	return settings
}

// locked is what errors say until Samba has noticed that a file's user is dead.
const locked = "has the file locked"

// read returns a file's content, and whether it is there.
func (f folder) read(name string) (string, bool) {
	f.t.Helper()
	for giveUp := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) {
		var content strings.Builder
		entry, err := f.Store.Stat(f.t.Context(), name)
		if err == nil {
			_, err = f.Store.Download(f.t.Context(), name, entry, &content)
		}
		if errors.Is(err, fs.ErrNotExist) {
			return "", false
		} else if err == nil || !strings.Contains(err.Error(), locked) || time.Now().After(giveUp) {
			must(f.t, err)
			return content.String(), true
		}
	}
}

func (f folder) names() (names []string) {
	f.t.Helper()
	entries, err := f.Store.List(f.t.Context(), "")
	must(f.t, err)
	for _, e := range entries {
		names = append(names, e.Name)
	}
	return names
}

// moveFlow returns the shell and the arguments that move all files once.
func moveFlow(t *testing.T, from, to, more Settings) (realbinary.Shell, []string) {
	rig := New(t, nodes.Builtin())
	from["ConfirmComplete"] = "None"
	rig.Chain("timer", Node("ListFiles", from).As("source"))
	action := Settings{"Action": "Move", "Destination": to}
	maps.Copy(action, more)
	rig.Chain("source.Files", Node("FileAction", action))
	shell := realbinary.Shell{Dir: t.TempDir()}
	shell.Env = []string{"TMPDIR=" + shell.Dir}
	must(t, os.WriteFile(filepath.Join(shell.Dir, "flow.json"), rig.JSON(), 0o600))
	return shell, []string{"run", "--once", "flow.json"}
}
