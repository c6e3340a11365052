//go:build interop

package interop

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/flowrun/flowrun/store"
	"github.com/flowrun/flowrun/store/smb"
	"github.com/flowrun/flowrun/store/storetest"
	"github.com/flowrun/flowrun/test/realserver"
)

// share returns a store on a new folder of the share.
func share(t *testing.T, server *realserver.Server, change ...func(*store.Location)) storetest.Server {
	t.Helper()
	dir, err := os.MkdirTemp(server.Dir, "case")
	must(t, err)
	must(t, errors.Join(server.Own(dir), os.Chmod(dir, 0o755)))
	l := server.Location
	l.RemotePath = filepath.Base(dir)
	return storetest.Server{Store: openWith(t, l, smb.New, change...), Dir: dir}
}

func TestSamba(t *testing.T) {
	server := start(t, realserver.Samba, "strict locking = yes", "map to guest = Bad User", "guest ok = yes",
		// So that Samba keeps the characters that Windows forbids as what they stand for.
		"vfs objects = catia", "mangled names = no",
		"catia:mappings = 0x22:0xf020,0x2a:0xf021,0x3a:0xf022,0x3e:0xf024,0x3f:0xf025,0x5c:0xf026,0x20:0xf028")
	storetest.Run(t, func(t *testing.T) storetest.Server { return share(t, server) })
	t.Run("Forbidden", func(t *testing.T) { testForbidden(t, share(t, server)) })
	for name, test := range map[string]func(*testing.T, *realserver.Server){
		"Logins": testSambaLogins, "ClosedShare": testSambaClosedShare, "Copy": testSambaCopy, "Flow": testSambaFlow,
	} {
		t.Run(name, func(t *testing.T) { test(t, server) })
	}
	t.Run("OneWinner", func(t *testing.T) { testOneRenameWins(t, share(t, server).Store) })
	t.Run("BadLink", func(t *testing.T) {
		testBadLink(t, server.Location, func(change func(*store.Location)) *store.Store { return share(t, server, change).Store })
	})
}

func TestSambaVariants(t *testing.T) {
	for _, setting := range []string{"server smb encrypt = required", "server max protocol = SMB2_02", "smb2 max credits = 32"} {
		t.Run(setting, func(t *testing.T) {
			s, data := share(t, start(t, realserver.Samba, setting)), storetest.Content(1, 3<<20)
			var all sync.WaitGroup
			for _, dir := range strings.Split("abcdef", "") {
				all.Go(func() {
					uploadErr := s.Store.Upload(t.Context(), dir+"/f:1", storetest.Source(data), -1)
					entries, err := s.Store.List(t.Context(), dir)
					if err := errors.Join(uploadErr, err); err != nil || len(entries) != 1 || entries[0].Name != "f:1" {
						t.Errorf("listed %v, %v", entries, err)
						return
					}
					s.Serves(t, dir+"/f:1", entries[0], data)
				})
			}
			all.Wait()
			// Samba cannot list this name, which must hide no other.
			s.Put(t, "latin\xe9\xfc.csv", nil)
			if entries, err := s.Store.List(t.Context(), ""); len(entries) < 6 {
				t.Errorf("listed %v, %v", entries, err)
			}
		})
	}
}

func testSambaLogins(t *testing.T, server *realserver.Server) {
	for want, change := range map[string]func(*store.Location){
		"check UserName, Password": func(l *store.Location) { l.Password = "wrong" },
		"only as a guest":          func(l *store.Location) { l.UserName = "unknown" },
		`no share "other"`:         func(l *store.Location) { l.Share = "other" },
	} {
		relay := storetest.NewRelay(t, server.Location.Address())
		s := share(t, server, change, func(l *store.Location) { l.Port, l.Retries = relay.Port(), 3 })
		for range 3 {
			if _, err := s.Store.List(t.Context(), ""); !errors.As(err, new(*store.ConnectError)) || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %q", err, want)
			}
		}
		if relay.Accepted() != 1 {
			t.Errorf("%s: %d logins", want, relay.Accepted())
		}
	}
	guest := share(t, server, func(l *store.Location) { l.UserName, l.Password = "", "" })
	guest.Serves(t, "f", guest.Put(t, "f", []byte("public")), []byte("public"))
}

func testSambaClosedShare(t *testing.T, server *realserver.Server) {
	relay := storetest.NewRelay(t, server.Location.Address())
	s := share(t, server, func(l *store.Location) { l.Port, l.Retries = relay.Port(), 1 })
	entry := s.Put(t, "f", []byte("x"))
	s.Serves(t, "f", entry, []byte("x"))
	must(t, server.CloseShare())
	for giveUp := time.Now().Add(10 * time.Second); relay.Accepted() == 1 && !t.Failed(); {
		if s.Serves(t, "f", entry, []byte("x")); time.Now().After(giveUp) {
			t.Error("the session never ended")
		}
	}
}

func testSambaCopy(t *testing.T, server *realserver.Server) {
	relay := storetest.NewRelay(t, server.Location.Address())
	relay.SetFaults(storetest.Faults{Seed: 1, MeanBytes: 1 << 20}) // so the bytes cannot have come our way
	s := share(t, server, func(l *store.Location) { l.Port = relay.Port() })
	data := storetest.Content(1, 16<<20)
	entry := s.Put(t, "f", data)
	copyTo := func(name string, want store.Entry, replace bool) (bool, error) {
		return s.Store.CopyTo(t.Context(), "f", want, s.Store, name, replace)
	}
	for _, replace := range []bool{false, true} {
		if copied, err := copyTo("new/g", entry, replace); !copied {
			t.Errorf("not copied: %v", err)
		}
		s.Holds(t, "new/g", data)
	}
	if _, err := copyTo("new/g", entry, false); !errors.Is(err, fs.ErrExist) {
		t.Errorf("a taken name gave %v", err)
	}
	if _, err := copyTo("F", entry, true); !errors.Is(err, fs.ErrExist) {
		t.Errorf("a copy onto itself gave %v", err)
	}
	if _, err := copyTo("h", store.Entry{Size: 5}, false); !errors.Is(err, store.ErrChanged) {
		t.Errorf("a changed file gave %v", err)
	}
	if copied, err := copyTo("h", s.Put(t, "f", append(data, 1)), false); copied || err != nil {
		t.Errorf("a file beyond the library's limit gave %v, %v", copied, err)
	}
}

func testSambaFlow(t *testing.T, server *realserver.Server) {
	s := share(t, server)
	for _, name := range []string{"a.csv", "locked.csv"} {
		s.Put(t, name, []byte(name))
	}
	locked, err := os.OpenFile(filepath.Join(s.Dir, "locked.csv"), os.O_RDWR, 0)
	must(t, err)
	defer locked.Close()
	must(t, syscall.FcntlFlock(locked.Fd(), syscall.F_SETLK, &syscall.Flock_t{Type: syscall.F_WRLCK}))
	testFlowWaits(t, s.Store, "a.csv", "locked.csv", locked.Close)
}
