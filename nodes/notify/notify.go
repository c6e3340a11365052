// Package notify is the Notify node.
package notify

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"strings"

	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/nodes/kit/web"
	"github.com/flowrun/flowrun/pins"
)

// Type declares the node.
var Type = engine.Processor("Notify", `Calls a webhook or sends an e-mail for each value that arrives.
A webhook gets a POST of a JSON object with text, flow, node and run. A notice is not part of any commit, so it can repeat; one that cannot be sent fails the run. Secrets are redacted from its text and subject. A dry run or a test run sends nothing.`,
	(*node).notify)

type node struct {
	Continue engine.Continue

	Message string            `doc:"The text, often an expression such as ='Orders failed: ' + Input.Message. Without it, the notice describes the value."`
	URL     web.URL           `name:"Url" secret:"true" doc:"The webhook's address, best given as =Secrets.Name. Redirects are not followed."`
	Headers map[string]string `secret:"true" doc:"For a webhook: headers to send, such as Authorization."`
	Fields  map[string]string `doc:"For a webhook: more texts for the JSON object, by their keys. They win over its own."`
	email
	web.Network
}

func (n *node) Check(c *engine.Checker) {
	n.CheckProxy(c)
	switch hook, mail := c.Given("Url"), c.Given("SmtpHost") || c.Given("To"); {
	case hook && mail:
		c.Errorf("Url", "a Notify is either a webhook or an e-mail; add a second node for the other")
	case hook:
		web.CheckHeaders(c, n.Headers)
	case mail:
		n.email.check(c)
	default:
		c.Errorf("Url", "give a webhook's Url, or SmtpHost, From and To for an e-mail")
	}
}

func (n *node) notify(c *engine.Call, in pins.Value) error {
	text := c.Redact(cmp.Or(n.Message, pins.Describe(in)))
	isHook := n.URL.Parsed() != nil
	what := "send an e-mail through " + n.SMTPHost
	if isHook {
		what = "call the webhook at " + n.URL.Parsed().Hostname()
	} else if n.SMTPHost == "" {
		return errors.New("Url gives no address; check its expression")
	}
	var err error
	switch {
	case c.Trial():
		c.Plan("%s: %s", what+n.details(isHook), text)
	case isHook:
		err = n.post(c, text)
	default:
		err = n.email.send(c, &n.Network, text)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", what, err)
	}
	return nil
}

// details is what a plan says of a notice besides its text.
func (n *node) details(isHook bool) (text string) {
	if !isHook {
		text = " to " + strings.Join(n.To, ", ")
	}
	if !isHook && n.Subject != "" {
		text += fmt.Sprintf(" about %q", n.Subject)
	}
	if isHook && len(n.Fields) > 0 {
		text = fmt.Sprintf(" with %q", n.Fields)
	}
	return text
}

func (n *node) post(c *engine.Call, text string) error {
	fields := map[string]string{"text": text, "flow": c.FlowName(), "node": c.Node(), "run": c.RunID()}
	maps.Copy(fields, n.Fields)     // not redacted, since a service may want its key here
	body, _ := json.Marshal(fields) // strings only
	return n.Do(c, web.Request{URL: n.URL, Headers: n.Headers, Body: string(body)}, func(*http.Response) error { return nil })
}
