package cli_test

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/flowrun/flowrun/cli"
	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/nodes"
	"github.com/flowrun/flowrun/pins"
)

type greeter struct {
	Whom string `default:"world" doc:"Who is greeted."`
}

var greet = engine.Processor("Greet", "Says hello.", func(n *greeter, c *engine.Call, _ pins.Value) error {
	c.Log().Info("hello " + n.Whom)
	return nil
})

func TestCommandsKnowACustomNode(t *testing.T) {
	dir := t.TempDir()
	flow := filepath.Join(dir, "hello.json")
	must(t, os.WriteFile(flow, []byte(`{"Nodes": [{"Id": "t", "Type": "Timer"}, {"Id": "g", "Type": "Greet"}], "Wires": [{"From": "t", "To": "g"}]}`), 0o666))
	for want, args := range map[string][]string{
		"hello world flow=hello node=g": {"run", flow, "--once", "--data", dir},
		"Says hello.":                   {"nodes"},
		"Whom (text; default world)":    {"nodes", "greet"},
		`"Default": "world"`:            {"nodes", "greet", "--json"},
		"#/definitions/Greet":           {"schema"},
		`n1["g<br>Greet"]`:              {"graph", flow},
		"Greet\tSays hello.":            {"__complete", "nodes", ""},
		"json\n":                        {"__complete", "run", ""},
		"bash completion":               {"completion", "bash"},
		`"Platform"`:                    {"version", "--json"},
		"Available Commands":            nil,
	} {
		var output strings.Builder
		if status := cli.Run(nodes.Builtin().With(greet), args, &output, &output); status != 0 {
			t.Errorf("%q exited with %d", args, status)
		}
		has(t, output.String(), want)
	}
}

func TestAResultThatCannotBeWrittenFails(t *testing.T) {
	reader, stdout := io.Pipe()
	reader.Close()
	var stderr strings.Builder
	if status := cli.Run(nodes.Builtin(), []string{"schema"}, stdout, &stderr); status != 1 {
		t.Errorf("it exited with %d", status)
	}
	has(t, stderr.String(), "cannot write the result")
}
