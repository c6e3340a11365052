package mapper_test

import (
	"encoding/json"
	"strings"
	"testing"

	. "github.com/flowrun/flowrun/engine/enginetest"
	"github.com/flowrun/flowrun/nodes"
)

func mapping(t *testing.T, content string, settings Settings) *Rig {
	rig := New(t, nodes.Builtin())
	rig.Put("a.csv", content)
	rig.Chain("timer", rig.List(nil), Node("ReadFile", nil), Node("CsvDecoder", nil), Node("Map", settings),
		Node("WriteRecords", Settings{"Path": "/out/a.jsonl"}))
	return rig
}

func TestSetRenameAndDrop(t *testing.T) {
	rig := mapping(t, "code,qty,price,mail\n007,3,1.10,x\n008,,2,y\n", Settings{
		"Set":    json.RawMessage(`{"total": "Row.qty * Row.price", "qty": "=Row.qty + 1", "note": "'\"' + Row.mail", "fixed": 1, "none": null}`),
		"Rename": Settings{"QTY": "quantity"}, "Drop": "mail"})
	rig.MustRun()
	rig.Expect("out", map[string]string{"a.jsonl": `{"code":"007","quantity":4,"price":"1.10","total":3.30,"note":"\"x","fixed":1,"none":null}
{"code":"008","quantity":null,"price":"2","total":null,"note":"\"y","fixed":1,"none":null}
`})
}

func TestLongResultsSplitTheBlock(t *testing.T) {
	rig := mapping(t, "a\n"+strings.Repeat("x\n", 100), Settings{"Set": Settings{"a": "repeat(Row.a, 100000)"}})
	rig.MustRun()
	if rig.Files("out")["a.jsonl"] != strings.Repeat(`{"a":"`+strings.Repeat("x", 100000)+"\"}\n", 100) {
		t.Error("rows were lost or changed")
	}
}

func TestAnEmptyFileGivesItsOutput(t *testing.T) {
	rig := mapping(t, "", Settings{"Set": Settings{"b": "Row.a"}, "Drop": "a"})
	rig.MustRun()
	rig.Expect("out", map[string]string{"a.jsonl": ""})
}

func TestFaults(t *testing.T) {
	const table = "id,email\n1,x\n"
	mapping(t, table, Settings{"Drop": "emial"}).MustFail("Drop", "did you mean email?")
	mapping(t, table, Settings{"Rename": Settings{"email": "id"}}).MustFail("two columns the name id")
	mapping(t, table, Settings{"Drop": []string{"id", "email"}}).MustFail("no column")
	mapping(t, table, Settings{"Set": Settings{"n": "Row.email * 2"}}).MustFail("a.csv, row 1: Set.n", `"x" in column email`)
}

func TestJSONWithoutRowsLacksNoColumn(t *testing.T) {
	for _, settings := range []Settings{{"Set": Settings{"b": "Row.a"}}, {"Rename": Settings{"a": "b"}}, {"Drop": "a"}} {
		flow := func(content string) *Rig {
			rig := New(t, nodes.Builtin())
			rig.Put("a.json", content)
			rig.Chain("timer", rig.List(nil), Node("ReadFile", nil), Node("JsonDecoder", Settings{"Columns": []Settings{{"Name": "id"}}}),
				Node("Filter", Settings{"Condition": "Row.id == 'last'"}), Node("Map", settings), Node("WriteRecords", Settings{"Path": "/out/a.jsonl"}))
			return rig
		}
		empty := flow("[]")
		empty.MustRun()
		empty.Expect("out", map[string]string{"a.jsonl": ""})
		// The first blocks that reach the node are empty.
		flow(strings.Repeat(`{"id":"other"}`+"\n", 20_000) + `{"id":"last"}` + "\n").MustFail("unknown column a")
	}
}
