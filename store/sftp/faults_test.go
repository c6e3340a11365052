package sftp_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/flowrun/flowrun/store"
	"github.com/flowrun/flowrun/store/sftp/sftptest"
	"github.com/flowrun/flowrun/store/storetest"
)

// inParallel calls do for 0 to n-1, as widely as the store likes.
func inParallel(s storetest.Server, n int, do func(i int)) {
	var all sync.WaitGroup
	var next atomic.Int64
	for range min(n, s.Store.Concurrency()) {
		all.Go(func() {
			for i := int(next.Add(1)) - 1; i < n; i = int(next.Add(1)) - 1 {
				do(i)
			}
		})
	}
	all.Wait()
}

// collect puts files on the server and downloads them all.
func collect(t *testing.T, s storetest.Server, files, size int) {
	for i := range files {
		s.Put(t, fmt.Sprint(i), storetest.Content(i, size))
	}
	entries, err := s.Store.List(t.Context(), "")
	if err != nil || len(entries) != files {
		t.Fatalf("listed %d of %d files: %v", len(entries), files, err)
	}
	inParallel(s, files, func(i int) {
		s.Serves(t, fmt.Sprint(i), store.Entry{Size: int64(size)}, storetest.Content(i, size))
	})
}

func TestSilenceAtAnyStageIsTimedOut(t *testing.T) {
	t.Parallel()
	for _, stage := range []string{"banner", "login", "init", "opendir", "readdir", "open", "read"} {
		t.Run(stage, func(t *testing.T) {
			t.Parallel()
			var silenced atomic.Bool
			s := start(t, sftptest.Config{OnRequest: func(name string) {
				if name == stage && !silenced.Swap(true) {
					<-t.Context().Done()
				}
			}})
			s.TimeoutSeconds = 0.4
			if collect(t, s.open(t), 3, 100); s.count("banner") < 2 {
				t.Error("no second connection")
			}
		})
	}
}

func TestDeadServerFailsEveryCallAfterItsRetries(t *testing.T) {
	t.Parallel()
	s := start(t, sftptest.Config{OnRequest: func(string) { <-t.Context().Done() }})
	s.TimeoutSeconds = 0.1
	opened := s.open(t)
	inParallel(opened, 300, func(int) {
		_, err := opened.Store.Stat(t.Context(), "f")
		wantMessage(t, err, "sent nothing for 100ms", "TimeoutSeconds", "tried 3 times")
	})
}

func TestSlowTransferIsNotCut(t *testing.T) {
	t.Parallel()
	s := start(t, sftptest.Config{OnRequest: func(name string) {
		if name == "read" {
			time.Sleep(60 * time.Millisecond)
		}
	}})
	s.TimeoutSeconds, s.Retries = 1, 0
	collect(t, s.open(t), 1, 1<<20)
}

// downloadWhile acts once, when the first bytes of a file have come.
func downloadWhile(t *testing.T, s storetest.Server, name string, act func()) ([]byte, error) {
	entry, err := s.Store.Stat(t.Context(), name)
	must(t, err)
	var got bytes.Buffer
	act = sync.OnceFunc(act)
	_, err = s.Store.Download(t.Context(), name, entry, storetest.WriterFunc(func(p []byte) (int, error) {
		act()
		return got.Write(p)
	}))
	return got.Bytes(), err
}

func replace(t *testing.T, s storetest.Server, name string, data []byte) {
	s.Put(t, "new", data)
	later := time.Now().Add(time.Hour)
	must(t, os.Chtimes(filepath.Join(s.Dir, "new"), later, later))
	must(t, os.Rename(filepath.Join(s.Dir, "new"), filepath.Join(s.Dir, name)))
}

func TestLargeDownloadResumesOnlyTheSameFile(t *testing.T) {
	t.Parallel()
	s := start(t, sftptest.Config{})
	s.TimeoutSeconds = 0.5
	relay, opened, data := s.relay(t), s.open(t), storetest.Content(1, 3<<20)
	opened.Put(t, "f", data)
	for _, fault := range []func(){relay.Cut, relay.Stall} {
		before := relay.Accepted()
		if got, err := downloadWhile(t, opened, "f", fault); err != nil || !bytes.Equal(got, data) || relay.Accepted() == before {
			t.Errorf("got %d bytes, %v", len(got), err)
		}
	}
	_, err := downloadWhile(t, opened, "f", func() {
		relay.Cut()
		eventually(t, "the server lets go", func() bool { return s.server.Connections() == 0 })
		replace(t, opened, "f", storetest.Content(2, len(data)))
	})
	if !errors.Is(err, store.ErrChanged) {
		t.Errorf("got %v", err)
	}
}

func TestLostReplyToAChangeCountsAsDone(t *testing.T) {
	t.Parallel()
	var relay atomic.Pointer[storetest.Relay]
	var armed atomic.Bool
	s := start(t, sftptest.Config{OpenSSH: true, OnRequest: func(name string) {
		if (name == "rename" || name == "remove") && armed.Swap(false) {
			relay.Load().Stall()
		}
	}})
	s.TimeoutSeconds = 1
	relay.Store(s.relay(t))
	opened := s.open(t)
	opened.Put(t, "a", []byte("x"))
	armed.Store(true)
	must(t, opened.Store.Rename(t.Context(), "a", "b", false))
	opened.Holds(t, "b", []byte("x"))
	armed.Store(true)
	must(t, opened.Store.Remove(t.Context(), "b"))
	if s.count("rename") != 2 || s.count("remove") != 2 {
		t.Errorf("%d renames and %d removes, want two of each", s.count("rename"), s.count("remove"))
	}
}

