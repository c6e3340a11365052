package action_test

import (
	"maps"
	"net/http"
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
