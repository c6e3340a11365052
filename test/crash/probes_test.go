package crash

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/flowrun/flowrun/batch"
	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/pins"
)

// observed is what the nodes of a random flow have done.
type observed struct {
	mu               sync.Mutex
	outputs, signals []string
}

type (
	openNode struct {
		Output    engine.Output[*pins.FileInfo]
		BatchMode engine.BatchMode `default:"Always"`
	}
	tripNode struct {
		Output  engine.Output[*pins.FileInfo]
		FailsOn string
		Blame   bool
	}
	gatherNode struct {
		Output     engine.Output[*pins.FileInfo]
		Continue   engine.Continue
		BatchScope engine.BatchScope
		FailsOn    string
	}
	signalNode struct{ Pin string }
)

func (o *observed) nodeTypes() []*engine.NodeType {
	return []*engine.NodeType{
		engine.Processor("Open", "Opens a batch.", func(n *openNode, c *engine.Call, in pins.Value) error {
			file, ok := in.(*pins.FileInfo)
			if !ok {
				file = &pins.FileInfo{}
			}
			return c.Batch(n.BatchMode, func() error { return n.Output.Emit(file) })
		}),
		engine.Processor("Trip", "Fails on one file.", func(n *tripNode, _ *engine.Call, file *pins.FileInfo) error {
			switch {
			case file.FileName != n.FailsOn:
				return n.Output.Emit(file)
			case n.Blame:
				return pins.BadFile(errors.New("tripped"))
			}
			return errors.New("tripped")
		}),
		engine.Consumer("Gather", "Publishes and emits the names in a batch.", func(n *gatherNode, c *engine.Call) (engine.Sink[*pins.FileInfo], error) {
			return &gathering{node: n, call: c, into: o}, nil
		}).WithSteps(func() batch.Step { return &gathering{} }),
		engine.Processor("Signal", "Notes that a pin fired.", func(n *signalNode, c *engine.Call, _ pins.Value) error {
			o.mu.Lock()
			defer o.mu.Unlock()
			pin := n.Pin
			if !c.Ledger().InUnit() {
				pin = fmt.Sprintf("%s after %d outputs", pin, len(o.outputs))
			}
			o.signals = append(o.signals, pin)
			return nil
		}),
	}
}

// gathering is a Gather node's sink, and then the step that publishes it.
type gathering struct {
	node  *gatherNode
	call  *engine.Call
	into  *observed
	names []string
}

func (g *gathering) Add(file *pins.FileInfo) error {
	g.names = append(g.names, file.FileName)
	return nil
}

func (g *gathering) Finish() error {
	if slices.Contains(g.names, g.node.FailsOn) {
		return pins.BadFile(errors.New("tripped at the end"))
	}
	g.call.Ledger().Add(batch.Publish, g)
	return g.node.Output.Emit(&pins.FileInfo{FileName: strings.Join(g.names, "+"), Open: noContent})
}

func (*gathering) Abort()           {}
func (*gathering) Kind() string     { return "gather/1" }
func (*gathering) Place() string    { return "" }
func (g *gathering) String() string { return fmt.Sprint(g.call.Node(), g.names) }

func (g *gathering) Do(context.Context, *batch.Attempt) error {
	g.into.mu.Lock()
	defer g.into.mu.Unlock()
	g.into.outputs = append(g.into.outputs, g.String())
	return nil
}

func noContent(context.Context) (io.ReadCloser, error) {
	return io.NopCloser(strings.NewReader("")), nil
}
