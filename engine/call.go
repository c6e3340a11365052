package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path"

	"github.com/flowrun/flowrun/batch"
	"github.com/flowrun/flowrun/engine/host"
	"github.com/flowrun/flowrun/expr"
	"github.com/flowrun/flowrun/pins"
)

// Call is a node's view of the current run. As a context, it ends when the run is aborted.
type Call struct {
	context.Context
	node      *node
	run       *run
	log       *slog.Logger
	tolerated tolerated
}

// Node returns the node's id.
func (c *Call) Node() string { return c.node.id }

// Log returns the node's logger, which redacts secrets. It is safe for concurrent use.
func (c *Call) Log() *slog.Logger { return c.log }

// Redact removes secrets from a text that is to be stored. It is safe for concurrent use.
func (c *Call) Redact(text string) string { return c.run.flow.redactor.String(text) }

// RunID returns the run's id.
func (c *Call) RunID() string { return c.run.counts.ID }

// Ledger is where a node stages its effects.
func (c *Call) Ledger() *batch.Ledger { return c.run.ledger.Ledger }

// PerRun returns the run's one value of type T, which starts as zero and is shared by all nodes.
func PerRun[T any](c *Call) *T {
	for _, shared := range c.run.shared {
		if value, ok := shared.(*T); ok {
			return value
		}
	}
	value := new(T)
	c.run.shared = append(c.run.shared, value)
	return value
}

// PerRunMap is [PerRun] for a map, which starts empty.
func PerRunMap[M ~map[K]V, K comparable, V any](c *Call) M {
	shared := PerRun[M](c)
	if *shared == nil {
		*shared = M{}
	}
	return *shared
}

// AtEndOfRun calls release when the run ends, whether or not it succeeds. A node may have one such call waiting.
func (c *Call) AtEndOfRun(release func()) {
	c.run.ledger.Outermost().Join(c.node.rank, releaser(release))
}

// releaser is a batch's participant that only frees something.
type releaser func()

func (r releaser) Abort() { r() }

func (r releaser) Finish() error {
	r()
	return nil
}

// File returns the current source file, or nil.
func (c *Call) File() *pins.FileInfo { return c.run.origin.file }

// Stream returns the stream that the current value was read from, or nil.
func (c *Call) Stream() *pins.FileStream { return c.run.origin.stream }

// Names returns what the tokens of a name template stand for now.
func (c *Call) Names() expr.Names {
	in := c.run.origin
	names := expr.Names{File: in.name, Source: in.name, Schema: in.schema, RunID: c.RunID(), Time: c.run.roundStart}
	if in.file != nil {
		names.Source = path.Base(in.file.RelativePath)
	}
	if dir := path.Dir(in.path); dir != "." {
		names.RelDir = dir
	}
	return names
}

// Open returns the store at a location. Connections are shared, and closed by the engine.
func (c *Call) Open(at *Location) (batch.Place, error) {
	place, err := c.run.flow.connections.Open(at.Location)
	own, _ := c.node.impl.(locator)
	if fill := c.Sampling().Fill; err == nil && fill != nil && own != nil && own.location() == at && c.node.kind.Role() == "source" {
		err = fill(place.Store)
	}
	return place, err
}

// Batch calls work in a new batch, if mode says so. The consumers bound to the batch finish when
// work succeeds, and roll back when it fails.
func (c *Call) Batch(mode BatchMode, work func() error) error {
	ledger, n := c.run.ledger, c.node
	inside := func(b *batch.Batch) error {
		n.batch = b
		return work()
	}
	defer func() { n.batch = nil }()
	if mode == BatchNever || mode == BatchAuto && ledger.InGroup() {
		return inside(ledger.Innermost())
	}
	return ledger.Within(batch.Group, inside)
}

func (c *Call) delayCommitForOuterConsumers() {
	ledger, outer := c.run.ledger, c.node.outerConsumers()
	if outer.innermost {
		ledger.CommitWith(ledger.Innermost())
	}
	if outer.run {
		ledger.CommitWith(ledger.Outermost())
	}
	for _, scope := range outer.scopes {
		if scope.batch != nil {
			ledger.CommitWith(scope.batch)
		}
	}
}

// Tolerate logs an error after which the node carries on. The run counts as failed, and the node
// fires Failed in place of Continue.
func (c *Call) Tolerate(err error) {
	err = c.node.blame(err)
	c.log.Error("carrying on after a failure", "error", err)
	c.tolerated.add(err)
	c.run.tolerated = cmp.Or(c.run.tolerated, err)
}

// Stopping returns a channel that closes when the node should take no further file, and return
// [ErrStopped]. Inside a unit it never closes, because the current file is finished first.
func (c *Call) Stopping() <-chan struct{} {
	if c.run.ledger.InUnit() {
		return nil
	}
	return c.run.start.Stop
}

// Interruptible calls work with a context that also ends when the node should stop, and then
// returns [ErrStopped]. It is for waiting and for work that can be dropped.
func (c *Call) Interruptible(work func(context.Context) error) error {
	ctx, cancel := context.WithCancelCause(c)
	defer cancel(nil)
	stopping := c.Stopping()
	go func() {
		select {
		case <-stopping:
			cancel(ErrStopped)
		case <-ctx.Done():
		}
	}()
	err := work(ctx)
	if err != nil && errors.Is(context.Cause(ctx), ErrStopped) {
		return ErrStopped
	}
	return err
}

// Progress tells observers how far the node has come. It is safe for concurrent use.
func (c *Call) Progress(progress host.Progress) {
	c.run.flow.notify(host.Event{Kind: host.NodeProgress, Node: c.node.id, Progress: progress})
}

// Status sets the line of text under the node.
func (c *Call) Status(format string, args ...any) { c.say(host.NodeStatus, format, args) }

// Plan says, in a dry run, one thing that a real run would do.
func (c *Call) Plan(format string, args ...any) { c.say(host.NodePlan, format, args) }

func (c *Call) say(kind host.EventKind, format string, args []any) {
	c.run.flow.notify(host.Event{Kind: kind, Node: c.node.id, Text: c.Redact(fmt.Sprintf(format, args...))})
}
