// Package sendhttp is the SendHttp node.
package sendhttp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"path"
	"strings"

	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/formats"
	"github.com/flowrun/flowrun/formats/json"
	"github.com/flowrun/flowrun/nodes/kit/deliver"
	"github.com/flowrun/flowrun/nodes/kit/web"
	"github.com/flowrun/flowrun/pins"
	"github.com/flowrun/flowrun/store"
)

// Type declares the node.
var Type = deliver.Node[node, pins.Value]("SendHttp", `Posts each stream, or rows in batches, to a web service, as a step of the commit.
A request that is repeated, also after a crash, has the same bytes and the same Idempotency-Key. So the data takes effect exactly once only if the receiver honours that key; otherwise it can arrive twice. `+
	`The answers 408, 429 and 5xx are retried, with the pause that Retry-After asks for. Any other 4xx fails the file, except that a refused login stops the run. A dry run or a test run sends nothing.`)

type node struct {
	Continue engine.Continue

	URL            web.URL           `name:"Url" required:"true" secret:"true" doc:"Where to send. Redirects are not followed."`
	Method         method            `default:"POST" doc:"The request's method."`
	Headers        map[string]string `secret:"true" doc:"Headers to send, such as Authorization. By default, Content-Type follows Format, or the ending of a stream's name."`
	Format         format            `default:"Json" doc:"How rows are sent: as a list of objects, or one object on each line. For another format, put an Encode before this node."`
	RowsPerRequest int               `default:"1000" min:"0" doc:"The most rows in one request. With 0, each file's rows go in one."`
	OAuth          *clientLogin      `doc:"Log in with OAuth 2 client credentials."`
	web.Network

	client    *web.Client
	clientFor web.Network // the settings that it was made with, which a new secret may change
}

type method int

// Choices names the methods, from number 1.
func (method) Choices() []string { return []string{http.MethodPost, http.MethodPut, http.MethodPatch} }

type format int

const (
	jsonList format = iota + 1
	jsonLines
)

// Choices names the formats, from number 1.
func (format) Choices() []string { return []string{"Json", "JsonLines"} }

const keyHeader = "Idempotency-Key"

// Check applies the rules between the settings.
func (n *node) Check(c *engine.Checker) {
	n.CheckProxy(c)
	web.CheckHeaders(c, n.Headers)
	for name := range n.Headers {
		if strings.EqualFold(name, keyHeader) {
			c.Errorf("Headers", "each request gets an %s of its own; remove this header", keyHeader)
		} else if strings.EqualFold(name, "Authorization") && n.OAuth != nil {
			c.Errorf("Headers", "OAuth sets the header Authorization; remove one of the two")
		}
	}
}

// String names the receiver. The path is left out, since a webhook's is a credential.
func (n *node) String() string { return n.URL.Parsed().Scheme + "://" + n.URL.Parsed().Host }

// RowsPerDelivery implements deliver.RowFormat.
func (n *node) RowsPerDelivery() int { return n.RowsPerRequest }

// NewEncoder implements deliver.RowFormat.
func (n *node) NewEncoder(w io.Writer) formats.Encoder {
	if n.Format == jsonLines {
		return json.NewLinesEncoder(w)
	}
	return json.NewEncoder(w)
}

// Deliver implements deliver.Deliverer.
func (n *node) Deliver(ctx context.Context, d *deliver.Delivery) error {
	if n.client == nil || n.clientFor != n.Network {
		client, err := n.NewClient()
		if err != nil {
			return err
		}
		n.client, n.clientFor = client, n.Network
	}
	request := web.Request{URL: n.URL, Method: n.Method.Choices()[n.Method-1], Headers: n.headers(d), Content: d.Body}
	mayHaveArrived := d.MayBeDone
	return n.Retry(ctx, func() error {
		err := n.send(ctx, request)
		status, answered := errors.AsType[*web.StatusError](err)
		if !answered {
			mayHaveArrived = true
			return err
		}
		err = n.explain(status, mayHaveArrived)
		mayHaveArrived = mayHaveArrived || status.Code >= http.StatusInternalServerError // a gateway's, say
		return err
	})
}

// send makes one attempt, and a second one if the token has been revoked or has run out early.
func (n *node) send(ctx context.Context, request web.Request) error {
	if n.OAuth == nil {
		return n.client.Try(ctx, request, drain)
	}
	for {
		isFresh, err := n.OAuth.refresh(ctx, n.client, n.Timeout())
		if err != nil {
			return err
		}
		request.Headers["Authorization"] = "Bearer " + n.OAuth.token.AccessToken
		err = n.client.Try(ctx, request, drain)
		if status, ok := errors.AsType[*web.StatusError](err); !ok || status.Code != http.StatusUnauthorized || isFresh {
			return err
		}
		n.OAuth.token = nil
	}
}

// drain reads a short reply to its end, so that the connection serves the next request.
func drain(reply *http.Response) error {
	_, _ = io.CopyN(io.Discard, reply.Body, 1<<20) // the status has said that the data arrived
	return nil
}

// explain decides who is to blame for a status: the moment, the settings or the data.
func (n *node) explain(status *web.StatusError, mayHaveArrived bool) error {
	switch code := status.Code; {
	case web.IsBusy(code):
		return store.Transient(fmt.Errorf("%w; try later, or raise Retries", status))
	case code == http.StatusUnauthorized, code == http.StatusProxyAuthRequired:
		return fmt.Errorf("%w; check the credentials in Headers, OAuth or Proxy", status)
	case code/100 != 4:
		return fmt.Errorf("%w; give the final address in Url", status)
	case code == http.StatusConflict && mayHaveArrived:
		// That is how a receiver says that the key's first request is still under way. If the file
		// failed now, its retry would bring the same data under a new key.
		return store.Transient(fmt.Errorf("%w to a request that it may already have; if it has the data, give the step up with flowrun state abandon", status))
	}
	reply := strings.Join(strings.Fields(status.Reply), " ")
	if reply == "" || n.OAuth != nil && n.OAuth.isQuotedIn(reply) {
		return pins.BadFile(fmt.Errorf("%w; correct the data, or check Url and Headers", status))
	}
	return pins.BadFile(fmt.Errorf("%w: %q; correct the data, or check Url and Headers", status, reply))
}

// contentTypes is fixed, since the system's own table differs from machine to machine.
var contentTypes = map[string]string{
	".csv": "text/csv", ".txt": "text/plain", ".json": "application/json", ".jsonl": "application/x-ndjson", ".ndjson": "application/x-ndjson",
	".xml": "application/xml", ".zip": "application/zip", ".pdf": "application/pdf",
}

func (n *node) headers(d *deliver.Delivery) map[string]string {
	headers := map[string]string{keyHeader: d.Key}
	ending := map[format]string{jsonList: ".json", jsonLines: ".jsonl"}[n.Format]
	if d.Rows == 0 {
		ending = strings.ToLower(path.Ext(d.Names.File))
		headers["Content-Disposition"] = mime.FormatMediaType("attachment", map[string]string{"filename": d.Names.File})
	}
	headers["Content-Type"] = cmp.Or(contentTypes[ending], "application/octet-stream")
	for name, value := range n.Headers {
		headers[http.CanonicalHeaderKey(name)] = value
	}
	return headers
}
