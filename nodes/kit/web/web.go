// Package web makes HTTP requests whose addresses and headers may be credentials.
package web

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/store"
)

const maxRedirects = 10

// URL is a setting that holds an http or https address. Its errors never quote it.
type URL struct{ parsed *url.URL }

// UnmarshalText implements encoding.TextUnmarshaler.
func (u *URL) UnmarshalText(text []byte) error {
	parsed, err := url.Parse(strings.TrimSpace(string(text)))
	if err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" || parsed.Hostname() == "" {
		return errors.New("this is no web address; write it as https://host/path, with %25 for a %")
	}
	u.parsed = parsed
	return nil
}

// Parsed returns the address, or nil if none is given.
func (u URL) Parsed() *url.URL { return u.parsed }

// Public returns the address without its account and its query, for logs and the history.
func (u URL) Public() string {
	return (&url.URL{Scheme: u.parsed.Scheme, Host: u.parsed.Host, Path: u.parsed.Path}).String()
}

// Network is the settings of a node that talks to a server that is no store.
type Network struct {
	CaFile               string  `doc:"A PEM file of the authorities to trust in place of the system's. Certificates are always verified."`
	Proxy                string  `secret:"true" doc:"A proxy to connect through: socks5://host:port or http://host:port, with user:password@ before the host if it wants a login."`
	TimeoutSeconds       float64 `default:"30" min:"0.01" max:"1000000" doc:"How long to wait without progress, at any stage."`
	Retries              int     `default:"2" min:"0" max:"1000" doc:"How often to try again after a network fault, or when the server says that it is busy."`
	RetryIntervalSeconds float64 `default:"1" min:"0" max:"1000000" doc:"The wait before the first retry. It doubles with each further one."`
}

// Timeout is TimeoutSeconds as a duration.
func (n *Network) Timeout() time.Duration {
	return time.Duration(n.TimeoutSeconds * float64(time.Second))
}

// Dialer returns the dialer that the settings describe.
func (n *Network) Dialer() store.Dialer { return store.Dialer{Proxy: n.Proxy, Timeout: n.Timeout()} }

// CheckProxy checks the setting Proxy.
func (n *Network) CheckProxy(c *engine.Checker) {
	if _, err := store.ParseProxy(n.Proxy); err != nil {
		c.Errorf("Proxy", "%v", err)
	}
}

// TLS returns settings that verify the server.
func (n *Network) TLS() (*tls.Config, error) {
	roots, err := store.Authorities(n.CaFile)
	return &tls.Config{MinVersion: tls.VersionTLS12, RootCAs: roots}, err
}

// Retry calls try until its error is not store.Transient, or Retries are used up.
func (n *Network) Retry(ctx context.Context, try func() error) error {
	return store.Retry(ctx, n.Retries, n.RetryIntervalSeconds, try)
}

// Fault marks a network error as transient, unless it is a refused certificate or a proxy's refusal.
func Fault(err error) error {
	if errors.As(err, new(*store.ConnectError)) {
		return err // the dialer has marked it
	}
	if errors.As(err, new(*tls.CertificateVerificationError)) {
		return fmt.Errorf("%w; if a private authority signed it, name that in CaFile", err)
	}
	return store.Transient(err)
}

// CheckHeaders checks the setting Headers.
func CheckHeaders(c *engine.Checker, headers map[string]string) {
	for name, value := range headers {
		if !httpguts.ValidHeaderFieldName(name) {
			c.Errorf("Headers", "a header's name has only letters, digits and signs such as -; give each as \"Name\": \"value\"")
		} else if !httpguts.ValidHeaderFieldValue(strings.TrimSpace(value)) {
			c.Errorf("Headers", "the value of %s holds a line break or a control character; remove it", name)
		}
	}
}

// Request is a GET, or with a Body a POST of JSON.
type Request struct {
	URL     URL
	Headers map[string]string
	Body    string
}

