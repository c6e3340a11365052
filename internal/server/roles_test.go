package server

import (
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/flowrun/flowrun/internal/accounts"
	"github.com/flowrun/flowrun/store/sftp/sftptest"
)

// whoMay lists, for every route, the callers that it lets in. "metrics" and "upload" are limited tokens.
var whoMay = map[string]string{
	"GET /healthz":          "anonymous viewer operator admin metrics upload",
	"GET /metrics":          "viewer operator admin metrics",
	"GET /api/openapi.json": "viewer operator admin",
	"GET /api/server":       "viewer operator admin",
	"GET /api/catalog":      "viewer operator admin",
	"GET /api/events":       "viewer operator admin",
	"POST /api/session":     "anonymous viewer operator admin metrics upload",
	"DELETE /api/session":   "viewer operator admin",

	"GET /api/session":                                "anonymous viewer operator admin metrics upload",
	"PUT /api/session/password":                       "viewer operator admin",
	"GET /api/sso/start":                              "anonymous viewer operator admin metrics upload",
	"GET /api/sso/callback":                           "anonymous viewer operator admin metrics upload",
	"GET /api/accounts":                               "admin",
	"POST /api/accounts":                              "admin",
	"PATCH /api/accounts/{name}":                      "admin",
	"DELETE /api/accounts/{name}":                     "admin",
	"GET /api/tokens":                                 "admin",
	"POST /api/tokens":                                "admin",
	"DELETE /api/tokens/{name}":                       "admin",
	"PUT /api/serve-token":                            "admin",
	"GET /api/sso":                                    "admin",
	"PUT /api/sso":                                    "admin",
	"DELETE /api/sso":                                 "admin",
	"GET /api/audit":                                  "admin",
	"GET /api/flows/{id}/versions":                    "viewer operator admin",
	"GET /api/flows/{id}/versions/{version}/diff":     "admin",
	"GET /api/flows/{id}/versions/{version}":          "admin",
	"POST /api/flows/{id}/versions/{version}/restore": "admin",

	"POST /api/flows/{id}/replay":                         "operator admin",
	"GET /api/flows/{id}/set-aside":                       "viewer operator admin",
	"POST /api/flows/{id}/set-aside":                      "operator admin",
	"GET /api/flows/{id}/runs/{run}/files/{seq}/original": "operator admin",
	"GET /api/flows/{id}/runs/{run}/files/{seq}/output":   "operator admin",
	"GET /api/flows/{id}/runs/{run}/files/{seq}/rejected": "operator admin",

	"GET /api/flows":                                     "viewer operator admin",
	"POST /api/flows":                                    "admin",
	"GET /api/flows/{id}":                                "viewer operator admin",
	"PUT /api/flows/{id}":                                "admin",
	"DELETE /api/flows/{id}":                             "admin",
	"POST /api/flows/{id}/rename":                        "admin",
	"GET /api/flows/{id}/callers":                        "viewer operator admin",
	"POST /api/flows/{id}/pause":                         "operator admin",
	"POST /api/flows/{id}/resume":                        "operator admin",
	"POST /api/flows/{id}/run":                           "operator admin",
	"POST /api/flows/{id}/stop":                          "operator admin",
	"POST /api/flows/{id}/upload":                        "operator admin upload",
	"POST /api/validate":                                 "admin",
	"POST /api/connect":                                  "admin",
	"POST /api/browse":                                   "admin",
	"POST /api/sample":                                   "admin",
	"POST /api/test":                                     "admin",
	"GET /api/flows/{id}/runs":                           "viewer operator admin",
	"GET /api/flows/{id}/runs/{run}/files":               "viewer operator admin",
	"GET /api/flows/{id}/runs/{run}/files/{seq}":         "viewer operator admin",
	"POST /api/flows/{id}/runs/{run}/files/{seq}/forget": "operator admin",
	"GET /api/flows/{id}/pending":                        "viewer operator admin",
	"DELETE /api/flows/{id}/pending/{commit}":            "operator admin",
	"PUT /api/flows/{id}/host-key":                       "admin",
	"GET /api/secrets":                                   "admin",
	"PUT /api/secrets/{name}":                            "admin",
	"DELETE /api/secrets/{name}":                         "admin",
	"GET /api/files":                                     "viewer operator admin",
	"GET /api/backup":                                    "admin",
	"POST /api/restore":                                  "admin",
	"GET /api/alerts":                                    "viewer operator admin",
	"POST /api/alerts/{alert}/acknowledge":               "operator admin",
	"POST /api/alerts/{alert}/close":                     "operator admin",
	"POST /api/alerts/test":                              "operator admin",
	"GET /api/failures":                                  "viewer operator admin",
	"GET /api/totals":                                    "viewer operator admin",
}

func TestEveryRouteHasARoleAndChangesAreAudited(t *testing.T) {
	routes := new(Server).routes()
	for _, r := range routes {
		if r.needs == 0 || whoMay[r.pattern] == "" {
			t.Errorf("%s needs a role in routes.go, and a line in whoMay", r.pattern)
		}
		onlyReads := strings.HasPrefix(r.pattern, "GET ") || r.pattern == "POST /api/validate"
		if r.action == "" || r.action == reads && !onlyReads {
			t.Errorf("%s needs an action for the audit log", r.pattern)
		}
	}
	if len(routes) != len(whoMay) {
		t.Errorf("there are %d routes, and whoMay has %d", len(routes), len(whoMay))
	}
}

func TestEveryRouteAgainstEveryRole(t *testing.T) {
	t.Parallel()
	s := newSite(t, sftptest.Config{})
	logins := map[string][]string{"anonymous": nil, "metrics": s.bearer("metrics", "metrics", ""),
		"upload": s.bearer("upload", "upload", "x"), "upload-elsewhere": s.bearer("upload-elsewhere", "upload", "y")}
	for _, role := range []string{"viewer", "operator", "admin"} {
		s.addPerson(role, role)
		logins[role], logins[role+"-token"] = s.signIn(role, phrase), s.bearer(role+"-token", role, "")
	}
	// Signing out comes last. No request has a body or names a thing that exists, so the others change little.
	routes := slices.DeleteFunc(slices.Sorted(maps.Keys(whoMay)), func(route string) bool { return route == "DELETE /api/session" })
	for _, route := range append(routes, "DELETE /api/session") {
		allowed := strings.Fields(whoMay[route])
		method, path, _ := strings.Cut(regexp.MustCompile(`\{.*?\}`).ReplaceAllString(route, "x"), " ")
		for caller, headers := range logins {
			request, err := http.NewRequest(method, s.url+path, nil)
			s.must(err)
			if headers != nil {
				request.Header.Set(headers[0], headers[1])
			}
			response, err := http.DefaultTransport.RoundTrip(request)
			s.must(err)
			response.Body.Close()
			got := "let in"
			if response.StatusCode == http.StatusForbidden || response.Header.Get("WWW-Authenticate") != "" {
				got = response.Status
			}
			want := "403 Forbidden"
			if slices.Contains(allowed, "anonymous") || slices.Contains(allowed, strings.TrimSuffix(caller, "-token")) {
				want = "let in"
			} else if caller == "anonymous" {
				want = "401 Unauthorized"
			}
			if got != want {
				t.Errorf("%s for %s: %s, want %s", route, caller, got, want)
			}
		}
	}
	if access(0).admits(accounts.Caller{Role: accounts.Operator}, "") || viewer.admits(accounts.Caller{Role: "unheard-of"}, "") {
		t.Error("an unknown role lets someone in")
	}
}
