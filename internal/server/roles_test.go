package server

import (
	"strings"
	"testing"
)

// whoMay lists, for every route, the callers that it lets in. "metrics" and "upload" are limited tokens.
var whoMay = map[string]string{
	"GET /healthz":                                       "anonymous viewer operator admin metrics upload",
	"GET /metrics":                                       "viewer operator admin metrics",
	"GET /api/openapi.json":                              "viewer operator admin",
	"GET /api/server":                                    "viewer operator admin",
	"GET /api/catalog":                                   "viewer operator admin",
	"GET /api/events":                                    "viewer operator admin",
	"POST /api/session":                                  "anonymous viewer operator admin metrics upload",
	"DELETE /api/session":                                "viewer operator admin",
	"GET /api/flows":                                     "viewer operator admin",
	"POST /api/flows":                                    "admin",
	"GET /api/flows/{id}":                                "viewer operator admin",
	"PUT /api/flows/{id}":                                "admin",
	"DELETE /api/flows/{id}":                             "admin",
	"POST /api/flows/{id}/pause":                         "operator admin",
	"POST /api/flows/{id}/resume":                        "operator admin",
	"POST /api/flows/{id}/run":                           "operator admin",
	"POST /api/flows/{id}/stop":                          "operator admin",
	"POST /api/flows/{id}/upload":                        "operator admin upload",
	"POST /api/validate":                                 "admin",
	"POST /api/connect":                                  "admin",
	"POST /api/browse":                                   "admin",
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
