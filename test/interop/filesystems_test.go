//go:build interop

package interop

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/flowrun/flowrun/store"
	"github.com/flowrun/flowrun/store/storetest"
	"github.com/flowrun/flowrun/test/realbinary"
)

// openWith returns a store that never retries, unless change says so.
func openWith(t *testing.T, l store.Location, newDriver store.NewDriver, change ...func(*store.Location)) *store.Store {
	t.Helper()
	l.Retries, l.RetryIntervalSeconds, l.TimeoutSeconds = 0, 0, 10
	for _, c := range change {
		c(&l)
	}
	s, err := store.Open(l, store.Drivers{l.TransferProtocol: newDriver}, store.Env{})
	must(t, err)
	t.Cleanup(func() { s.Close() })
	return s
}

func testOneRenameWins(t *testing.T, s *store.Store) {
	names := strings.Split("abcdefgh", "")
	for _, name := range names {
		must(t, s.Upload(t.Context(), name, storetest.Source([]byte(name)), 1))
	}
	var all sync.WaitGroup
	for _, name := range names {
		all.Go(func() {
			if err := s.Rename(t.Context(), name, "wanted", false); err != nil && !errors.Is(err, fs.ErrExist) {
				t.Error(err)
			}
		})
	}
	all.Wait()
	if entries, err := s.List(t.Context(), ""); len(entries) != len(names) {
		t.Errorf("%d of %d files are left (%v)", len(entries), len(names), err)
	}
}

// testBadLink breaks the connection to a server that has a session with us.
func testBadLink(t *testing.T, server store.Location, open func(func(*store.Location)) *store.Store) {
	relay := storetest.NewRelay(t, server.Address())
	connected := func(timeout float64) *store.Store {
		s := open(func(l *store.Location) { l.Port, l.Retries, l.TimeoutSeconds = relay.Port(), 2, timeout })
		must(t, s.Upload(t.Context(), "f", storetest.Source(storetest.Content(1, 40<<20)), -1))
		return s
	}
	s := connected(1)
	for name, fault := range map[string]func(){"cut": relay.Cut, "stall": relay.Stall} {
		fault()
		entry, err := s.Stat(t.Context(), "f")
		must(t, err)
		var got []byte
		once := sync.OnceFunc(fault)
		_, err = s.Download(t.Context(), "f", entry, storetest.WriterFunc(func(p []byte) (int, error) {
			once()
			got = append(got, p...)
			return len(p), nil
		}))
		if err != nil || string(got) != string(storetest.Content(1, 40<<20)) {
			t.Errorf("a %s gave %d bytes, %v", name, len(got), err)
		}
	}
	s = connected(3600)
	relay.Stall()
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if _, err := s.Download(ctx, "f", store.Entry{Size: -1}, io.Discard); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("cancelling on a dead link gave %v", err)
	}
}

// testFlowWaits has the binary collect, write back and delete two files that hold their own names. The
// second is not ready until release is called, which must fail nothing.
func testFlowWaits(t *testing.T, s *store.Store, ready, held string, release func() error) {
	type object = map[string]any
	l := s.Location()
	server := object{"RemotePath": s.URL(""), "UserName": l.UserName}
	if l.Password != "" {
		server["Password"] = "=Secrets.Password"
	}
	flow, err := json.Marshal(object{
		"Connections": object{"server": server},
		"Nodes": []object{
			{"Id": "timer", "Type": "Timer"},
			{"Id": "collect", "Type": "CollectFiles", "Settings": object{
				"Connection": "server", "LocalFileGroup": "/in", "ConfirmComplete": "None", "RemotePostProc": "Delete"}},
			{"Id": "read", "Type": "ReadFile"},
			{"Id": "write", "Type": "WriteFile", "Settings": object{"Connection": "server", "Path": "out/%FILENAME%"}},
		},
		"Wires": []object{{"From": "timer", "To": "collect"}, {"From": "collect", "To": "read"}, {"From": "read", "To": "write"}},
	})
	must(t, err)
	shell := realbinary.Shell{Dir: t.TempDir(), Env: []string{"FLOWRUN_SECRET_PASSWORD=" + l.Password}}
	must(t, os.WriteFile(filepath.Join(shell.Dir, "flow.json"), flow, 0o600))
	takes := func(name string, left int) {
		t.Helper()
		output := shell.Run(t, 0, "run", "--once", "flow.json").Output()
		var written strings.Builder
		_, readErr := s.Download(t.Context(), "out/"+name, store.Entry{Size: -1}, &written)
		entries, err := s.List(t.Context(), "")
		if err := errors.Join(readErr, err); err != nil || written.String() != name || len(entries) != 1+left {
			t.Fatalf("wrote %q and left %v (%v):\n%s", &written, entries, err, output)
		}
	}
	takes(ready, 1)
	must(t, release())
	takes(held, 0)
}
