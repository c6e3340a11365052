package engine

import (
	"slices"

	"github.com/flowrun/flowrun/pins"
)

// Consulted declares a [Consumer] that only gives instructions: the node that feeds it reads them with
// [Consult], and does the work. So the wire does not delay that node's commits. Inlet names its pin.
func (t *NodeType) Consulted(inlet string) *NodeType {
	t.inlet.Name, t.consulted = inlet, true
	return t
}

// Targets returns those of the nodes wired to an outlet that are a T, in the order of the wires.
func Targets[T any, V pins.Value](o Output[V]) (targets []T) {
	for _, n := range o.outlet.targets {
		if target, ok := n.impl.(T); ok {
			targets = append(targets, target)
		}
	}
	return targets
}

// Downstream returns those of the nodes that the node of a [Call] or a [Checker] leads to that are a T.
func Downstream[T any](c interface{ self() *node }) (found []T) {
	for _, n := range reachedFrom(c.self().outlets, everyWire) {
		if target, ok := n.impl.(T); ok {
			found = append(found, target)
		}
	}
	return found
}

// reachedFrom returns, in the order of a run, the nodes that some outlets lead to by the wires that follow accepts.
func reachedFrom(outlets []*outlet, follow func(from *outlet, to *node) bool) (reached []*node) {
	var visit func([]*outlet)
	visit = func(outlets []*outlet) {
		for _, o := range outlets {
			for _, next := range o.targets {
				if follow(o, next) && !slices.Contains(reached, next) {
					reached = append(reached, next)
					visit(next.outlets)
				}
			}
		}
	}
	visit(outlets)
	return reached
}

func everyWire(*outlet, *node) bool { return true }

func (c *Call) self() *node    { return c.node }
func (c *Checker) self() *node { return c.node }

// TakesOnlyRejects reports whether every path to the node leads through a Rejected pin.
func (c *Call) TakesOnlyRejects() bool { return c.node.takesOnlyRejects() }

func (n *node) takesOnlyRejects() bool {
	for _, o := range n.feeds {
		if o.Name != "Rejected" && !o.node.takesOnlyRejects() {
			return false
		}
	}
	return len(n.feeds) > 0
}

// Feeders returns those of the nodes wired to the checked node's inlet that are a T.
func Feeders[T any](c *Checker) (feeders []T) {
	for _, o := range c.node.feeds {
		if feeder, ok := o.node.impl.(T); ok {
			feeders = append(feeders, feeder)
		}
	}
	return feeders
}

// Consult calls ask for each of an outlet's [Targets], with that node's call, and with its settings
// as they are for value. Nothing is emitted.
func Consult[T any, V pins.Value](o Output[V], value V, ask func(T, *Call) error) error {
	for _, n := range o.outlet.targets {
		target, ok := n.impl.(T)
		if !ok {
			continue
		}
		if err := n.evaluateSettings(value); err != nil {
			return n.blame(err)
		}
		if err := ask(target, n.call); err != nil {
			return n.blame(err)
		}
	}
	return nil
}

// Blame names the node as the origin of an error that another node will return.
func (c *Call) Blame(err error) error { return c.node.blame(err) }
