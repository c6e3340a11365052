package server

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/flowrun/flowrun/internal/accounts"
)

const (
	// maxSmallBody has room for a name and passwords.
	maxSmallBody = 4 << 10
	// ssoPatience is how long someone may take at the provider's page.
	ssoPatience = 15 * time.Minute
	// refusalSuffix ends the name of the cookie that says why a single sign-on has failed.
	refusalSuffix = "_refusal"
)

func (s *Server) serveToken() accounts.ServeToken {
	return accounts.FindServeToken(s.config.Options.Secrets, s.config.Token)
}

// identify returns the caller whose token or session a request has.
func (s *Server) identify(r *http.Request) (accounts.Caller, error) {
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return s.accounts.CheckToken(token, s.serveToken())
	}
	if cookie, err := r.Cookie(cookieName(r)); err == nil {
		return s.accounts.Resume(cookie.Value, s.serveToken())
	}
	return accounts.Caller{}, failf(http.StatusUnauthorized, "sign in, open the link that flowrun serve printed, or send a token as Authorization: Bearer TOKEN")
}

func (s *Server) authenticate(x *exchange) (err error) {
	if x.caller, err = s.identify(x.Request); err != nil {
		x.w.Header().Set("WWW-Authenticate", "Bearer")
	}
	return err
}

// clientAddress believes X-Forwarded-For only from a proxy on this machine, and only the address that it added.
func clientAddress(r *http.Request) string {
	peer, _ := netip.ParseAddrPort(r.RemoteAddr)
	hops := strings.Split(strings.Join(r.Header.Values("X-Forwarded-For"), ","), ",")
	forwarded, err := netip.ParseAddr(strings.TrimSpace(hops[len(hops)-1]))
	if err == nil && peer.Addr().IsLoopback() {
		return forwarded.WithZone("").String()
	}
	return peer.Addr().String()
}

// cookieName has the port, since the servers of one host share their cookies.
func cookieName(r *http.Request) string {
	if own, ok := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr); ok {
		return "flowrun_" + strconv.Itoa(own.Port)
	}
	return "flowrun"
}

func setCookie(x *exchange, name, value string, life time.Duration, sameSite http.SameSite) {
	http.SetCookie(x.w, &http.Cookie{Name: name, Value: value, Path: "/", MaxAge: int(life.Seconds()),
		HttpOnly: true, SameSite: sameSite, Secure: x.TLS != nil || x.Header.Get("X-Forwarded-Proto") == "https"})
}

// beginSession gives the request's caller a cookie.
func (s *Server) beginSession(x *exchange) error {
	if !x.caller.Role.Includes(accounts.Viewer) {
		return failf(http.StatusForbidden, "the token %s has the role %s, and cannot sign in; send it as Authorization: Bearer TOKEN", x.caller.Name, x.caller.Role)
	}
	id, life, err := s.accounts.Begin(x.caller)
	if err != nil {
		s.config.Options.Log.Warn("a session cannot be saved, and ends when the server stops", "who", x.caller.Name, "error", err)
	}
	setCookie(x, cookieName(x.Request), id, life, http.SameSiteStrictMode)
	return nil
}

// followLink signs in by the link that the server printed.
func (s *Server) followLink(x *exchange) (err error) {
	if x.caller, err = s.accounts.CheckToken(x.query("token"), s.serveToken()); err != nil {
		return err
	}
	return s.beginSession(x)
}

func (s *Server) logIn(x *exchange) error {
	var request struct{ Token, Name, Password string }
	if x.decode(maxSmallBody, &request) != nil { // its error might repeat a password
		return failf(http.StatusUnauthorized, "send JSON with either a Token, or a Name and a Password")
	}
	var err error
	if request.Name == "" {
		x.caller, err = s.accounts.CheckToken(request.Token, s.serveToken())
	} else if x.caller, err = s.accounts.CheckPassword(request.Name, request.Password, clientAddress(x.Request)); errors.Is(err, accounts.ErrUnknownCaller) {
		x.caller.Name = cmp.Or(x.caller.Name, "(unknown)") // what was typed as a name may be a password
	}
	if err != nil {
		return err
	}
	if err := s.beginSession(x); err != nil {
		return err
	}
	return x.done()
}

