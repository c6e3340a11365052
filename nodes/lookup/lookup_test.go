package lookup_test

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/flowrun/flowrun/engine/enginetest"
	"github.com/flowrun/flowrun/engine/host"
	"github.com/flowrun/flowrun/nodes"
	"github.com/flowrun/flowrun/pins"
	"github.com/flowrun/flowrun/state"
)

const products = "code,name,price\nA,Bolt,0.10\n007,\"Nut, \"\"M4\"\"\",0.20\n,Spare,0\n,Other,0\nD,One,1\nD,Two,2\n"

func putReference(t *testing.T, rig *Rig, content string) {
	t.Helper()
	if err := os.WriteFile(filepath.Join(rig.Options.DataDir, "ref.txt"), []byte(content), 0o666); err != nil {
		t.Fatal(err)
	}
}

func looking(t *testing.T, rows, reference string, more Settings) *Rig {
	rig, settings := New(t, nodes.Builtin()), Settings{"File": "/ref.txt", "On": Settings{"sku": "code"}, "Columns": []string{"name"}}
	maps.Copy(settings, more)
	rig.Put("a.csv", rows)
	putReference(t, rig, reference)
	rig.Chain("timer", rig.List(Settings{"OnFileError": "Continue"}), Node("ReadFile", nil), Node("CsvDecoder", Settings{"Footer": 0}), Node("Lookup", settings).As("lookup"),
		Node("WriteRecords", Settings{"Path": "/out/%FILENAME%"}))
	return rig
}

func expect(t *testing.T, rig *Rig, name, want string) {
	t.Helper()
	if got := strings.ReplaceAll(rig.Files("out")[name], "\r", ""); got != want {
		t.Errorf("%s holds %q, want %q", name, got, want)
	}
}

func TestRowsGetTheirColumnsFromTheReferenceOfEachRun(t *testing.T) {
	rig := looking(t, "sku,qty\n007,1\nA,2\n007,3\n", products, Settings{"Columns": nil, "Prefix": "p_"})
	rig.MustRun()
	expect(t, rig, "a.csv", "sku,qty,p_name,p_price\n007,1,\"Nut, \"\"M4\"\"\",0.20\nA,2,Bolt,0.10\n007,3,\"Nut, \"\"M4\"\"\",0.20\n")
	putReference(t, rig, "code,name\nA,Screw\n")
	rig.Put("b.csv", "sku,qty\nA,2\n")
	rig.MustRun()
	expect(t, rig, "b.csv", "sku,qty,p_name\nA,2,Screw\n")
}

func TestFormatsOfTheReference(t *testing.T) {
	column := func(name string, width int) Settings { return Settings{"Name": name, "Width": width} }
	for reference, settings := range map[string]Settings{
		"code;name\n7;Caf\xe9\n":                         {"Encoding": "windows-1252"},
		`[{"code": 7.0, "name": "Café"}]`:                nil,
		`{"a": [1], "b": [{"code": 7, "name": "Café"}]}`: {"Json": Settings{"JsonPath": "$.b[*]"}},
		"<l><p><code>7</code><name>Café</name></p></l>":  {"Xml": Settings{"RecordPath": "p"}},
		"7  Café\n":  {"Flat": Settings{"Columns": []Settings{column("code", 3), column("name", 4)}}},
		"007,Café\n": {"Csv": Settings{"HasHeader": false}, "Types": []Settings{{"Name": "code", "Type": "integer"}, {"Name": "name"}}},
	} {
		rig := looking(t, "sku,qty\n7,1\n", reference, settings)
		rig.MustRun()
		expect(t, rig, "a.csv", "sku,qty,name\n7,1,Café\n")
	}
}

func TestAKeyOfTwoColumnsFromAConnection(t *testing.T) {
	rig := looking(t, "sku,size\nA,BC\nAB,C\n", "", Settings{"On": Settings{"sku": "code", "size": "size"}, "Connection": "refs"})
	elsewhere := New(t, nodes.Builtin())
	putReference(t, elsewhere, "size,code,name\nC,AB,second\nBC,A,first\n")
	rig.Connections["refs"] = Settings{"TransferProtocol": "Local", "RemotePath": elsewhere.Options.DataDir}
	rig.MustRun()
	expect(t, rig, "a.csv", "sku,size,name\nA,BC,first\nAB,C,second\n")
}

