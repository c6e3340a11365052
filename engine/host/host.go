// Package host is the engine's API for the programs that load and run flows, such as the commands and
// the server. Most of them go through package runner, which adds state, timers and leases.
package host

import (
	"context"
	"log/slog"

	"github.com/flowrun/flowrun/deadline"
	"github.com/flowrun/flowrun/expr"
	"github.com/flowrun/flowrun/flows"
	"github.com/flowrun/flowrun/pins"
	"github.com/flowrun/flowrun/state"
)

// Options says how a flow is loaded and run.
type Options struct {
	DataDir string
	// Params override the flow's own.
	Params  map[string]string
	Secrets *expr.Secrets
	// CheckOnly makes a missing secret a warning, and warns of rows that lead nowhere. Such a flow must not run.
	CheckOnly bool
	// Log is where the flow logs, with its secrets redacted. Nil discards.
	Log *slog.Logger
	// Observe is told of each event. It must be quick, and safe for concurrent use.
	Observe func(Event)
	// Once makes nodes that repeat by themselves do their work once. A Sandbox implies it.
	Once bool
	// Sandbox, unless nil, keeps runs from changing anything real.
	Sandbox *Sandbox
	// Shared, unless nil, is the state of the cluster that the flow runs on.
	Shared state.Shared
}

// Flow is a flow that the engine has loaded. If it had errors, it can be inspected but must not run.
type Flow interface {
	Name() string
	File() *flows.Flow
	// Redact removes the flow's secrets from a text.
	Redact(text string) string
	// UsesParam reports whether the flow declares a parameter or mentions it in an expression.
	UsesParam(name string) bool
	// TriggerNodes returns the nodes that begin runs, in the order of the file.
	TriggerNodes() []Trigger
	// Sources returns the ids of the nodes that bring files into the flow, or that run flows which do.
	Sources() []string
	// SourcePath returns the path of one of the Sources.
	SourcePath(id string) SourcePath
	// Partitions returns among how many runs a cluster is to share the flow's files, or 0.
	Partitions() int
	// Deadline returns nil if the flow states none.
	Deadline() *deadline.Deadline
	// Claims returns what an instance should not share with another. A flow that is no instance has none.
	Claims() []Claim

	// Shape returns the nodes of known types by their ids, and the batches, outer ones first.
	Shape() (map[string]NodeShape, []BatchShape)
	// Locations returns those of a node, or of a group under Connections if node is empty, whatever
	// problems the rest of the flow has. It also returns the node's struct, with its settings.
	Locations(node, connection string) (locations []Location, settings any, err error)

	// Probe logs in at each location that does not depend on a run, and calls each engine.Prober.
	Probe(context.Context, *state.Store) []ConnectionCheck
	// ProbeNode calls one node's engine.Prober, whatever problems the rest of the flow has. The error is
	// for settings that allow no attempt.
	ProbeNode(ctx context.Context, node string) (checks []ConnectionCheck, isProber bool, err error)
	// Run carries out one run. Ending the context rolls it back. The caller allows one run at a time.
	Run(context.Context, *state.Store, Start) state.Run
	// PlanReplay finds the files that a request means, and says what a replay would do with each. It changes
	// nothing, and must not be called during a run.
	PlanReplay(context.Context, *state.Store, ReplayRequest) ([]*ReplayFile, error)
	// Disconnect closes the connections that the flow keeps between runs.
	Disconnect()
}

// Claim is something that a flow uses, such as the folder of its downloads.
type Claim struct {
	// Key is the same for the same thing.
	Key string
	// Clash is the problem of two flows that have it. Its message follows "they would".
	Clash flows.Problem
}

// Trigger is a node that begins runs. Node is its struct.
type Trigger struct {
	ID   string
	Node any
}

// Start is how one run begins.
type Start struct {
	// Trigger is a trigger's id. Without one, the run only finishes what the journal holds.
	Trigger string
	// File is for an engine.Receiver.
	File *pins.FileInfo
	// Replay, in place of a trigger, has these files of [Flow.PlanReplay] taken from their originals.
	Replay []*ReplayFile
	// Stop, once closed, lets the current file commit, and no further one start.
	Stop <-chan struct{}
	// Lease is for a cluster. The caller closes it.
	Lease state.Lease
}

// Subflows checks and runs the flows that another one calls, by paths relative to that one's file.
type Subflows interface {
	Check(path string, params map[string]string) error
	Run(ctx context.Context, caller Caller, path string, params map[string]string) error
}

// Caller is what a flow inherits from the node that runs it.
type Caller struct {
	Source SourcePath
	// Secrets are to be redacted, since a parameter may carry one.
	Secrets []string
	Stop    <-chan struct{}
	Log     *slog.Logger
	// Ended is told of each run of the flow that it calls.
	Ended func(state.Run)
}
