package action_test

import (
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	. "github.com/flowrun/flowrun/engine/enginetest"
	"github.com/flowrun/flowrun/nodes"
	"github.com/flowrun/flowrun/store/s3/s3test"
)

func TestPostProcessingInABucket(t *testing.T) {
	for postProc, done := range map[string]map[string]string{
		"Delete": {}, "Move": {"done/a": "first"}, "Copy": {"in/a": "first", "done/a": "first"},
	} {
		for _, fault := range []string{"none", "the delete fails", "replaced just before the delete"} {
			rig, server := New(t, nodes.Builtin()), s3test.Start(t)
			server.Put("in/a", "first")
			settings, want := Connection(server.Location), maps.Clone(done)
			maps.Copy(settings, Settings{"RemotePath": "in", "LocalFileGroup": "/inbound", "RemotePostProc": postProc})
			if postProc != "Delete" {
				maps.Copy(settings, Settings{"ArchiveFolder": "/done", "ArchiveFileName": "%FILENAME%"})
			}
			rig.Chain("timer", Node("CollectFiles", settings))
			server.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
				if r.Method == http.MethodDelete && fault == "the delete fails" {
					s3test.Refuse(w, http.StatusServiceUnavailable, "SlowDown")
					return
				} else if r.Method == http.MethodDelete && fault != "none" {
					server.Put("in/a", "other")
				}
				next.ServeHTTP(w, r)
			})
			rig.MustRun()
			if fault == "the delete fails" && postProc != "Copy" {
				server.Intercept(nil)
				rig.MustRun()
			} else if fault != "none" && postProc != "Copy" {
				want["in/a"] = "other"
			}
			if got := server.Objects(); !maps.Equal(got, want) {
				t.Errorf("%s, %s: the bucket holds %v, want %v", postProc, fault, got, want)
			}
			rig.Expect("inbound", map[string]string{"a": "first"})
		}
	}
}

// moveToBucket is a flow that moves a.txt to a bucket. The hook answers the first request that finishes an upload.
func moveToBucket(t *testing.T, ifExists string, hook func(*s3test.Server, http.ResponseWriter, func(http.ResponseWriter))) (*Rig, *s3test.Server) {
	rig, server := New(t, nodes.Builtin()), s3test.Start(t)
	rig.Put("a.txt", "ours")
	rig.Chain("timer", rig.Collect(nil).As("source"))
	rig.Chain("source.Files", Node("FileAction", Settings{"Action": "Move", "IfExists": ifExists, "Destination": Connection(server.Location)}))
	var met atomic.Bool
	server.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method == http.MethodPost && r.URL.Query().Has("uploadId") && !met.Swap(true) {
			hook(server, w, func(w http.ResponseWriter) { next.ServeHTTP(w, r) })
		} else {
			next.ServeHTTP(w, r)
		}
	})
	return rig, server
}

func unavailable(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
	w.WriteHeader(http.StatusServiceUnavailable)
}

func contents(server *s3test.Server) string {
	return strings.Join(slices.Sorted(maps.Values(server.Objects())), " ")
}

func TestCopyToABucketArrivesOnce(t *testing.T) {
	for _, reply := range []string{"arrives", "is lost", "is lost in an outage"} {
		for _, readerTakesIt := range []bool{false, true} {
			var delivered atomic.Int32
			rig, server := moveToBucket(t, "KeepBoth", func(server *s3test.Server, w http.ResponseWriter, finish func(http.ResponseWriter)) {
				answer := httptest.NewRecorder()
				if finish(answer); readerTakesIt && contents(server) == "ours" {
					server.Delete("a.txt")
					delivered.Add(1)
				}
				if reply == "is lost in an outage" {
					server.Intercept(unavailable)
				}
				if reply != "arrives" {
					w.WriteHeader(http.StatusServiceUnavailable)
				}
				_, _ = w.Write(answer.Body.Bytes())
			})
			if reply == "is lost in an outage" {
				rig.MustFail("503")
			} else {
				rig.MustRun()
			}
			server.Intercept(nil)
			rig.MustRun()
			if got := int(delivered.Load()) + len(server.Objects()); got != 1 || readerTakesIt != (delivered.Load() == 1) {
				t.Errorf("the reply %s: the reader has %d files, and the bucket holds %v", reply, delivered.Load(), server.Objects())
			}
			rig.Expect(rig.In, nil)
		}
	}
}

