package server

import (
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"io/fs"
	"maps"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

const (
	sessionLife = 7 * 24 * time.Hour
	maxSessions = 1000

	contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; style-src-attr 'unsafe-inline'; img-src 'self' data:; " +
		"font-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
)

// ServeHTTP lets a request through to its route only if it is for this server, from its own page or
// from no page at all, and has the token or a session.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("Content-Security-Policy", contentPolicy)
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Referrer-Policy", "same-origin")
	header.Set("Cross-Origin-Resource-Policy", "same-origin")
	header.Set("Cross-Origin-Opener-Policy", "same-origin")
	header.Set("Cache-Control", "no-store")
	handler(s.guard).ServeHTTP(w, r)
}

func (s *Server) guard(x *exchange) error {
	_, route := s.mux.Handler(x.Request)
	switch {
	case route == "GET /healthz":
	case !s.isOwnHost(x.Host):
		return failf(http.StatusMisdirectedRequest, "this server does not answer to the name %q; start it with --host and that name", x.Host)
	case !s.isOwnOrigin(x.Request):
		return failf(http.StatusForbidden, "the request comes from another site's page")
	case route == "POST /api/session":
	case route == "" && s.serveAsset(x):
		return nil
	case !s.isLoggedIn(x.Request):
		x.w.Header().Set("WWW-Authenticate", "Bearer")
		return failf(http.StatusUnauthorized, "open the link that flowrun serve printed, or send its token as Authorization: Bearer TOKEN")
	case route == "":
		return failf(http.StatusNotFound, "there is no route %s %s; /api/openapi.json lists them", x.Method, x.URL.Path)
	}
	s.mux.ServeHTTP(x.w, x.Request)
	return nil
}

// isOwnHost refuses a name that someone else has pointed at this machine. An address cannot be such a name.
func (s *Server) isOwnHost(hostPort string) bool {
	host := (&url.URL{Host: hostPort}).Hostname()
	return net.ParseIP(host) != nil || strings.EqualFold(host, "localhost") || s.isGivenHost(host)
}

func (s *Server) isGivenHost(host string) bool {
	return slices.ContainsFunc(s.config.Hosts, func(own string) bool { return strings.EqualFold(own, host) })
}

// isOwnOrigin also refuses another port of this host, whose page a browser would send the cookie for.
// Behind a proxy, which may change Host, the browser's own verdict counts.
func (s *Server) isOwnOrigin(r *http.Request) bool {
	site := r.Header.Get("Sec-Fetch-Site")
	if origin := r.Header.Get("Origin"); origin != "" {
		from, err := url.Parse(origin)
		return err == nil && (strings.EqualFold(from.Host, r.Host) || site == "same-origin" && s.isGivenHost(from.Hostname()))
	}
	return site == "" || site == "none" || site == "same-origin" || r.Method == http.MethodGet && r.URL.Path == "/"
}

func (s *Server) isToken(text string) bool {
	given, own := sha256.Sum256([]byte(strings.TrimSpace(text))), sha256.Sum256([]byte(s.config.Token))
	return subtle.ConstantTimeCompare(given[:], own[:]) == 1
}

func (s *Server) isLoggedIn(r *http.Request) bool {
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return s.isToken(token)
	}
	cookie, err := r.Cookie(cookieName(r))
	return err == nil && s.sessions.has(cookie.Value)
}

// serveAsset answers with a file of the page, if the request is for one.
func (s *Server) serveAsset(x *exchange) bool {
	name := strings.TrimPrefix(x.URL.Path, "/")
	if x.Method != http.MethodGet && x.Method != http.MethodHead {
		return false
	}
	if name == "" && x.URL.Query().Has("token") {
		if s.isToken(x.query("token")) {
			setCookie(x, s.sessions.begin(), sessionLife)
		}
		x.w.Header().Set("Location", "./") // the token must not stay in the address bar
		x.w.WriteHeader(http.StatusSeeOther)
		return true
	}
	if info, err := fs.Stat(s.config.Assets, name); name != "" && (err != nil || info.IsDir()) {
		return false
	}
	http.ServeFileFS(x.w, x.Request, s.config.Assets, "/"+name)
	return true
}

// cookieName has the port, since the servers of one host share their cookies.
func cookieName(r *http.Request) string {
	if own, ok := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr); ok {
		return "flowrun_" + strconv.Itoa(own.Port)
	}
	return "flowrun"
}

func setCookie(x *exchange, value string, life time.Duration) {
	http.SetCookie(x.w, &http.Cookie{Name: cookieName(x.Request), Value: value, Path: "/", MaxAge: int(life.Seconds()),
		HttpOnly: true, SameSite: http.SameSiteStrictMode, Secure: x.TLS != nil || x.Header.Get("X-Forwarded-Proto") == "https"})
}

func (s *Server) logIn(x *exchange) error {
	var request struct{ Token string }
	if x.decode(4<<10, &request) != nil || !s.isToken(request.Token) {
		return failf(http.StatusUnauthorized, "that is not the token; flowrun serve prints it as it starts")
	}
	setCookie(x, s.sessions.begin(), sessionLife)
	return x.done()
}

func (s *Server) logOut(x *exchange) error {
	if cookie, err := x.Cookie(cookieName(x.Request)); err == nil {
		s.sessions.end(cookie.Value)
	}
	setCookie(x, "", -time.Second)
	return x.done()
}

// sessions holds the end of each session, by the digest of its id.
type sessions struct {
	mu   sync.Mutex
	ends map[[sha256.Size]byte]time.Time
}

func (s *sessions) begin() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ends == nil {
		s.ends = map[[sha256.Size]byte]time.Time{}
	}
	if len(s.ends) >= maxSessions {
		first := slices.MinFunc(slices.Collect(maps.Values(s.ends)), time.Time.Compare)
		maps.DeleteFunc(s.ends, func(_ [sha256.Size]byte, end time.Time) bool { return end.Equal(first) })
	}
	id := rand.Text()
	s.ends[sha256.Sum256([]byte(id))] = time.Now().Add(sessionLife)
	return id
}

func (s *sessions) has(id string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return time.Now().Before(s.ends[sha256.Sum256([]byte(id))])
}

func (s *sessions) end(id string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.ends, sha256.Sum256([]byte(id)))
}
