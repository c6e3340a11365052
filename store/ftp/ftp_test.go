package ftp_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/flowrun/flowrun/store"
	"github.com/flowrun/flowrun/store/ftp"
	"github.com/flowrun/flowrun/store/ftp/ftptest"
	"github.com/flowrun/flowrun/store/storetest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// vsftpd is a greeting after which the driver sends commands ahead of a running transfer.
const vsftpd = "(vsFTPd 3.0.3)"

var noMLSD = []string{"MLSD"}

type fixture struct {
	storetest.Server
	ftp *ftptest.Server
}

// serve starts a server, and a store on it that never retries unless it is adjusted to.
// When the test ends, closing the store has to end every connection.
func serve(t *testing.T, config ftptest.Config, adjust ...func(*store.Location)) fixture {
	t.Helper()
	config.Dir = t.TempDir()
	server, err := ftptest.Start(config)
	must(t, err)
	t.Cleanup(server.Close)
	location := server.Location()
	location.Retries, location.RetryIntervalSeconds, location.TimeoutSeconds = 0, 0, 10
	for _, change := range adjust {
		change(&location)
	}
	s, err := store.Open(location, store.Drivers{store.FTP: ftp.New, store.FTPS: ftp.New}, store.Env{})
	must(t, err)
	t.Cleanup(func() {
		must(t, s.Close())
		for giveUp := time.Now().Add(5 * time.Second); server.Clients() > 0; time.Sleep(time.Millisecond) {
			if time.Now().After(giveUp) {
				t.Fatalf("%d connections are left", server.Clients())
			}
		}
	})
	return fixture{storetest.Server{Store: s, Dir: config.Dir}, server}
}

// impatient has a timeout that a loaded machine does not reach by itself.
func impatient(l *store.Location) { l.TimeoutSeconds = 1 }

// hasty is for tests with many stalls, whose retries make up for a timeout too many.
func hasty(l *store.Location) { l.TimeoutSeconds, l.Retries = 0.3, 20 }

func retrying(l *store.Location) { l.Retries = 3 }

func basic(l *store.Location) { l.FTPClient = store.BasicFTP }

// withEachClient runs a test for each value of FtpClient.
func withEachClient(t *testing.T, test func(t *testing.T, client func(*store.Location))) {
	t.Run("Fast", func(t *testing.T) { test(t, func(*store.Location) {}) })
	t.Run("Basic", func(t *testing.T) { test(t, basic) })
}

// once makes the first command with this verb fail.
func once(verb string, fault ftptest.Fault) func(string, string) ftptest.Fault {
	return func(got, _ string) (now ftptest.Fault) {
		if got == verb {
			now, fault = fault, ftptest.Fault{}
		}
		return now
	}
}

// always answers each of these verbs with reply.
func always(reply string, verbs ...string) func(string, string) ftptest.Fault {
	return func(verb, _ string) (fault ftptest.Fault) {
		if slices.Contains(verbs, verb) {
			fault.Reply = reply
		}
		return fault
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantText(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got error %v, want one that says %q", err, part)
		}
	}
}

func (f fixture) wantCount(t *testing.T, prefix string, want int) {
	t.Helper()
	if got := f.ftp.Commands(prefix); len(got) != want {
		t.Errorf("the server got %d times %q, want %d: %.5q", len(got), prefix, want, got[:min(5, len(got))])
	}
}

// exercise lists, downloads and uploads files side by side.
func (f fixture) exercise(t *testing.T, files int) {
	t.Helper()
	content := func(i int) []byte { return storetest.Content(i, i%12*4000) }
	for i := range files {
		f.Put(t, fmt.Sprint("in/", i), content(i))
	}
	entries, err := f.Store.List(t.Context(), "in")
	if err != nil || len(entries) != files {
		t.Fatalf("listed %d of %d files: %v", len(entries), files, err)
	}
	var all sync.WaitGroup
	for _, entry := range entries {
		all.Go(func() {
			var i int
			_, _ = fmt.Sscan(entry.Name, &i)
			ctx, data := t.Context(), content(i)
			f.Serves(t, "in/"+entry.Name, entry, data)
			if err := errors.Join(
				f.Store.Upload(ctx, "out/"+entry.Name, storetest.Source(data), int64(len(data))),
				f.Store.Rename(ctx, "in/"+entry.Name, "done/"+entry.Name, false),
			); err != nil {
				t.Error(err)
			}
			f.Holds(t, "out/"+entry.Name, data)
			f.Holds(t, "done/"+entry.Name, data)
		})
	}
	all.Wait()
}

func TestConformance(t *testing.T) { withEachClient(t, testConformance) }

func testConformance(t *testing.T, client func(*store.Location)) {
	for name, config := range map[string]ftptest.Config{
		"FTP":          {},
		"FTPS":         {Security: ftptest.Explicit, RefusesReplaces: true},
		"ImplicitFTPS": {Security: ftptest.Implicit, Greeting: vsftpd, Unsupported: noMLSD, Vague: true},
		"Sloppy":       {Unsupported: noMLSD, Vague: true, EntersAnything: true, RefusesEmpty: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			storetest.Run(t, func(t *testing.T) storetest.Server { return serve(t, config, client).Server })
		})
	}
}

func TestRandomFaults(t *testing.T) { withEachClient(t, testRandomFaults) }

