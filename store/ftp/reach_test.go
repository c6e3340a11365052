package ftp_test

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"
	"testing"

	"github.com/flowrun/flowrun/store"
	"github.com/flowrun/flowrun/store/ftp/ftptest"
	"github.com/flowrun/flowrun/store/storetest"
)

func TestThroughAProxy(t *testing.T) {
	withEachClient(t, func(t *testing.T, client func(*store.Location)) {
		for scheme, security := range map[string]ftptest.Security{"socks5": ftptest.Plain, "http": ftptest.Explicit} {
			proxy := storetest.NewProxy(t, scheme)
			f := serve(t, ftptest.Config{Security: security, Greeting: vsftpd}, client, func(l *store.Location) {
				l.RemoteHost, l.Proxy = storetest.ProxiedHost, proxy.URL
			})
			f.exercise(t, 6)
			targets := proxy.Targets()
			if len(targets) < 12 || slices.ContainsFunc(targets, func(target string) bool { return !strings.HasPrefix(target, storetest.ProxiedHost) }) {
				t.Errorf("the proxy was asked for %q", targets)
			}
		}
	})
}

func TestA550AfterA150IsANetworkFault(t *testing.T) {
	dropped := ftptest.Fault{Midway: true, Reply: "550 The specified network name is no longer available."}
	withEachClient(t, func(t *testing.T, client func(*store.Location)) {
		for _, verb := range []string{"LIST", "RETR", "STOR"} {
			f := serve(t, ftptest.Config{Unsupported: noMLSD, Fault: once(verb, dropped)}, client)
			entry := f.Put(t, "f", []byte("x"))
			_, list := f.Store.List(t.Context(), "")
			_, read := f.Store.Download(t.Context(), "f", entry, io.Discard)
			err := errors.Join(list, read, f.Store.Upload(t.Context(), "g", storetest.Source(nil), 0))
			if !store.IsTransient(err) || errors.Is(err, fs.ErrPermission) || errors.Is(err, fs.ErrNotExist) {
				t.Errorf("%s gave %v", verb, err)
			}
			serve(t, ftptest.Config{Unsupported: noMLSD, Fault: once(verb, dropped)}, client, retrying).exercise(t, 3)
		}
		f := serve(t, ftptest.Config{Unsupported: noMLSD, Fault: once("LIST", ftptest.Fault{Midway: true, Reply: "550 No files found."})}, client)
		if entries, err := f.Store.List(t.Context(), ""); len(entries) > 0 || err != nil {
			t.Errorf("an empty folder lists as %v, %v", entries, err)
		}
	})
}

func TestBasicFindsWhatOnlyNLSTShows(t *testing.T) {
	f := serve(t, ftptest.Config{Unsupported: noMLSD, ListLine: func(info fs.FileInfo) string {
		return map[string]string{"a": "-rw-r--r-- 1 u g 1 Mar  5  2020 a", "b": "-rw-r--r--. 1 u 1 5. Okt 10:00 b"}[info.Name()]
	}}, basic)
	for _, name := range []string{"a", "b", "c"} {
		f.Put(t, name, []byte("x"))
	}
	entries, err := f.Store.List(t.Context(), "")
	if err != nil || len(entries) != 3 || slices.ContainsFunc(entries, func(e store.Entry) bool { return e.Size != 1 }) {
		t.Errorf("listed %v, %v", entries, err)
	}
}

func TestBasicIsNamedInTheErrorsThatItCures(t *testing.T) {
	for _, fault := range []ftptest.Fault{{Stall: true}, {Reply: "425 Cannot open."}, {Reply: "what?"}} {
		config := ftptest.Config{Fault: func(verb, _ string) ftptest.Fault {
			return map[string]ftptest.Fault{"EPSV": fault}[verb]
		}}
		_, err := serve(t, config, impatient).Store.List(t.Context(), "")
		wantText(t, err, "set FtpClient to Basic")
		serve(t, config, basic).exercise(t, 3)
	}
	_, err := serve(t, ftptest.Config{}).Store.List(t.Context(), "missing")
	if strings.Contains(fmt.Sprint(err), "FtpClient") {
		t.Errorf("a missing folder gave %v", err)
	}
}

