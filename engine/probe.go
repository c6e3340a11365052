package engine

import (
	"context"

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
		if prober, ok := n.impl.(Prober); ok {
			call := &Call{Context: ctx, node: n, run: &run{flow: f}, log: f.log}
			if found, err := prober.Probe(call, (&Checker{unknown: n.unknown}).Known); err != nil {
				checks = append(checks, host.ConnectionCheck{Node: n.id, Error: f.redactor.String(err.Error())})
			} else if found != "" {
				checks = append(checks, host.ConnectionCheck{Node: n.id, Note: f.redactor.String(found)})
			}
		}
	}
	return checks
}
