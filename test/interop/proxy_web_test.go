//go:build interop

package interop

import (
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/flowrun/flowrun/engine/enginetest"
	"github.com/flowrun/flowrun/nodes"
	"github.com/flowrun/flowrun/store"
	"github.com/flowrun/flowrun/store/s3/s3test"
	"github.com/flowrun/flowrun/store/storetest"
	"github.com/flowrun/flowrun/test/realserver"
)

// throughProxies runs test with the address of each real proxy, and with that address under a wrong password.
func throughProxies(t *testing.T, test func(t *testing.T, proxy, refused string)) {
	for _, kind := range []realserver.Kind{realserver.Tinyproxy, realserver.Microsocks} {
		t.Run(string(kind), func(t *testing.T) {
			proxy := start(t, kind).Location.Proxy
			test(t, proxy, strings.Replace(proxy, "proxy:", "proxy:wrong", 1))
		})
	}
}

const proxyRefusal = "check the user:password@ in Proxy"

func TestProxiesToBuckets(t *testing.T) {
	buckets := []store.Location{s3test.Start(t).Location, startBucket(t, realserver.Azurite).Location, startBucket(t, realserver.FakeGCS).Location}
	throughProxies(t, func(t *testing.T, proxy, refused string) {
		for _, location := range buckets {
			location.Proxy = proxy
			s, inParts := storetest.Server{Store: openPrefix(t, location)}, storetest.Content(1, 11<<20)
			s.Serves(t, "large", s.Put(t, "large", inParts), inParts)
			location.Proxy = refused
			if _, err := openPrefix(t, location).List(t.Context(), ""); !strings.Contains(fmt.Sprint(err), proxyRefusal) {
				t.Errorf("%s gave %v", location.TransferProtocol, err)
			}
		}
	})
}

func TestProxiesToWebServers(t *testing.T) {
	throughProxies(t, func(t *testing.T, proxy, refused string) {
		for _, newServer := range []func(http.Handler) *httptest.Server{httptest.NewServer, httptest.NewTLSServer} {
			var notices atomic.Int32
			server := newServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if r.Method == http.MethodPost {
					notices.Add(1)
				}
				_, _ = io.WriteString(w, "id\n1\n")
			}))
			defer server.Close()
			for node, more := range map[string]enginetest.Settings{"FileFromUrl": {"LocalFileGroup": "/in"}, "Notify": {}} {
				rig := enginetest.New(t, nodes.Builtin())
				more["Url"], more["Proxy"] = server.URL+"/a.csv", refused
				if server.TLS != nil {
					rig.Put("ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
					more["CaFile"] = filepath.Join(rig.In, "ca.pem")
				}
				rig.Chain("timer", enginetest.Node(node, more))
				rig.MustFail(proxyRefusal)
				more["Proxy"] = proxy
				if run := rig.MustRun(); node == "FileFromUrl" && run.Files != 1 {
					t.Errorf("took %d files from %s", run.Files, server.URL)
				}
			}
			if notices.Load() != 1 {
				t.Errorf("%s got %d notices", server.URL, notices.Load())
			}
		}
	})
}
