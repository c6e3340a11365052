package engine

import (
	"log/slog"
	"maps"
	"path/filepath"
	"slices"
	"sync/atomic"

	"github.com/flowrun/flowrun/deadline"
	"github.com/flowrun/flowrun/engine/host"
	"github.com/flowrun/flowrun/engine/internal/connections"
	"github.com/flowrun/flowrun/expr"
	"github.com/flowrun/flowrun/flows"
	"github.com/flowrun/flowrun/state"
)

// flow implements [host.Flow].
type flow struct {
	file     *flows.Flow
	registry Registry
	options  host.Options
	sandbox  host.Sandbox // zero in a real run
	subflows host.Subflows
	caller   host.Caller // zero unless another flow runs this one

	nodes       []*node
	partitioned *node // the source that has Partitions
	deadline    *deadline.Deadline
	params      map[string]any
	secrets     map[string]string
	sources     []string // of its expressions
	problems    flows.Problems
	claims      []host.Claim
	secretNames []string // that the settings ask for, whether or not they are set
	redactor    expr.Redactor
	log         *slog.Logger
	warnings    atomic.Int64

	state       *state.Store // that of the current run
	connections connections.Cache
}

func (f *flow) Name() string              { return f.file.Name }
func (f *flow) File() *flows.Flow         { return f.file }
func (f *flow) Redact(text string) string { return f.redactor.String(text) }
func (f *flow) Disconnect()               { f.connections.Close() }

func (f *flow) TriggerNodes() (triggers []host.Trigger) {
	for _, n := range f.triggers() {
		triggers = append(triggers, host.Trigger{ID: n.id, Node: n.impl})
	}
	return triggers
}

// triggers returns the nodes that begin runs, in the order of the file.
func (f *flow) triggers() []*node {
	triggers := slices.DeleteFunc(slices.Clone(f.nodes), func(n *node) bool { return n.kind.inlet != nil })
	slices.Reverse(triggers)
	return triggers
}

// ownDir returns the flow's own folder in a data folder.
func (f *flow) ownDir(dataDir string) string {
	dir := state.Dir(dataDir, f.Name())
	if f.options.Shared == nil {
		return dir
	}
	return filepath.Join(state.ClusterDir(dataDir), filepath.Base(dir))
}

// visit opens another flow's state.
func (f *flow) visit(name string) (*state.Store, error) {
	if f.options.Shared == nil {
		return state.Visit(f.options.DataDir, name)
	}
	return f.options.Shared.Visit(name), nil
}

// CheckFlow returns what keeps [Call.RunFlow] from running a flow. It reads that flow's file.
func (c *Checker) CheckFlow(path string, params map[string]string) error {
	return c.node.flow.subflows.Check(path, params)
}

// RunFlow loads a flow from beside this one, and fires each of its [Scheduled] triggers once. That
// flow has its own state and commits. It stops, and is aborted, when this one is.
func (c *Call) RunFlow(path string, params map[string]string) error {
	f := c.run.flow
	secrets := slices.AppendSeq(slices.Clone(f.caller.Secrets), maps.Values(f.secrets))
	secrets = slices.DeleteFunc(secrets, func(secret string) bool { return f.Redact(secret) == secret })
	caller := host.Caller{Source: f.SourcePath(c.node.id), Secrets: secrets, Stop: c.run.start.Stop, Log: c.log, Ended: c.run.counts.Called.Add}
	return f.subflows.Run(c, caller, path, params)
}
