// Package notify is the Notify node.
package notify

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/pins"
)

// Type declares the node.
var Type = engine.Processor("Notify", `Calls a webhook or sends an e-mail for each value that arrives.
A webhook gets a POST of a JSON object with text, flow, node and run. Behind a Failed pin, a lasting cause gets one notice, and another only after 20 hours or after a run that succeeded. A notice is not part of any commit, so it can repeat; one that cannot be sent fails the run. Secrets are redacted from its text and subject. A dry run or a test run sends nothing.`,
	(*node).notify)

type node struct {
	Continue engine.Continue

	Message string `doc:"The text, often an expression such as ='Orders failed: ' + Input.Message. Without it, the notice describes the value."`
	Destination
}

func (n *node) Check(c *engine.Checker) {
	if c.Given("Url") && (c.Given("SmtpHost") || c.Given("To")) {
		c.Errorf("Url", "a Notify is either a webhook or an e-mail; add a second node for the other")
		return
	}
	n.Destination.Check(c)
}

func (n *node) notify(c *engine.Call, in pins.Value) error {
	text := c.Redact(cmp.Or(n.Message, pins.Describe(in)))
	if n.URL.Parsed() == nil && n.SMTPHost == "" {
		return errors.New("Url gives no address; check its expression")
	}
	if c.Trial() {
		c.Plan("%s: %s", n.action()+n.details(n.URL.Parsed() != nil), text)
		return nil
	}
	notice := Notice{Text: text, Subject: cmp.Or(c.Redact(n.Subject), c.FlowName()+": "+text),
		Fields: map[string]string{"flow": c.FlowName(), "node": c.Node(), "run": c.RunID()}}
	return c.OncePerCause(func() error { return n.Send(c, notice) })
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
