//go:build interop

package interop

import (
	"bytes"
	"encoding/json"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/flowrun/flowrun/engine/host"
	"github.com/flowrun/flowrun/engine/runner"
	"github.com/flowrun/flowrun/expr"
	"github.com/flowrun/flowrun/internal/server"
	"github.com/flowrun/flowrun/internal/server/draft"
	"github.com/flowrun/flowrun/nodes"
	"github.com/flowrun/flowrun/store"
	"github.com/flowrun/flowrun/store/ftp"
	"github.com/flowrun/flowrun/store/storetest"
	"github.com/flowrun/flowrun/test/realserver"
)

const wrongPassword = "not-the-password"

// editorAPI asks what the editor's buttons Test connection and Browse do.
type editorAPI struct {
	*testing.T
	url string
}

func startEditorAPI(t *testing.T) editorAPI {
	secrets, err := expr.LoadSecrets(nil, "")
	must(t, err)
	options := host.Options{DataDir: t.TempDir(), Secrets: secrets, Log: slog.New(slog.DiscardHandler)}
	api, err := server.New(t.Context(), server.Config{FlowDir: t.TempDir(), Token: "token", Options: runner.Options{Registry: nodes.Builtin(), Options: options}})
	must(t, err)
	front := httptest.NewServer(api)
	t.Cleanup(func() {
		must(t, api.Close())
		front.Close()
	})
	return editorAPI{t, front.URL}
}

// ask sends a draft that has only the node in question, and returns the status.
func (e editorAPI) ask(route, nodeType string, settings, request map[string]any, answer any) int {
	e.Helper()
	request["Node"], request["Flow"] = "n", map[string]any{"Nodes": []any{map[string]any{"Id": "n", "Type": nodeType, "Settings": settings}}}
	body, err := json.Marshal(request)
	must(e.T, err)
	post, err := http.NewRequestWithContext(e.Context(), http.MethodPost, e.url+route, bytes.NewReader(body))
	must(e.T, err)
	post.Header = http.Header{"Authorization": {"Bearer token"}, "Content-Type": {"application/json"}}
	response, err := http.DefaultClient.Do(post)
	must(e.T, err)
	defer response.Body.Close()
	must(e.T, json.NewDecoder(response.Body).Decode(answer))
	return response.StatusCode
}

func (e editorAPI) connect(nodeType string, settings map[string]any) draft.ConnectionCheck {
	e.Helper()
	var checks []draft.ConnectionCheck
	e.ask("/api/connect", nodeType, settings, map[string]any{}, &checks)
	if len(checks) != 1 || strings.Contains(checks[0].Error, wrongPassword) {
		e.Fatalf("want one check that shows no password, got %+v", checks)
	}
	return checks[0]
}

// wantListing browses dir, or the node's own folder if that is nil. A * marks the files that the pattern takes.
func (e editorAPI) wantListing(settings map[string]any, dir *string, want ...string) (listing draft.Listing) {
	e.Helper()
	status := e.ask("/api/browse", "ListFiles", settings, map[string]any{"Path": dir}, &listing)
	var got []string
	for _, entry := range listing.Entries {
		switch {
		case entry.Dir:
			got = append(got, entry.Name+"/")
		case *entry.Taken:
			got = append(got, entry.Name+"*")
		default:
			got = append(got, entry.Name)
		}
	}
	if status != http.StatusOK || !slices.Equal(got, want) {
		e.Fatalf("browsing gave %d and %q, want %q", status, got, want)
	}
	return listing
}

