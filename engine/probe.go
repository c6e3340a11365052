package engine

import (
	"context"
	"fmt"
	"reflect"

	"github.com/flowrun/flowrun/engine/host"
	"github.com/flowrun/flowrun/state"
)

// Prober is a node that needs something besides its locations, such as a database or a key.
type Prober interface {
	// Probe tries that without changing anything, and says what it found, or nothing if there was nothing
	// to try. Known is [Checker.Known]. There is no run: the call is good as a context, a log and for [PerRun].
	Probe(c *Call, known func(settings ...string) bool) (found string, err error)
}

// Probe takes the location that a node embeds for a source, and one that a setting names for a
// destination, whose folder may be missing or unreadable.
func (f *flow) Probe(ctx context.Context, saved *state.Store) (checks []host.ConnectionCheck) {
	f.connections.BeginRun(saved)
	defer f.connections.EndRun()
	for _, n := range f.nodes {
		for _, at := range n.locations {
			if at.varies {
				continue
			}
			check := host.ConnectionCheck{Node: n.id}
			place, err := f.connections.Open(at.Location.Location)
			if err == nil {
				check.URL = f.redactor.String(place.URL(""))
				check.Note, err = host.TryFolder(ctx, place.Store, at.prefix != "")
			}
			if err != nil {
				check.Error = f.redactor.String(err.Error())
			}
			checks = append(checks, check)
		}
		checks = append(checks, n.probe(ctx)...)
	}
	return checks
}

// Probes reports whether the nodes of this type are a [Prober].
func (t *NodeType) Probes() bool {
	return reflect.PointerTo(t.goType).Implements(reflect.TypeFor[Prober]())
}

func (f *flow) ProbeNode(ctx context.Context, id string) (checks []host.ConnectionCheck, isProber bool, err error) {
	source, kind := f.declared(id)
	if kind == nil || !kind.Probes() {
		return nil, false, nil
	}
	n := f.configureAlone(source, kind)
	for _, p := range f.problems {
		if _, given := n.given[p.Setting]; given && !p.Warning { // one that is still missing does not stand in the way
			return nil, true, fmt.Errorf("%s: %s", p.Setting, f.Redact(p.Message))
		}
	}
	return n.probe(ctx), true, nil
}

// probe returns the outcome of the node's [Prober], or none if it has nothing to try.
func (n *node) probe(ctx context.Context) []host.ConnectionCheck {
	prober, ok := n.impl.(Prober)
	if !ok {
		return nil
	}
	f := n.flow
	found, err := prober.Probe(&Call{Context: ctx, node: n, run: &run{flow: f}, log: f.log}, (&Checker{unknown: n.unknown}).Known)
	switch {
	case err != nil:
		return []host.ConnectionCheck{{Node: n.id, Error: f.Redact(err.Error())}}
	case found != "":
		return []host.ConnectionCheck{{Node: n.id, Note: f.Redact(found)}}
	}
	return nil
}
