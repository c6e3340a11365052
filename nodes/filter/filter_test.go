package filter_test

import (
	"strings"
	"testing"

	. "github.com/flowrun/flowrun/engine/enginetest"
	"github.com/flowrun/flowrun/nodes"
)

func filtering(t *testing.T, content string, condition any) *Rig {
	rig := New(t, nodes.Builtin())
	rig.Put("a.csv", content)
	rig.Chain("timer", rig.List(nil), Node("ReadFile", nil), Node("CsvDecoder", nil), Node("Filter", Settings{"Condition": condition}),
		Node("WriteRecords", Settings{"Path": "/out/a.csv"}))
	return rig
}

func TestConditions(t *testing.T) {
	for condition, want := range map[string]string{
		"Row.qty > 5": "a,10\n", "=Row.QTY == 5": "b,5.0\n", "Row.qty == nil && File.FileName == 'a.csv'": "c,\n", "Row.qty > 99": "",
	} {
		rig := filtering(t, "id,qty\na,10\nb,5.0\nc,\n", condition)
		rig.MustRun()
		if got := strings.ReplaceAll(rig.Files("out")["a.csv"], "\r", ""); got != "id,qty\n"+want {
			t.Errorf("%s: got %q", condition, got)
		}
	}
}

func TestFaultsFailTheFile(t *testing.T) {
	rig := filtering(t, "id,qty\n"+strings.Repeat("a,10\n", 100_000)+"b,n/a\n", "Row.qty > 5")
	rig.MustFail(`a.csv, row 100001: Condition: "n/a" in column qty is not a number`)
	rig.Expect("out", nil)
	filtering(t, "id,quantity\n", "Row.quantty > 5").MustFail("a.csv", "did you mean quantity?")
}

func TestValidation(t *testing.T) {
	for condition, want := range map[string]string{
		"Row.qty >": "incomplete", "round(Row.qty)": "true or false", "": "give a row condition", "Row.a == Secrets.Nope": "Nope", "qty > 5": "Row.name",
	} {
		flow, problems := filtering(t, "", condition).Load()
		if flow != nil || len(problems) != 1 || !strings.Contains(problems[0].Message, want) || problems[0].Pos.Line == 0 || problems[0].Setting != "Condition" {
			t.Errorf("%q: got %v, want %q", condition, problems, want)
		}
	}
}