// testConnectAndBrowse works in the empty folder of a store. Credential names the setting that logs in.
func testConnectAndBrowse(t *testing.T, at *store.Store, credential string, settings map[string]any) {
	must(t, at.MkdirAll(t.Context(), "März 2027"))
	for _, name := range []string{"a.csv", "notes.txt", "März 2027/b.csv"} {
		must(t, at.Upload(t.Context(), name, storetest.Source([]byte("id\n")), 3))
	}
	folder := at.Location().RemotePath
	settings["TransferProtocol"], settings["RemotePath"], settings["FileNamePattern"] = at.Location().TransferProtocol.String(), folder, "*.csv"
	e := startEditorAPI(t)
	if check := e.connect("ListFiles", settings); check.Error != "" || check.URL != at.URL("") {
		t.Errorf("connecting to %s gave %+v", at.URL(""), check)
	}
	top := e.wantListing(settings, nil, "März 2027/", "a.csv*", "notes.txt")
	below := e.wantListing(settings, &top.Entries[0].Path, "b.csv*")
	e.wantListing(settings, &below.Parent, "März 2027/", "a.csv*", "notes.txt")
	settings["RemotePath"] = below.Path // as "Use this folder" does
	e.wantListing(settings, nil, "b.csv*")

	settings["RemotePath"] = path.Join(folder, "missing")
	if check := e.connect("ListFiles", settings); check.Error == "" && !at.IsObjectStore() {
		t.Errorf("a missing folder gave %+v", check)
	}
	settings["RemotePath"], settings[credential] = folder, wrongPassword
	if check := e.connect("ListFiles", settings); !strings.Contains(check.Error, credential) {
		t.Errorf("a wrong %s gave %+v", credential, check)
	}
}

func login(l store.Location) map[string]any {
	return map[string]any{"RemoteHost": l.RemoteHost, "Port": l.Port, "UserName": l.UserName, "Password": l.Password}
}

func TestVsftpdFromTheEditor(t *testing.T) {
	l := start(t, realserver.Vsftpd).Location
	testConnectAndBrowse(t, open(t, l, ftp.New), "Password", login(l))
}

func TestVsftpdTLSFromTheEditor(t *testing.T) {
	l := start(t, realserver.VsftpdTLS).Location
	settings := login(l)
	settings["TransferProtocol"], settings["RemotePath"] = "FTPS", l.RemotePath
	if check := startEditorAPI(t).connect("ListFiles", settings); !strings.Contains(check.Error, "certificate") {
		t.Errorf("an unknown certificate gave %+v", check)
	}
	settings["CaFile"] = l.CaFile
	testConnectAndBrowse(t, open(t, l, ftp.New), "Password", settings)
}

func TestSambaFromTheEditor(t *testing.T) {
	at := share(t, start(t, realserver.Samba)).Store
	settings := login(at.Location())
	settings["Share"] = at.Location().Share
	testConnectAndBrowse(t, at, "Password", settings)
}

func TestSeaweedFSFromTheEditor(t *testing.T) {
	l := startBucket(t, realserver.SeaweedFS).Location
	testConnectAndBrowse(t, openPrefix(t, l), "SecretAccessKey", map[string]any{
		"Endpoint": l.Endpoint, "Region": l.Region, "Bucket": l.Bucket, "AccessKeyId": l.AccessKeyID, "SecretAccessKey": l.SecretAccessKey})
}

func TestPostgreSQLFromTheEditor(t *testing.T) {
	postgres, err := realserver.StartPostgres()
	must(t, err)
	t.Cleanup(func() { must(t, postgres.Stop()) })
	e, good := startEditorAPI(t), postgres.URL("postgres")
	refused, err := url.Parse(good)
	must(t, err)
	refused.User = url.UserPassword(refused.User.Username(), wrongPassword)
	for _, c := range []struct {
		node     string
		settings map[string]any
		fault    string
	}{
		{"WriteTable", map[string]any{"Database": good}, ""},
		{"WriteTable", map[string]any{"Database": refused.String()}, "password"},
		{"WriteTable", map[string]any{"Database": postgres.URL("missing")}, "missing"},
		{"WriteTable", map[string]any{"Database": good, "Schema": "absent"}, "absent"},
		{"ReadTable", map[string]any{"Database": good}, ""},
		{"ReadTable", map[string]any{"Database": good, "Query": "SELECT * FROM absent"}, "absent"},
		{"Lookup", map[string]any{"Database": good, "Query": "SELECT 1 AS id"}, ""},
	} {
		check := e.connect(c.node, c.settings)
		if reached := strings.HasPrefix(check.Note, "reached postgres://"); reached != (c.fault == "") || !strings.Contains(check.Error, c.fault) {
			t.Errorf("%s with %v gave %+v, want the fault %q", c.node, c.settings, check, c.fault)
		}
	}
}
