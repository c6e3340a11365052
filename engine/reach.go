package engine

import (
	"slices"

	"github.com/flowrun/flowrun/pins"
)

// Reach is what the nodes behind a source do with its files. It is worked out at load, from the wires
// and from three methods that a node may have, each of which returns a bool:
//
//   - NeedsWholeDelivery: the node replaces what earlier runs gave it, and a part must never pass for the whole.
//   - OverwritesOneFile: every batch is written to the same name.
//   - DropsRepeatedRows: rows that the node has had before do no harm.
type Reach struct {
	// Output says that the files lead to a node that delivers something.
	Output bool
	// WholeDelivery says that an output replaces what it had with a run's files, which must therefore
	// be all of a delivery. Shared says that the files of other sources, or of other calls, go into it too.
	WholeDelivery, Shared bool
	// Rebuilds says that an output is made afresh from more than one call's new files, and that no
	// output is harmed by a repeat.
	Rebuilds bool
	// Overwriter is the id of a writer that puts all of a run's files into one output, in place of the last run's.
	Overwriter string
	// Appender is the id of an output that would double the rows it has had before, and Replacer
	// that of one that may need them again.
	Appender, Replacer string
	// DeadEnd is the id of a node whose rows or streams lead nowhere, or whose next node is disabled.
	DeadEnd string

	doubles bool // some output would show a repeat
}

// Reach tells a source what becomes of its files.
func (c *Call) Reach() Reach { return c.node.reach }

// Reach tells a source what becomes of its files.
func (c *Checker) Reach() Reach { return c.node.reach }

// findReach sets the Reach of each node that gives files.
func (f *flow) findReach() {
	feeders := map[*node][]*node{} // the sources of each output that is made afresh in every run
	for _, source := range f.nodes {
		if !slices.ContainsFunc(source.outlets, func(o *outlet) bool { return o.isSource() }) {
			continue
		}
		for _, snapshot := range followWires(source) {
			feeders[snapshot] = append(feeders[snapshot], source)
		}
	}
	for _, sources := range feeders {
		for _, source := range sources {
			reach := &source.reach
			reach.Shared = reach.Shared || len(sources) > 1 || len(source.units()) > 0
			reach.Rebuilds = (reach.Rebuilds || reach.Shared) && !reach.doubles
		}
	}
}

// isSource reports whether files enter the flow at this outlet.
func (o *outlet) isSource() bool {
	inlet := o.node.kind.inlet
	return (inlet == nil || inlet.Kind == pins.Start) && slices.Equal(o.Types, typeNames[*pins.FileInfo]())
}

// followWires sets a source's Reach, and returns the outputs that are made afresh in every run.
func followWires(source *node) (snapshots []*node) {
	type arrival struct {
		at *node
		// gathered: a consumer on the way spans the source's files. filtered: a node on the way drops repeated rows.
		gathered, filtered bool
		rows               bool // what arrives is rows, or a stream that was made of rows
	}
	reach, met := &source.reach, map[arrival]bool{}
	var visit func(arrival)
	visit = func(a arrival) {
		if met[a] {
			return
		}
		met[a] = true
		n := a.at
		whole, one, drops := n.traits()
		a.rows = a.rows || n.takesRecords
		a.gathered = a.gathered || n != source && n.outlasts(source)
		if (whole || one && a.gathered) && !slices.Contains(snapshots, n) {
			snapshots, reach.WholeDelivery, reach.Rebuilds = append(snapshots, n), reach.WholeDelivery || whole, reach.Rebuilds || !whole
		}
		if one && a.gathered {
			reach.Overwriter = n.id
		}
		if n.delivers() {
			reach.Output, reach.doubles = true, reach.doubles || !drops && !a.filtered
			if a.rows && drops {
				reach.Replacer = n.id
			} else if a.rows && !a.filtered {
				reach.Appender = n.id
			}
		} else if n.isDeadEnd() && n.flow.mindsDeadEnds() {
			reach.DeadEnd = n.id
		}
		for _, o := range n.outlets {
			for i := 0; !o.AfterBatch && i < len(o.targets); i++ {
				visit(arrival{o.targets[i], a.gathered, a.filtered || drops, a.rows})
			}
		}
	}
	visit(arrival{at: source})
	return snapshots
}

// mindsDeadEnds is false in a test run, which needs no writer, and in a flow with errors, which may be their cause.
func (f *flow) mindsDeadEnds() bool { return f.sandbox.Skip == nil && !f.problems.HasErrors() }

func (n *node) traits() (needsWholeDelivery, overwritesOneFile, dropsRepeatedRows bool) {
	whole, isWhole := n.impl.(interface{ NeedsWholeDelivery() bool })
	one, isOne := n.impl.(interface{ OverwritesOneFile() bool })
	drops, isDrops := n.impl.(interface{ DropsRepeatedRows() bool })
	return isWhole && whole.NeedsWholeDelivery(), isOne && one.OverwritesOneFile(), isDrops && drops.DropsRepeatedRows()
}

// delivers reports whether the node commits something of what reaches it.
func (n *node) delivers() bool {
	passesOn := slices.ContainsFunc(n.outlets, func(o *outlet) bool { return !o.AfterBatch })
	return n.kind.inlet != nil && n.kind.inlet.Kind == pins.Input && (len(n.kind.steps) > 0 || n.kind.consumer && !passesOn)
}

// isDeadEnd reports whether the node gives rows or streams, or led to a node that is disabled, and has
// no outlet wired. Files need not go anywhere, as a source's downloads can be the whole job.
func (n *node) isDeadEnd() (dead bool) {
	for _, o := range n.outlets {
		switch {
		case o.AfterBatch, o.Name == "Rejected":
		case o.wired():
			return false
		case o.leadsToDisabled, o.givesRows(), o.givesStreams():
			dead = true
		}
	}
	return dead
}
