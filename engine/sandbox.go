package engine

import (
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/flowrun/flowrun/engine/host"
	"github.com/flowrun/flowrun/pins"
)

// Trial reports whether this is a dry run, a test run or a flow test. The engine keeps the ledger and
// the stores harmless, so only a node that acts on the world in some other way needs to ask.
func (c *Call) Trial() bool { return c.run.flow.options.Sandbox != nil }

// Sampling tells a source how to take its files in a trial. Package source asks for the nodes that embed it.
func (c *Call) Sampling() host.Sampling {
	f := c.run.flow
	if f.sandbox.Sampling == nil {
		return host.Sampling{}
	}
	return f.sandbox.Sampling(f.SourcePath(c.node.id))
}

// Now returns the time, which stands still in a flow test.
func (c *Call) Now() time.Time { return c.run.flow.now() }

func (f *flow) now() time.Time {
	if f.sandbox.Now.IsZero() {
		return time.Now()
	}
	return f.sandbox.Now
}

func (f *flow) newRunID() string {
	if f.sandbox.NewRunID != nil {
		return f.sandbox.NewRunID()
	}
	return uuid.Must(uuid.NewV7()).String()
}

// Show lets a test run display rows that pass no pin, such as a table that the node consults.
func (c *Call) Show(name string, rows *pins.Records) {
	if tap := c.run.flow.sandbox.Tap; tap != nil {
		tap(c.node.id, name, rows, nil)
	}
}

// Rehearser is a writer that can find faults in a test run, which otherwise leaves it out.
type Rehearser interface {
	// Rehearse refuses the rows that a run would, as far as it can tell without reaching its destination.
	Rehearse(*Call, *pins.Records) error
}

// skipIfSandboxed replaces the work of a node that the sandbox leaves out by a note, given once.
func (n *node) skipIfSandboxed() {
	skip := n.flow.sandbox.Skip
	hasOutput := slices.ContainsFunc(n.outlets, func(o *outlet) bool { return !o.AfterBatch })
	if skip == nil || hasOutput || !skip(n.kind.Name) {
		return
	}
	said := false
	rehearser, _ := n.impl.(Rehearser)
	n.impl = nil // so that no other node can consult it either
	n.handle = func(c *Call, in pins.Value) error {
		if !said {
			c.Plan("this %s would act on what reaches it; a test run leaves it out", n.kind.Name)
		}
		said = true
		rows, isRows := in.(*pins.Records)
		if rehearser == nil || !isRows {
			return nil
		}
		if err := n.evaluateSettings(in); err != nil {
			return err
		}
		return rehearser.Rehearse(c, rows)
	}
}

func (f *flow) Sources() (ids []string) {
	for _, n := range f.nodes {
		if _, receives := n.impl.(Receiver); receives || n.kind.Role() == "source" {
			ids = append(ids, n.id)
		}
	}
	slices.Sort(ids)
	return ids
}

func (f *flow) SourcePath(id string) host.SourcePath {
	if len(f.Sources()) == 1 {
		return f.caller.Source
	}
	return append(slices.Clip(f.caller.Source), id)
}
