package engine

import (
	"reflect"
	"slices"

	"github.com/flowrun/flowrun/engine/host"
	"github.com/flowrun/flowrun/pins"
)

func inletOf[In pins.Value](kind pins.Kind) *host.Pin {
	name := map[pins.Kind]string{pins.Start: "Start", pins.Input: "Input"}[kind]
	return &host.Pin{Name: name, Kind: kind, Types: typeNames[In]()}
}

func typeNames[T pins.Value]() (names []string) {
	for _, value := range pins.All() {
		if _, ok := value.(T); ok {
			names = append(names, value.TypeName())
		}
	}
	return names
}

// outlet is a loaded node's outlet, with the nodes that it feeds in the order of their wires.
type outlet struct {
	host.Pin
	node    *node
	targets []*node
	// leadsToDisabled says that a wire from it was cut, because its target is disabled.
	leadsToDisabled bool
}

// outletField is a node's field that is an outlet.
type outletField interface {
	describe() host.Pin
	attach(*outlet)
}

var outletFieldType = reflect.TypeFor[outletField]()

// Output is an outlet for values of type T.
type Output[T pins.Value] struct{ outlet *outlet }

// Emit hands value to each wired node in turn, and returns when they have, with the first error.
// A node returns that error as it is.
func (o Output[T]) Emit(value T) error { return o.outlet.emit(value) }

// Wired reports whether anything listens.
func (o Output[T]) Wired() bool { return len(o.outlet.targets) > 0 }

// FeedsOnlyDecoders reports whether all that listen make rows of a stream, and leave a failure to this node.
// Nothing then sees its Size, and an error takes back all that came of its rows.
func (o Output[T]) FeedsOnlyDecoders() bool {
	return o.outlet.feedsOnly(func(n *node) bool { return n.kind.inlet.Kind == pins.Input && !n.kind.consumer && !n.mayActAtOnce() })
}

// feedsOnly reports whether all that listen fit, and neither a tap nor an expression of theirs sees what arrives.
func (o *outlet) feedsOnly(fits func(*node) bool) bool {
	return o.node.call.run.flow.sandbox.Tap == nil && !slices.ContainsFunc(o.targets, func(n *node) bool { return len(n.varying) > 0 || !fits(n) })
}

// mayActAtOnce reports whether a value can have an effect before its batch ends, as a notice does.
// It cannot if it only becomes rows, and those reach only consumers.
func (n *node) mayActAtOnce() bool {
	if n.kind.consumer {
		return false
	}
	leadsToAction := func(o *outlet) bool { return slices.ContainsFunc(o.targets, (*node).mayActAtOnce) }
	return n.failed.wired() || !slices.ContainsFunc(n.outlets, (*outlet).givesRows) || slices.ContainsFunc(n.outlets, leadsToAction)
}

// FeedsOnlyFixedConsumers reports whether all that listen are consumers with no expression on what arrives.
// Nothing then sees the Size of a stream.
func (o Output[T]) FeedsOnlyFixedConsumers() bool {
	return o.outlet.feedsOnly(func(n *node) bool { return n.kind.consumer })
}

func (*Output[T]) describe() host.Pin     { return host.Pin{Kind: pins.Output, Types: typeNames[T]()} }
func (o *Output[T]) attach(wired *outlet) { o.outlet = wired }

// Continue is an outlet that the engine fires once the node's work is done, and never after an
// error: inside a unit when the work is staged, and otherwise when it is published.
type Continue struct{}

func (*Continue) describe() host.Pin {
	return host.Pin{Kind: pins.Continue, Types: typeNames[pins.NoInputData](), AfterBatch: true,
		Doc: "Fires once, when the node's work is done. Never after an error."}
}

func (*Continue) attach(wired *outlet) { wired.node.done = wired }

// Failed is an outlet that the engine fires in place of Continue, with the error.
type Failed struct{}

func (*Failed) describe() host.Pin {
	return host.Pin{Kind: pins.Output, Types: typeNames[*pins.Error](), AfterBatch: true,
		Doc: "Fires once, in place of Continue, after an error. The run still counts as failed."}
}

func (*Failed) attach(wired *outlet) { wired.node.failed = wired }

func (o *outlet) wired() bool { return o != nil && len(o.targets) > 0 }

func (o *outlet) emit(value pins.Value) error {
	r := o.node.call.run
	select {
	case <-r.aborted:
		return r.ctx.Err()
	default:
	}
	outer, targets := r.origin, o.targets
	if outer.old != nil {
		value, targets = outer.old.filter(o, value)
	}
	switch v := value.(type) {
	case *pins.FileInfo:
		r.origin = origin{file: v, name: v.FileName, path: v.RelativePath, receipt: outer.receipt, old: outer.old, replayed: outer.replayed}
	case *pins.FileStream:
		r.noteEntry(o, v)
		r.origin.stream, r.origin.name, r.origin.path = v, v.Name, v.RelativePath
	case *pins.Records:
		r.origin.schema = v.Schema.Name
		r.countRows(o, int64(v.Len()))
	}
	if tap := r.flow.sandbox.Tap; tap != nil && (len(targets) > 0 || !o.wired()) {
		tap(o.node.id, o.Name, value, r.origin.file)
	}
	var err error
	for _, target := range targets {
		if err = target.receive(value); err != nil {
			break
		}
	}
	r.origin = outer
	return err
}

// countsRows reports whether rows enter the flow here, rather than pass through or are set aside.
func (o *outlet) countsRows() bool { return o.Name == "Output" && !o.node.takesRecords }
