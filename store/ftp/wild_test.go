package ftp_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/flowrun/flowrun/store"
	"github.com/flowrun/flowrun/store/ftp/ftptest"
	"github.com/flowrun/flowrun/store/storetest"
)

func TestAwkwardServersWork(t *testing.T) { withEachClient(t, testAwkwardServersWork) }

func testAwkwardServersWork(t *testing.T, client func(*store.Location)) {
	for name, config := range map[string]ftptest.Config{
		"one connection":         {MaxConnections: 1},
		"two connections":        {MaxConnections: 2, Security: ftptest.Implicit},
		"no TLS for no data":     {Security: ftptest.Explicit, NoTLSWhenEmpty: true},
		"another host in PASV":   {Unsupported: []string{"EPSV"}, PassiveHost: "127,0,0,9"},
		"closed EPSV port":       {ClosedEPSV: true, PassiveHost: "127,0,0,9"},
		"one command at a time":  {DropsPipelined: true, Greeting: vsftpd, Unsupported: noMLSD},
		"nothing but the basics": {Unsupported: []string{"MLSD", "FEAT", "OPTS", "SIZE", "MDTM", "EPSV", "REST"}},
		"no options to LIST":     {Unsupported: noMLSD, NoListOptions: true},
		"no half-closed data":    {Greeting: vsftpd, NoHalfClose: true},
		"only NLST":              {Unsupported: []string{"MLSD", "LIST"}},
		"MLSD only in FEAT":      {Fault: always("500 Unknown command.", "MLSD", "MLST")},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := serve(t, config, client)
			if entries, err := f.Store.List(t.Context(), ""); err != nil || len(entries) != 0 {
				t.Errorf("an empty folder lists as %v, %v", entries, err)
			}
			f.exercise(t, 24)
		})
	}
}

func TestSilenceTimesOutAndIsRetried(t *testing.T) {
	withEachClient(t, testSilenceTimesOutAndIsRetried)
}

func testSilenceTimesOutAndIsRetried(t *testing.T, client func(*store.Location)) {
	for _, verb := range []string{"", "AUTH", "USER", "PASS", "OPTS", "CWD", "MLSD", "LIST", "RETR", "STOR", "RNTO"} {
		t.Run("at "+verb, func(t *testing.T) {
			t.Parallel()
			fault := ftptest.Fault{Stall: true, Midway: verb == "MLSD" || verb == "LIST", Bytes: 10}
			serve(t, ftptest.Config{Security: ftptest.Explicit, Fault: once(verb, fault)}, hasty, client).exercise(t, 2)
		})
	}
}

func TestEndsOfADownload(t *testing.T) { withEachClient(t, testEndsOfADownload) }

func testEndsOfADownload(t *testing.T, client func(*store.Location)) {
	data := storetest.Content(1, 600_000)
	const half, all = 300_000, 1 << 30
	for name, c := range map[string]struct {
		fault ftptest.Fault
		want  string
	}{
		"half and 426":     {ftptest.Fault{Bytes: half, Reply: "426 Aborted."}, "426"},
		"half and 226":     {ftptest.Fault{Bytes: half}, "300000 of 600000"},
		"half and silence": {ftptest.Fault{Bytes: half, Stall: true}, "no progress"},
		"all and 250":      {ftptest.Fault{Bytes: all, Reply: "250 Done."}, ""},
		"all and silence":  {ftptest.Fault{Bytes: all, Stall: true}, "no progress"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c.fault.Midway = true
			f := serve(t, ftptest.Config{Fault: once("RETR", c.fault)}, impatient, client)
			_, err := f.Store.Download(t.Context(), "f", f.Put(t, "f", data), io.Discard)
			if c.want == "" {
				must(t, err)
				return
			}
			wantText(t, err, c.want)
			for _, unsupported := range [][]string{nil, {"REST"}} {
				f = serve(t, ftptest.Config{Fault: once("RETR", c.fault), Unsupported: unsupported}, impatient, retrying, client)
				f.Serves(t, "f", f.Put(t, "f", data), data)
				f.wantCount(t, fmt.Sprint("REST ", min(c.fault.Bytes, int64(len(data)))), 1)
			}
		})
	}
}

func TestSlowTransferIsNotCut(t *testing.T) {
	t.Parallel()
	f := serve(t, ftptest.Config{}, impatient)
	r, w := io.Pipe()
	go func() {
		defer w.Close()
		for i := range 16 {
			time.Sleep(100 * time.Millisecond)
			_, _ = w.Write(storetest.Content(i, 20_000))
		}
	}()
	must(t, f.Store.Upload(t.Context(), "f", func() (io.ReadCloser, error) { return r, nil }, 320_000))
}

func TestFailedUploadIsAnError(t *testing.T) { withEachClient(t, testFailedUploadIsAnError) }

func testFailedUploadIsAnError(t *testing.T, client func(*store.Location)) {
	for reply, want := range map[string]string{"226 Done.": "stored 10 of", "552 Quota exceeded.": "Quota"} {
		f := serve(t, ftptest.Config{Greeting: vsftpd, Fault: once("STOR", ftptest.Fault{Midway: true, Bytes: 10, Reply: reply})}, client)
		err := f.Store.Upload(t.Context(), "f", storetest.Source(make([]byte, 100)), 100)
		if !store.IsTransient(err) || reply[0] != '2' { // the reset of the data connection may be noticed first
			wantText(t, err, want)
		}
	}
}

func TestFilesThatCanBeReadOnce(t *testing.T) { withEachClient(t, testFilesThatCanBeReadOnce) }

