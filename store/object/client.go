package object

import (
	"bytes"
	"cmp"
	"context"
	"crypto/md5"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/flowrun/flowrun/store"
)

// requestsPerConnection is what each of MaxConnections stands for. A connection to an object store
// carries one request at a time, and the stores are made for hundreds of them.
const requestsPerConnection = 32

// maxReply bounds a reply that is read into memory. A page of a listing has a few megabytes at most.
const maxReply = 64 << 20

// Client sends each request once, cancels it when it makes no progress, and explains its failure. No error
// contains a URL, since a URL may be signed.
type Client struct {
	// Retry repeats a single request as the location's Retries say, so that one fault does not restart a whole transfer.
	Retry func(ctx context.Context, try func() error) error

	location  store.Location
	transport *http.Transport
	slots     chan struct{}
	alive     context.Context
	end       context.CancelFunc
	provider  Provider
}

// Provider is what differs between S3, Azure and GCS for a Client.
type Provider struct {
	// Sign adds the credentials to a request.
	Sign func(*http.Request) error
	// Credentials names the settings that hold them, for messages.
	Credentials string
	// MissingRight, if set, says what a request needs that was answered with 403.
	MissingRight func(*http.Request) string
}

// NewClient prepares a client. It does not connect.
func NewClient(l store.Location, env store.Env, provider Provider) (*Client, error) {
	roots, err := store.Authorities(l.CaFile)
	if err != nil {
		return nil, err
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12, RootCAs: roots, ClientSessionCache: tls.NewLRUClientSessionCache(0)}
	maxRequests := requestsPerConnection * max(l.MaxConnections, 1)
	c := &Client{Retry: env.Retry, location: l, provider: provider, slots: make(chan struct{}, maxRequests), transport: &http.Transport{
		Proxy: l.Dialer().EnvironmentProxy, DialContext: l.Dialer().DialContext,
		TLSClientConfig: config, TLSHandshakeTimeout: l.Timeout(),
		// S3 closes an idle connection after about 20 seconds, which would fail the request that meets it.
		MaxIdleConnsPerHost: maxRequests, IdleConnTimeout: 15 * time.Second, DisableCompression: true,
	}}
	c.alive, c.end = context.WithCancel(context.Background())
	return c, nil
}

// TokenClient returns a plain client, for fetching tokens.
func (c *Client) TokenClient() *http.Client {
	transport := &http.Transport{}
	c.ConfigureForTokens(transport)
	return &http.Client{Transport: transport, Timeout: c.location.Timeout()}
}

// ConfigureForTokens gives a transport the location's authorities and proxy. Only HTTPS goes through a
// proxy: plain HTTP is for this machine's metadata service, whose answer is a credential.
func (c *Client) ConfigureForTokens(transport *http.Transport) {
	transport.TLSClientConfig, transport.DisableKeepAlives = c.transport.TLSClientConfig.Clone(), true
	if roots := transport.TLSClientConfig.RootCAs; roots != nil {
		transport.TLSClientConfig.RootCAs = roots.Clone() // AWS_CA_BUNDLE adds to them
	}
	transport.Proxy = func(r *http.Request) (*url.URL, error) {
		switch {
		case r.URL.Scheme != "https":
			return nil, nil
		case c.location.Proxy != "":
			return store.ParseProxy(c.location.Proxy)
		}
		return http.ProxyFromEnvironment(r)
	}
}

func (c *Client) close() {
	c.end()
	c.transport.CloseIdleConnections()
}

// Request is one call to a store.
type Request struct {
	Method, URL string
	Query       url.Values
	Header      http.Header
	Body        []byte
	LargeBody   *io.SectionReader // in place of Body
	// ServerBytes is how many bytes the store has to copy or join before it can answer.
	ServerBytes int64
}

// minServerSpeed is the slowest copying that we wait for, in bytes a second. It lengthens the timeout.
const minServerSpeed = 10 << 20

// Open sends a request. A reply that is no success is a [*Refusal], or a fault that wraps one. The caller closes the body.
func (c *Client) Open(ctx context.Context, r Request) (*http.Response, error) {
	// The slot is free once the reply begins: a body may wait for an upload that needs a slot too.
	select {
	case c.slots <- struct{}{}:
		defer func() { <-c.slots }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if len(r.Query) > 0 {
		r.URL += "?" + strings.ReplaceAll(r.Query.Encode(), "+", "%20")
	}
	request, err := http.NewRequestWithContext(ctx, r.Method, r.URL, nil)
	if err != nil {
		return nil, errors.New("this makes no valid address; check Endpoint, Region and Bucket")
	}
	if r.Header != nil {
		request.Header = r.Header.Clone()
	}
	request.Header.Set("User-Agent", "flowrun")
	content := cmp.Or(r.LargeBody, io.NewSectionReader(bytes.NewReader(r.Body), 0, int64(len(r.Body))))
	request.ContentLength = content.Size()
	if err := c.provider.Sign(request); err != nil {
		return nil, err
	}
	w := c.startWatchdog(ctx, c.location.Timeout()+time.Duration(r.ServerBytes/minServerSpeed)*time.Second)
	if content.Size() > 0 {
		body := &requestBody{watchdog: w, content: content}
		defer body.end()
		request.Body, request.GetBody = body.open(), func() (io.ReadCloser, error) { return body.open(), nil }
	}
	reply, err := c.transport.RoundTrip(request.WithContext(w.ctx))
	if err != nil {
		defer w.end()
		return nil, w.explain(request.URL.Host, err)
	}
	w.timer.Stop()
	reply.Body = &responseBody{watchdog: w, body: reply.Body}
	if reply.StatusCode < http.StatusMultipleChoices {
		return reply, nil
	}
	defer reply.Body.Close()
	text, _ := io.ReadAll(io.LimitReader(reply.Body, 64<<10)) // the status says enough without it
	return nil, c.ErrorFrom(reply, text)
}

// Do is Open for a reply that fits in memory. The reply's body is closed.
func (c *Client) Do(ctx context.Context, r Request) (*http.Response, []byte, error) {
	reply, err := c.Open(ctx, r)
	if err != nil {
		return nil, nil, err
	}
	defer reply.Body.Close()
	body, err := io.ReadAll(io.LimitReader(reply.Body, maxReply))
	return reply, body, err
}

// MD5 returns the checksum with which a store verifies the data that it is sent.
func MD5(data []byte) string {
	sum := md5.Sum(data)
	return base64.StdEncoding.EncodeToString(sum[:])
}

// Escape writes a key as the path of a URL, leaving only slashes and unreserved characters as they are.
func Escape(key string) string {
	return strings.ReplaceAll(strings.ReplaceAll(url.QueryEscape(key), "+", "%20"), "%2F", "/")
}
