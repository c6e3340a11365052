package server

import "github.com/flowrun/flowrun/internal/alerts"

// route is one line of the API. No field may be empty: the server does not start otherwise.
type route struct {
	pattern string
	needs   access
	// action is what the audit log calls a request, or else reads.
	action string
	handle handler
}

// reads is the action of a route that the audit log leaves out: it changes nothing, reaches no
// partner's server, and hands out no file's content.
const reads = "-"

// access is who may use a route. Each role may also use the routes of those before it.
type access int

const (
	public   access = iota + 1 // needs no login
	viewer                     // sees flows and their history, but no secret and no file's content
	operator                   // runs, pauses, replays, and downloads originals
	admin                      // edits flows, secrets and accounts, and reaches partners' servers
	scraper                    // a viewer, or a token that is limited to the metrics
	uploader                   // an operator, or a token that is limited to uploads to the flow {id}
)

// routes is the API. Each route is also in openapi.json, and in the table of roles_test.go.
func (s *Server) routes() []route {
	return []route{
		{"GET /healthz", public, reads, health},
		{"GET /metrics", scraper, reads, s.metrics},
		{"GET /api/openapi.json", viewer, reads, describe},
		{"GET /api/server", viewer, reads, s.about},
		{"GET /api/catalog", viewer, reads, s.catalog},
		{"GET /api/events", viewer, reads, s.events},

		{"POST /api/session", public, "sign-in", s.logIn},
		{"GET /api/session", public, reads, s.whoAmI},
		{"DELETE /api/session", viewer, "sign-out", s.logOut},
		{"PUT /api/session/password", viewer, "change-password", s.changeOwnPassword},
		{"GET /api/sso/start", public, reads, orSignInPage(s.startSSO)},
		{"GET /api/sso/callback", public, "sign-in", orSignInPage(s.finishSSO)},

		{"GET /api/accounts", admin, reads, s.listAccounts},
		{"POST /api/accounts", admin, "add-account", s.addAccount},
		{"PATCH /api/accounts/{name}", admin, "change-account", s.changeAccount},
		{"DELETE /api/accounts/{name}", admin, "remove-account", s.removeAccount},
		{"GET /api/tokens", admin, reads, s.listTokens},
		{"POST /api/tokens", admin, "add-token", s.addToken},
		{"DELETE /api/tokens/{name}", admin, "remove-token", s.removeToken},
		{"PUT /api/serve-token", admin, "set-serve-token", s.setServeToken},
		{"GET /api/sso", admin, reads, s.readSSO},
		{"PUT /api/sso", admin, "set-sso", s.setSSO},
		{"DELETE /api/sso", admin, "remove-sso", s.removeSSO},
		{"GET /api/audit", admin, reads, s.readAudit},

		{"GET /api/flows", viewer, reads, s.listFlows},
		{"POST /api/flows", admin, "create", s.createFlow},
		{"GET /api/flows/{id}", viewer, reads, s.onFile(s.readFlow)},
		{"PUT /api/flows/{id}", admin, "save", s.onFile(s.saveFlow)},
		{"DELETE /api/flows/{id}", admin, "delete", s.onFile(s.deleteFlow)},
		{"POST /api/flows/{id}/rename", admin, "rename", s.onFile(s.renameFlow)},
		{"GET /api/flows/{id}/callers", viewer, reads, s.onFile(s.listCallers)},
		{"POST /api/flows/{id}/pause", operator, "pause", s.setPaused(true)},
		{"POST /api/flows/{id}/resume", operator, "resume", s.setPaused(false)},
		{"POST /api/flows/{id}/run", operator, "run", s.onFlow(runFlow)},
		{"POST /api/flows/{id}/stop", operator, "stop", s.onFlow(stopFlow)},
		{"POST /api/flows/{id}/upload", uploader, "upload", s.onFlow(s.upload)},

		{"GET /api/flows/{id}/versions", viewer, reads, s.listVersions},
		// An old version may have a password in a note, which was removed for that reason.
		{"GET /api/flows/{id}/versions/{version}", admin, reads, s.readVersion},
		{"GET /api/flows/{id}/versions/{version}/diff", admin, reads, s.diffVersions},
		{"POST /api/flows/{id}/versions/{version}/restore", admin, "restore-version", s.restoreVersion},

		// A draft can name any secret and any server, so even checking one is for admins.
		{"POST /api/validate", admin, reads, onDraft(s, validate)},
		{"POST /api/connect", admin, "connect", onDraft(s, connect)},
		{"POST /api/browse", admin, "browse", onDraft(s, browse)},
		{"POST /api/test", admin, "test", onDraft(s, s.testRun)},
		{"POST /api/sample", admin, "test", onDraft(s, s.sample)},

		{"GET /api/flows/{id}/runs", viewer, reads, s.onFlow(listRuns)},
		{"GET /api/flows/{id}/runs/{run}/files", viewer, reads, s.onFlow(listFiles)},
		{"GET /api/flows/{id}/runs/{run}/files/{seq}", viewer, reads, s.onFlow(s.traceFile)},
		{"POST /api/flows/{id}/runs/{run}/files/{seq}/forget", operator, "forget", s.onFlow(forgetFile)},
		{"GET /api/flows/{id}/pending", viewer, reads, s.onFlow(listPending)},
		{"DELETE /api/flows/{id}/pending/{commit}", operator, "abandon", s.onFlow(abandonCommit)},
		{"PUT /api/flows/{id}/host-key", admin, "accept-key", s.onFlow(acceptHostKey)},
		{"POST /api/flows/{id}/replay", operator, "replay", s.onFlow(replayFiles)},
		{"GET /api/flows/{id}/set-aside", viewer, reads, s.onFlow(listSetAside)},
		{"POST /api/flows/{id}/set-aside", operator, "set-aside", s.onFlow(s.setAside)},
		{"GET /api/flows/{id}/runs/{run}/files/{seq}/original", operator, "download-original", s.onFlow(s.downloadOriginal)},
		{"GET /api/flows/{id}/runs/{run}/files/{seq}/output", operator, "download-output", s.onFlow(s.downloadOutput)},
		{"GET /api/flows/{id}/runs/{run}/files/{seq}/rejected", operator, "download-rejected", s.onFlow(s.downloadRejected)},
		{"GET /api/files", viewer, reads, s.searchFiles},
		{"GET /api/totals", viewer, reads, s.totals},
		{"GET /api/failures", viewer, reads, s.listFailures},

		{"GET /api/alerts", viewer, reads, s.listAlerts},
		{"POST /api/alerts/{alert}/acknowledge", operator, "acknowledge-alert", s.onAlert((*alerts.Book).Acknowledge)},
		{"POST /api/alerts/{alert}/close", operator, "close-alert", s.onAlert((*alerts.Book).Close)},
		{"POST /api/alerts/test", operator, "test-alerts", s.testAlerts},

		{"GET /api/secrets", admin, reads, s.listSecrets},
		{"PUT /api/secrets/{name}", admin, "set-secret", s.setSecret},
		{"DELETE /api/secrets/{name}", admin, "remove-secret", s.removeSecret},

		{"GET /api/backup", admin, "backup", s.backUp},
		{"POST /api/restore", admin, "restore", s.restore},
	}
}

func (s *Server) addRoutes() {
	for _, r := range s.routes() {
		if r.needs == 0 || r.action == "" {
			panic("the route " + r.pattern + " needs a role and an action")
		}
		s.mux.Handle(r.pattern, s.restricted(r))
	}
}
