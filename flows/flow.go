// Package flows reads flow files. It checks their syntax and shape; what node types, settings and
// wires mean is for the engine to check.
package flows

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// The limits of a flow file.
const (
	MaxFileSize = 4 << 20 // bytes
	MaxNodes    = 2000
	MaxWires    = 10000
	MaxNesting  = 64 // lists and objects within each other
)

// Flow is the content of a flow file.
type Flow struct {
	File, Name                  string
	Params, Connections, Layout *Value // objects, never nil
	Nodes                       []Node
	Wires                       []Wire
	Deadline                    *Value // an object, or nil
	// SharedProblems are those of the folder's [SharedFile]. They explain a connection that is missing.
	SharedProblems Problems
	// Instances is all of the file's. Instance is the one that this flow is, if it comes from [Flow.Choose].
	Instances []Instance
	Instance  *Instance
}

// Node is one entry of a flow's Nodes.
type Node struct {
	Pos      Pos
	ID, Type string
	TypePos  Pos
	Note     string
	Disabled bool
	Settings *Value // an object, never nil
}

// Wire is one entry of a flow's Wires.
type Wire struct{ From, To End }

// End is one end of a wire. Pin is empty when the file names none.
type End struct {
	Pos       Pos
	Node, Pin string
}

// Read parses the flow file at path. See [Parse].
func Read(path string) (*Flow, Problems) {
	data, err := readLimited(path)
	if err != nil {
		if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
			err = pathErr.Err
		}
		return nil, Problems{{File: path, Message: fmt.Sprintf("cannot read the flow: %v; give the path of a flow file", err)}}
	}
	return Parse(path, data)
}

func readLimited(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(io.LimitReader(f, MaxFileSize+1))
}

// Parse reads a flow and reports all its problems, in order. Nodes and wires that are unusable are
// left out. The flow is nil only when the data is no JSON object, or is past a limit.
func Parse(file string, data []byte) (*Flow, Problems) {
	p := &parser{file: file, pos: Pos{Line: 1, Column: 1}}
	var flow *Flow
	if root := p.document(data); root != nil && p.is(root, Object, "a flow") {
		flow = p.flow(root)
	}
	p.problems.Sort()
	return flow, p.problems
}

type parser struct {
	file     string
	problems Problems
	nodeID   string // of the node being read

	text   []byte
	offset int // how far position has come
	pos    Pos // the place of offset
}

func (p *parser) report(at Pos, format string, args ...any) {
	p.problems = append(p.problems, Problem{File: p.file, Pos: at, Node: p.nodeID, Message: fmt.Sprintf(format, args...)})
}

func (p *parser) flow(root *Value) *Flow {
	nodes, wires := p.optional(root, "Nodes", List), p.optional(root, "Wires", List)
	if !p.within(nodes, MaxNodes, "nodes") || !p.within(wires, MaxWires, "wires") {
		return nil
	}
	p.onlyKeys(root, "", Keys()...)
	p.optional(root, "$schema", String)
	flow := &Flow{
		File:        p.file,
		Name:        strings.TrimSpace(p.optional(root, "Name", String).Text),
		Params:      p.optional(root, "Params", Object),
		Connections: p.optional(root, "Connections", Object),
		Layout:      p.optional(root, "Layout", Object),
		Deadline:    p.section(root, "Deadline"),
	}
	if flow.Name == "" {
		flow.Name = strings.TrimSuffix(filepath.Base(p.file), filepath.Ext(p.file))
	}
	flow.Instances = p.instances(root, flow)
	first := map[string]Pos{}
	for _, item := range nodes.Items {
		node, ok := p.node(item)
		if !ok {
			continue
		}
		if at, taken := first[fold(node.ID)]; taken {
			p.report(node.Pos, "the node on line %d already has the Id %q; give each node its own", at.Line, node.ID)
			continue
		}
		first[fold(node.ID)] = node.Pos
		flow.Nodes = append(flow.Nodes, node)
	}
	for _, item := range wires.Items {
		if wire, ok := p.wire(item); ok {
			flow.Wires = append(flow.Wires, wire)
		}
	}
	return flow
}