func TestAQueryAsTheReference(t *testing.T) {
	loader := New(t, nodes.Builtin())
	loader.Put("p.csv", "code,name\nA,Bolt\n")
	loader.Chain("timer", loader.List(nil), Node("ReadFile", nil), Node("CsvDecoder", nil), Node("WriteTable", Settings{"Database": "/ref.db", "Table": "products"}))
	loader.MustRun()
	rig := looking(t, "sku,qty\nA,2\n", "", Settings{"File": nil, "Database": "/ref.db", "Query": "select code, upper(name) as name from products"})
	if err := os.Rename(filepath.Join(loader.Options.DataDir, "ref.db"), filepath.Join(rig.Options.DataDir, "ref.db")); err != nil {
		t.Fatal(err)
	}
	rig.MustRun()
	expect(t, rig, "a.csv", "sku,qty,name\nA,2,BOLT\n")
}

func TestATestRunReadsTheRealDataFolder(t *testing.T) {
	rig, seen := looking(t, "sku,qty\nA,2\n", products, nil), ""
	sampling := host.Sampling{DataDir: rig.Options.DataDir}
	rig.Options.Sandbox = host.TestRun(state.Memory(), nil)
	rig.Options.Sandbox.Sampling = func(host.SourcePath) host.Sampling { return sampling }
	rig.Options.DataDir = t.TempDir()
	rig.Options.Sandbox.Tap = func(node, _ string, value pins.Value, _ *pins.FileInfo) {
		if node == "lookup" {
			_, name := value.(*pins.Records).Value(0, 2)
			seen = string(name)
		}
	}
	rig.MustRun()
	if seen != "Bolt" {
		t.Errorf("got %q", seen)
	}
}

func TestMissingKeys(t *testing.T) {
	const rows = "sku,qty\n7,1\n,3\nA,2\n"
	rig := looking(t, rows, products, nil)
	rig.Put("b.csv", "sku,qty\nA,2\n")
	rig.MustFail(`a.csv, row 1: sku "7" is not in /ref.txt`)
	if len(rig.Files("out")) != 1 {
		t.Errorf("only b.csv should be written: %q", rig.Files("out"))
	}
	for choice, want := range map[string]string{"Null": "7,1,\n,3,\nA,2,Bolt\n", "Drop": "A,2,Bolt\n"} {
		rig = looking(t, rows, products, Settings{"IfMissing": choice})
		rig.MustRun()
		expect(t, rig, "a.csv", "sku,qty,name\n"+want)
	}
	rig = looking(t, "sku,qty\nX,1\n", products, nil)
	rig.Chain("lookup.Rejected", Node("WriteRecords", Settings{"Path": "/out/rejected.csv"}).As("aside"))
	rig.MustRun()
	expect(t, rig, "a.csv", "sku,qty,name\n")
	expect(t, rig, "rejected.csv", "sku,qty,_reason\nX,1,\"sku \"\"X\"\" is not in /ref.txt\"\n")
}

func TestARepeatedKeyAndATakenNameFailTheFile(t *testing.T) {
	looking(t, "sku,qty\nD,1\n", products, Settings{"IfMissing": "Null"}).MustFail("a.csv, row 1", `has sku "D" more than once`)
	looking(t, "sku,Name\nA,x\n", products, nil).MustFail("both have a column name", "Prefix")
}

func TestABadReferenceStopsTheRunAndBlamesNoFile(t *testing.T) {
	for want, rig := range map[string]*Rig{
		"there is no file":   looking(t, "sku\nA\n", products, Settings{"File": "/other.csv"}),
		"did you mean name?": looking(t, "sku\nA\n", products, Settings{"Columns": "namw"}),
		"line 3":             looking(t, "sku\nA\n", "code,name\nA,x\nB,y,z\nC,x\n", Settings{"Csv": Settings{}}),
		"it is empty":        looking(t, "sku\nA\n", "", Settings{"Csv": Settings{}}),
	} {
		rig.Put("b.csv", "sku\nA\n")
		rig.MustFail("as the reference", want)
		if strings.Contains(rig.Log(), "carrying on") {
			t.Errorf("%s: the run went on:\n%s", want, rig.Log())
		}
	}
}

func TestValidation(t *testing.T) {
	for want, settings := range map[string]Settings{
		"either File": {"File": nil}, "belong together": {"File": nil, "Query": "select 1"}, "inside the folder": {"File": "../x.csv"},
		"one format": {"Csv": Settings{}, "Xml": Settings{}}, "key's columns": {"On": Settings{}},
	} {
		if flow, problems := looking(t, "", "", settings).Load(); flow != nil || len(problems) != 1 || !strings.Contains(problems[0].Message, want) {
			t.Errorf("got %v, want %q", problems, want)
		}
	}
}
