package engine

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/flowrun/flowrun/engine/host"
	"github.com/flowrun/flowrun/flows"
	"github.com/flowrun/flowrun/pins"
)

// wire is a wire whose ends exist and fit.
type wire struct {
	from *outlet
	to   *node
	pos  flows.Pos
}

// graphBuilder makes a flow's nodes and wires them.
type graphBuilder struct {
	*flow
	byID    map[string]*node // by lower-case id; nil for a node of an unknown type
	all     []*node
	wires   []wire
	wiredTo map[*node]bool // also by a wire that was refused, so that one mistake makes one message
}

// buildGraph leaves in f.nodes the nodes that can run, in an order in which every wire leads forward.
func (f *flow) buildGraph() {
	g := &graphBuilder{flow: f, byID: map[string]*node{}, wiredTo: map[*node]bool{}}
	for _, source := range f.file.Nodes {
		g.addNode(source)
	}
	for _, w := range f.file.Wires {
		g.addWire(w)
	}
	ordered := g.order()
	for _, n := range ordered {
		if n.kind.inlet != nil && !g.wiredTo[n] && !n.source.Disabled {
			g.problem(n.source.Pos, n.id, "nothing is wired to its %s pin, so it would never run; add a wire to it, or mark the node as Disabled", n.kind.inlet.Name)
		}
	}
	g.keepEnabled(ordered)
	g.warnOfDoubledRows()
	if len(g.byID) == len(g.all) && !slices.ContainsFunc(g.all, func(n *node) bool { return n.kind.inlet == nil }) {
		g.problem(flows.Pos{Line: 1, Column: 1}, "", "no node starts this flow; add a Timer and wire it to the first node")
	}
}

func (g *graphBuilder) problem(at flows.Pos, node, format string, args ...any) {
	g.report(flows.Problem{Pos: at, Node: node, Message: fmt.Sprintf(format, args...)})
}

func (g *graphBuilder) addNode(source flows.Node) {
	registry := g.registry
	var n *node
	if kind := registry.Node(source.Type); kind != nil {
		n = newNode(g.flow, source, kind)
		g.all = append(g.all, n)
	} else {
		g.problem(source.TypePos, source.ID, "%s", flows.Unknown("node type", source.Type, registry.Names()))
	}
	g.byID[strings.ToLower(source.ID)] = n
}

func (g *graphBuilder) end(end flows.End) *node {
	n, ok := g.byID[strings.ToLower(end.Node)]
	if !ok {
		g.problem(end.Pos, "", "%s", flows.Unknown("node", end.Node, names(g.file.Nodes, func(n flows.Node) string { return n.ID })))
	}
	return n
}

func (g *graphBuilder) addWire(w flows.Wire) {
	var from *outlet
	if n := g.end(w.From); n != nil {
		from = g.outletOf(n, w.From)
	}
	to := g.end(w.To)
	if to == nil {
		return
	}
	g.wiredTo[to] = true
	inlet := to.kind.inlet
	switch {
	case inlet == nil:
		g.problem(w.To.Pos, to.id, "a %s starts runs and has no inlet; are From and To swapped?", to.kind.Name)
	case w.To.Pin != "" && !strings.EqualFold(w.To.Pin, inlet.Name):
		g.problem(w.To.Pos, to.id, "a %s has no inlet %s; its inlet is %s", to.kind.Name, w.To.Pin, inlet.Name)
	case from == nil:
	case slices.ContainsFunc(from.Types, func(t string) bool { return !slices.Contains(inlet.Types, t) }):
		g.problem(w.To.Pos, to.id, "%s.%s gives %s, but %s.%s takes %s; %s", from.node.id, from.Name, strings.Join(from.Types, " or "),
			to.id, inlet.Name, strings.Join(inlet.Types, " or "), g.adapter(from.Types[0], inlet))
	case slices.Contains(from.targets, to):
		g.problem(w.From.Pos, to.id, "%s.%s is wired to it twice, which would double every value; remove one wire", from.node.id, from.Name)
	default:
		from.targets = append(from.targets, to)
		to.feeds = append(to.feeds, from)
		g.wires = append(g.wires, wire{from, to, w.From.Pos})
	}
}

func (g *graphBuilder) outletOf(n *node, end flows.End) *outlet {
	o := find(n.outlets, cmp.Or(end.Pin, "Output"), outletName)
	switch known := names(n.outlets, outletName); {
	case o != nil:
	case len(known) == 0:
		g.problem(end.Pos, n.id, "a %s has no outlet; are From and To swapped?", n.kind.Name)
	case end.Pin == "":
		g.problem(end.Pos, n.id, "a %s has no Output pin; name its outlet, as in \"%s.%s\"", n.kind.Name, n.id, known[0])
	default:
		g.problem(end.Pos, n.id, "%s", flows.Unknown("outlet", end.Pin, known))
	}
	return o
}

