package reference_test

import (
	"bytes"
	"encoding/json"
	"flag"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/tailscale/hujson"

	"github.com/flowrun/flowrun/flows"
	"github.com/flowrun/flowrun/flows/examples"
	"github.com/flowrun/flowrun/internal/reference"
	"github.com/flowrun/flowrun/nodes"
)

var update = flag.Bool("update", false, "rewrite docs/nodes")

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestPagesAreFresh(t *testing.T) {
	const dir, remedy = "../../docs/nodes", "run `go test ./internal/reference -update`"
	pages := reference.Pages(nodes.Builtin())
	if *update {
		must(t, os.RemoveAll(dir))
		must(t, os.MkdirAll(dir, 0o777))
		for name, page := range pages {
			must(t, os.WriteFile(filepath.Join(dir, name), []byte(page), 0o666))
		}
	}
	for name, page := range pages {
		if stored, _ := os.ReadFile(filepath.Join(dir, name)); strings.ReplaceAll(string(stored), "\r\n", "\n") != page {
			t.Errorf("docs/nodes/%s is out of date; %s", name, remedy)
		}
	}
	entries, err := os.ReadDir(dir)
	must(t, err)
	for _, entry := range entries {
		if pages[entry.Name()] == "" {
			t.Errorf("docs/nodes/%s describes no node; %s", entry.Name(), remedy)
		}
	}
}

func TestEverySettingIsDescribed(t *testing.T) {
	for _, node := range nodes.Builtin().Nodes {
		text := reference.Text(node)
		for _, setting := range node.Settings() {
			if setting.Doc == "" || !strings.Contains(text, "\n  "+setting.Name+" (") {
				t.Errorf("%s.%s has no description", node.Name, setting.Name)
			}
		}
	}
}

func TestSchema(t *testing.T) {
	parse := func(data []byte) any {
		data, err := hujson.Standardize(data)
		must(t, err)
		value, err := jsonschema.UnmarshalJSON(bytes.NewReader(data))
		must(t, err)
		return value
	}
	encoded, err := json.Marshal(reference.Schema(nodes.Builtin()))
	must(t, err)
	compiler := jsonschema.NewCompiler()
	must(t, compiler.AddResource("flow.schema.json", parse(encoded)))
	schema, err := compiler.Compile("flow.schema.json")
	must(t, err)

	names, err := fs.Glob(examples.Files, "*.json")
	must(t, err)
	for _, name := range names {
		content, err := examples.Files.ReadFile(name)
		must(t, err)
		if err := schema.Validate(parse(content)); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
	const list = `"Type": "ListFiles", "Settings": `
	for node, valid := range map[string]bool{
		list + `{"TransferProtocol": 2}`:                                  true,
		list + `{"TransferProtocol": "sftp"}`:                             true,
		list + `{"TransferProtocol": 0}`:                                  false,
		list + `{"TransferProtocol": "Gopher"}`:                           false,
		list + `{"Port": "=Params.Port", "RecurseSubDirs": "=true"}`:      true,
		list + `{"Port": "==22"}`:                                         false,
		list + `{"Port": 70000}`:                                          false,
		list + `{"FileNamePattern": ["*.csv", "=Params.Other"]}`:          true,
		list + `{"RemoteHots": "x"}`:                                      false,
		`"Type": "timer", "Settings": {"Interval": "1h 30m"}`:             true,
		`"Type": "timer", "Settings": {"Interval": "5"}`:                  false,
		`"Type": "CsvDecoder", "Settings": {"Columns": [{"Name": "id"}]}`: true,
		`"Type": "CsvDecoder", "Settings": {"Columns": [{"Nme": "id"}]}`:  false,
		`"Type": "CollectFiles"`:                                          false,
		`"Type": "Teleport"`:                                              false,
	} {
		if err := schema.Validate(parse([]byte(`{"Nodes": [{"Id": "n", ` + node + `}]}`))); (err == nil) != valid {
			t.Errorf("%s: valid should be %v, got %v", node, valid, err)
		}
	}
}

func TestMermaidKeepsNamesAsText(t *testing.T) {
	flow, problems := flows.Parse("f.json", []byte(`{
		"Nodes": [{"Id": "end", "Type": "timer"}, {"Id": "a\"]<b>", "Type": "Log"}, {"Id": "off", "Type": "Log", "Disabled": true}],
		"Wires": [{"From": "END", "To": "a\"]<b>"}, {"From": "a\"]<b>.Continue", "To": "off"}]}`))
	if len(problems) > 0 {
		t.Fatal(problems)
	}
	const want = `flowchart LR
  n0["end<br>Timer"]
  n1["a#34;#93;#60;b#62;<br>Log"]
  n2["off<br>Log"]
  style n2 stroke-dasharray: 4 4,opacity:0.5
  n0 --> n1
  n1 -->|"Continue"| n2
`
	if got := reference.Mermaid(flow, nodes.Builtin()); got != want {
		t.Errorf("got\n%s", got)
	}
}
