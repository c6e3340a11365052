package placement_test

import (
	"cmp"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	. "github.com/flowrun/flowrun/engine/enginetest"
	"github.com/flowrun/flowrun/nodes"
	"github.com/flowrun/flowrun/store/ftp/ftptest"
	"github.com/flowrun/flowrun/store/s3/s3test"
	"github.com/flowrun/flowrun/store/sftp/sftptest"
)

type files = map[string]string

// feed is a flow with the connection "to", whose files read returns.
type feed struct {
	*Rig
	t    *testing.T
	read func() files
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newFeed(t *testing.T, dir string, to Settings) feed {
	rig := New(t, nodes.Builtin())
	rig.Connections["to"] = to
	return feed{rig, t, func() files { return rig.Files(dir) }}
}

func toSFTP(t *testing.T, config sftptest.Config) feed {
	config.Dir = cmp.Or(config.Dir, t.TempDir())
	server, err := sftptest.Start(config)
	must(t, err)
	t.Cleanup(func() { server.Close() })
	return newFeed(t, config.Dir, Connection(server.Location()))
}

func toFTP(t *testing.T, config ftptest.Config) feed {
	config.Dir = t.TempDir()
	server, err := ftptest.Start(config)
	must(t, err)
	t.Cleanup(server.Close)
	return newFeed(t, config.Dir, Connection(server.Location()))
}

func toBucket(t *testing.T) (feed, *s3test.Server) {
	bucket := s3test.Start(t)
	f := newFeed(t, "", Connection(bucket.Location))
	f.read = bucket.Objects
	return f, bucket
}

func onEveryStore(t *testing.T, test func(feed)) {
	for name, start := range map[string]func(*testing.T) feed{
		"Local": func(t *testing.T) feed {
			dir := t.TempDir()
			return newFeed(t, dir, Settings{"TransferProtocol": "Local", "RemotePath": dir})
		},
		"SFTP": func(t *testing.T) feed { return toSFTP(t, sftptest.Config{}) },
		"FTP":  func(t *testing.T) feed { return toFTP(t, ftptest.Config{}) },
		"S3":   func(t *testing.T) feed { f, _ := toBucket(t); return f },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(start(t))
		})
	}
}

func (f feed) collect() {
	f.Chain("timer", f.Collect(Settings{"RemotePostProc": "Delete"}))
}

func with(settings, more Settings) Settings {
	maps.Copy(settings, more)
	return settings
}

// ways are the ways to put each source file at a name in "to". The node that does it comes last.
var ways = map[string]func(f feed, name string, more Settings){
	"WriteFile": func(f feed, name string, more Settings) {
		f.Chain("collect", Node("ReadFile", nil), Node("WriteFile", with(Settings{"Connection": "to", "Path": "/" + name}, more)))
	},
	"FileAction": func(f feed, name string, more Settings) {
		f.Chain("collect.Files", Node("FileAction", with(Settings{"Action": "Copy", "IfExists": "KeepBoth", "FileName": name, "Destination": Settings{"Connection": "to"}}, more)))
	},
}

func (f feed) expectContents(want ...string) {
	f.t.Helper()
	if got := f.read(); !slices.Equal(slices.Sorted(maps.Values(got)), want) {
		f.t.Errorf("got %q, want the contents %q\n%s", got, want, f.Log())
	}
}

func TestTwoEqualFilesGiveTwoOutputs(t *testing.T) {
	const order = "sku,qty\nA,5\n"
	all := maps.Clone(ways)
	all["per run"] = func(f feed, name string, _ Settings) {
		f.Chain("collect", Node("ReadFile", nil), Node("CsvDecoder", nil), Node("WriteRecords", Settings{"Connection": "to", "Path": "/" + name, "BatchScope": "collect"}))
	}
	for name, wire := range all {
		t.Run(name, func(t *testing.T) {
			onEveryStore(t, func(f feed) {
				f.collect()
				wire(f, "orders.csv", nil)
				for _, shop := range []string{"north.csv", "south.csv"} {
					f.Put(shop, order)
					f.MustRun()
				}
				f.expectContents(order, order)
			})
		})
	}
}

