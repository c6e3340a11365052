package server

import (
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/flowrun/flowrun/store/sftp/sftptest"
)

const phrase = "four unrelated wörds here"

func (s *site) addPerson(name, role string) {
	s.Helper()
	s.call(201, "POST /api/accounts", `{"Name": %q, "Role": %q, "Password": %q}`, name, role, phrase)
}

// bearer makes a named token, and returns its header.
func (s *site) bearer(name, role, flow string) []string {
	s.Helper()
	issued := s.call(201, "POST /api/tokens", `{"Name": %q, "Role": %q, "Flow": %q}`, name, role, flow)
	return []string{"Authorization", "Bearer " + issued.at("Text").String()}
}

func (s *site) tryPassword(status int, name, password string, headers ...string) (answer, *http.Response) {
	s.Helper()
	return s.send(status, "POST /api/session", fmt.Sprintf(`{"Name": %q, "Password": %q}`, name, password), append(headers, "Content-Type", "application/json")...)
}

// signIn returns the header of a new session.
func (s *site) signIn(name, password string) []string {
	s.Helper()
	_, response := s.tryPassword(204, name, password)
	return sessionOf(response)
}

func sessionOf(response *http.Response) []string {
	cookies := response.Cookies()
	last := cookies[len(cookies)-1]
	return []string{"Cookie", last.Name + "=" + last.Value}
}

// as is call for another caller. The cookie's name follows the port, which a restart changes here.
func (s *site) as(login []string, status int, route string, body ...string) answer {
	s.Helper()
	headers := append([]string{"Content-Type", "application/json"}, login...)
	if len(login) > 0 && login[0] == "Cookie" {
		_, id, _ := strings.Cut(login[1], "=")
		headers[3] = "flowrun_" + s.url[strings.LastIndex(s.url, ":")+1:] + "=" + id
	}
	result, _ := s.send(status, route, strings.Join(body, ""), headers...)
	return result
}

func TestSessionsSurviveARestartAndEndWithTheirRight(t *testing.T) {
	t.Parallel()
	s := newSite(t, sftptest.Config{})
	s.as(nil, 200, "GET /api/session").expect("Caller", "<nil>", "Ways", "map[Password:false ServeToken:true Sso:false]")
	sessions := map[string][]string{}
	for _, name := range []string{"promoted", "demoted", "removed", "reset"} {
		s.addPerson(name, "Operator")
		sessions[name] = s.signIn(" "+strings.ToUpper(name), strings.Replace(phrase, "ö", "o\u0308", 1))
	}
	_, response := s.send(303, "GET /?token="+token, "")
	s.stop()
	s.start()
	s.as(sessionOf(response), 200, "GET /api/session").expect("Caller.Name", "ServeToken", "Caller.Role", "admin")
	for name, session := range sessions {
		s.as(session, 200, "GET /api/session").expect("Caller.Name", name, "Caller.Role", "operator", "Ways.Password", "true")
	}

	request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, s.url+"/api/events", nil)
	watching := s.signIn("removed", phrase)
	request.Header.Set(watching[0], watching[1])
	events, err := http.DefaultClient.Do(request)
	s.must(err)
	defer events.Body.Close()

	s.call(200, "PATCH /api/accounts/promoted", `{"Role": "admin"}`)
	s.call(200, "PATCH /api/accounts/demoted", `{"Role": "viewer"}`)
	s.call(200, "PATCH /api/accounts/reset", `{"Password": "another long password"}`)
	s.call(204, "DELETE /api/accounts/Removed")
	s.addPerson("removed", "admin") // a namesake
	s.as(sessions["promoted"], 200, "GET /api/accounts").expect("*.Name", "[demoted promoted removed reset]")
	for _, name := range []string{"demoted", "removed", "reset"} {
		s.as(sessions[name], 401, "GET /api/flows")
	}
	_, err = io.Copy(io.Discard, events.Body) // the stream ends too
	s.must(err)
	s.tryPassword(401, "reset", phrase)

	s.must(filepath.WalkDir(filepath.Join(s.dir, "data"), func(path string, _ fs.DirEntry, err error) error {
		content, _ := os.ReadFile(path)
		for _, secret := range []string{"unrelated", token, strings.Split(sessions["promoted"][1], "=")[1]} {
			if strings.Contains(path+string(content), secret) {
				t.Errorf("%s has %s", path, secret)
			}
		}
		return err
	}))
}

func TestChangingOnesPasswordEndsTheOtherSessions(t *testing.T) {
	t.Parallel()
	s := newSite(t, sftptest.Config{})
	s.addPerson("oncall", "viewer")
	here, there := s.signIn("oncall", phrase), s.signIn("oncall", phrase)
	s.as(here, 422, "PUT /api/session/password", `{"Current": "wrong", "New": "another long password"}`)
	s.as(here, 422, "PUT /api/session/password", `{"Current": "`+phrase+`", "New": "short"}`).expect("Error", "~12 to 256")
	_, response := s.send(204, "PUT /api/session/password", `{"Current": "`+phrase+`", "New": "another long password"}`, append(here, "Content-Type", "application/json")...)
	s.as(sessionOf(response), 200, "GET /api/flows")
	s.as(there, 401, "GET /api/flows")
}

