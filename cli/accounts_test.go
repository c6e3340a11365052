package cli_test

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/coreos/go-oidc/v3/oidc/oidctest"

	"github.com/flowrun/flowrun/internal/audit"
	"github.com/flowrun/flowrun/store/sftp/sftptest"
)

func TestAccountsAndTokensChangeBesideRunningServers(t *testing.T) {
	s := newSite(t, sftptest.Config{})
	serve := func() string {
		return regexp.MustCompile(`Open (\S+)`).FindStringSubmatch(s.start("serve flows --listen 127.0.0.1:0").Await("Open http://"))[1]
	}
	jar, _ := cookiejar.New(nil)
	ask := func(status int, method, url, token, body string) {
		t.Helper()
		request, err := http.NewRequest(method, url, strings.NewReader(body))
		must(t, err)
		request.Header.Set("Content-Type", "application/json")
		if token != "" {
			request.Header.Set("Authorization", "Bearer "+token)
		}
		response, err := (&http.Client{Jar: jar}).Do(request)
		must(t, err)
		defer response.Body.Close()
		if text, _ := io.ReadAll(response.Body); response.StatusCode != status {
			t.Fatalf("%s %s: want %d, got %d %s", method, url, status, response.StatusCode, text)
		}
	}
	first, own, _ := strings.Cut(serve(), "?token=")
	s.refused(2, "accounts add lead admin", "12 to 256")
	s.Stdin = "a password with spaces \r\n"
	s.refused(2, "accounts add lead boss", "is no role")
	s.refused(1, "tokens serve-token off", "no admin")
	s.run(0, "accounts add Lead Admin", "Added lead as admin")
	ask(200, "GET", first+"api/flows", own, "")
	s.run(0, "tokens serve-token off")
	ask(401, "GET", first+"api/flows", own, "")

	second := serve() // its link has no token
	scrape := strings.TrimSpace(s.run(0, "tokens add scrape metrics").Stdout)
	for _, server := range []string{first, second} {
		ask(204, "POST", server+"api/session", "", `{"Name": "lead", "Password": "a password with spaces "}`)
		ask(200, "GET", server+"api/accounts", "", "")
		ask(200, "GET", server+"metrics", scrape, "")
	}
	s.run(0, "accounts password lead")
	s.run(0, "tokens remove scrape")
	ask(401, "GET", second+"api/accounts", "", "")
	ask(401, "GET", second+"metrics", scrape, "")
	s.refused(1, "accounts remove lead", "no admin")
	s.run(0, "accounts", "lead", "password")
	log := s.run(0, "audit", "add-token", "scrape metrics", "sign-in", "change-password", "failed").Stdout
	if strings.Contains(log, "with spaces") || strings.Contains(log, scrape) {
		t.Errorf("the audit log has a secret:\n%s", log)
	}
}

func TestSettingUpSingleSignOn(t *testing.T) {
	s := newSite(t, sftptest.Config{})
	discovery := &oidctest.Server{}
	provider := httptest.NewUnstartedServer(discovery)
	discovery.SetIssuer("http://" + provider.Listener.Addr().String()) // has no lock, so it comes before the start
	provider.Start()
	defer provider.Close()
	s.refused(2, "sso set --url https://flows.example --issuer "+provider.URL, "client id")
	s.run(0, "sso set --client-id flowrun --url https://flows.example --admins leads --issuer "+provider.URL, "https://flows.example/api/sso/callback")
	s.run(0, "accounts add oncall@example.com operator --sso")
	s.run(0, "sso", "leads")
	s.run(0, "sso off")
	s.refused(1, "sso", "not set up")
}

func TestCommandsAreAudited(t *testing.T) {
	s := newSite(t, sftptest.Config{})
	s.Env = append(s.Env, "SUDO_USER=oncall")
	s.upload("a.csv")
	s.run(0, "run feed.json --once")
	s.run(0, "audit", "no such entry")
	s.run(0, "state forget feed --all")
	s.run(0, "run feed.json --dry-run")
	s.run(0, "run feed.json --once")
	var got []string
	for _, e := range decode[[]audit.Entry](t, s.run(0, "audit feed.json --json").Stdout) {
		got = append(got, strings.Join([]string{e.Who, e.Action, e.Detail, string(e.Outcome)}, " "))
	}
	if want := "oncall run --once=true done, oncall forget --all=true done"; strings.Join(got, ", ") != want {
		t.Errorf("the log has %q, want %s", got, want)
	}
}

func TestVersionsByCommand(t *testing.T) {
	s := newSite(t, sftptest.Config{})
	version := func(pattern, password string) []byte {
		content, err := json.Marshal(settings{"Nodes": []settings{{"Id": "collect", "Type": "CollectFiles", "Settings": settings{"FileNamePattern": pattern, "Password": password}}}})
		must(t, err)
		return append([]byte("// a comment\n"), content...)
	}
	path := filepath.Join(s.Dir, "orders.json")
	must(t, os.WriteFile(path, version("*.csv", "the-old-password"), 0o640))
	s.run(0, "versions orders.json", "(on disk)")
	must(t, os.WriteFile(path, version("*.txt", "the-new-password"), 0o640))
	if diff := s.run(0, "versions diff orders.json 1", "*.csv", "*.txt", "+++ version 2").Stdout; strings.Contains(diff, "-password") {
		t.Errorf("the diff has a password:\n%s", diff)
	}
	s.refused(1, "versions restore orders.json 3", "1 to 2")
	s.refused(2, "versions orders", "flows/orders.json")
	must(t, os.Remove(path))
	s.run(0, "versions restore orders.json 1")
	if content, _ := os.ReadFile(path); string(content) != string(version("*.csv", "the-old-password")) {
		t.Errorf("the file is %s", content)
	}
	s.run(0, "versions orders.json", "3 ", "command")
}
