package preview

import (
	"context"
	"errors"
	"os"

	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/engine/host"
	"github.com/flowrun/flowrun/engine/runner"
	"github.com/flowrun/flowrun/pins"
	"github.com/flowrun/flowrun/state"
)

const unpackingFlow = `{"Name": "preview",
	"Nodes": [{"Id": "file", "Type": "PreviewedFile"}, {"Id": "unzip", "Type": "Unzip"}], "Wires": [{"From": "file", "To": "unzip"}]}`

type previewedFile struct {
	Output engine.Output[*pins.FileStream] `doc:"The file."`
}

// Unpack has the registry's Unzip node open a file, and visits what comes out until visit returns false.
// An entry can be read only during its visit.
func Unpack(ctx context.Context, registry engine.Registry, file *pins.FileStream, visit func(entry *pins.FileStream) bool) error {
	scratch, err := os.MkdirTemp("", "flowrun-preview-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	running, enough := context.WithCancel(ctx)
	defer enough()
	sandbox := &host.Sandbox{
		State: func(string) state.Backend { return state.Memory() },
		Tap: func(node, _ string, value pins.Value, _ *pins.FileInfo) {
			if entry, ok := value.(*pins.FileStream); ok && node == "unzip" && running.Err() == nil && !visit(entry) {
				enough()
			}
		},
	}
	trigger := engine.Trigger("PreviewedFile", "Gives the file.", func(n *previewedFile, _ *engine.Call) error { return n.Output.Emit(file) })
	flow, problems := runner.Load("preview", []byte(unpackingFlow), runner.Options{Registry: registry.With(trigger), Options: host.Options{DataDir: scratch, Sandbox: sandbox}})
	if flow == nil {
		return problems
	}
	if err := flow.Open(); err != nil {
		return err
	}
	defer flow.Close()
	if run := flow.Fire(running, host.Start{Trigger: "file"}); run.Error != "" && running.Err() == nil {
		return errors.New(run.Error)
	}
	return ctx.Err()
}
