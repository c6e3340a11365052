package gcs_test

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/flowrun/flowrun/store"
	"github.com/flowrun/flowrun/store/gcs"
	"github.com/flowrun/flowrun/store/storetest"
)

// These are the replies that fake-gcs-server never gives. The whole suite runs against it in interop.

var privateKey = sync.OnceValue(func() string {
	key, _ := rsa.GenerateKey(rand.Reader, 1024) // the size is valid
	return string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)}))
})

// open returns a store whose server hands out a token, and lets serve answer the requests that carry it.
func open(t *testing.T, serve http.HandlerFunc) *store.Store {
	var mu sync.Mutex
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		switch {
		case r.URL.Path == "/token" && r.FormValue("assertion") != "":
			fmt.Fprint(w, `{"access_token": "dummy", "expires_in": 3600}`)
		case r.Header.Get("Authorization") != "Bearer dummy":
			w.WriteHeader(http.StatusUnauthorized)
		default:
			serve(w, r)
		}
	}))
	t.Cleanup(server.Close)
	account, _ := json.Marshal(map[string]string{"type": "service_account", "private_key": privateKey(), "token_uri": server.URL + "/token"})
	l := store.Defaults()
	l.RemotePath, l.Endpoint, l.ServiceAccount, l.RetryIntervalSeconds = "gs://files", server.URL, string(account), 0
	s, err := store.Open(l, store.Drivers{store.GCS: gcs.New}, store.Env{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { s.Close() })
	return s
}

func TestRenameIsOneConditionalMove(t *testing.T) {
	var changes []string
	err := open(t, func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Method != http.MethodGet:
			changes = append(changes, r.Method+" "+r.RequestURI)
		case strings.HasSuffix(r.URL.Path, "/in/a b"):
			fmt.Fprint(w, `{"name": "in/a b", "size": "1", "generation": "7"}`)
		default:
			w.WriteHeader(http.StatusNotFound)
		}
	}).Rename(t.Context(), "in/a b", "out/a", false)
	want := "POST /storage/v1/b/files/o/in%2Fa%20b/moveTo/o/out%2Fa?ifGenerationMatch=0&ifSourceGenerationMatch=7"
	if err != nil || !slices.Equal(changes, []string{want}) {
		t.Errorf("sent %q: %v", changes, err)
	}
}

func TestPartThatWasHalfKeptIsSentAgain(t *testing.T) {
	var ranges []string
	err := open(t, func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		if r.Method == http.MethodPost {
			w.Header().Set("Location", "/session")
			return
		}
		if ranges = append(ranges, r.Header.Get("Content-Range")); len(ranges) < 3 {
			w.Header().Set("Range", []string{"bytes=0-262143", "bytes=0-5242879"}[len(ranges)-1])
			w.WriteHeader(http.StatusPermanentRedirect)
		}
	}).Upload(t.Context(), "a", storetest.Source(make([]byte, 5<<20+1)), -1)
	if want := []string{"bytes 0-5242879/*", "bytes 0-5242879/*", "bytes 5242880-5242880/5242881"}; err != nil || !slices.Equal(ranges, want) {
		t.Errorf("sent %q: %v", ranges, err)
	}
}

func TestDamagedKeyIsNotQuoted(t *testing.T) {
	for _, account := range []string{`{"private_key": "hunter2"`, `"private_key": "hunter2"}`} {
		_, err := store.Open(store.Location{RemotePath: "gs://files", ServiceAccount: account}, store.Drivers{store.GCS: gcs.New}, store.Env{})
		if err == nil || !strings.Contains(err.Error(), "ServiceAccount") || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v", err)
		}
	}
}
