package store

import (
	"bufio"
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"golang.org/x/net/proxy"
)

// ParseProxy reads a Proxy setting, and fills in the usual port. For an empty one it returns nil.
// Its error never quotes the setting, which may hold a password.
func ParseProxy(setting string) (*url.URL, error) {
	if setting = strings.TrimSpace(setting); setting == "" {
		return nil, nil
	}
	ports := map[string]string{"http": "80", "socks5": "1080", "socks5h": "1080"}
	u, err := url.Parse(setting)
	if err != nil || ports[u.Scheme] == "" || u.Hostname() == "" || len(u.Path) > 1 || u.RawQuery+u.Fragment != "" {
		return nil, errors.New("this is no proxy's address; write socks5://host:port or http://host:port, " +
			"with user:password@ before the host if it wants a login (in a password, write %23 for #, %25 for %, %2F for / and %3F for ?)")
	}
	u.Host = net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), ports[u.Scheme]))
	return u, nil
}

// Dialer opens TCP connections, directly or through a SOCKS5 or HTTP CONNECT proxy.
type Dialer struct {
	Proxy   string        // as [ParseProxy] takes it
	Timeout time.Duration // for all that a connection needs; 0 means none
}

// Dialer returns the dialer that the location's settings describe.
func (l Location) Dialer() Dialer { return Dialer{l.Proxy, l.Timeout()} }

// EnvironmentProxy is the Proxy of an http.Transport that dials with d. HTTPS_PROXY and its kin count
// only if d has no proxy of its own.
func (d Dialer) EnvironmentProxy(r *http.Request) (*url.URL, error) {
	if d.Proxy != "" {
		return nil, nil
	}
	return http.ProxyFromEnvironment(r)
}

// DialContext returns a *net.TCPConn that leads to address. A proxy looks the host's name up itself.
// With a proxy the error is a [ConnectError], and [Transient] unless the proxy said no.
func (d Dialer) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	via, err := ParseProxy(d.Proxy)
	if err != nil {
		return nil, ConnectErrorf("Proxy: %v", err)
	}
	direct := net.Dialer{Timeout: d.Timeout}
	if via == nil {
		return direct.DialContext(ctx, network, address)
	}
	conn, err := direct.DialContext(ctx, network, via.Host)
	if err != nil {
		return nil, Transient(ConnectErrorf("cannot reach the proxy: %v; check Proxy", err))
	}
	if d.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, d.Timeout, fmt.Errorf("no answer within %v (TimeoutSeconds)", d.Timeout))
		defer cancel()
	}
	stop := context.AfterFunc(ctx, func() { conn.Close() })
	handshake := socksConnect
	if via.Scheme == "http" {
		handshake = httpConnect
	}
	err = handshake(conn, via, address)
	if !stop() {
		err = context.Cause(ctx)
	}
	if err == nil {
		return conn, nil
	}
	conn.Close()
	switch {
	case errors.Is(err, errProxyLogin):
		return nil, ConnectErrorf("the proxy %s refused the login; check the user:password@ in Proxy", via.Host)
	case errors.Is(err, errProxyForbids):
		return nil, ConnectErrorf("the proxy %s does not allow connections to %s; ask its owner to allow that host and port", via.Host, address)
	}
	return nil, Transient(ConnectErrorf("the proxy %s did not connect to %s: %v; check Proxy and the server's address", via.Host, address, err))
}

var (
	errProxyLogin   = errors.New("login refused")
	errProxyForbids = errors.New("not allowed")
)

// dialed is a proxy.Dialer whose connection is open already.
type dialed struct{ conn net.Conn }

func (d dialed) Dial(_, _ string) (net.Conn, error) { return d.conn, nil }

func socksConnect(conn net.Conn, via *url.URL, address string) error {
	var auth *proxy.Auth
	if via.User != nil {
		auth = &proxy.Auth{User: via.User.Username()}
		auth.Password, _ = via.User.Password()
	}
	socks, err := proxy.SOCKS5("tcp", via.Host, auth, dialed{conn})
	if err == nil {
		_, err = socks.Dial("tcp", address)
	}
	switch text := fmt.Sprint(errors.Unwrap(err)); { // the library has no error types
	case strings.Contains(text, "authentication"):
		return errProxyLogin
	case strings.Contains(text, "not allowed"):
		return errProxyForbids
	}
	return cmp.Or(errors.Unwrap(err), err)
}

func httpConnect(conn net.Conn, via *url.URL, address string) error {
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: address}, Host: address, Header: http.Header{}}
	if via.User != nil {
		password, _ := via.User.Password()
		request.Header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(via.User.Username()+":"+password)))
	}
	if err := request.Write(conn); err != nil {
		return err
	}
	const maxHeader = 64 << 10
	response, err := http.ReadResponse(bufio.NewReader(byteByByte{io.LimitReader(conn, maxHeader)}), request) //nolint:bodyclose // the body is the tunnel
	switch {
	case err != nil:
		return err
	case response.StatusCode/100 == 2:
		return nil
	case response.StatusCode == http.StatusProxyAuthRequired, response.StatusCode == http.StatusUnauthorized:
		return errProxyLogin
	case response.StatusCode == http.StatusForbidden:
		return errProxyForbids
	}
	return fmt.Errorf("it answered %.100q", response.Status)
}

// byteByByte keeps a buffer from reading ahead, where it would swallow the server's greeting.
type byteByByte struct{ io.Reader }

func (r byteByByte) Read(p []byte) (int, error) { return r.Reader.Read(p[:min(len(p), 1)]) }
