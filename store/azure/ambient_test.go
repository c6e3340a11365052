package azure_test

import (
	"crypto/rand"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/flowrun/flowrun/store"
	"github.com/flowrun/flowrun/store/azure"
	"github.com/flowrun/flowrun/store/storetest"
)

// fakeAzure is Entra ID, App Service's identity endpoint and a container that lists for their tokens.
type fakeAzure struct{ tokens atomic.Int32 }

func (f *fakeAzure) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch {
	case strings.HasSuffix(r.URL.Path, "/openid-configuration"):
		fmt.Fprintf(w, `{"token_endpoint": "%s/token", "authorization_endpoint": "%[1]s/authorize", "issuer": "%[1]s/v2.0"}`, "https://"+r.Host+"/tenant")
	case r.FormValue("client_secret") == "right", r.FormValue("client_assertion") == "pod-token", r.Header.Get("X-Identity-Header") == "machine":
		if strings.Contains(r.FormValue("scope")+r.FormValue("resource"), "https://storage.azure.com") {
			f.tokens.Add(1)
			fmt.Fprint(w, `{"access_token": "granted", "token_type": "Bearer", "expires_in": 3600}`)
		}
	case r.Header.Get("Authorization") == "Bearer granted":
		fmt.Fprint(w, "<EnumerationResults/>")
	default:
		w.WriteHeader(http.StatusUnauthorized)
		fmt.Fprint(w, `{"error": "invalid_client"}`)
	}
}

// Each case narrows the chain to one kind of credential, so that none falls through to a metadata address or a CLI.
func TestAmbientCredentials(t *testing.T) {
	for name, c := range map[string]struct {
		kind    string
		env     []string
		failure string
	}{
		"client secret":     {kind: "EnvironmentCredential", env: []string{"AZURE_CLIENT_SECRET=right"}},
		"workload identity": {kind: "WorkloadIdentityCredential", env: []string{"AZURE_FEDERATED_TOKEN_FILE=$HOME/token"}},
		"managed identity":  {kind: "ManagedIdentityCredential"},
		"wrong secret":      {kind: "EnvironmentCredential", env: []string{"AZURE_CLIENT_SECRET=hunter2"}, failure: "invalid_client"},
		"no secret":         {kind: "EnvironmentCredential", failure: "check UseAmbientCredentials"},
	} {
		t.Run(name, func(t *testing.T) {
			home, fake := storetest.HideCloudCredentials(t), new(fakeAzure)
			entra, plain := httptest.NewTLSServer(fake), httptest.NewServer(fake)
			defer entra.Close()
			defer plain.Close()
			authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: entra.Certificate().Raw})
			for name, content := range map[string][]byte{"token": []byte("pod-token"), "ca.pem": authority} {
				if err := os.WriteFile(filepath.Join(home, name), content, 0o600); err != nil {
					t.Fatal(err)
				}
			}
			// The library keeps a managed identity's token for the whole process, by its id.
			for _, variable := range append(c.env, "AZURE_TOKEN_CREDENTIALS="+c.kind, "AZURE_AUTHORITY_HOST="+entra.URL, "AZURE_TENANT_ID=tenant",
				"AZURE_CLIENT_ID="+rand.Text(), "IDENTITY_ENDPOINT="+plain.URL+"/identity", "IDENTITY_HEADER=machine") {
				name, value, _ := strings.Cut(strings.ReplaceAll(variable, "$HOME", home), "=")
				t.Setenv(name, value)
			}
			proxy := storetest.NewProxy(t, "socks5") // it keeps any HTTPS request on this machine
			l := store.Defaults()
			l.TransferProtocol, l.Endpoint, l.Bucket, l.UseAmbientCredentials = store.Azure, entra.URL+"/account", "files", true
			l.CaFile, l.Proxy, l.Retries = filepath.Join(home, "ca.pem"), proxy.URL, 0
			s, err := store.Open(l, store.Drivers{store.Azure: azure.New}, store.Env{})
			if err != nil {
				t.Fatal(err)
			}
			defer s.Close()
			for range 2 {
				_, err = s.List(t.Context(), "")
			}
			if c.failure == "" && (err != nil || fake.tokens.Load() != 1) {
				t.Errorf("got %v after %d tokens", err, fake.tokens.Load())
			}
			if text := fmt.Sprint(err); !strings.Contains(text, c.failure) || strings.Contains(text, "hunter2") || strings.Contains(text, "\n") {
				t.Errorf("got %v", err)
			}
			for _, target := range proxy.Targets() {
				if "https://"+target != entra.URL {
					t.Errorf("the proxy was asked for %s", target)
				}
			}
		})
	}
}
