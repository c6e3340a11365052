package engine

import (
	"slices"
)

// FlowName returns the name of the flow.
func (c *Call) FlowName() string { return c.run.flow.Name() }

// FlowFile returns the path of the flow's file.
func (c *Call) FlowFile() string { return c.run.flow.file.File }

// Once reports whether a node that repeats by itself is to do its work only once.
func (c *Call) Once() bool { return c.run.flow.options.Once || c.Trial() }

// Round calls work as if it were a run of its own, so that a node can repeat it for ever: pending
// steps are tried first, it commits by itself, and it has its own time and [PerRun] values.
// No batch may be open; see [Checker.InBatch].
func (c *Call) Round(work func() error) error {
	r := c.run
	shared, start := r.shared, r.roundStart
	defer func() { r.shared, r.roundStart = shared, start }()
	r.shared, r.roundStart = nil, c.Now()
	err := r.ledger.Retry()
	if err == nil {
		err = r.ledger.CommitSeparately(work)
	}
	if err == nil { // a run that never ends would otherwise never report it
		err = r.ledger.Undelivered()
	}
	if err != nil {
		return err
	}
	return r.saveFailures(append(r.ledger.TakeNotes(), r.counts.Change())...)
}

// InUnit reports whether a source file's unit can be open, and so not yet committed, when the node is called.
func (c *Checker) InUnit() bool { return len(c.node.units()) > 0 }

// InBatch reports whether some other node's batch is open when the node is called.
func (c *Checker) InBatch() bool { return len(c.node.nesting().scopes) > 0 }

func (n *node) nesting() nesting { return n.flow.nestings(outletsOf(n.flow.triggers()))[n] }

// units returns the sources whose unit can be open when a value reaches n.
func (n *node) units() []*node {
	if n.inUnits != nil {
		return n.inUnits
	}
	n.inUnits = []*node{}
	for _, o := range n.feeds {
		from, sources := o.node, slices.Clip(o.node.units())
		if o.isSource() {
			sources = append(sources, from)
		}
		for _, source := range sources {
			if !from.outlasts(source) && !slices.Contains(n.inUnits, source) {
				n.inUnits = append(n.inUnits, source)
			}
		}
	}
	return n.inUnits
}

// outlasts reports whether n is a consumer whose batch ends only after the units of source have.
func (n *node) outlasts(source *node) bool {
	if !n.kind.consumer || n.boundToRun {
		return n.boundToRun
	}
	scopes := n.nesting().scopes
	if n.scope != nil {
		scopes = scopes[:slices.Index(scopes, n.scope)+1]
	}
	for len(scopes) > 1 && *scopes[len(scopes)-1].mode == BatchAuto { // it opens none inside another
		scopes = scopes[:len(scopes)-1]
	}
	return len(scopes) > 0 && scopes[len(scopes)-1].rank <= source.rank
}
