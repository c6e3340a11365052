//go:build interop

package interop

import (
	"crypto/rand"
	"errors"
	"io/fs"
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
	location.SecretAccessKey = "wrong"
	wantRefusal(t, location, "SecretAccessKey")
}

func TestAzurite(t *testing.T) {
	server := startBucket(t, realserver.Azurite)
	signed := store.Defaults()
	signed.TransferProtocol, signed.SasURI = store.Azure, server.SasURI()
	t.Run("key", func(t *testing.T) { conformBucket(t, server.Location) })
	t.Run("SAS", func(t *testing.T) { conformBucket(t, signed) })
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
