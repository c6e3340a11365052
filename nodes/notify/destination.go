package notify

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"

	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/nodes/kit/web"
)

// Destination is the settings that say where notices go: those of the node, and a folder's alerts.
type Destination struct {
	URL     web.URL           `name:"Url" secret:"true" doc:"The webhook's address, best given as =Secrets.Name. Redirects are not followed."`
	Headers map[string]string `secret:"true" doc:"For a webhook: headers to send, such as Authorization."`
	Fields  map[string]string `doc:"For a webhook: more texts for the JSON object, by their keys. They win over its own."`
	email
	web.Network
}

// Notice is what is sent. Its secrets have been redacted.
type Notice struct {
	Text    string
	Subject string            // of an e-mail
	Fields  map[string]string // of a webhook's object, besides the text
}

// Check reports what is wrong with the settings.
func (d *Destination) Check(c *engine.Checker) {
	d.CheckProxy(c)
	switch hook, mail := c.Given("Url"), c.Given("SmtpHost") || c.Given("To"); {
	case hook && mail:
		c.Errorf("Url", "give either a webhook's Url or the settings of an e-mail, not both")
	case hook:
		web.CheckHeaders(c, d.Headers)
	case mail:
		d.email.check(c)
	default:
		c.Errorf("Url", "give a webhook's Url, or SmtpHost, From and To for an e-mail")
	}
}

// Send calls the webhook or sends the e-mail, with the retries that the settings ask for.
func (d *Destination) Send(ctx context.Context, notice Notice) (err error) {
	if d.URL.Parsed() != nil {
		err = d.post(ctx, notice)
	} else {
		err = d.email.send(ctx, &d.Network, notice.Subject, notice.Text)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", d.action(), err)
	}
	return nil
}

func (d *Destination) action() string {
	if hook := d.URL.Parsed(); hook != nil {
		return "call the webhook at " + hook.Hostname()
	}
	return "send an e-mail through " + d.SMTPHost
}

func (d *Destination) post(ctx context.Context, notice Notice) error {
	fields := map[string]string{"text": notice.Text}
	maps.Copy(fields, notice.Fields)
	maps.Copy(fields, d.Fields)     // not redacted, since a service may want its key here
	body, _ := json.Marshal(fields) // strings only
	return d.Do(ctx, web.Request{URL: d.URL, Headers: d.Headers, Body: string(body)}, func(*http.Response) error { return nil })
}