func testFilesThatCanBeReadOnce(t *testing.T, client func(*store.Location)) {
	f := serve(t, ftptest.Config{ReadOnce: true}, func(l *store.Location) { l.SequentialReads = true }, client)
	f.Serves(t, "f", f.Put(t, "f", []byte("once")), []byte("once"))
	for _, verb := range []string{"SIZE", "MDTM", "MLST"} {
		f.wantCount(t, verb, 0)
	}
	if err := f.Store.Remove(t.Context(), "f"); !errors.Is(err, fs.ErrNotExist) || f.Store.Concurrency() != 1 {
		t.Errorf("got %v at width %d", err, f.Store.Concurrency())
	}
}

func TestDeadIdleConnectionsCostNoRetry(t *testing.T) {
	withEachClient(t, testDeadIdleConnectionsCostNoRetry)
}

func testDeadIdleConnectionsCostNoRetry(t *testing.T, client func(*store.Location)) {
	f := serve(t, ftptest.Config{Security: ftptest.Explicit, Greeting: vsftpd}, client)
	f.exercise(t, 12)
	ctx, data := t.Context(), storetest.Content(1, 100_000)
	for _, call := range []func() error{
		func() error { return f.Store.Upload(ctx, "f", storetest.Source(data), -1) },
		func() error { return f.Store.Rename(ctx, "f", "g", true) },
		func() error { f.Serves(t, "g", store.Entry{Size: int64(len(data))}, data); return nil },
		func() error { _, err := f.Store.List(ctx, ""); return err },
		func() error { return f.Store.Remove(ctx, "g") },
	} {
		f.ftp.Cut()
		must(t, call())
	}
}

func TestRefusedLoginIsTriedOnce(t *testing.T) {
	for _, reply := range []string{"530 " + wrongPassword + " is wrong.", "530 Too many failed attempts.", "421 Login incorrect."} {
		withEachClient(t, func(t *testing.T, client func(*store.Location)) { testRefusedLogin(t, reply, client) })
	}
}

const wrongPassword = "not-the-word"

func testRefusedLogin(t *testing.T, reply string, client func(*store.Location)) {
	f := serve(t, ftptest.Config{Fault: always(reply, "PASS")}, client, retrying, func(l *store.Location) { l.Password = wrongPassword })
	var all sync.WaitGroup
	for range 20 {
		all.Go(func() {
			_, err := f.Store.Stat(t.Context(), "f")
			if !errors.As(err, new(*store.ConnectError)) || store.IsTransient(err) || strings.Contains(err.Error(), wrongPassword) {
				t.Errorf("got %v", err)
			}
			wantText(t, err, "check UserName and Password")
		})
	}
	all.Wait()
	f.wantCount(t, "PASS", 1)
}

func TestConnectionsStayUnderTheCeiling(t *testing.T) {
	f := serve(t, ftptest.Config{Delay: time.Millisecond}, func(l *store.Location) { l.MaxConnections = 3 })
	f.exercise(t, 12)
	f.wantCount(t, "PASS", 3)
}

func TestListingsInOtherForms(t *testing.T) {
	modified := time.Date(2024, 3, 5, 14, 7, 9, 0, time.UTC)
	odd := func(info fs.FileInfo) string {
		return fmt.Sprintf("%s|%d|%s|%t", info.Name(), info.Size(), modified.Format(time.DateTime), info.IsDir())
	}
	for name, c := range map[string]struct {
		line    func(fs.FileInfo) string
		pattern string
		nlst    int
	}{
		"Unix":    {},
		"unknown": {line: odd, nlst: 1},
		"pattern": {line: odd, pattern: `^(?P<name>.+)\|(?P<size>\d+)\|(?P<time>.+)\|(?:(?P<dir>true)|false)$`},
		"partly unknown": {nlst: 1, line: func(info fs.FileInfo) string {
			if info.Name() == "a b" {
				return "03-05-24  02:07PM                    5 a b"
			}
			return odd(info)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			f := serve(t, ftptest.Config{Unsupported: noMLSD, ListLine: c.line}, func(l *store.Location) { l.ListPattern = c.pattern })
			for _, name := range []string{"a b", ".dot", "sub/f"} {
				f.Put(t, name, []byte("hello"))
				must(t, os.Chtimes(filepath.Join(f.Dir, name), modified, modified))
			}
			entries, err := f.Store.List(t.Context(), "")
			if err != nil || len(entries) != 3 {
				t.Fatalf("listed %v, %v", entries, err)
			}
			for _, e := range entries {
				if folder := e.Kind == store.Folder; folder != (e.Name == "sub") || !folder && (e.Size != 5 || e.Modified.Sub(modified).Abs() > e.Slack) {
					t.Errorf("listed %v", e)
				}
			}
			f.wantCount(t, "NLST", c.nlst)
			if e, err := f.Store.Stat(t.Context(), "a b"); err != nil || !e.Modified.Equal(modified) || e.Slack != 0 {
				t.Errorf("Stat gave %v, %v", e, err)
			}
		})
	}
}

func TestListingsThatCannotBeTrusted(t *testing.T) {
	line := func(text string) func(fs.FileInfo) string { return func(fs.FileInfo) string { return text } }
	for want, config := range map[string]ftptest.Config{
		`"what is this" is in no known form`: {Unsupported: []string{"MLSD", "NLST"}, ListLine: line("what is this")},
		"over the limit":                     {Unsupported: noMLSD, ListLine: line(strings.Repeat("x", 1<<20))},
		"raise its limit":                    {Fault: once("MLSD", ftptest.Fault{Midway: true, Reply: "226 Output truncated to 10000 matches"})},
		"in all":                             {Greeting: string(bytes.Repeat([]byte("x"), 1<<20))},
	} {
		f := serve(t, config)
		f.Put(t, "f", nil)
		_, err := f.Store.List(t.Context(), "")
		wantText(t, err, want)
	}
}
