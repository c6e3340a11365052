package notify_test

import (
	"encoding/json"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	. "github.com/flowrun/flowrun/engine/enginetest"
	"github.com/flowrun/flowrun/nodes"
	"github.com/flowrun/flowrun/state"
	"github.com/flowrun/flowrun/store/s3/s3test"
)

// alarmed is a feed whose source's Failed pin leads to a webhook. Each run loads it anew, as a new process does.
type alarmed struct {
	*Rig
	t       *testing.T
	notices chan string
	refuse  chan struct{} // has the webhook refuse one call
}

func newAlarmed(t *testing.T, collect, write Settings) alarmed {
	a := alarmed{New(t, nodes.Builtin()), t, make(chan string, 9), make(chan struct{}, 1)}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		select {
		case <-a.refuse:
			w.WriteHeader(http.StatusForbidden)
		default:
			var body struct{ Text string }
			a.must(json.NewDecoder(r.Body).Decode(&body))
			a.notices <- body.Text
		}
	}))
	t.Cleanup(server.Close)
	a.Chain("timer", a.Collect(collect), Node("ReadFile", nil), Node("CsvDecoder", nil), Node("WriteRecords", write))
	a.Chain("collect.Failed", Node("Notify", Settings{"Url": server.URL, "Message": "=Run.Id + Input.Message"}))
	return a
}

func (a alarmed) must(err error) {
	a.t.Helper()
	if err != nil {
		a.t.Error(err)
	}
}

// failsWithOneNotice runs the flow three times.
func (a alarmed) failsWithOneNotice(word string) {
	a.t.Helper()
	for range 3 {
		a.MustFail()
	}
	a.expectOneNotice(word)
}

func (a alarmed) expectOneNotice(word string) {
	a.t.Helper()
	var got []string
	for len(a.notices) > 0 {
		got = append(got, <-a.notices)
	}
	if len(got) != 1 || !strings.Contains(got[0], word) {
		a.t.Fatalf("want one notice with %q, got %q\n%s", word, got, a.Log())
	}
}

func (a alarmed) ageNotices() {
	yesterday := time.Now().AddDate(0, 0, -1)
	notices, _ := filepath.Glob(filepath.Join(state.Dir(a.Options.DataDir, "test"), "notice-*"))
	for _, notice := range notices {
		a.must(os.Chtimes(notice, yesterday, yesterday))
	}
}

func TestALastingCauseGetsOneNotice(t *testing.T) {
	const bad = "id\n1\n2,extra\n"
	a := newAlarmed(t, Settings{"OnFileError": "Continue"}, Settings{"Path": "/out/%BASENAME%.jsonl"})
	a.Put("day1.csv", bad)
	a.refuse <- struct{}{} // a notice that did not arrive does not count
	a.failsWithOneNotice("day1.csv")
	a.ageNotices()
	a.failsWithOneNotice("day1.csv")

	a.Put("day2.csv", bad)
	a.failsWithOneNotice("day2.csv")

	a.must(os.Remove(filepath.Join(a.In, "day1.csv")))
	a.must(os.Remove(filepath.Join(a.In, "day2.csv")))
	a.MustRun()
	a.Put("day1.csv", bad)
	a.failsWithOneNotice("day1.csv")
}

func TestAFailedPublishGetsOneNotice(t *testing.T) {
	bucket := s3test.Start(t)
	a := newAlarmed(t, nil, Settings{"Path": "%BASENAME%.jsonl", "Connection": "bucket"})
	a.Connections["bucket"] = Connection(bucket.Location)
	bucket.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method == http.MethodPost && r.URL.Query().Has("uploadId") || r.Header.Get("X-Amz-Copy-Source") != "" {
			s3test.Refuse(w, http.StatusForbidden, "AccessDenied")
		} else {
			next.ServeHTTP(w, r)
		}
	})
	a.Put("a.csv", "id\n1\n")
	a.failsWithOneNotice("a.jsonl")
	a.ageNotices() // the runs now fail before they reach the source
	a.failsWithOneNotice("a.jsonl")
}

type fullDisk struct{ state.Backend }

func (fullDisk) Write([]state.Change) error {
	return &fs.PathError{Op: "write", Path: "state", Err: syscall.ENOSPC}
}

func TestAFullDiskGetsOneNotice(t *testing.T) {
	a := newAlarmed(t, nil, Settings{"Path": "/out/%BASENAME%.jsonl"})
	a.Chain("collect.Failed", a.List(nil), Node("ReadFile", nil).As("again"), Node("WriteFile", Settings{"Path": "/out/%FILENAME%"}))
	a.Put("a.csv", "id\n1\n")
	saved, err := state.Own(a.Options.DataDir, "test")
	if err != nil {
		t.Fatal(err)
	}
	defer saved.Close()
	for range 3 {
		flow, _ := a.Load()
		a.must(flow.OpenWith(fullDisk{saved}))
		flow.RunOnce(t.Context())
		a.must(flow.Close())
	}
	a.expectOneNotice("make room")
	a.Expect("out", nil)
}