func TestSiteCommandsFollowEachLogin(t *testing.T) {
	site := func(l *store.Location) { l.SiteCommands = []string{"RECFM=FB LRECL=80", "site NAMEFMT 1"} }
	withEachClient(t, func(t *testing.T, client func(*store.Location)) {
		f := serve(t, ftptest.Config{}, client, site, func(l *store.Location) { l.MaxConnections = 1 })
		for range 2 {
			f.ftp.Cut()
			must(t, f.Store.Upload(t.Context(), "f", storetest.Source(nil), 0))
		}
		got := slices.DeleteFunc(f.ftp.Commands("S"), func(c string) bool { return c == "STAT" || c == "SIZE /f" })
		if want := slices.Repeat([]string{"SITE RECFM=FB LRECL=80", "SITE NAMEFMT 1", "STOR /f"}, 2); !slices.Equal(got, want) {
			t.Errorf("sent %q", got)
		}
		_, err := serve(t, ftptest.Config{Unsupported: []string{"SITE"}}, client, site).Store.List(t.Context(), "")
		wantRefusal(t, err, "refused SITE RECFM=FB", "correct SiteCommands")
	})
}

func remotePath(p string) func(*store.Location) { return func(l *store.Location) { l.RemotePath = p } }

func TestAFolderBelowTheLoginFolder(t *testing.T) {
	withEachClient(t, func(t *testing.T, client func(*store.Location)) {
		f := serve(t, ftptest.Config{Home: "/home"}, client, remotePath("feeds"))
		f.Put(t, "home/other", nil)
		f.Dir += "/home/feeds"
		must(t, f.Store.MkdirAll(t.Context(), ""))
		f.exercise(t, 12)

		_, err := serve(t, ftptest.Config{Unsupported: []string{"PWD"}}, client, remotePath("feeds")).Store.List(t.Context(), "")
		wantText(t, err, "start RemotePath with /")
	})
}

func TestDatasets(t *testing.T) {
	withEachClient(t, func(t *testing.T, client func(*store.Location)) {
		for folder, onDisk := range map[string]string{"'PROD.IN.'": "PROD.IN.", "'PROD.LIB'": "PROD.LIB/", "IN.": "USER.IN.", ".": "USER."} {
			f, ctx := serve(t, ftptest.Config{Mainframe: true}, client, remotePath(folder)), t.Context()
			f.Put(t, "OTHER.DATA", nil)
			f.Put(t, onDisk+"ORDERS", []byte("1,2"))
			entries, err := f.Store.List(ctx, "")
			if err != nil || len(entries) != 1 || entries[0].Name != "ORDERS" || entries[0].Kind != store.File {
				t.Fatalf("%s lists as %v, %v", folder, entries, err)
			}
			f.Serves(t, "ORDERS", entries[0], []byte("1,2"))
			if e, err := f.Store.Stat(ctx, "ORDERS"); err != nil || e != entries[0] {
				t.Errorf("Stat in %s gave %v, %v", folder, e, err)
			}
			must(t, f.Store.MkdirAll(ctx, ""))
			must(t, f.Store.Upload(ctx, "reply", storetest.Source([]byte("ok")), 2))
			f.Holds(t, onDisk+"REPLY", []byte("ok"))
			if err := f.Store.Rename(ctx, "ORDERS", "reply", false); !errors.Is(err, fs.ErrExist) {
				t.Errorf("a rename onto a taken name in %s gave %v", folder, err)
			}
			must(t, f.Store.Rename(ctx, "ORDERS", "DONE", false))
			f.Holds(t, onDisk+"DONE", []byte("1,2"))
			must(t, f.Store.Remove(ctx, "DONE"))
			if err := f.Store.Remove(ctx, "DONE"); !errors.Is(err, fs.ErrNotExist) {
				t.Errorf("a second delete in %s gave %v", folder, err)
			}
		}
		_, err := serve(t, ftptest.Config{Mainframe: true}, client, remotePath("'PROD.IN'")).Store.List(t.Context(), "")
		wantText(t, err, "end the name with a dot, as in 'PROD.IN.'")
	})
}