func TestCopyThatTheBucketLostIsSentAgain(t *testing.T) {
	rig, server := moveToBucket(t, "Fail", func(_ *s3test.Server, w http.ResponseWriter, _ func(http.ResponseWriter)) {
		s3test.Refuse(w, http.StatusNotFound, "NoSuchUpload")
	})
	rig.MustRun()
	if contents(server) != "ours" {
		t.Errorf("the bucket holds %v", server.Objects())
	}
	rig.Expect(rig.In, nil)
}

func TestNameThatIsTakenDuringACopyToABucket(t *testing.T) {
	for ifExists, want := range map[string]string{"KeepBoth": "ours theirs", "Skip": "theirs", "Fail": "theirs", "Replace": "ours"} {
		rig, server := moveToBucket(t, ifExists, func(server *s3test.Server, w http.ResponseWriter, finish func(http.ResponseWriter)) {
			server.Put("a.txt", "theirs")
			finish(w)
		})
		if ifExists == "Fail" {
			rig.MustFail("exists already")
		} else {
			rig.MustRun()
		}
		if contents(server) != want {
			t.Errorf("%s: the bucket holds %v", ifExists, server.Objects())
		}
		if want == "theirs" {
			rig.Expect(rig.In, map[string]string{"a.txt": "ours"})
		} else {
			rig.Expect(rig.In, nil)
		}
	}
}

func TestMoveInsideABucketIsLeftToTheServer(t *testing.T) {
	rig, server := New(t, nodes.Builtin()), s3test.Start(t)
	server.Put("in/a", "first")
	from, to := Connection(server.Location), Connection(server.Location)
	from["RemotePath"], to["RemotePath"] = "/in", "/done"
	rig.Chain("timer", Node("ListFiles", from).As("source"))
	rig.Chain("source.Files", Node("FileAction", Settings{"Action": "Move", "Destination": to}))
	server.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method == http.MethodPut && r.ContentLength > 0 || r.Method == http.MethodGet && !r.URL.Query().Has("list-type") {
			t.Errorf("content passes through flowrun in %s %s", r.Method, r.URL)
		}
		next.ServeHTTP(w, r)
	})
	rig.MustRun()
	if got := server.Objects(); !maps.Equal(got, map[string]string{"done/a": "first"}) {
		t.Errorf("the bucket holds %v", got)
	}
}

func TestArchivingInABucketHappensOnce(t *testing.T) {
	for _, fault := range []string{"a lost reply", "a lost reply and a reader", "an outage", "an outage and a reader", "no copies into parts"} {
		rig, server := New(t, nodes.Builtin()), s3test.Start(t)
		server.Put("in/a", "first")
		settings, want := Connection(server.Location), map[string]string{"done/a": "first"}
		maps.Copy(settings, Settings{"RemotePath": "in", "LocalFileGroup": "/inbound", "RemotePostProc": "Move", "ArchiveFolder": "/done", "ArchiveFileName": "%FILENAME%"})
		rig.Chain("timer", Node("CollectFiles", settings))
		var met atomic.Bool
		server.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if fault == "no copies into parts" && r.URL.Query().Has("partNumber") {
				s3test.Refuse(w, http.StatusNotImplemented, "NotImplemented")
				return
			}
			reply := httptest.NewRecorder()
			if next.ServeHTTP(reply, r); server.Objects()["done/a"] == "" || met.Swap(true) {
				maps.Copy(w.Header(), reply.Header())
				w.WriteHeader(reply.Code)
				_, _ = w.Write(reply.Body.Bytes())
				return
			}
			if strings.Contains(fault, "reader") {
				server.Delete("done/a")
			}
			if strings.Contains(fault, "outage") {
				server.Intercept(unavailable)
			}
			unavailable(w, r, next)
		})
		rig.MustRun()
		server.Intercept(nil)
		rig.MustRun()
		if strings.Contains(fault, "reader") {
			want = nil
		}
		if got := server.Objects(); !maps.Equal(got, want) {
			t.Errorf("after %s, the bucket holds %v, want %v", fault, got, want)
		}
	}
}