func (s *Server) logOut(x *exchange) error {
	if cookie, err := x.Cookie(cookieName(x.Request)); err == nil {
		if err := s.accounts.End(cookie.Value); err != nil {
			return err
		}
	}
	setCookie(x, cookieName(x.Request), "", -time.Second, http.SameSiteStrictMode)
	return x.done()
}

func (s *Server) whoAmI(x *exchange) error {
	ways, err := s.accounts.Ways()
	if err != nil {
		return err
	}
	answer := map[string]any{"Ways": ways}
	if caller, err := s.identify(x.Request); err == nil {
		answer["Caller"] = caller
	}
	if cookie, err := x.Cookie(cookieName(x.Request) + refusalSuffix); err == nil {
		answer["Refusal"], _ = url.QueryUnescape(cookie.Value) // orSignInPage has escaped it
		setCookie(x, cookie.Name, "", -time.Second, http.SameSiteLaxMode)
	}
	return x.reply(answer)
}

// changeOwnPassword ends the caller's other sessions.
func (s *Server) changeOwnPassword(x *exchange) error {
	var request struct{ Current, New string }
	if err := x.decode(maxSmallBody, &request); err != nil {
		return err
	} else if x.caller.Via != accounts.ViaPassword {
		return failf(http.StatusConflict, "%s does not sign in with a password", x.caller.Name)
	}
	name, address := x.caller.Name, clientAddress(x.Request)
	if _, err := s.accounts.CheckPassword(name, request.Current, address); errors.Is(err, accounts.ErrUnknownCaller) {
		return unprocessable(errors.New("the current password is wrong"))
	} else if err != nil {
		return err
	}
	if _, err := s.accounts.Change(name, accounts.Change{Password: &request.New}); err != nil {
		return err
	}
	renewed, err := s.accounts.CheckPassword(name, request.New, address)
	if err != nil {
		return err
	}
	x.caller = renewed
	if err := s.beginSession(x); err != nil {
		return err
	}
	return x.done()
}

func (x *exchange) redirect(to string) error {
	x.w.Header().Set("Location", to)
	x.w.WriteHeader(http.StatusSeeOther)
	return nil
}

// orSignInPage leads a browser that is refused back to the page, and keeps the reason for whoAmI. In the
// address, anyone could make the page say what they like.
func orSignInPage(handle handler) handler {
	return func(x *exchange) error {
		err := handle(x)
		if err != nil && strings.Contains(x.Header.Get("Accept"), "text/html") {
			setCookie(x, cookieName(x.Request)+refusalSuffix, url.QueryEscape(fmt.Sprintf("%.300s", err)), time.Minute, http.SameSiteLaxMode)
			x.w.Header().Set("Location", "../../")
		}
		return err
	}
}

func (s *Server) startSSO(x *exchange) error {
	page, verifier, err := s.accounts.StartSSO(x.Context())
	if err != nil {
		return err
	}
	// A browser would keep a strict cookie back when it returns from the provider.
	setCookie(x, cookieName(x.Request)+"_sso", verifier, ssoPatience, http.SameSiteLaxMode)
	return x.redirect(page)
}

func (s *Server) finishSSO(x *exchange) (err error) {
	var verifier, clientSecret string
	if cookie, err := x.Cookie(cookieName(x.Request) + "_sso"); err == nil {
		verifier = cookie.Value
	}
	if secrets := s.config.Options.Secrets; slices.Contains(secrets.Names(), strings.ToUpper(accounts.ClientSecretName)) {
		if clientSecret, err = secrets.Lookup(accounts.ClientSecretName); err != nil {
			return err
		}
	}
	if x.caller, err = s.accounts.FinishSSO(x.Context(), x.URL.Query(), verifier, strings.TrimSpace(clientSecret)); err != nil {
		return err
	}
	setCookie(x, cookieName(x.Request)+"_sso", "", -time.Second, http.SameSiteLaxMode)
	if err := s.beginSession(x); err != nil {
		return err
	}
	return x.redirect("../../")
}
