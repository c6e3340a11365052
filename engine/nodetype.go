package engine

import (
	"context"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/flowrun/flowrun/batch"
	"github.com/flowrun/flowrun/engine/host"
	"github.com/flowrun/flowrun/pins"
	"github.com/flowrun/flowrun/store"
)

// NodeType is a kind of node: what a flow file names as a node's Type.
type NodeType struct {
	Name string
	// Doc says what the node does. Its first sentence stands alone in lists.
	Doc string

	inlet     *host.Pin
	goType    reflect.Type
	bind      func(impl any, n *node) handler
	consumer  bool
	consulted bool
	isService bool
	steps     []func() batch.Step
	declared  func() *declaration
}

// handler does a node's work on one arriving value.
type handler func(c *Call, in pins.Value) error

// Processor declares a node that works on each value arriving at its Input pin. In decides which
// wires fit: one type of value, or an interface such as pins.File or pins.Value.
func Processor[N any, In pins.Value](name, doc string, process func(*N, *Call, In) error) *NodeType {
	return define[N](name, doc, inletOf[In](pins.Input), func(impl any, _ *node) handler {
		n := impl.(*N)
		return func(c *Call, in pins.Value) error { return process(n, c, in.(In)) }
	})
}

// Source declares a node that any value at its Start pin sets off.
func Source[N any](name, doc string, run func(*N, *Call) error) *NodeType {
	return define[N](name, doc, inletOf[pins.Value](pins.Start), ignoringInput(run))
}

// Trigger declares a node with no inlet, whose method begins a run. One that also implements
// [Scheduled] decides when that happens.
func Trigger[N any](name, doc string, begin func(*N, *Call) error) *NodeType {
	return define[N](name, doc, nil, ignoringInput(begin))
}

// Scheduled is a trigger that starts runs by itself.
type Scheduled interface {
	// Repeats reports whether the settings give a schedule at all.
	Repeats() bool
	// Watch calls fire whenever a run is due, until ctx ends. Fire returns when the run has.
	Watch(ctx context.Context, fire func())
}

// Receiver is a trigger whose runs begin with a file from outside, which [Call.Received] gives it.
type Receiver interface{ ReceivesFiles() }

// Received returns the file with which the run began, or nil.
func (c *Call) Received() *pins.FileInfo { return c.run.start.File }

func ignoringInput[N any](run func(*N, *Call) error) func(any, *node) handler {
	return func(impl any, _ *node) handler {
		n := impl.(*N)
		return func(c *Call, _ pins.Value) error { return run(n, c) }
	}
}

func define[N any](name, doc string, inlet *host.Pin, bind func(any, *node) handler) *NodeType {
	t := &NodeType{Name: name, Doc: doc, inlet: inlet, goType: reflect.TypeFor[N](), bind: bind}
	t.declared = sync.OnceValue(func() *declaration { return declare(t.goType) })
	return t
}

// WithSteps names the kinds of step that the node commits, so that they can be read back from the
// journal. Each function makes an empty step.
func (t *NodeType) WithSteps(kinds ...func() batch.Step) *NodeType {
	t.steps = append(t.steps, kinds...)
	return t
}

// Summary is the first sentence of Doc.
func (t *NodeType) Summary() string {
	flat := strings.Join(strings.Fields(t.Doc), " ")
	if first, _, more := strings.Cut(flat, ". "); more {
		return first + "."
	}
	return flat
}

// Pins lists the node's inlet, if it has one, and then its outlets.
func (t *NodeType) Pins() []host.Pin {
	if t.inlet == nil {
		return t.declared().outlets
	}
	return append([]host.Pin{*t.inlet}, t.declared().outlets...)
}

// Settings lists the node's settings in the order of their declaration.
func (t *NodeType) Settings() []Setting { return t.declared().settings }

// Registry is what a program can run: its node types, and the drivers of its stores.
type Registry struct {
	Nodes   []*NodeType
	Drivers store.Drivers
}

// With returns a registry that also has these node types, in place of any with the same names.
func (r Registry) With(types ...*NodeType) Registry {
	r.Nodes = slices.DeleteFunc(slices.Clone(r.Nodes), func(t *NodeType) bool { return Registry{Nodes: types}.Node(t.Name) != nil })
	r.Nodes = append(r.Nodes, types...)
	return r
}

// Node finds a node type by its name in any letter case, or returns nil.
func (r Registry) Node(name string) *NodeType {
	return find(r.Nodes, name, func(t *NodeType) string { return t.Name })
}

// Names lists the names of the node types.
func (r Registry) Names() []string { return names(r.Nodes, func(t *NodeType) string { return t.Name }) }

func (r Registry) stepKinds() map[string]func() batch.Step {
	kinds := map[string]func() batch.Step{}
	for _, t := range r.Nodes {
		for _, newStep := range t.steps {
			kinds[newStep().Kind()] = newStep
		}
	}
	return kinds
}

// find returns the item with this name in any letter case, or the zero value.
func find[T any](items []T, name string, nameOf func(T) string) (found T) {
	if i := slices.IndexFunc(items, func(item T) bool { return strings.EqualFold(nameOf(item), name) }); i >= 0 {
		found = items[i]
	}
	return found
}

func names[T any](items []T, nameOf func(T) string) []string {
	list := make([]string, len(items))
	for i, item := range items {
		list[i] = nameOf(item)
	}
	return list
}