// Do sends a request, with retries, and passes each successful reply to read. Only a GET follows redirects.
func (n *Network) Do(ctx context.Context, r Request, read func(*http.Response) error) error {
	config, err := n.TLS()
	if err != nil {
		return err
	}
	// Without compression, the bytes are those that the server stores, and their count can be checked.
	transport := &http.Transport{Proxy: n.Dialer().EnvironmentProxy, DialContext: n.Dialer().DialContext,
		TLSClientConfig: config, ForceAttemptHTTP2: true, DisableCompression: true}
	defer transport.CloseIdleConnections()
	client := &http.Client{Transport: transport, CheckRedirect: r.redirect}
	return n.Retry(ctx, func() error { return n.attempt(ctx, client, r, read) })
}

func (n *Network) attempt(ctx context.Context, client *http.Client, r Request, read func(*http.Response) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	idleTimer := time.AfterFunc(n.Timeout(), func() {
		cancel(fmt.Errorf("the server has sent nothing for %s; if it is that slow, raise TimeoutSeconds", n.Timeout()))
	})
	defer idleTimer.Stop()
	method := http.MethodGet
	if r.Body != "" {
		method = http.MethodPost
	}
	request, err := http.NewRequestWithContext(ctx, method, r.URL.parsed.String(), strings.NewReader(r.Body))
	if err != nil {
		return withoutURL(err)
	}
	request.Header.Set("User-Agent", "flowrun")
	if r.Body != "" {
		request.Header.Set("Content-Type", "application/json")
	}
	for name, value := range r.Headers {
		request.Header.Set(name, strings.TrimSpace(value))
	}
	response, err := client.Do(request)
	if err != nil {
		return Fault(cmp.Or(context.Cause(ctx), withoutURL(err)))
	}
	defer response.Body.Close()
	if code := response.StatusCode; code/100 != 2 {
		err := fmt.Errorf("the server answered %d %s", code, http.StatusText(code))
		if code >= 500 || code == http.StatusTooManyRequests || code == http.StatusRequestTimeout {
			return store.Transient(fmt.Errorf("%w; try later, or raise Retries", err))
		}
		return fmt.Errorf("%w; check Url and Headers", err)
	}
	idleTimer.Reset(n.Timeout())
	response.Body = idleTimeoutBody{response.Body, ctx, idleTimer, n.Timeout()}
	return read(response)
}

// redirect keeps the credentials with the server that they were meant for.
func (r Request) redirect(next *http.Request, via []*http.Request) error {
	first, to := r.URL.parsed, next.URL
	if r.Body != "" || len(via) > maxRedirects || via[len(via)-1].URL.Scheme == "https" && to.Scheme != "https" {
		return http.ErrUseLastResponse
	}
	next.Header.Del("Referer") // it would hold the query
	if !strings.EqualFold(to.Host, first.Host) {
		for name := range r.Headers {
			next.Header.Del(name)
		}
	}
	return nil
}

// withoutURL takes the addresses out of the client's error.
func withoutURL(err error) error {
	if wrapper, ok := errors.AsType[*url.Error](err); ok {
		err = wrapper.Err
	}
	if strings.Contains(err.Error(), "Location header") {
		return errors.New("the server redirects to an address that is not valid; give the final address in Url")
	}
	return err
}

// idleTimeoutBody is a body that times out when it stands still.
type idleTimeoutBody struct {
	io.ReadCloser
	ctx       context.Context
	idleTimer *time.Timer
	timeout   time.Duration
}

func (w idleTimeoutBody) Read(p []byte) (int, error) {
	w.idleTimer.Reset(w.timeout)
	n, err := w.ReadCloser.Read(p)
	w.idleTimer.Stop() // a slow disk is not the server's fault
	if err != nil && !errors.Is(err, io.EOF) {
		err = store.Transient(fmt.Errorf("the reply was cut off: %w", cmp.Or(context.Cause(w.ctx), err)))
	}
	return n, err
}
