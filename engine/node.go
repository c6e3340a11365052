package engine

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/flowrun/flowrun/batch"
	"github.com/flowrun/flowrun/expr"
	"github.com/flowrun/flowrun/flows"
	"github.com/flowrun/flowrun/pins"
)

// node is a node of a loaded flow.
type node struct {
	id     string
	flow   *flow
	source flows.Node
	kind   *NodeType
	impl   any // the author's struct
	handle handler

	// The wiring.
	outlets      []*outlet
	done, failed *outlet
	feeds        []*outlet
	rank         int // the position in an order in which every wire leads forward
	hasFile      bool
	hasName      bool
	repeats      bool
	takesRecords bool
	reach        Reach   // of a source
	inUnits      []*node // nil until it is worked out

	// The settings.
	given       map[string]flows.Pos
	programs    map[*flows.Value]*expr.Program
	varying     []field
	fromSecrets []field           // those that read a secret, and do not vary
	unknown     []string          // those that have no value at load
	implied     map[string]string // see [Checker.Imply]
	locations   []nodeLocation
	mode        *BatchMode
	scopeName   *BatchScope
	scope       *node
	outer       *outerBatches
	// boundToRun is set for a RunWide consumer that has no source's batch around it.
	boundToRun bool

	// The current run.
	call    *Call
	arrived arrival
	batch   *batch.Batch // what the node's id means as a BatchScope, while it is open
}

func newNode(f *flow, source flows.Node, kind *NodeType) *node {
	n := &node{id: source.ID, flow: f, source: source, kind: kind,
		given: map[string]flows.Pos{}, programs: map[*flows.Value]*expr.Program{}}
	impl := reflect.New(kind.goType)
	n.impl = impl.Interface()
	n.handle = kind.bind(n.impl, n)
	for _, pin := range kind.pinsFor(source.Settings) {
		if pin.Kind == pins.Start || pin.Kind == pins.Input {
			continue
		}
		o := &outlet{Pin: pin, node: n}
		if pin.Field != nil {
			impl.Elem().FieldByIndex(pin.Field).Addr().Interface().(outletField).attach(o)
		}
		n.outlets = append(n.outlets, o)
	}
	n.takesRecords = kind.inlet != nil && slices.Equal(kind.inlet.Types, typeNames[*pins.Records]())
	return n
}

// configure decodes the node's settings, as far as they are known at load.
func (n *node) configure() {
	d := &decoder{node: n}
	d.report = func(at flows.Pos, setting, message string) {
		d.unknown = append(d.unknown, setting)
		n.flow.report(flows.Problem{Pos: at, Node: n.id, Setting: setting, Message: message})
	}
	settings := *n.source.Settings
	settings.Pos = n.source.Pos
	d.object(n.kind.Settings(), &settings, reflect.ValueOf(n.impl).Elem(), "")
	for _, f := range n.varying {
		target := f.target.Addr().Interface()
		fixed := f.setting.fixed || target == n.mode || target == n.scopeName || n.kind.inlet == nil || n.kind.isService
		if fixed && n.dependsOnRun(f.value) {
			d.report(f.value.Pos, f.name, "this setting is needed before a run starts; use only Params and Secrets in it")
		}
	}
	n.unknown = d.unknown
	if trigger, ok := n.impl.(Scheduled); ok {
		n.repeats = trigger.Repeats()
	}
}

// dependsOnRun reports whether a setting's value, or any part of it, is an expression that needs a run.
func (n *node) dependsOnRun(v *flows.Value) bool {
	if program := n.programs[v]; program != nil {
		return !program.Static()
	}
	return slices.ContainsFunc(v.Items, n.dependsOnRun) || slices.ContainsFunc(v.Members, func(m flows.Member) bool { return n.dependsOnRun(m.Value) })
}

// noteSetting keeps what the engine has to know of a setting that was decoded at load.
func (n *node) noteSetting(f field, varies, topLevel bool) {
	if f.value != nil {
		n.given[f.name] = f.value.Pos
	}
	if !topLevel {
		return
	}
	if varies {
		n.varying = append(n.varying, f)
	}
	switch target := f.target.Addr().Interface().(type) {
	case *BatchMode:
		n.mode = target
	case *BatchScope:
		n.scopeName = target
	}
}

// inputSample returns a value of the one type that can arrive, or nil if several can.
func (n *node) inputSample() (sample pins.Value) {
	for _, value := range pins.All() {
		if slices.ContainsFunc(n.feeds, func(o *outlet) bool { return slices.Contains(o.Types, value.TypeName()) }) {
			if sample != nil {
				return nil
			}
			sample = value
		}
	}
	return sample
}

// evaluateSettings evaluates the settings that depend on the run.
func (n *node) evaluateSettings(in pins.Value) error {
	if len(n.varying) == 0 {
		return nil
	}
	var errs []error
	report := func(p flows.Problem) {
		if !p.Warning {
			errs = append(errs, fmt.Errorf("%s: %s", p.Setting, p.Message))
		}
	}
	d := &decoder{node: n, env: n.call.run.env(in), report: func(_ flows.Pos, setting, message string) {
		report(flows.Problem{Setting: setting, Message: message})
	}}
	for _, f := range n.varying {
		d.field(f)
	}
	if len(errs) == 0 {
		n.check(nil, report)
	}
	return errors.Join(errs...)
}

// receive is one hop along a wire.
func (n *node) receive(in pins.Value) error {
	if n.call.IsReplay() && n.kind.Role() == "source" { // a replay brings its own files, and reaches no source
		return nil
	}
	if n.isTooLate() {
		return nil
	}
	err := n.work(in)
	if n.kind.consumer || !n.done.wired() && !n.failed.wired() {
		return n.blame(err)
	}
	return n.fireContinueOrFailed(err)
}

func (n *node) work(in pins.Value) (err error) {
	defer batch.Recover(&err)
	n.call.tolerated = tolerated{}
	if block, ok := in.(*pins.Records); ok {
		n.arrived.add(n.call.run.origin, block)
	}
	if !n.kind.consumer {
		if err := n.evaluateSettings(in); err != nil {
			return err
		}
	}
	if stream, ok := in.(*pins.FileStream); ok {
		return n.readStream(stream)
	}
	return n.handle(n.call, in)
}

func (n *node) fireContinueOrFailed(err error) error {
	r := n.call.run
	if !r.ledger.InUnit() {
		err = cmp.Or(err, r.ledger.Flush())
	}
	err = n.blame(err)
	cause := cmp.Or(err, n.call.tolerated.first)
	if cause == nil && n.failed != nil && !r.ledger.InUnit() {
		cause = n.blame(r.ledger.Undelivered())
	}
	switch {
	case cause == nil && n.done.wired():
		return n.done.emit(pins.NoInputData{})
	case cause == nil, !n.failed.wired(), errors.Is(cause, ErrStopped), r.ctx.Err() != nil:
		return err
	}
	failedErr := n.fireFailed(cause, false)
	if err != nil && failedErr != nil {
		n.call.Log().Error("the nodes behind Failed failed too", "error", failedErr)
	}
	return cmp.Or(err, failedErr)
}
