//go:build interop

package interop

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"

	"github.com/flowrun/flowrun/engine/enginetest"
	"github.com/flowrun/flowrun/nodes"
	"github.com/flowrun/flowrun/store"
	"github.com/flowrun/flowrun/store/storetest"
	"github.com/flowrun/flowrun/test/realserver"
)

func TestSeaweedFS(t *testing.T) {
	location := startBucket(t, realserver.SeaweedFS).Location
	conformBucket(t, location)
	t.Run("SinglePut", func(t *testing.T) { testSinglePut(t, location) })
	location.SecretAccessKey = "wrong"
	wantRefusal(t, location, "SecretAccessKey")
}

// testSinglePut reaches the store through a filter that forbids parts, as a KMS key without kms:Decrypt does.
func testSinglePut(t *testing.T, location store.Location) {
	endpoint, err := url.Parse(location.Endpoint)
	must(t, err)
	forward := httputil.NewSingleHostReverseProxy(endpoint)
	filter := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Has("uploads") {
			w.WriteHeader(http.StatusForbidden)
		} else {
			forward.ServeHTTP(w, r)
		}
	}))
	defer filter.Close()
	location.Endpoint = filter.URL
	s, data := storetest.Server{Store: openPrefix(t, location)}, storetest.Content(1, 11<<20)
	s.Serves(t, "a", s.Put(t, "a", data), data)
	if err := s.Store.UploadNew(t.Context(), "a", storetest.Source([]byte("b")), 1); !errors.Is(err, fs.ErrExist) {
		t.Errorf("a PUT on a taken name gave %v", err)
	}
	if entries, err := s.Store.List(t.Context(), ""); err != nil || len(entries) != 1 {
		t.Errorf("listed %v, %v", entries, err)
	}
}

func testSnapshots(t *testing.T, location store.Location) {
	s := storetest.Server{Store: openPrefix(t, location)}
	s.Put(t, "a", []byte("a"))
	blob := strings.Replace(location.SasURI, "?", s.Store.FullPath("a")+"?comp=snapshot&", 1)
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPut, blob, nil)
	must(t, err)
	reply, err := http.DefaultClient.Do(request)
	must(t, err)
	reply.Body.Close()
	if err := s.Store.Remove(t.Context(), "a"); err == nil || !strings.Contains(err.Error(), "set DeleteSnapshots") {
		t.Fatalf("after a snapshot (%s), a delete gave %v", reply.Status, err)
	}
	location.DeleteSnapshots = true
	must(t, openPrefix(t, location).Remove(t.Context(), s.Store.FullPath("a")))
}

func TestAzurite(t *testing.T) {
	server := startBucket(t, realserver.Azurite)
	signed := store.Defaults()
	signed.TransferProtocol, signed.SasURI = store.Azure, server.SasURI()
	t.Run("key", func(t *testing.T) { conformBucket(t, server.Location) })
	t.Run("SAS", func(t *testing.T) { conformBucket(t, signed) })
	t.Run("Snapshots", func(t *testing.T) { testSnapshots(t, signed) })
	signed.SasURI = strings.Replace(signed.SasURI, "sig=", "sig=wrong", 1)
	wantRefusal(t, signed, "SasUri")
}

func TestFakeGCS(t *testing.T) { conformBucket(t, startBucket(t, realserver.FakeGCS).Location) }

func startBucket(t *testing.T, kind realserver.Kind) *realserver.Server {
	server, err := realserver.StartBucket(kind)
	must(t, err)
	t.Cleanup(func() { must(t, server.Stop()) })
	return server
}

// openPrefix returns a store on a new folder of a bucket. It never retries, so that no fault goes unseen.
func openPrefix(t *testing.T, location store.Location) *store.Store {
	location.RemotePath, location.Retries = rand.Text(), 0
	s, err := store.Open(location, nodes.Builtin().Drivers, store.Env{})
	must(t, err)
	t.Cleanup(func() { s.Close() })
	return s
}

func wantRefusal(t *testing.T, location store.Location, words string) {
	t.Helper()
	_, err := openPrefix(t, location).List(t.Context(), "")
	if err == nil || errors.Is(err, fs.ErrNotExist) || !strings.Contains(err.Error(), words) || strings.Contains(err.Error(), "wrong") {
		t.Errorf("got %v, want an error about %s", err, words)
	}
}

func conformBucket(t *testing.T, location store.Location) {
	storetest.Run(t, func(t *testing.T) storetest.Server { return storetest.Server{Store: openPrefix(t, location)} })
	t.Run("Flow", func(t *testing.T) { testFlowInBucket(t, storetest.Server{Store: openPrefix(t, location)}) })
	location.Bucket = "absent"
	wantRefusal(t, location, "check Bucket")
}

// testFlowInBucket takes files from a bucket, writes them back under one name, and archives them.
func testFlowInBucket(t *testing.T, s storetest.Server) {
	rig := enginetest.New(t, nodes.Builtin())
	rig.Connections = map[string]enginetest.Settings{"bucket": enginetest.Connection(s.Store.Location())}
	rig.Chain("timer", enginetest.Node("CollectFiles", enginetest.Settings{"Connection": "bucket", "LocalFileGroup": "/inbound",
		"RemotePostProc": "Move", "ArchiveFolder": "done", "ArchiveFileName": "%FILENAME%"}), enginetest.Node("ReadFile", nil),
		enginetest.Node("WriteFile", enginetest.Settings{"Connection": "bucket", "Path": "/out/%FILENAME%", "DoneFile": "%FILENAME%.ok"}))
	const name = "a+b 50%.csv"
	for _, content := range []string{"first", "other"} {
		s.Put(t, name, []byte(content))
		rig.MustRun()
	}
	rig.MustRun()
	s.Holds(t, "out/"+name, []byte("first"))
	s.Holds(t, "done/"+name, []byte("first"))
	for folder, want := range map[string]int{"": 2, "out": 4, "done": 2} {
		if entries, err := s.Store.List(t.Context(), folder); err != nil || len(entries) != want {
			t.Errorf("%q holds %v (%v), want %d entries", folder, entries, err, want)
		}
	}
}
