package summarize_test

import (
	"encoding/json"
	"strings"
	"testing"

	. "github.com/flowrun/flowrun/engine/enginetest"
	"github.com/flowrun/flowrun/nodes"
	"github.com/flowrun/flowrun/nodes/summarize"
)

func summarizing(t *testing.T, by any, set string, files ...string) *Rig {
	rig := New(t, nodes.Builtin())
	for i, content := range files {
		rig.Put(string(rune('a'+i))+".csv", content)
	}
	rig.Chain("timer", rig.List(Settings{"OnFileError": "Continue"}), Node("ReadFile", nil), Node("CsvDecoder", nil),
		Node("Summarize", Settings{"By": by, "Set": json.RawMessage(set), "BatchScope": "list"}), Node("WriteRecords", Settings{"Path": "/out/all.csv"}))
	return rig
}

func written(rig *Rig) string { return strings.ReplaceAll(rig.Files("out")["all.csv"], "\r", "") }

func TestGroupsAreTheSameInMemoryAndSpilled(t *testing.T) {
	usual := *summarize.MaxBytes
	defer func() { *summarize.MaxBytes = usual }()
	for _, *summarize.MaxBytes = range []int{usual, 0} {
		rig := summarizing(t, "sku", `{"total": "sum(Row.qty * Row.price)", "n": "count()", "most": "max(Row.qty)", "mean": "mean(Row.qty)",
			"files": "first(File.FileName) + '-' + last(File.FileName)"}`,
			"sku,qty,price\nB,9,0.10\n10,1,1\n007,1,2\n", "sku,qty,price\nB,1,1\nB,n/a,1\n", "price,qty,sku\n0.20,10,B\n3,1,7\n1,,\n1,2,007\n")
		rig.MustFail(`b.csv, row 2: Set.total: "n/a" in column qty is not a number`)
		want := "sku,total,n,most,mean,files\n,0,1,,,c.csv-c.csv\n7,3,1,1,1,c.csv-c.csv\n007,4,2,2,1.5,a.csv-c.csv\n10,1,1,1,1,a.csv-a.csv\nB,2.90,2,10,9.5,a.csv-c.csv\n"
		if got := written(rig); got != want {
			t.Errorf("in %d bytes: got\n%swant\n%s", *summarize.MaxBytes, got, want)
		}
	}
}

func TestNoRows(t *testing.T) {
	for want, by := range map[string]any{"n,total\n0,0\n": nil, "sku,n,total\n": "sku"} {
		rig := summarizing(t, by, `{"n": "count()", "total": "sum(Row.qty)"}`, "sku,qty\n")
		rig.MustRun()
		if got := written(rig); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestJSONWithNoRowsLacksNoColumn(t *testing.T) {
	rig := New(t, nodes.Builtin())
	rig.Put("a.json", "[]")
	rig.Chain("timer", rig.List(nil), Node("ReadFile", nil), Node("JsonDecoder", Settings{"AddFileName": true}),
		Node("Check", Settings{"Totals": Settings{"Condition": "sum(Row.qty) == 0", "Message": "wrong"}}),
		Node("Sort", Settings{"By": "sku"}), Node("Distinct", Settings{"By": "sku"}),
		Node("Summarize", Settings{"By": "sku", "Set": Settings{"total": "sum(Row.qty)"}}), Node("WriteRecords", Settings{"Path": "/out/all.csv"}))
	rig.MustRun()
	if got := written(rig); got != "sku,total\n" {
		t.Errorf("got %q", got)
	}
}

func TestValidation(t *testing.T) {
	for set, want := range map[string]string{
		`{"x": "Row.qty"}`: "first(Row.name)", `{"SKU": "count()"}`: "two columns", `{}`: "use Distinct", `{"x": "Titles[0][1]"}`: "with Map",
	} {
		if flow, problems := summarizing(t, "sku", set).Load(); flow != nil || len(problems) != 1 || !strings.Contains(problems[0].Message, want) {
			t.Errorf("%s: got %v, want %q", set, problems, want)
		}
	}
}