func (p *parser) node(v *Value) (Node, bool) {
	if !p.is(v, Object, "a node") {
		return Node{}, false
	}
	id := p.required(v, "node", "Id", "collect")
	p.nodeID = id.Text
	defer func() { p.nodeID = "" }()
	p.onlyKeys(v, "; a node's settings go inside Settings", "Id", "Type", "Settings", "Note", "Disabled")
	typ := p.required(v, "node", "Type", "CollectFiles")
	dotted := strings.Contains(id.Text, ".")
	if dotted {
		p.report(id.Pos, "an Id cannot have a dot, which in a wire sets off the pin; use - or _")
	}
	return Node{
		Pos: v.Pos, ID: id.Text, Type: typ.Text, TypePos: typ.Pos,
		Note:     p.optional(v, "Note", String).Text,
		Disabled: p.optional(v, "Disabled", Bool).Text == "true",
		Settings: p.optional(v, "Settings", Object),
	}, id.Text != "" && typ.Text != "" && !dotted
}

func (p *parser) wire(v *Value) (Wire, bool) {
	if !p.is(v, Object, "a wire") {
		return Wire{}, false
	}
	p.onlyKeys(v, "", "From", "To")
	from, fromOK := p.end(p.required(v, "wire", "From", "collect.Output"))
	to, toOK := p.end(p.required(v, "wire", "To", "read.Input"))
	return Wire{from, to}, fromOK && toOK
}

func (p *parser) end(v Value) (End, bool) {
	node, pin, dotted := strings.Cut(v.Text, ".")
	end := End{v.Pos, strings.TrimSpace(node), strings.TrimSpace(pin)}
	if dotted && (end.Node == "" || end.Pin == "") {
		p.report(v.Pos, `%q is no end of a wire; write "node" or "node.Pin"`, v.Text)
		return end, false
	}
	return end, end.Node != ""
}

// optional returns a member's value, or an empty one when it is absent, null or of the wrong kind.
func (p *parser) optional(object *Value, key string, kind Kind) *Value {
	if m := object.Get(key); m != nil && m.Value.Kind != Null && p.is(m.Value, kind, key) {
		return m.Value
	}
	return &Value{Pos: object.Pos, Kind: kind}
}

// required returns a member's trimmed text, which is empty only after a problem was reported.
func (p *parser) required(object *Value, owner, key, example string) Value {
	before := len(p.problems)
	v := *p.optional(object, key, String)
	if v.Text = strings.TrimSpace(v.Text); v.Text == "" && len(p.problems) == before {
		p.report(v.Pos, "this %s has no %s; add one, as in %q: %q", owner, key, key, example)
	}
	return v
}

func (p *parser) is(v *Value, kind Kind, what string) bool {
	if v.Kind != kind {
		p.report(v.Pos, "%s must be %s, not %s", what, kind, v.Kind)
	}
	return v.Kind == kind
}

func (p *parser) within(list *Value, limit int, what string) bool {
	if len(list.Items) > limit {
		p.report(list.Items[limit].Pos, "a flow can have at most %d %s; split it into several flows", limit, what)
	}
	return len(list.Items) <= limit
}

// onlyKeys reports the object's other keys, with the hint where they are no typing slips.
func (p *parser) onlyKeys(object *Value, hint string, known ...string) {
	for _, m := range object.Members {
		if slices.ContainsFunc(known, func(key string) bool { return strings.EqualFold(key, m.Key) }) {
			continue
		}
		message := Unknown("key", m.Key, known)
		if nearest(m.Key, known) == "" {
			message += hint
		}
		p.report(m.Pos, "%s", message)
	}
}

// Keys lists those that a flow may have, in the order in which they are written.
func Keys() []string {
	return []string{"$schema", "Name", "Params", "Instances", "Connections", "Deadline", "Nodes", "Wires", "Layout"}
}