func TestGuessesAreLimitedWithoutLockingTheOwnerOut(t *testing.T) {
	t.Parallel()
	s := newSite(t, sftptest.Config{})
	s.addPerson("oncall", "viewer")
	for _, name := range []string{"oncall", "nobody"} {
		for range 10 {
			refusal, _ := s.tryPassword(401, name, "a wrong password")
			refusal.expect("Error", "the name or the password is wrong")
		}
		s.tryPassword(429, name, phrase)
	}
	s.tryPassword(204, "oncall", phrase, "X-Forwarded-For", "127.0.0.1, 192.0.2.7")
	s.call(200, "GET /api/audit?who=oncall").expect("Entries.#", "11", "Entries.0.From", "192.0.2.7", "Entries.1.Outcome", "refused")
	s.call(200, "GET /api/audit?who=(unknown)").expect("Entries.#", "10")
	s.call(200, "PATCH /api/accounts/oncall", `{"Password": "another long password"}`)
	s.signIn("oncall", "another long password")
}

func TestTheServersTokenGoesOffOnlyWhileAnAdminCanSignIn(t *testing.T) {
	t.Parallel()
	s := newSite(t, sftptest.Config{})
	s.addPerson("oncall", "operator")
	s.call(201, "POST /api/accounts", `{"Name": "lead@example.com", "Role": "admin", "Sso": true}`) // which is not set up
	s.call(409, "PUT /api/serve-token", `{"On": false}`)
	s.addPerson("lead", "admin")
	_, byLink := s.send(303, "GET /?token="+token, "")
	s.call(204, "PUT /api/serve-token", `{"On": false}`)
	s.call(401, "GET /api/flows").expect("Error", "~turned off")
	lead := s.signIn("lead", phrase)
	s.as(lead, 409, "DELETE /api/accounts/lead")
	s.as(lead, 409, "PATCH /api/accounts/lead", `{"Role": "viewer"}`)
	s.as(lead, 204, "PUT /api/serve-token", `{"On": true}`)
	s.call(200, "GET /api/flows")
	s.as(sessionOf(byLink), 401, "GET /api/flows")

	_, byLink = s.send(303, "GET /?token="+token, "")
	s.call(422, "PUT /api/secrets/servetoken", `{"Value": "short"}`)
	for _, rotated := range []string{"a-rotated-token-for-the-tests", "and-yet-another-one-after-that"} {
		s.as(sessionOf(byLink), 200, "PUT /api/secrets/ServeToken", `{"Value": "`+rotated+`"}`)
		s.as(sessionOf(byLink), 401, "GET /api/flows")
		_, byLink = s.send(303, "GET /?token="+rotated, "")
	}
	s.call(401, "GET /api/flows")
}

func TestNamedTokens(t *testing.T) {
	t.Parallel()
	s := newSite(t, sftptest.Config{})
	s.addPerson("oncall", "viewer")
	for body, status := range map[string]int{
		`"Name": "OnCall", "Role": "viewer"`: 409, `"Name": "servetoken", "Role": "viewer"`: 409, `"Name": "a b", "Role": "viewer"`: 422,
		`"Name": "a", "Role": "root"`: 422, `"Name": "a", "Role": "upload"`: 422, `"Name": "a", "Role": "admin", "Flow": "orders"`: 422,
	} {
		s.call(status, "POST /api/tokens", "{%s}", body)
	}
	deploy, scrape := s.bearer("deploy", "operator", ""), s.bearer("scrape", "metrics", "")
	s.call(200, "GET /api/tokens").expect("*.Name", "[deploy scrape]", "0.Text", "<nil>", "0.CreatedBy", "ServeToken")
	asLogin := func(header []string) string { return `{"Token": "` + strings.TrimPrefix(header[1], "Bearer ") + `"}` }
	s.as(nil, 403, "POST /api/session", asLogin(scrape))
	_, response := s.send(204, "POST /api/session", asLogin(deploy), "Content-Type", "application/json")
	s.as(sessionOf(response), 403, "GET /api/tokens")
	s.call(204, "DELETE /api/tokens/deploy")
	s.as(deploy, 401, "GET /api/flows")
	s.as(sessionOf(response), 401, "GET /api/flows")
}

func TestPeopleCanWorkWhenNothingCanBeWritten(t *testing.T) {
	t.Parallel()
	s := newSite(t, sftptest.Config{})
	s.addPerson("oncall", "operator")
	s.create("orders", s.orders())
	s.must(os.RemoveAll(filepath.Join(s.dir, "data/.flowrun/service/audit")))
	s.put("data/.flowrun/service/audit", "in the way")
	s.put("data/.flowrun/service/sessions", "in the way")
	oncall := s.signIn("oncall", phrase)
	s.as(oncall, 200, "POST /api/flows/orders/pause")
	s.as(oncall, 204, "DELETE /api/session")
	s.as(oncall, 401, "GET /api/flows")
}

func TestTheAuditLogSaysWhoDidWhat(t *testing.T) {
	t.Parallel()
	s := newSite(t, sftptest.Config{})
	s.addPerson("oncall", "operator")
	s.create("orders", s.orders())
	oncall := s.signIn("oncall", phrase)
	s.as(oncall, 200, "POST /api/flows/orders/run?wait")
	s.as(oncall, 200, "GET /api/flows/orders/runs")
	s.as(oncall, 403, "DELETE /api/flows/orders")
	s.as(oncall, 404, "DELETE /api/flows/orders/pending/7")
	s.as(nil, 401, "POST /api/flows/orders/pause")
	s.stop()
	s.start()
	page := s.call(200, "GET /api/audit?flow=orders&limit=3").expect("More", "true", "Entries.*.Action", "[abandon delete run]",
		"Entries.*.Outcome", "[failed refused done]", "Entries.*.Who", "[oncall oncall oncall]", "Entries.0.From", "127.0.0.1",
		"Entries.0.Detail", "commit=7", "Entries.2.Detail", "")
	s.call(200, "GET /api/audit?before="+page.at("Entries.2.Id").String()).
		expect("More", "false", "Entries.*.Action", "[sign-in create add-account]", "Entries.2.Detail", "name=oncall role=operator")
}
