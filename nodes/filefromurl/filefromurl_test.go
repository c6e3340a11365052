package filefromurl_test

import (
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	. "github.com/flowrun/flowrun/engine/enginetest"
	"github.com/flowrun/flowrun/expr"
	"github.com/flowrun/flowrun/nodes"
)

type files = map[string]string

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func fetching(t *testing.T, url string, more Settings) *Rig {
	r := New(t, nodes.Builtin())
	settings := Settings{"Url": url, "LocalFileGroup": "/in", "RetryIntervalSeconds": 0}
	maps.Copy(settings, more)
	r.Chain("timer", Node("FileFromUrl", settings).As("fetch"), Node("Log", Settings{"Message": "=File.Url"}))
	return r
}

// raw answers with exactly these bytes, and hangs up.
func raw(reply string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		conn, _, _ := w.(http.Hijacker).Hijack()
		fmt.Fprint(conn, reply)
		conn.Close()
	}
}

const cutOff = "HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nhalf"

func TestNoPartPassesForTheFile(t *testing.T) {
	for want, handler := range map[string]http.HandlerFunc{
		"cut off":            raw(cutOff),
		"tried 3 times":      raw("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n4\r\nhalf\r\n"),
		"AllowUnknownLength": raw("HTTP/1.0 200 OK\r\n\r\nhalf"),
		"no whole file":      raw("HTTP/1.1 206 Partial Content\r\nContent-Length: 4\r\n\r\nhalf"),
		"404":                http.NotFound,
		"not valid":          raw("HTTP/1.1 302 Found\r\nLocation: /%zz?sig=hush\r\nContent-Length: 0\r\n\r\n"),
		"sent nothing": func(w http.ResponseWriter, r *http.Request) {
			w.(http.Flusher).Flush()
			<-r.Context().Done()
		},
	} {
		settings := Settings{}
		if want == "sent nothing" {
			settings["TimeoutSeconds"] = 0.3
		}
		r := fetching(t, strings.Replace(serve(t, handler), "//", "//me:hush-word@", 1)+"/a.csv?sig=hush", settings)
		if run := r.MustFail(want, "/a.csv"); strings.Contains(run.Error+r.Log(), "hush") {
			t.Errorf("a credential shows: %s", run.Error)
		}
		r.Expect("in", nil)
	}
}

func TestRetriesAndKeepsHeadersFromOtherHosts(t *testing.T) {
	var tries atomic.Int32
	other := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if got := fmt.Sprint(r.Header); strings.Contains(got, "hush") {
			t.Errorf("the other host got %s", got)
		}
		if tries.Add(1) == 1 {
			raw(cutOff)(w, r)
			return
		}
		w.Header().Set("Content-Disposition", `attachment; filename="../../up.csv"`)
		fmt.Fprint(w, "whole")
	})
	r := fetching(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-Key") == "hush-key" {
			http.Redirect(w, r, other, http.StatusFound)
		}
	})+"/export?sig=hush", Settings{"Headers": Settings{"X-Key": "hush-key"}})
	r.MustRun()
	r.Expect("in", files{"up.csv": "whole"})
	if !strings.Contains(r.Log(), "/export") || strings.Contains(r.Log(), "hush") {
		t.Errorf("want the address without its query:\n%s", r.Log())
	}
}

func TestTokenInThePathOfASecretAddress(t *testing.T) {
	for _, status := range []int{http.StatusOK, http.StatusNotFound} {
		host := serve(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) })
		secrets, err := expr.LoadSecrets([]string{"FLOWRUN_SECRET_LINK=" + host + "/s/hush/a.csv?dl=1"}, "")
		if err != nil {
			t.Fatal(err)
		}
		r := fetching(t, "=Secrets.Link", nil)
		r.Options.Secrets = secrets
		if run := r.Run(); strings.Contains(run.Error+r.Log(), "hush") || (run.Files == 1) != (status == http.StatusOK) {
			t.Errorf("took %d files: %s\n%s", run.Files, run.Error, r.Log())
		}
	}
}

func TestMemory(t *testing.T) {
	for by, want := range map[string]int64{"Path": 1, "Name": 1, "Version": 2, "Content": 2} {
		var calls atomic.Int32
		r := fetching(t, serve(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, calls.Add(1)/3) }),
			Settings{"DeduplicateFiles": true, "DeduplicateBy": by})
		if got := r.MustRun().Files + r.MustRun().Files + r.MustRun().Files; got != want {
			t.Errorf("by %s, took %d files", by, got)
		}
	}
}

func TestACopyWaitsWithItsOwnBytes(t *testing.T) {
	var calls atomic.Int32
	r := fetching(t, serve(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, calls.Add(1)) })+"/a", Settings{"KeepLocalDays": 0})
	out := filepath.Join(r.In, "out")
	action := Settings{"Action": "Copy", "FileName": "%RUNID%", "Destination": Settings{"TransferProtocol": "Local", "RemotePath": out}}
	r.Chain("fetch.Files", Node("FileAction", action))
	r.Put("out", "in the way")
	r.MustFail("could not copy")
	r.MustFail("could not copy")
	if err := os.Remove(out); err != nil {
		t.Fatal(err)
	}
	r.MustRun()
	copied := map[string]bool{}
	for _, content := range r.Files(out) {
		copied[content] = true
	}
	if len(copied) != 3 {
		t.Errorf("the copies hold %v\n%s", copied, r.Log())
	}
	action["Action"] = "Move"
	if flow, problems := r.Load(); flow != nil || !strings.Contains(fmt.Sprint(problems), "use Copy") {
		t.Errorf("got %v", problems)
	}
}