func TestAnEqualObjectFromElsewhereIsNotTakenForOurs(t *testing.T) {
	for _, wire := range ways {
		f, bucket := toBucket(t)
		f.collect()
		wire(f, "orders.csv", nil)
		var met atomic.Bool
		bucket.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if r.Method == http.MethodPost && r.URL.Query().Has("uploadId") && !met.Swap(true) {
				bucket.Put("orders.csv", "same")
			}
			next.ServeHTTP(w, r)
		})
		f.Put("north.csv", "same")
		f.MustRun()
		f.expectContents("same", "same")
	}
}

func TestADelayedCopyIsNotTakenForAnEarlierEqualOne(t *testing.T) {
	f, bucket := toBucket(t)
	f.collect()
	ways["FileAction"](f, "orders.csv", nil)
	bucket.Put("orders.csv", "same")
	bucket.Intercept(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		s3test.Refuse(w, http.StatusServiceUnavailable, "SlowDown")
	})
	f.Put("south.csv", "same")
	f.Run()
	bucket.Intercept(nil)
	f.MustRun()
	f.expectContents("same", "same")
}

func TestACopyAndAnOutputOfOneRunAreBothKept(t *testing.T) {
	for _, when := range []string{"OnSuccess", "First"} {
		for _, scope := range []Settings{nil, {"BatchScope": "collect"}} {
			onEveryStore(t, func(f feed) {
				f.collect()
				f.Chain("collect", Node("ReadFile", nil), Node("CsvDecoder", nil), Node("Filter", Settings{"Condition": "Row.id > 0"}),
					Node("WriteRecords", with(Settings{"Connection": "to", "Path": "/a.csv", "IfExists": "Replace"}, scope)))
				ways["FileAction"](f, "a.csv", Settings{"IfExists": "Replace", "When": when})
				f.Put("a.csv", "id\n0\n1\n")
				f.MustRun()
				f.expectContents("id\n0\n1\n", "id\n1\n")
			})
		}
	}
}

func TestACopyClashesWithAnOutputThroughALink(t *testing.T) {
	for ifExists, want := range map[string][]string{"Replace": {"a", "a"}, "Skip": {"a"}, "Fail": nil} {
		f := newFeed(t, "out", nil)
		link := filepath.Join(t.TempDir(), "link")
		must(t, os.Symlink(f.Options.DataDir, link))
		f.Connections["to"] = Settings{"TransferProtocol": "Local", "RemotePath": filepath.Join(link, "out")}
		f.collect()
		f.Chain("collect", Node("ReadFile", nil), Node("WriteFile", Settings{"Path": "/out/a"}))
		ways["FileAction"](f, "a", Settings{"IfExists": ifExists})
		f.Put("a", "a")
		if run := f.Run(); strings.Contains(run.Error, "already written") != (ifExists == "Fail") {
			t.Errorf("%s: the run ends with %q", ifExists, run.Error)
		}
		f.expectContents(want...)
	}
}

func TestReplaceIfNewerReplacesWhenTheTimeIsUnknown(t *testing.T) {
	for _, byCopy := range []bool{false, true} {
		onEveryStore(t, func(f feed) {
			var content atomic.Value
			web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte(content.Load().(string))) }))
			defer web.Close()
			f.Chain("timer", Node("FileFromUrl", Settings{"Url": web.URL + "/rates.csv", "LocalFileGroup": "/inbound"}).As("collect"))
			if byCopy {
				ways["FileAction"](f, "rates.csv", Settings{"IfExists": "ReplaceIfNewer"})
			} else {
				f.Chain("collect", Node("ReadFile", nil), Node("CsvDecoder", nil),
					Node("WriteRecords", Settings{"Connection": "to", "Path": "/rates.csv", "IfExists": "ReplaceIfNewer", "BatchScope": "collect"}))
			}
			for _, rates := range []string{"rate\n1\n", "rate\n22\n"} {
				content.Store(rates)
				f.MustRun()
				f.expectContents(rates)
			}
		})
	}
}
