package server

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"sync"
	"testing"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/coreos/go-oidc/v3/oidc/oidctest"
	"golang.org/x/oauth2"

	"github.com/flowrun/flowrun/store/sftp/sftptest"
)

type claims = map[string]any

// provider is an OpenID Connect provider on loopback, which vouches for whatever a test tells it.
type provider struct {
	*site
	issuer string
	key    *ecdsa.PrivateKey
	grants sync.Map // of grant, by code
}

type grant struct{ challenge, idToken string }

func newProvider(t *testing.T) *provider {
	p := &provider{site: newSite(t, sftptest.Config{})}
	p.call(200, "PUT /api/secrets/SsoClientSecret", `{"Value": "another-secret"}`)
	var err error
	p.key, err = ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	p.must(err)
	discovery := &oidctest.Server{PublicKeys: []oidctest.PublicKey{{PublicKey: p.key.Public(), KeyID: "k", Algorithm: oidc.ES256}}, Algorithms: []string{oidc.ES256}}
	mux := http.NewServeMux()
	mux.Handle("/", discovery)
	mux.HandleFunc("POST /token", func(w http.ResponseWriter, r *http.Request) {
		found, ok := p.grants.LoadAndDelete(r.FormValue("code"))
		_, secret, _ := r.BasicAuth()
		if !ok || secret != "another-secret" || found.(grant).challenge != oauth2.S256ChallengeFromVerifier(r.FormValue("code_verifier")) {
			http.Error(w, "refused: "+r.Form.Encode(), http.StatusBadRequest)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(claims{"access_token": "unused", "id_token": found.(grant).idToken})
	})
	server := httptest.NewUnstartedServer(mux)
	p.issuer = "http://" + server.Listener.Addr().String()
	discovery.SetIssuer(p.issuer) // has no lock, so it comes before the start
	server.Start()
	t.Cleanup(server.Close)
	p.call(200, "PUT /api/sso", `{"Issuer": "%s/", "ClientId": "flowrun", "Url": "%s/", "Operators": ["ops"], "Admins": ["leads"]}`, p.issuer, p.url).
		expect("Settings.Issuer", p.issuer, "RedirectUrl", p.url+"/api/sso/callback")
	return p
}

// authorize takes a browser to the provider, and returns the request with which it comes back.
func (p *provider) authorize(said claims) (route string, headers []string) {
	_, response := p.send(303, "GET /api/sso/start", "", "Sec-Fetch-Site", "cross-site")
	page, err := response.Location()
	p.must(err)
	asked := page.Query()
	all := claims{"iss": p.issuer, "aud": asked.Get("client_id"), "nonce": asked.Get("nonce"), "exp": time.Now().Add(time.Hour).Unix(),
		"sub": "1", "email": "OnCall@example.com", "email_verified": true}
	maps.Copy(all, said)
	payload, err := json.Marshal(all)
	p.must(err)
	code := rand.Text()
	p.grants.Store(code, grant{asked.Get("code_challenge"), oidctest.SignIDToken(p.key, "k", oidc.ES256, string(payload))})
	return "GET /api/sso/callback?" + url.Values{"code": {code}, "state": {asked.Get("state")}}.Encode(), append(sessionOf(response), "Sec-Fetch-Site", "cross-site")
}

func (p *provider) admitted(said claims, role string) []string {
	p.Helper()
	route, headers := p.authorize(said)
	_, response := p.send(303, route, "", headers...)
	p.as(sessionOf(response), 200, "GET /api/session").expect("Caller.Role", role, "Caller.Via", "sso", "Ways.Sso", "true")
	return sessionOf(response)
}

func (p *provider) refused(said claims, reason string) {
	p.Helper()
	route, headers := p.authorize(said)
	refusal, _ := p.send(401, route, "", headers...)
	refusal.expect("Error", "~"+reason)
}

func TestSingleSignOnByAccount(t *testing.T) {
	t.Parallel()
	p := newProvider(t)
	p.refused(nil, "no account")
	p.call(201, "POST /api/accounts", `{"Name": "oncall@example.com", "Role": "viewer", "Sso": true}`)
	session := p.admitted(claims{"groups": []string{"leads"}}, "viewer")
	p.call(200, "GET /api/audit?action=sign-in").expect("Entries.*.Outcome", "[done refused]", "Entries.0.Who", "oncall@example.com", "Entries.0.Detail", "")
	p.tryPassword(401, "oncall@example.com", "")

	p.addPerson("lead@example.com", "admin")
	p.refused(claims{"email": "lead@example.com"}, "its password")
	p.refused(claims{"sub": "2"}, "someone else")
	p.refused(claims{"email_verified": nil}, "verified")
	p.refused(claims{"aud": "another client"}, "audience")
	p.refused(claims{"exp": 1}, "expired")
	p.refused(claims{"nonce": "of another sign-in"}, "not for this sign-in")

	route, headers := p.authorize(nil)
	_, otherBrowser := p.authorize(nil)
	p.send(401, route, "")
	p.send(401, route, "", otherBrowser...)
	_, ledBack := p.send(303, route, "", "Accept", "text/html")
	told, _ := p.send(200, "GET /api/session", "", sessionOf(ledBack)...)
	told.expect("Caller", "<nil>", "Refusal", "~sign")
	p.send(303, route, "", headers...)
	p.send(401, route, "", headers...) // the code is used up, and the provider's answer repeats the secret

	p.call(204, "DELETE /api/sso")
	p.as(session, 401, "GET /api/flows")
	p.as(nil, 404, "GET /api/sso/start")
}

func TestSingleSignOnByGroup(t *testing.T) {
	t.Parallel()
	p := newProvider(t)
	asAdmin := p.admitted(claims{"groups": []string{"leads", "ops"}}, "admin")
	asOperator := p.admitted(claims{"groups": "ops"}, "operator")
	p.as(asAdmin, 401, "GET /api/flows")
	p.call(409, "PATCH /api/accounts/oncall@example.com", `{"Role": "admin"}`)
	p.refused(claims{"groups": []string{"sales"}}, "no group")
	p.as(asOperator, 401, "GET /api/flows")
	p.call(200, "GET /api/accounts").expect("#", "0")
	p.call(422, "PUT /api/sso", `{"Issuer": %q, "ClientId": "flowrun", "Url": "http://flows.example"}`, p.issuer).expect("Error", "~https://")
	p.call(422, "PUT /api/sso", `{"Issuer": "%s/wrong", "ClientId": "flowrun", "Url": %q}`, p.issuer, p.url).expect("Error", "~does not answer")
}
