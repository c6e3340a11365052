package web

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/flowrun/flowrun/store"
)

const (
	maxRedirects = 10
	// maxRetryAfter is the longest pause that a server can ask for and have a run wait.
	maxRetryAfter = 5 * time.Minute
	maxReplyBytes = 300 // of an error's reply, that are kept
)

// Request is a GET, or with a Body a POST of JSON.
type Request struct {
	URL     URL
	Headers map[string]string
	Body    string

	// Method and Content, if given, make it another request than those.
	Method  string
	Content *io.SectionReader
}

// StatusError is a reply whose status is not 2xx.
type StatusError struct {
	Code int
	// Reply is the start of its body, which may quote a credential.
	Reply string
}

func (e *StatusError) Error() string {
	return fmt.Sprintf("the server answered %d %s", e.Code, http.StatusText(e.Code))
}

// IsBusy reports whether a status says that the same request may succeed later.
func IsBusy(code int) bool {
	return code >= 500 || code == http.StatusTooManyRequests || code == http.StatusRequestTimeout
}

// Do sends a request, with retries, and passes each successful reply to read. Only a GET follows redirects.
func (n *Network) Do(ctx context.Context, r Request, read func(*http.Response) error) error {
	client, err := n.NewClient()
	if err != nil {
		return err
	}
	defer client.Transport.CloseIdleConnections()
	return n.Retry(ctx, func() error { return client.Try(ctx, r, read) })
}

// Client keeps connections open between requests, and keeps to a server's Retry-After. It is not safe for concurrent use.
type Client struct {
	Transport *http.Transport

	timeout   time.Duration
	notBefore time.Time
}

// NewClient returns a client whose connections close by themselves once they are idle.
func (n *Network) NewClient() (*Client, error) {
	config, err := n.TLS()
	// Without compression, the bytes are those that the server stores, and their count can be checked.
	transport := &http.Transport{Proxy: n.Dialer().EnvironmentProxy, DialContext: n.Dialer().DialContext,
		TLSClientConfig: config, ForceAttemptHTTP2: true, DisableCompression: true, IdleConnTimeout: 4 * time.Second}
	return &Client{Transport: transport, timeout: n.Timeout()}, err
}

// Try sends a request once. An error that is worth a retry is store.Transient.
func (c *Client) Try(ctx context.Context, r Request, read func(*http.Response) error) error {
	if err := c.Pause(ctx); err != nil {
		return err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	idleTimer := time.AfterFunc(c.timeout, func() {
		cancel(fmt.Errorf("the server has sent nothing for %s; if it is that slow, raise TimeoutSeconds", c.timeout))
	})
	defer idleTimer.Stop()
	request, err := r.build(ctx, func() { idleTimer.Reset(c.timeout) })
	if err != nil {
		return withoutURL(err)
	}
	response, err := (&http.Client{Transport: c.Transport, CheckRedirect: r.redirect}).Do(request)
	if err != nil {
		return Fault(cmp.Or(context.Cause(ctx), withoutURL(err)))
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		return c.refusal(response)
	}
	idleTimer.Reset(c.timeout)
	response.Body = idleTimeoutBody{response.Body, ctx, idleTimer, c.timeout}
	return read(response)
}

// build makes the request. It calls progress whenever more of Content is sent.
func (r Request) build(ctx context.Context, progress func()) (*http.Request, error) {
	method := http.MethodGet
	if r.Body != "" {
		method = http.MethodPost
	}
	request, err := http.NewRequestWithContext(ctx, cmp.Or(r.Method, method), r.URL.parsed.String(), strings.NewReader(r.Body))
	if err != nil {
		return nil, err
	}
	if r.Content != nil && r.Content.Size() > 0 {
		request.ContentLength, request.GetBody = r.Content.Size(), nil
		request.Body = io.NopCloser(watchedReader{io.NewSectionReader(r.Content, 0, r.Content.Size()), progress})
	}
	request.Header.Set("User-Agent", "flowrun")
	if r.Body != "" {
		request.Header.Set("Content-Type", "application/json")
	}
	for name, value := range r.Headers {
		request.Header.Set(name, strings.TrimSpace(value))
	}
	return request, nil
}

type watchedReader struct {
	io.Reader
	progress func()
}

func (w watchedReader) Read(p []byte) (int, error) {
	w.progress()
	return w.Reader.Read(p)
}

func (c *Client) refusal(response *http.Response) error {
	reply, _ := io.ReadAll(io.LimitReader(response.Body, maxReplyBytes)) // the status is enough
	err := &StatusError{Code: response.StatusCode, Reply: string(reply)}
	if !IsBusy(err.Code) {
		return fmt.Errorf("%w; check Url and Headers", err)
	}
	c.NoteRetryAfter(response.Header)
	return store.Transient(fmt.Errorf("%w; try later, or raise Retries", err))
}

// NoteRetryAfter makes the next request wait for as long as a reply asks, in seconds or until a date.
func (c *Client) NoteRetryAfter(reply http.Header) {
	text := reply.Get("Retry-After")
	if seconds, err := strconv.ParseUint(text, 10, 32); err == nil {
		c.notBefore = time.Now().Add(time.Duration(seconds) * time.Second)
	} else if date, err := http.ParseTime(text); err == nil {
		c.notBefore = date
	}
}

// Pause waits as the last Retry-After has asked, or fails at once if that is too long for a run.
func (c *Client) Pause(ctx context.Context) error {
	wait := time.Until(c.notBefore)
	if wait > maxRetryAfter {
		return fmt.Errorf("the server is busy, and asks for no request before %s; try again then", c.notBefore.UTC().Format(time.RFC3339))
	}
	return store.Sleep(ctx, wait)
}

// redirect keeps the credentials with the server that they were meant for.
func (r Request) redirect(next *http.Request, via []*http.Request) error {
	first, to := r.URL.parsed, next.URL
	if via[0].Method != http.MethodGet || len(via) > maxRedirects || via[len(via)-1].URL.Scheme == "https" && to.Scheme != "https" {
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
