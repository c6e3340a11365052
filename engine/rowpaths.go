package engine

import (
	"fmt"
	"slices"

	"github.com/flowrun/flowrun/flows"
	"github.com/flowrun/flowrun/pins"
)

// warnOfDoubledRows reports each outlet whose rows can reach one output by two of its wires. A node's
// different outlets are no such case, as they share its rows out.
func (g *graphBuilder) warnOfDoubledRows() {
	for _, n := range g.nodes {
		for _, o := range n.outlets {
			if o.givesRows() && len(o.targets) > 1 {
				g.warnIfBranchesMeet(o)
			}
		}
	}
}

func (g *graphBuilder) warnIfBranchesMeet(fork *outlet) {
	enteredBy := map[*node]*node{} // for each output, the first node of a branch that leads to it
	// In the order of the flow, a wire that passes another branch by comes last, and so gets the blame.
	for _, branch := range slices.SortedFunc(slices.Values(fork.targets), func(a, b *node) int { return a.rank - b.rank }) {
		for _, output := range branch.outputsOfRows() {
			other := enteredBy[output]
			if other == nil {
				enteredBy[output] = branch
				continue
			}
			g.report(flows.Problem{Pos: g.positionOf(fork, branch), Node: output.id, Warning: true, Message: fmt.Sprintf(
				"the rows of %s.%s can reach it twice, by the wires to %s and to %s; remove one, or share the rows out with a Route",
				fork.node.id, fork.Name, other.id, branch.id)})
			return
		}
	}
}

// outputsOfRows returns the nodes that deliver the rows that enter n.
func (n *node) outputsOfRows() []*node {
	behind := reachedFrom(n.outlets, func(o *outlet, _ *node) bool { return o.givesRows() || o.givesStreams() })
	return slices.DeleteFunc(append([]*node{n}, behind...), func(n *node) bool { return !n.delivers() })
}

// warnOfDroppedRows tells whoever checks a flow of rows that lead nowhere. Rejected rows fail their
// file instead, and a Route's Other is how rows are left out on purpose.
func (f *flow) warnOfDroppedRows() {
	if !f.options.CheckOnly || !f.mindsDeadEnds() {
		return
	}
	for _, n := range f.nodes {
		for _, o := range n.outlets {
			if o.givesRows() && !o.wired() && !o.leadsToDisabled && o.Name != "Rejected" && o.Name != "Other" {
				f.report(flows.Problem{Pos: n.source.Pos, Node: n.id, Warning: true,
					Message: fmt.Sprintf("nothing is wired to its outlet %s, so those rows are dropped; wire it to a writer", o.Name)})
			}
		}
	}
}

func (o *outlet) givesRows() bool { return slices.Equal(o.Types, typeNames[*pins.Records]()) }

func (o *outlet) givesStreams() bool { return slices.Equal(o.Types, typeNames[*pins.FileStream]()) }
