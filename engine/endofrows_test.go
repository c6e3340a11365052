package engine_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/flowrun/flowrun/engine"
	. "github.com/flowrun/flowrun/engine/enginetest"
	"github.com/flowrun/flowrun/nodes"
	"github.com/flowrun/flowrun/pins"
)

// lateRows emits two empty blocks when its batch ends, outside any decoder.
type lateRows struct {
	Output engine.Output[*pins.Records] `doc:"The blocks."`
}

func (*lateRows) Add(*pins.Records) error { return nil }
func (*lateRows) Abort()                  {}
func (n *lateRows) Finish() error {
	block := &pins.Records{Schema: &pins.Schema{}}
	return errors.Join(n.Output.Emit(block), n.Output.Emit(block))
}

func TestAtEndOfRows(t *testing.T) {
	for name, c := range map[string]struct {
		late          bool
		content, want string
	}{
		"behind a decoder":    {false, "id\n1\n", "block finish:a.csv release"},
		"behind a consumer":   {true, "id\n1\n", "block block finish:a.csv release finish:a.csv release"},
		"after a failed file": {false, "id\nbad\n2\n", "block release"},
	} {
		t.Run(name, func(t *testing.T) {
			var events []string
			waiter := engine.Processor("Waiter", "Waits.", func(_ *struct{}, call *engine.Call, block *pins.Records) error {
				events = append(events, "block")
				call.AtEndOfRows(func() error {
					events = append(events, fmt.Sprint("finish:", call.Names().File))
					return nil
				}, func() { events = append(events, "release") })
				if block.Len() > 1 {
					return errors.New("too many rows")
				}
				return nil
			})
			late := engine.Consumer("Late", "Delays.", func(n *lateRows, _ *engine.Call) (engine.Sink[*pins.Records], error) { return n, nil })
			rig := New(t, nodes.Builtin().With(waiter, late))
			rig.Put("a.csv", c.content)
			chain := []FlowNode{rig.List(nil), Node("ReadFile", nil), Node("CsvDecoder", Settings{"Footer": "0"})}
			if c.late {
				chain = append(chain, Node("Late", nil))
			}
			rig.Chain("timer", append(chain, Node("Waiter", nil))...)
			rig.Run()
			if got := strings.Join(events, " "); got != c.want {
				t.Errorf("got %s\n%s", got, rig.Log())
			}
		})
	}
}