// adapter suggests the nodes that turn one type of value into what inlet takes.
func (g *graphBuilder) adapter(given string, inlet *host.Pin) string {
	type route struct{ gives, through string }
	routes := []route{{gives: given}}
	for i := 0; i < len(routes); i++ {
		for _, kind := range g.registry.Nodes {
			output := find(kind.declared().outlets, "Output", func(p host.Pin) string { return p.Name })
			if kind.consumer || kind.inlet == nil || kind.inlet.Kind != pins.Input || len(output.Types) != 1 || !slices.Contains(kind.inlet.Types, routes[i].gives) {
				continue
			}
			next := route{output.Types[0], strings.TrimPrefix(routes[i].through+" and a "+kind.Name, " and ")}
			if slices.Contains(inlet.Types, next.gives) {
				return "put " + next.through + " between them"
			}
			if !slices.ContainsFunc(routes, func(r route) bool { return r.gives == next.gives }) {
				routes = append(routes, next)
			}
		}
	}
	for _, n := range g.all {
		for _, o := range n.outlets {
			if len(o.Types) == 1 && slices.Contains(inlet.Types, o.Types[0]) && n.kind.inlet != inlet {
				return fmt.Sprintf("wire it to a pin that gives that, such as %s.%s", n.id, o.Name)
			}
		}
	}
	return "wire it to a pin that gives that"
}

// order sorts the nodes so that wires lead forward. It reports and cuts each wire that closes a loop.
func (g *graphBuilder) order() []*node {
	var ordered, trail []*node
	visited := map[*node]bool{}
	var visit func(n *node)
	visit = func(n *node) {
		visited[n] = true
		trail = append(trail, n)
		for _, o := range slices.Backward(n.outlets) {
			for _, next := range slices.Backward(slices.Clone(o.targets)) {
				if !visited[next] {
					visit(next)
				} else if i := slices.Index(trail, next); i >= 0 {
					g.cutLoop(o, next, trail[i:])
				}
			}
		}
		trail = trail[:len(trail)-1]
		ordered = append(ordered, n)
	}
	for _, n := range g.all {
		if !visited[n] {
			visit(n)
		}
	}
	slices.Reverse(ordered)
	return ordered
}

func (g *graphBuilder) cutLoop(from *outlet, to *node, loop []*node) {
	g.problem(g.positionOf(from, to), from.node.id, "this wire closes a cycle (%s -> %s); remove it, and let a Timer repeat the flow", strings.Join(names(loop, nodeID), " -> "), to.id)
	cut(from, to)
}

func (g *graphBuilder) positionOf(from *outlet, to *node) flows.Pos {
	return g.wires[slices.IndexFunc(g.wires, func(w wire) bool { return w.from == from && w.to == to })].pos
}

func cut(from *outlet, to *node) {
	from.targets = slices.DeleteFunc(from.targets, func(n *node) bool { return n == to })
	to.feeds = slices.DeleteFunc(to.feeds, func(o *outlet) bool { return o == from })
}

// keepEnabled drops the disabled nodes, and those that only they feed.
func (g *graphBuilder) keepEnabled(ordered []*node) {
	silenced := map[*node]bool{}
	for _, n := range ordered {
		if !n.source.Disabled && !silenced[n] {
			n.rank = len(g.nodes)
			g.nodes = append(g.nodes, n)
			continue
		}
		for _, o := range slices.Clone(n.feeds) {
			cut(o, n)
			o.leadsToDisabled = true
		}
		for _, o := range n.outlets {
			for _, next := range slices.Clone(o.targets) {
				cut(o, next)
				silenced[next] = len(next.feeds) == 0
			}
		}
	}
}

// inherit works out what reaches n from the nodes before it. A node whose wires were refused gets
// the benefit of the doubt.
func (n *node) inherit() {
	n.hasFile = n.kind.inlet != nil
	n.hasName = n.hasFile
	for _, o := range n.feeds {
		givesFile := slices.Equal(o.Types, typeNames[*pins.FileInfo]())
		n.hasFile = n.hasFile && (o.node.hasFile || givesFile)
		n.hasName = n.hasName && (o.node.hasName || givesFile || o.givesStreams())
		n.repeats = n.repeats || o.node.repeats
	}
}

func nodeID(n *node) string { return n.id }
