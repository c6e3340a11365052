package server

import (
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/flowrun/flowrun/internal/accounts"
)

const (
	contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; style-src-attr 'unsafe-inline'; img-src 'self' data:; " +
		"font-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
)

// ServeHTTP lets a request through to its route only if it is for this server, from its own page or
// from no page at all. The route then asks who is calling.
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
	case route == "GET /api/sso/start", route == "GET /api/sso/callback": // a provider's page leads here
	case !s.isOwnOrigin(x.Request):
		return failf(http.StatusForbidden, "the request comes from another site's page")
	case route == "" && s.serveAsset(x):
		return nil
	case route == "":
		if err := s.authenticate(x); err != nil {
			return err
		}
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

// restricted handles a route's requests if their callers may use it.
func (s *Server) restricted(r route) handler {
	if r.needs == public {
		return s.audited(r.action, r.handle)
	}
	authorized := s.audited(r.action, func(x *exchange) error {
		if !r.needs.admits(x.caller, x.PathValue("id")) {
			return failf(http.StatusForbidden, "%s has the role %s, which may not do this; ask an admin",
				x.caller.Name, strings.TrimSuffix(string(x.caller.Role)+" for "+x.caller.Flow, " for "))
		}
		return r.handle(x)
	})
	return func(x *exchange) error {
		if err := s.authenticate(x); err != nil {
			return err
		}
		return authorized(x)
	}
}

func (a access) admits(c accounts.Caller, flow string) bool {
	switch a {
	case viewer:
		return c.Role.Includes(accounts.Viewer)
	case operator:
		return c.Role.Includes(accounts.Operator)
	case scraper:
		return c.Role.Includes(accounts.Viewer) || c.Role == accounts.Metrics
	case uploader:
		return c.Role.Includes(accounts.Operator) || c.Role == accounts.Upload && c.Flow == flow
	}
	return c.Role == accounts.Admin
}

// serveAsset answers with a file of the page, if the request is for one.
func (s *Server) serveAsset(x *exchange) bool {
	name := strings.TrimPrefix(x.URL.Path, "/")
	if x.Method != http.MethodGet && x.Method != http.MethodHead {
		return false
	}
	if name == "" && x.URL.Query().Has("token") {
		_ = s.audited("sign-in", s.followLink)(x) // the page asks for the token if this one is wrong
		_ = x.redirect("./")                      // the token must not stay in the address bar
		return true
	}
	if info, err := fs.Stat(s.config.Assets, name); name != "" && (err != nil || info.IsDir()) {
		return false
	}
	http.ServeFileFS(x.w, x.Request, s.config.Assets, "/"+name)
	return true
}
