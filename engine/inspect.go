package engine

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/flowrun/flowrun/engine/host"
	"github.com/flowrun/flowrun/flows"
	"github.com/flowrun/flowrun/pins"
)

// Role says how a type of node takes part in a run: as a trigger, a source, a processor or a consumer.
func (t *NodeType) Role() string {
	switch {
	case t.inlet == nil:
		return "trigger"
	case t.consumer:
		return "consumer"
	case t.inlet.Kind == pins.Start:
		return "source"
	}
	return "processor"
}

// Hides reports whether a literal given for the setting holds a secret. A database's URL does only
// if it has a password.
func (s Setting) Hides(text string) bool {
	if !s.Secret || text == "" {
		return false
	}
	value := reflect.New(s.goType)
	partly, ok := value.Interface().(interface{ Secrets() []string })
	return !ok || setScalar(&s, text, value.Elem()) != nil || strings.Join(partly.Secrets(), "") != ""
}

func (f *flow) Shape() (nodes map[string]host.NodeShape, batches []host.BatchShape) {
	nodes = map[string]host.NodeShape{}
	for _, source := range f.file.Nodes {
		if kind := f.registry.Node(source.Type); kind != nil {
			nodes[source.ID] = host.NodeShape{Pins: kind.pinsFor(source.Settings)}
		}
	}
	starts := outletsOf(slices.DeleteFunc(slices.Clone(f.nodes), func(n *node) bool { return len(n.feeds) > 0 }))
	at, opened := f.nestings(starts), map[*node]int{}
	for _, n := range f.nodes {
		shape, innermost := nodes[n.id], ""
		for _, scope := range n.worksIn(at[n]) {
			if i, opens := opened[scope]; opens {
				innermost, batches[i].Members = scope.id, append(batches[i].Members, n.id)
			}
		}
		shape.Enabled, shape.Implied = true, n.implied
		if n.kind.consumer {
			shape.Batch = innermost
		} else if n.mode != nil && (*n.mode == BatchAlways || *n.mode == BatchAuto && innermost == "") {
			opened[n], batches = len(batches), append(batches, host.BatchShape{Node: n.id, Parent: innermost, Members: []string{n.id}})
		}
		nodes[n.id] = shape
	}
	return nodes, batches
}

// worksIn returns the scopes around a node's work, given the nesting at its inlet.
func (n *node) worksIn(open nesting) []*node {
	if i := slices.Index(open.scopes, n.scope); i >= 0 {
		return open.scopes[:i+1]
	} else if n.boundToRun {
		return nil
	}
	return open.scopes
}

func (f *flow) Locations(id, connection string) (locations []host.Location, settings any, err error) {
	source, kind := f.declared(id)
	if id == "" {
		kind = Source[struct{ Location }]("Connection", "", nil)
		source.Settings = &flows.Value{Kind: flows.Object, Members: []flows.Member{{Key: "Connection", Value: &flows.Value{Kind: flows.String, Text: connection}}}}
	}
	if kind == nil {
		return nil, nil, fmt.Errorf("the flow has no node %q of a known type", id)
	}
	n := f.configureAlone(source, kind)
	for _, at := range n.locations {
		found := host.Location{Location: at.Location.Location, Setting: strings.TrimSuffix(at.prefix, "."), Faults: map[string]string{}}
		for _, name := range at.computed {
			if slices.ContainsFunc(n.varying, func(v field) bool { return v.name == at.prefix+name || v.name == found.Setting && at.varies }) {
				found.Faults[name] = "its value is known only in a run, so try the flow with a test run"
			}
		}
		for _, p := range f.problems {
			if name, ok := strings.CutPrefix(p.Setting, at.prefix); ok && !p.Warning && find(locationSettings(), name, settingName).Name != "" {
				found.Faults[name] = f.Redact(p.Message)
			}
		}
		locations = append(locations, found)
	}
	return locations, n.impl, nil
}

// declared returns a node as the file has it, and its type, which is nil if either is unknown.
func (f *flow) declared(id string) (flows.Node, *NodeType) {
	source := find(f.file.Nodes, id, func(n flows.Node) string { return n.ID })
	return source, f.registry.Node(source.Type)
}

// configureAlone makes a node without its wires, and leaves only its problems in f.problems.
func (f *flow) configureAlone(source flows.Node, kind *NodeType) *node {
	n := newNode(f, source, kind)
	n.hasFile, n.hasName, f.problems = true, true, nil
	n.configure()
	n.check(n.unknown, f.report)
	return n
}
