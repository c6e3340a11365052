package server

import (
	"encoding/json"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/flowrun/flowrun/store/sftp/sftptest"
)

func TestEveryRouteIsDescribedAndNeedsTheToken(t *testing.T) {
	t.Parallel()
	s := newSite(t, sftptest.Config{})
	var api struct{ Paths map[string]map[string]any }
	s.must(json.Unmarshal([]byte(s.call(200, "GET /api/openapi.json").json()), &api))
	var described []string
	for path, methods := range api.Paths {
		for method := range methods {
			described = append(described, strings.ToUpper(method)+" "+path)
		}
	}
	slices.Sort(described)
	if routes := slices.Sorted(maps.Keys(whoMay)); !slices.Equal(routes, described) {
		t.Errorf("the routes are\n%v\nand the description has\n%v", routes, described)
	}
	for _, route := range append(described, "GET /api/unknown", "GET /assets/", "POST /") {
		if !strings.Contains(whoMay[route], "anonymous") {
			s.send(401, route, "")
			s.send(401, route, "", "Authorization", "Bearer wrong")
		}
	}
	for _, open := range []string{"GET /healthz", "GET /assets/a.js", "GET /"} {
		if _, response := s.send(200, open, ""); !strings.Contains(response.Header.Get("Content-Security-Policy"), "default-src 'none'") {
			t.Errorf("%s has the headers %v", open, response.Header)
		}
	}
	s.call(404, "GET /api/unknown")
	s.call(200, "GET /api/server").expect("Secrets", "[OTHER]")
	s.call(200, "GET /api/catalog").expect("Nodes.0.Role", "trigger", "Protocols", "~SFTP", "Values.FileInfo.*.Name", "~FileName")
}

func TestSessionsAreForThePageAlone(t *testing.T) {
	t.Parallel()
	s := newSite(t, sftptest.Config{})
	if _, response := s.send(303, "GET /?token=wrong", ""); len(response.Cookies()) > 0 {
		t.Error("a wrong token began a session")
	}
	s.send(204, "POST /api/session", `{"Token": "`+token+`"}`, "Content-Type", "application/json")
	_, response := s.send(303, "GET /?token="+token, "", "Sec-Fetch-Site", "cross-site")
	cookie := response.Cookies()[0]
	if !cookie.HttpOnly || cookie.SameSite != http.SameSiteStrictMode || cookie.Value == token {
		t.Errorf("the cookie is %v", cookie)
	}
	session := cookie.Name + "=" + cookie.Value
	s.send(200, "GET /api/flows", "", "Cookie", session, "Origin", s.url)
	s.send(200, "GET /api/flows", "", "Cookie", session, "Host", "flows.example")
	s.send(421, "GET /api/flows", "", "Cookie", session, "Host", "elsewhere.example")
	s.send(403, "POST /api/flows", "", "Cookie", session, "Origin", "http://127.0.0.1:1")
	s.send(403, "GET /api/flows", "", "Cookie", session, "Sec-Fetch-Site", "same-site")
	s.send(415, "POST /api/flows", "{}", "Cookie", session)
	s.send(204, "DELETE /api/session", "", "Cookie", session)
	s.send(401, "GET /api/flows", "", "Cookie", session)
}

func TestNothingLeadsOutOfTheFolders(t *testing.T) {
	t.Parallel()
	s := newSite(t, sftptest.Config{})
	s.put("outside/other.json", `{"Name": "outside"}`)
	s.put("data/out/a.txt", "a")
	for link, target := range map[string]string{"flows/link.json": "../outside/other.json", "data/away": "../outside", "data/state": ".flowrun"} {
		s.must(os.Symlink(target, filepath.Join(s.dir, link)))
	}
	s.await("GET /api/flows", "0.State", "invalid").expect("0.Name", "link")
	s.call(200, "GET /api/flows/link").expect("Flow", "<nil>")
	s.call(404, "GET /api/flows/..%2Foutside%2Fother")
	for _, id := range []string{"../outside/new", ".hidden", "", `a\b`} {
		s.call(422, "POST /api/flows", `{"Id": %q, "Flow": {}}`, id)
	}
	s.call(200, "POST /api/browse", `{"Path": "../.."}`).expect("Path", "/", "Entries.*.Name", "[out state]")
	for _, path := range []string{"/.flowrun", "/state", "/away"} {
		s.call(422, "POST /api/browse", `{"Path": %q}`, path)
	}
	s.call(422, "POST /api/browse", `{"Connection": "c", "Flow": {"Connections": {"c": {"TransferProtocol": "Local", "RemotePath": %q}}}}`,
		filepath.Join(s.dir, "data", "state"))
	s.call(413, "POST /api/validate", `{"Id": %q}`, strings.Repeat("x", maxBody))
}
