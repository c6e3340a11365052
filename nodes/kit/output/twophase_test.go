package output_test

import (
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	. "github.com/flowrun/flowrun/engine/enginetest"
	"github.com/flowrun/flowrun/nodes"
	"github.com/flowrun/flowrun/store/s3/s3test"
)

// toBucket is a flow that moves a.txt to a bucket.
func toBucket(t *testing.T, more Settings) (*Rig, *s3test.Server) {
	rig, server := New(t, nodes.Builtin()), s3test.Start(t)
	rig.Put("a.txt", "ours")
	rig.Connections = map[string]Settings{"bucket": Connection(server.Location)}
	write := Settings{"Connection": "bucket", "Path": "/out/%FILENAME%"}
	maps.Copy(write, more)
	rig.Chain("timer", rig.Collect(Settings{"RemotePostProc": "Delete"}), Node("ReadFile", nil), Node("WriteFile", write))
	return rig, server
}

// atPublish lets hook answer the first request that finishes an upload. With down, all later requests fail.
func atPublish(server *s3test.Server, down bool, hook s3test.Hook) {
	var once sync.Once
	server.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		handle := next.ServeHTTP
		if r.Method == http.MethodPost && r.URL.Query().Has("uploadId") {
			once.Do(func() {
				handle = func(w http.ResponseWriter, r *http.Request) { hook(w, r, next) }
				if down {
					server.Intercept(unavailable)
				}
			})
		}
		handle(w, r)
	})
}

func unavailable(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
	w.WriteHeader(http.StatusServiceUnavailable)
}

func expect(t *testing.T, server *s3test.Server, want map[string]string) {
	t.Helper()
	if got := server.Objects(); !maps.Equal(got, want) {
		t.Errorf("the bucket holds %v, want %v", got, want)
	}
}

func TestNothingShowsInABucketBeforeThePublish(t *testing.T) {
	rig, server := toBucket(t, Settings{"DoneFile": "%FILENAME%.ok"})
	atPublish(server, false, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		expect(t, server, nil)
		next.ServeHTTP(w, r)
	})
	rig.MustRun()
	expect(t, server, map[string]string{"out/a.txt": "ours", "out/a.txt.ok": ""})
	rig.Expect(rig.In, nil)
}

func TestOutputThatAReaderTookIsNotRepeated(t *testing.T) {
	for _, laterRun := range []bool{false, true} {
		rig, server := toBucket(t, nil)
		atPublish(server, laterRun, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			next.ServeHTTP(httptest.NewRecorder(), r)
			expect(t, server, map[string]string{"out/a.txt": "ours"})
			server.Delete("out/a.txt")
			unavailable(w, r, next)
		})
		if laterRun {
			rig.MustFail("503")
			server.Intercept(nil)
		}
		rig.MustRun()
		expect(t, server, nil)
		rig.Expect(rig.In, nil)
	}
}

func TestPendingOutputSurvivesANewKey(t *testing.T) {
	rig, server := toBucket(t, nil)
	atPublish(server, true, unavailable)
	rig.MustFail("503")
	server.Intercept(nil)
	rig.Connections["bucket"]["AccessKeyId"], rig.Connections["bucket"]["SecretAccessKey"] = "new-id", "new-secret"
	rig.MustRun()
	expect(t, server, map[string]string{"out/a.txt": "ours"})
}

func TestUploadThatTheStoreLostIsSentAgain(t *testing.T) {
	rig, server := toBucket(t, nil)
	atPublish(server, false, func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		s3test.Refuse(w, http.StatusNotFound, "NoSuchUpload")
	})
	rig.MustRun()
	expect(t, server, map[string]string{"out/a.txt": "ours"})
}

func TestLargeOutputIsUploadedWhileItIsStaged(t *testing.T) {
	rig, server := toBucket(t, nil)
	large := strings.Repeat("0123456789", 17<<20/10)
	for _, want := range [][]string{{large}, {large, large}} {
		rig.Put("a.txt", large)
		rig.MustRun()
		if got := server.Objects(); !slices.Equal(slices.Collect(maps.Values(got)), want) || got["out/a.txt"] != large {
			t.Fatalf("the bucket holds %d objects, and a.txt has %d bytes", len(got), len(got["out/a.txt"]))
		}
	}
}

func TestClashInABucket(t *testing.T) {
	for ifExists, want := range map[string]string{"KeepBoth": "ours theirs", "Skip": "theirs", "Replace": "ours"} {
		for _, late := range []bool{false, true} {
			rig, server := toBucket(t, Settings{"IfExists": ifExists})
			if late {
				atPublish(server, false, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
					server.Put("out/a.txt", "theirs")
					next.ServeHTTP(w, r)
				})
			} else {
				server.Put("out/a.txt", "theirs")
			}
			rig.MustRun()
			if got := strings.Join(slices.Sorted(maps.Values(server.Objects())), " "); got != want {
				t.Errorf("%s, late %v: the bucket holds %v", ifExists, late, server.Objects())
			}
		}
	}
	rig, server := toBucket(t, Settings{"IfExists": "Fail"})
	server.Put("out/a.txt", "theirs")
	rig.MustFail("exists already")
	rig.Expect(rig.In, map[string]string{"a.txt": "ours"})
}
