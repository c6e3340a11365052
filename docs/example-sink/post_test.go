package post

import (
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"

	. "github.com/flowrun/flowrun/engine/enginetest"
	"github.com/flowrun/flowrun/nodes"
)

func TestEachFileArrivesOnce(t *testing.T) {
	byKey := map[string]string{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if string(body) == "bad\n" {
			w.WriteHeader(http.StatusUnprocessableEntity)
			return
		}
		if len(byKey) == 0 {
			w.WriteHeader(http.StatusBadGateway) // although it has the first file
		}
		byKey[r.Header.Get("Idempotency-Key")] = string(body)
	}))
	defer server.Close()
	rig := New(t, nodes.Builtin().With(Type))
	rig.Put("a", "one\n")
	rig.Put("b", "bad\n")
	rig.Put("c", "two\n")
	rig.Chain("timer", rig.Collect(Settings{"RemotePostProc": "Delete", "OnFileError": "Continue"}), Node("ReadFile", nil), Node("Post", Settings{"Url": server.URL}))
	rig.MustFail("502")
	rig.MustFail("refuses the content")
	server.Close() // which waits for the handlers
	if got := slices.Sorted(maps.Values(byKey)); !slices.Equal(got, []string{"one\n", "two\n"}) {
		t.Errorf("the service has %q", got)
	}
	rig.Expect(rig.In, map[string]string{"b": "bad\n"})
}
