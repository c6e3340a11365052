// Package web makes HTTP requests whose addresses and headers may be credentials.
package web

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/store"
)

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
			c.Errorf("Headers", "a header's name has only letters, digits and signs such as -; give its value apart from its name, without a colon")
		} else if !httpguts.ValidHeaderFieldValue(strings.TrimSpace(value)) {
			c.Errorf("Headers", "the value of %s holds a line break or a control character; remove it", name)
		}
	}
}
