package flowtest

import (
	"path/filepath"
	"testing"

	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/engine/runner"
	"github.com/flowrun/flowrun/nodes"
	"github.com/flowrun/flowrun/pins"
)

func TestTheExamplesPassTheirCases(t *testing.T) {
	flows, _ := filepath.Glob("../../flows/examples/*.json")
	flows = append(flows, "testdata/wait-for-file.json")
	ran := 0
	for _, flow := range flows {
		cases, err := Cases(flow)
		if err != nil {
			t.Fatal(err)
		}
		for _, c := range cases {
			ran++
			if result, err := c.Run(t.Context(), runner.Options{Registry: nodes.Builtin()}, false); err != nil || result.Status != Passed {
				t.Errorf("%v: %+v", err, result)
			}
		}
	}
	if ran == 0 {
		t.Error("no example has a case")
	}
}

func TestLookupsReadTheCasesReferences(t *testing.T) {
	dir := t.TempDir()
	err := files{
		"f.json": `{"Nodes": [{"Id": "t", "Type": "Timer"},
			{"Id": "list", "Type": "ListFiles", "Settings": {"TransferProtocol": "Local", "RemotePath": "/in"}},
			{"Id": "read", "Type": "ReadFile"}, {"Id": "json", "Type": "JsonDecoder"},
			{"Id": "file", "Type": "Lookup", "Settings": {"File": "/ref/products.csv", "On": {"sku": "code"}}},
			{"Id": "query", "Type": "Lookup", "Settings": {"Database": "=Secrets.Database", "Query": "select * from stock", "On": {"sku": "sku"}}},
			{"Id": "write", "Type": "WriteRecords", "Settings": {"Path": "/out.jsonl"}}],
			"Wires": [{"From": "t", "To": "list"}, {"From": "list", "To": "read"}, {"From": "read", "To": "json"},
			{"From": "json", "To": "file"}, {"From": "file", "To": "query"}, {"From": "query", "To": "write"}]}`,
		"f.tests/one/input/a.jsonl":          `{"sku":"A"}` + "\n",
		"f.tests/one/reference/products.csv": "code,name\nA,Bolt\n",
		"f.tests/one/database.sql":           "create table stock (sku text, held integer); insert into stock values ('A', 5);",
	}.write(dir)
	if err != nil {
		t.Fatal(err)
	}
	cases, err := Cases(filepath.Join(dir, "f.json"))
	if err != nil {
		t.Fatal(err)
	}
	outcome, failures, err := cases[0].execute(t.Context(), runner.Options{Registry: nodes.Builtin()})
	if err != nil || failures != nil || outcome["data-folder/out.jsonl"] != `{"sku":"A","name":"Bolt","held":5}`+"\n" {
		t.Errorf("%v, %v: %q", err, failures, outcome)
	}
}

func TestANodeOfUnknownEffectsIsPassedOver(t *testing.T) {
	pager := engine.Processor("Pager", "Wakes someone.", func(*struct{}, *engine.Call, pins.Value) error {
		t.Error("the node was called")
		return nil
	})
	dir := t.TempDir()
	err := files{
		"f.json":                           `{"Nodes": [{"Id": "t", "Type": "Timer"}, {"Id": "p", "Type": "Pager"}], "Wires": [{"From": "t", "To": "p"}]}`,
		"f.tests/one/expected/effects.txt": "p: this Pager would act on what reaches it; a test run leaves it out\n",
	}.write(dir)
	if err != nil {
		t.Fatal(err)
	}
	cases, err := Cases(filepath.Join(dir, "f.json"))
	if err != nil {
		t.Fatal(err)
	}
	if result, err := cases[0].Run(t.Context(), runner.Options{Registry: nodes.Builtin().With(pager)}, false); err != nil || result.Status != Passed {
		t.Errorf("%v: %+v", err, result)
	}
}
