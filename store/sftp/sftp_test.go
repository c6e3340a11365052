package sftp_test

import (
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/flowrun/flowrun/store"
	"github.com/flowrun/flowrun/store/sftp"
	"github.com/flowrun/flowrun/store/sftp/sftptest"
	"github.com/flowrun/flowrun/store/storetest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// site is a server, and the settings with which the next store will reach it.
type site struct {
	store.Location
	server   *sftptest.Server
	dir      string
	hostKeys *storetest.HostKeys

	mu       sync.Mutex
	requests map[string]int
}

func start(t testing.TB, config sftptest.Config) *site {
	t.Helper()
	s := &site{dir: t.TempDir(), hostKeys: new(storetest.HostKeys), requests: map[string]int{}}
	hook := config.OnRequest
	config.Dir, config.OnRequest = s.dir, func(name string) {
		s.mu.Lock()
		s.requests[name]++
		s.mu.Unlock()
		if hook != nil {
			hook(name)
		}
	}
	var err error
	s.server, err = sftptest.Start(config)
	must(t, err)
	t.Cleanup(func() { s.server.Close() })
	s.Location = s.server.Location()
	s.RetryIntervalSeconds = 0.005
	return s
}

func (s *site) open(t testing.TB) storetest.Server {
	t.Helper()
	opened, err := store.Open(s.Location, store.Drivers{store.SFTP: sftp.New}, store.Env{HostKeys: s.hostKeys})
	must(t, err)
	t.Cleanup(func() { opened.Close() })
	return storetest.Server{Store: opened, Dir: s.dir}
}

func (s *site) relay(t testing.TB) *storetest.Relay {
	relay := storetest.NewRelay(t, s.Address())
	s.Port = relay.Port()
	return relay
}

func (s *site) count(request string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.requests[request]
}

// list connects afresh.
func (s *site) list(t *testing.T) error {
	opened := s.open(t).Store
	defer opened.Close()
	_, err := opened.List(t.Context(), "")
	return err
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantMessage(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got %v, want a message with %q", err, part)
		}
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(10 * time.Second); !holds(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("never true: %s", what)
		}
	}
}

func TestConformance(t *testing.T) {
	t.Parallel()
	for name, config := range map[string]sftptest.Config{
		"Plain":   {},
		"OpenSSH": {OpenSSH: true},
		"Frugal":  {NoExtensions: true, MaxConnections: 1, MaxChannels: 1, MaxHandles: 3, MissingFoldersAsEmpty: true},
		"SFTPGo":  sftpGo,
		"Sloppy":  {OverwriteOnRename: true, MaxRead: 20000, ReverseListings: true, KeyboardInteractive: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			storetest.Run(t, func(t *testing.T) storetest.Server {
				s := start(t, config)
				s.Retries = 0
				return s.open(t)
			})
		})
	}
}
