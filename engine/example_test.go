package engine_test

import (
	"context"
	"fmt"
	"os"

	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/engine/host"
	"github.com/flowrun/flowrun/engine/runner"
	"github.com/flowrun/flowrun/nodes"
)

type greeter struct {
	Greeting string `default:"hello" doc:"What to say."`
}

func (n *greeter) greet(c *engine.Call) error {
	_, err := fmt.Println(n.Greeting, "from", c.Node())
	return err
}

// A program declares a node of its own, and runs a flow that uses it.
func Example() {
	data, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(data)

	registry := nodes.Builtin().With(engine.Source("Greeter", "Says something.", (*greeter).greet))
	flow, problems := runner.Load("greet.json", []byte(`{
		"Nodes": [{"Id": "timer", "Type": "Timer"}, {"Id": "door", "Type": "Greeter"}],
		"Wires": [{"From": "timer", "To": "door"}]
	}`), runner.Options{Registry: registry, Options: host.Options{DataDir: data}})
	if problems.HasErrors() {
		panic(problems)
	}
	if err := flow.Open(); err != nil {
		panic(err)
	}
	defer flow.Close()
	fmt.Println(flow.RunOnce(context.Background())[0].Status)
	// Output:
	// hello from door
	// succeeded
}
