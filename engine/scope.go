package engine

import (
	"fmt"
	"slices"
	"strings"

	"github.com/flowrun/flowrun/flows"
	"github.com/flowrun/flowrun/pins"
)

// BatchMode is the setting of a node that opens a batch with [Call.Batch].
type BatchMode int

// The batch modes.
const (
	BatchAuto BatchMode = iota + 1
	BatchAlways
	BatchNever
)

// Choices implements Dropdown.
func (BatchMode) Choices() []string { return []string{"Auto", "Always", "Never"} }

const batchModeDoc = "Whether the node opens a batch. Auto opens one unless the arriving value is already in one."

// BatchScope is the setting that binds a [Consumer] to the batch of another node.
type BatchScope string

const batchScopeDoc = "The id of the node to whose batch this one is bound; by default, the innermost batch. " +
	"Behind ReadFile, that gives one output per file, and the source's id gives one per run."

// RunWide is a [Consumer] node that may ask, when it has no BatchScope, for the batch of the
// outermost source instead of the innermost batch. Where no source's batch is open on every path to
// it, it gets the run itself.
type RunWide interface {
	// SpansRun is called once, at load.
	SpansRun() bool
}

// nesting is what is known of the batches that are open when a value reaches a node.
type nesting struct {
	scopes []*node // those on every path, outermost first
	depth  int     // how many are certain to be open
}

// nestings follows the wires from some outlets and returns the nesting at each node that they reach.
func (f *flow) nestings(from []*outlet) map[*node]nesting {
	at := map[*node]nesting{}
	pass := func(o *outlet, open nesting) {
		for _, next := range o.targets {
			merged := open
			if known, ok := at[next]; ok {
				merged.depth = min(known.depth, open.depth)
				merged.scopes = slices.DeleteFunc(slices.Clone(known.scopes), func(n *node) bool { return !slices.Contains(open.scopes, n) })
			}
			at[next] = merged
		}
	}
	for _, o := range from {
		pass(o, nesting{})
	}
	for _, n := range f.nodes {
		if open, reached := at[n]; reached {
			for _, o := range n.outlets {
				pass(o, n.nestingAt(o, open))
			}
		}
	}
	return at
}

func outletsOf(nodes []*node) (outlets []*outlet) {
	for _, n := range nodes {
		outlets = append(outlets, n.outlets...)
	}
	return outlets
}

// nestingAt returns the nesting at one of n's outlets, given that at its inlet.
func (n *node) nestingAt(o *outlet, open nesting) nesting {
	switch {
	case n.kind.consumer: // it emits while its batch ends, and continues after that
		keep := len(open.scopes)
		if n.scope != nil {
			keep = slices.Index(open.scopes, n.scope) + 1
		} else if n.boundToRun {
			keep = 0
		}
		if o.AfterBatch {
			keep = max(keep-1, 0)
		}
		for _, closed := range open.scopes[keep:] {
			if *closed.mode == BatchAlways {
				open.depth--
			}
		}
		open.scopes = open.scopes[:keep]
		if keep == 0 && (o.AfterBatch || n.scope != nil || n.boundToRun) {
			open.depth = 0
		}
	case n.mode != nil && *n.mode != BatchNever && !o.AfterBatch:
		open.scopes = append(slices.Clip(open.scopes), n)
		if *n.mode == BatchAlways {
			open.depth++
		}
	}
	return open
}

// resolveScopes finds the node that each BatchScope names, and checks that its batch will be open.
func (f *flow) resolveScopes() {
	var scoped, wide []*node
	for _, n := range f.nodes {
		if n.scopeName != nil && *n.scopeName != "" {
			n.scope = find(f.nodes, string(*n.scopeName), nodeID)
			scoped = append(scoped, n)
		} else if asks, ok := n.impl.(RunWide); ok && asks.SpansRun() {
			wide = append(wide, n)
		}
	}
	for _, n := range wide { // each may change the nesting of those behind it
		if open := n.nesting(); len(open.scopes) > 0 && open.scopes[0].kind.inlet.Kind == pins.Start {
			n.scope = open.scopes[0]
		} else {
			n.boundToRun = true
		}
	}
	at := f.nestings(outletsOf(f.triggers()))
	for _, n := range scoped {
		if open, reached := at[n]; reached && !slices.Contains(open.scopes, n.scope) {
			f.report(flows.Problem{Pos: n.position("BatchScope"), Node: n.id, Setting: "BatchScope", Message: n.scopeProblem(open)})
		}
	}
}

func (n *node) scopeProblem(open nesting) string {
	remedy := "leave this setting out"
	if len(open.scopes) > 0 {
		remedy = "name one of: " + strings.Join(names(open.scopes, nodeID), ", ")
	}
	switch scope := n.scope; {
	case scope == nil:
		return fmt.Sprintf("no enabled node has the id %q; %s", *n.scopeName, remedy)
	case scope.mode == nil:
		return fmt.Sprintf("%q is a %s, which opens no batch; %s", scope.id, scope.kind.Name, remedy)
	case *scope.mode == BatchNever:
		return fmt.Sprintf("%q has BatchMode Never; change that, or %s", scope.id, remedy)
	}
	return fmt.Sprintf("the batch of %q is not open on every path to this node; %s", n.scope.id, remedy)
}

// outerBatches says which of the batches around a source's units have consumers downstream of it.
type outerBatches struct {
	innermost, run bool
	scopes         []*node
}

// outerConsumers is worked out from the wires, not from what a file happens to emit, so that a file
// that gives a run-wide output nothing still commits with it.
func (n *node) outerConsumers() *outerBatches {
	if n.outer == nil {
		n.outer = &outerBatches{}
		early := slices.DeleteFunc(slices.Clone(n.outlets), func(o *outlet) bool { return o.AfterBatch })
		for next, open := range n.flow.nestings(early) {
			switch {
			case !next.kind.consumer, next.kind.consulted:
			case next.boundToRun:
				n.outer.run = true
			case next.scope != nil && next.scope.rank <= n.rank:
				n.outer.scopes = append(n.outer.scopes, next.scope)
			case next.scope != nil:
				// A scope with BatchMode Auto means the batch that the scope's node finds itself in.
				inner := open.scopes[:slices.Index(open.scopes, next.scope)+1]
				n.outer.innermost = n.outer.innermost || !slices.ContainsFunc(inner, func(s *node) bool { return *s.mode == BatchAlways })
			case open.depth <= 0:
				n.outer.innermost = true
			}
		}
	}
	return n.outer
}