func testRandomFaults(t *testing.T, client func(*store.Location)) {
	for name, config := range map[string]ftptest.Config{
		"FTP":  {Greeting: vsftpd, Unsupported: noMLSD},
		"FTPS": {Security: ftptest.Explicit},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			random, faults := rand.New(rand.NewPCG(1, 2)), 0
			config.Fault = func(verb, _ string) (fault ftptest.Fault) {
				transfer := verb == "RETR" || verb == "STOR"
				if odds := random.IntN(200); odds > 0 && (!transfer || odds > 20) {
					return fault
				}
				faults++
				// Midway with a command that has no transfer loses the reply to one that took effect.
				fault.Midway, fault.Bytes = random.IntN(4) > 0, random.Int64N(30000)
				switch kind := random.IntN(8); {
				case kind == 0:
					fault.Stall = true
				case kind < 4 || !transfer:
					fault.Cut = true
				case kind < 6 && fault.Midway:
					fault.Reply = "226 Done, or so I think."
				default:
					fault.Reply = "426 Aborted."
				}
				if verb == "LIST" || verb == "MLSD" {
					fault.Cut = true
				}
				return fault
			}
			f := serve(t, config, hasty, func(l *store.Location) { l.MaxConnections = 8 }, client)
			f.exercise(t, 200)
			if f.ftp.Close(); faults < 20 {
				t.Errorf("only %d faults happened", faults)
			}
		})
	}
}

func TestMissingIsToldFromForbidden(t *testing.T) { withEachClient(t, testMissingIsToldFromForbidden) }

func testMissingIsToldFromForbidden(t *testing.T, client func(*store.Location)) {
	for _, reply := range []string{"550 Failed.", "550 Permission denied.", "550 No such file or directory."} {
		for _, unsupported := range [][]string{nil, noMLSD, {"MLSD", "SIZE", "MDTM"}} {
			f := serve(t, ftptest.Config{Vague: true, Unsupported: unsupported, Fault: always(reply, "RETR", "DELE", "RNFR")}, client)
			f.Put(t, "not found", nil)
			for name, want := range map[string]error{"not found": fs.ErrPermission, "gone": fs.ErrNotExist} {
				_, err := f.Store.Download(t.Context(), name, store.Entry{}, io.Discard)
				for _, err := range []error{err, f.Store.Remove(t.Context(), name), f.Store.Rename(t.Context(), name, "new", false)} {
					if !errors.Is(err, want) {
						t.Errorf("%q for %q without %v gave %v, want %v", reply, name, unsupported, err, want)
					}
				}
			}
		}
	}
}

func TestLineBreaksNeverBecomeCommands(t *testing.T) {
	f := serve(t, ftptest.Config{})
	f.Put(t, "keep", nil)
	for _, name := range []string{"a\r\nDELE keep", "a\nDELE keep", "a\rDELE keep"} {
		ctx := t.Context()
		_, list := f.Store.List(ctx, name)
		_, stat := f.Store.Stat(ctx, name)
		_, read := f.Store.Download(ctx, name, store.Entry{}, io.Discard)
		for _, err := range []error{list, stat, read, f.Store.Remove(ctx, name), f.Store.MkdirAll(ctx, name),
			f.Store.Rename(ctx, "keep", name, true), f.Store.Upload(ctx, name, storetest.Source(nil), 0)} {
			wantText(t, err, "line break")
		}
	}
	f.wantCount(t, "DELE", 0)
	location := f.Store.Location()
	location.Password = "x\r\nDELE keep"
	_, err := ftp.New(location, store.Env{})
	wantText(t, err, "line break")
}

func TestASCIIMode(t *testing.T) { withEachClient(t, testASCIIMode) }

func testASCIIMode(t *testing.T, client func(*store.Location)) {
	f := serve(t, ftptest.Config{}, func(l *store.Location) { l.TransferMode = store.ASCII }, client)
	lines := bytes.Repeat([]byte("one\ntwo\r\na\rb\n"), 5000)
	must(t, f.Store.Upload(t.Context(), "f", storetest.Source(lines), int64(len(lines))))
	f.Holds(t, "f", bytes.Repeat([]byte("one\r\ntwo\r\na\rb\r\n"), 5000))
	entry, err := f.Store.Stat(t.Context(), "f")
	must(t, err)
	f.Serves(t, "f", entry, bytes.Repeat(fmt.Appendf(nil, "one%stwo%[1]sa\rb%[1]s", lineEnd()), 5000))
	types := f.ftp.Commands("TYPE")
	if f.Store.Location().FTPClient == store.BasicFTP {
		types = types[1:] // the library's login sets binary
	}
	if types[0] != "TYPE A" || types[len(types)-1] != "TYPE A" {
		t.Errorf("sent %q", types)
	}
}

func lineEnd() string {
	if runtime.GOOS == "windows" {
		return "\r\n"
	}
	return "\n"
}

func TestSmallFileTakesTwoCommands(t *testing.T) {
	f := serve(t, ftptest.Config{Greeting: vsftpd})
	entry := f.Put(t, "f", []byte("x"))
	for range 20 {
		f.Serves(t, "f", entry, []byte("x"))
	}
	const login = 8
	if sent := f.ftp.Commands(""); len(sent) > login+2*20 {
		t.Errorf("sent %q", sent)
	}
}
