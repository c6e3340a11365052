package cli

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/flowrun/flowrun/engine/host"
	"github.com/flowrun/flowrun/engine/runner"
	"github.com/flowrun/flowrun/flows"
	"github.com/flowrun/flowrun/internal/reference"
	"github.com/flowrun/flowrun/internal/starter"
)

func (a *app) initCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "init URL [FILE]",
		Short: "Write a starter flow that collects from a URL or a folder",
		Long: `Write a commented starter flow, by default as feed.json, and its JSON Schema for editors.
The flow leaves the source's files as they are. No file is overwritten, and no password is written down.`,
		Example: `  flowrun init sftp://orders@sftp.example.com/outgoing orders.json
  flowrun init s3://partner-feeds/in
  flowrun init ./inbox`,
		Args: cobra.RangeArgs(1, 2),
		RunE: func(_ *cobra.Command, args []string) error { return a.initFlow(args[0], append(args, "feed.json")[1]) },
	}
}

func (a *app) initFlow(source, path string) error {
	if strings.Contains(path, "://") || strings.Trim(path[strings.LastIndexAny(path, `/\`)+1:], ".") == "" {
		return usagef("give the URL first, and then the name of a file, such as orders.json")
	}
	if ending := filepath.Ext(path); ending != ".json" && ending != ".jsonc" {
		path += ".json"
	}
	flow, err := starter.New(strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)), source)
	if err != nil {
		return usagef("%v", err)
	}
	_, problems := runner.Load(path, flow.Content, runner.Options{Registry: a.registry, Options: host.Options{CheckOnly: true}})
	for _, problem := range problems {
		if !problem.Warning {
			return usagef("no flow can be made of this: %s", strings.TrimPrefix(problem.Setting+": "+problem.Message, ": "))
		}
	}
	if err := create(path, flow.Content); errors.Is(err, fs.ErrExist) {
		return usagef("%s exists; give another file's name after the URL", path)
	} else if err != nil {
		return err
	}
	schemaPath := filepath.Join(filepath.Dir(path), starter.SchemaFile)
	schema, _ := json.Marshal(reference.Schema(a.registry)) // plain data
	if err := create(schemaPath, schema); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	a.showNextSteps(path, schemaPath, flow)
	return nil
}

// create writes a file that does not exist yet.
func create(path string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	if err = errors.Join(err, file.Close()); err != nil {
		os.Remove(path)
	}
	return err
}

func (a *app) showNextSteps(path, schema string, flow *starter.Flow) {
	if a.json {
		a.console.printJSON(struct {
			File, Schema string
			Secrets      []starter.Secret
			Notes        []string `json:",omitempty"`
		}{path, schema, append([]starter.Secret{}, flow.Secrets...), flow.Notes}, "  ")
		return
	}
	a.console.printf("Wrote %s. Editors find its schema in %s.", path, schema)
	for _, note := range flow.Notes {
		a.console.printf("%s", note)
	}
	a.console.print("\nNext:")
	step := func(command, meaning string) { a.console.printf("  %-48s # %s", command, meaning) }
	for _, secret := range flow.Secrets {
		step("export "+secret.Variable+"='...'", secret.Meaning)
	}
	file := shellWord(path)
	step("flowrun validate "+file+" --connect", "logs in, and looks for the folder")
	step("flowrun run "+file+" --dry-run", "says what it would do")
	step("flowrun run "+file+" --once", "does it; without --once, every five minutes")
	step("flowrun test "+file, "says where to put samples, to test it without the source")
}

// shellWord spells a path so that a shell passes it on as it is, and as no flag.
func shellWord(path string) string {
	if strings.HasPrefix(path, "-") {
		path = "./" + path
	}
	if regexp.MustCompile(`^[\w./-]+$`).MatchString(path) {
		return path
	}
	return flows.ShellQuote(path)
}
