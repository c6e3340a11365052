//go:build interop && linux

package moves

import (
	"bytes"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/flowrun/flowrun/store"
)

// Each of two emulators lacks a request on which exactly once rests. These add it, out of others.

// inFrontOf returns the location of a server that passes requests to serve, and that to the emulator.
func inFrontOf(t *testing.T, l store.Location, serve func(w http.ResponseWriter, r *http.Request, emulator http.Handler)) store.Location {
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: l.Address()})
	proxy.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { serve(w, r, proxy) }))
	t.Cleanup(server.Close)
	l.Endpoint, l.Port = strings.Replace(l.Endpoint, "http://"+l.Address(), server.URL, 1), server.Listener.Addr().(*net.TCPAddr).Port
	return l
}

// withMoves adds GCS's move in one step.
func withMoves(t *testing.T, l store.Location) store.Location {
	var moving sync.RWMutex
	return inFrontOf(t, l, func(w http.ResponseWriter, r *http.Request, emulator http.Handler) {
		from, to, isMove := strings.Cut(r.URL.RequestURI(), "/moveTo/")
		if !isMove {
			moving.RLock()
			defer moving.RUnlock()
			emulator.ServeHTTP(w, r)
			return
		}
		moving.Lock()
		defer moving.Unlock()
		copied := httptest.NewRecorder()
		emulator.ServeHTTP(copied, httptest.NewRequest(http.MethodPost, from+"/rewriteTo/b/"+l.Bucket+"/"+to, strings.NewReader("{}")))
		if copied.Code == http.StatusOK {
			emulator.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest(http.MethodDelete, from, nil))
		}
		w.WriteHeader(copied.Code)
	})
}

// withBlockCopies adds Azure's Put Block From URL. Azurite judges the signature in the source's URL.
func withBlockCopies(t *testing.T, l store.Location, sasURI string) store.Location {
	_, sas, _ := strings.Cut(sasURI, "?")
	return inFrontOf(t, l, func(w http.ResponseWriter, r *http.Request, emulator http.Handler) {
		source := r.Header.Get("X-Ms-Copy-Source")
		if source == "" || r.URL.Query().Get("comp") != "block" {
			emulator.ServeHTTP(w, r)
			return
		}
		get, block := httptest.NewRequest(http.MethodGet, source, nil), httptest.NewRecorder()
		get.Header = http.Header{"Range": r.Header["X-Ms-Source-Range"], "If-Match": r.Header["X-Ms-Source-If-Match"]}
		if emulator.ServeHTTP(block, get); block.Code >= http.StatusMultipleChoices {
			w.WriteHeader(block.Code)
			return
		}
		emulator.ServeHTTP(w, httptest.NewRequest(http.MethodPut, "http://"+r.Host+r.URL.RequestURI()+"&"+sas, bytes.NewReader(block.Body.Bytes())))
	})
}