func TestIdleConnectionThatDiedCostsNoRetry(t *testing.T) {
	t.Parallel()
	s := start(t, sftptest.Config{})
	s.TimeoutSeconds, s.Retries = 1, 0
	relay, opened := s.relay(t), s.open(t)
	for _, fault := range []func(){relay.Cut, relay.Stall} {
		opened.Put(t, "f", nil)
		_, err := opened.Store.Stat(t.Context(), "f")
		must(t, err)
		fault()
		time.Sleep(s.Timeout() + 50*time.Millisecond)
		must(t, opened.Store.Remove(t.Context(), "f"))
	}
}

func TestEveryFileArrivesOverABadNetwork(t *testing.T) {
	t.Parallel()
	s := start(t, sftptest.Config{OpenSSH: true})
	s.TimeoutSeconds = 1
	relay, opened := s.relay(t), s.open(t)
	relay.SetFaults(storetest.Faults{Seed: 1, MeanBytes: 700 << 10, StallShare: 0.2})
	collect(t, opened, 2000, 2048)
	inParallel(opened, 300, func(i int) {
		name, data := fmt.Sprint("out/", i), storetest.Content(i, 4096)
		err := opened.Store.Upload(t.Context(), name+".part", storetest.Source(data), 4096)
		if err = errors.Join(err, opened.Store.Rename(t.Context(), name+".part", name, false)); err != nil {
			t.Error(err)
		}
		opened.Holds(t, name, data)
	})
	if relay.Broken() < 4 {
		t.Errorf("only %d faults", relay.Broken())
	}
	must(t, opened.Store.Close())
	eventually(t, "no connection is left", func() bool { return relay.Open()+s.server.Connections() == 0 })
}

func TestServersWithLimits(t *testing.T) {
	for name, config := range map[string]sftptest.Config{
		"OneConnection": {MaxConnections: 1},
		"OneChannel":    {MaxChannels: 1},
		"OneOfEach":     {MaxConnections: 1, MaxChannels: 1, MaxHandles: 1},
		"HangsUp":       {MaxChannels: 1, HangUpOnExtraChannel: true},
		"FewHandles":    {MaxHandles: 10},
		"ShortReads":    {MaxRead: 777},
	} {
		t.Run(name, func(t *testing.T) {
			s := start(t, config)
			if !config.HangUpOnExtraChannel {
				s.Retries = 0
			}
			if collect(t, s.open(t), 300, 3000); s.count("banner") > 1+s.MaxConnections {
				t.Errorf("%d connections", s.count("banner"))
			}
		})
	}
}

func TestFileThatCannotBeOpenedIsNotTakenForALimit(t *testing.T) {
	opened := start(t, sftptest.Config{}).open(t)
	opened.Put(t, "folder/f", nil)
	inParallel(opened, 100, func(i int) {
		name := fmt.Sprint(i)
		if i%10 == 0 {
			name = "folder"
		}
		err := opened.Store.Upload(t.Context(), name, storetest.Source(nil), 0)
		if (err != nil) != (name == "folder") || store.IsTransient(err) {
			t.Errorf("%s: %v", name, err)
		}
	})
}

func TestReadOnceServer(t *testing.T) {
	s := start(t, sftptest.Config{ReadOnce: true})
	s.SequentialReads = true
	opened := s.open(t)
	collect(t, opened, 2, 5<<20)
	if asked := s.count("stat") + s.count("lstat") + s.count("fstat"); asked != 1 || s.count("open") != 2 {
		t.Errorf("%d stats and %d opens; want only the folder's stat, and an open for each file", asked, s.count("open"))
	}
	if err := opened.Store.Remove(t.Context(), "0"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v", err)
	}
}

func TestDropFolder(t *testing.T) {
	opened := start(t, sftptest.Config{WriteOnly: true}).open(t)
	must(t, opened.Store.Upload(t.Context(), "f.part", storetest.Source([]byte("x")), 1))
	must(t, opened.Store.Rename(t.Context(), "f.part", "f", false))
	opened.Holds(t, "f", []byte("x"))
	if _, err := opened.Store.Download(t.Context(), "f", store.Entry{Size: 1}, io.Discard); !errors.Is(err, fs.ErrPermission) {
		t.Errorf("got %v", err)
	}
}

func TestEmptyRemotePathIsTheLoginFolder(t *testing.T) {
	s := start(t, sftptest.Config{})
	s.RemotePath = ""
	collect(t, s.open(t), 2, 10)
}

func TestRemotePathThatIsAFile(t *testing.T) {
	s := start(t, sftptest.Config{})
	s.RemotePath = s.open(t).Put(t, "orders.csv", nil).Name
	wantMessage(t, s.list(t), "it is a file, not a folder")
}
