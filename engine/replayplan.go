package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/flowrun/flowrun/batch"
	"github.com/flowrun/flowrun/engine/host"
	"github.com/flowrun/flowrun/engine/internal/replay"
	"github.com/flowrun/flowrun/state"
)

// ReplayPlanner is a node that can say what a replay of a file would do to it. A node that delivers
// something and lacks this method counts as one that would get the file's data twice.
type ReplayPlanner interface {
	// PlanReplay changes nothing. There is no run: the call is good as a context, a log, and for [PerRun] and Redact.
	PlanReplay(c *Call, plan *ReplayPlan) error
}

// ReplayPlan is one node's view of a file that is about to be replayed.
type ReplayPlan struct {
	*host.ReplayFile
	// Data is the data folder, and Known is [Checker.Known].
	Data  batch.Place
	Known func(settings ...string) bool

	node    *node
	choice  *replay.Choice
	sources []string // the ids, as receipts have them, of the sources that lead to the node
}

// Say notes what the replay does.
func (p *ReplayPlan) Say(format string, args ...any) { p.add(false, format, args) }

// Ask is Say for what may double or destroy data. The replay then has to be confirmed.
func (p *ReplayPlan) Ask(format string, args ...any) { p.add(true, format, args) }

func (p *ReplayPlan) add(risk bool, format string, args []any) {
	p.Effects = append(p.Effects, host.ReplayEffect{Node: p.node.id, Text: p.node.flow.Redact(fmt.Sprintf(format, args...)), Risk: risk})
}

// Newer names a file that has come after this one, leads to the node and is not replayed with it, or returns "".
func (p *ReplayPlan) Newer() string {
	for _, source := range p.sources {
		if name := p.ifNewer(p.choice.BySource[source]); name != "" {
			return name
		}
	}
	return ""
}

// NewerAt is Newer for an output that is named after the file: it names one that has the same name, or that
// has written one of the file's outputs for which isOwn is true.
func (p *ReplayPlan) NewerAt(isOwn func(output string) bool) string {
	for _, output := range p.Delivered() {
		if name := p.ifNewer(p.choice.ByOutput[output]); name != "" && isOwn(output) {
			return name
		}
	}
	return p.ifNewer(p.choice.ByName[p.First.Name()])
}

func (p *ReplayPlan) ifNewer(other state.Receipt) string {
	if !other.Ref().IsAfter(p.First.Ref()) {
		return ""
	}
	return other.Name() + " of " + other.Time.Local().Format(time.DateTime)
}

func (f *flow) PlanReplay(ctx context.Context, saved *state.Store, request host.ReplayRequest) ([]*host.ReplayFile, error) {
	choice, err := replay.Choose(saved, request, func(r state.Receipt) bool {
		source := f.sourceOf(r.Node)
		return source != nil && (source.reach.WholeDelivery || source.reach.Overwriter != "")
	})
	if err != nil {
		return nil, err
	}
	if err := f.refreshSecrets(f.connections.Close); err != nil {
		return nil, err
	}
	f.connections.BeginRun(saved)
	defer f.connections.EndRun()
	data, err := f.connections.Find("")
	if err != nil {
		return nil, err
	}
	sources := map[*node][]string{}
	for id := range choice.BySource {
		for _, n := range f.sourceOf(id).behindFiles() {
			sources[n] = append(sources[n], id)
		}
	}
	planning := &run{flow: f}
	defer planning.closePerRun()
	for _, file := range choice.Files {
		source := f.sourceOf(file.First.Node)
		if err := f.checkReplayable(file, source); err != nil {
			file.Problem = err.Error()
			continue
		}
		file.Source = source.id
		for _, n := range append([]*node{source}, source.behindFiles()...) {
			plan := &ReplayPlan{ReplayFile: file, Data: data, Known: (&Checker{unknown: n.unknown}).Known, node: n, choice: choice, sources: sources[n]}
			if err := plan.consult(&Call{Context: ctx, node: n, run: planning, log: f.log}); err != nil {
				return nil, errors.New(f.Redact(fmt.Sprintf("node %q: %v", n.id, err)))
			}
		}
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
	}
	return choice.Files, nil
}

func (p *ReplayPlan) consult(c *Call) error {
	planner, plans := p.node.impl.(ReplayPlanner)
	switch isSource, isNew := p.node.id == p.Source, len(p.Passes) == 0; {
	case plans:
		return planner.PlanReplay(c, p)
	case isSource && p.First.Skipped && isNew:
		p.Ask("skipped this file as a duplicate, so an earlier file may have delivered its rows")
	case isSource && !p.First.Committed():
		if newer := p.ifNewer(p.choice.ByName[p.First.Name()]); newer != "" {
			p.Ask("has since taken %s, which may be this file's correction", newer)
		}
	case p.node.delivers() && isNew:
		p.Say("delivers the file's data")
	case p.node.delivers():
		p.Ask("delivers the file's data again, with new idempotency keys, so the receiver gets it twice")
	}
	return nil
}

// closePerRun closes what the planners have opened and kept with [PerRun].
func (r *run) closePerRun() {
	for _, shared := range r.shared {
		if open, ok := shared.(batch.Service); ok {
			open.Close()
		}
	}
}

func (f *flow) checkReplayable(file *host.ReplayFile, source *node) error {
	switch {
	case source == nil:
		return fmt.Errorf("it came from the node %q, which the flow no longer has; give one of its sources that Id", file.First.Node)
	case !slices.ContainsFunc(source.behindFiles(), (*node).delivers):
		return fmt.Errorf("no output is behind %s, and a replay repeats no FileAction; wire a writer to it", source.id)
	case slices.ContainsFunc(file.Passes, func(pass state.Receipt) bool { return len(pass.Pending) > 0 }):
		return errors.New("one of its outputs is still pending; have a run finish that first, or see `flowrun state pending`")
	}
	return file.First.CheckOriginal(f.options.DataDir)
}

// sourceOf returns the source that had an Id, or nil. A flow's only source may have been renamed.
func (f *flow) sourceOf(id string) *node {
	sources := slices.DeleteFunc(slices.Clone(f.nodes), func(n *node) bool { return n.fileOutlet() == nil })
	isDisabled := find(f.nodes, id, nodeID) == nil && f.hasNode(id)
	if len(sources) == 1 && !isDisabled {
		return sources[0]
	}
	return find(sources, id, nodeID)
}

// fileOutlet returns the outlet at which a source's files enter the flow, or nil.
func (n *node) fileOutlet() *outlet {
	if i := slices.IndexFunc(n.outlets, (*outlet).isSource); i >= 0 {
		return n.outlets[i]
	}
	return nil
}

// behindFiles returns the nodes that a replay of a source's files can reach. The source may be nil.
func (n *node) behindFiles() []*node {
	if n == nil {
		return nil
	}
	return reachedFrom([]*outlet{n.fileOutlet()}, func(o *outlet, to *node) bool { return !o.AfterBatch && to.kind.Role() != "source" })
}
