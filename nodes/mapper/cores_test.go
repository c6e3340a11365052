package mapper_test

import (
	"fmt"
	"maps"
	"runtime"
	"strings"
	"testing"

	. "github.com/flowrun/flowrun/engine/enginetest"
	"github.com/flowrun/flowrun/nodes"
)

func TestOneCoreAndManyGiveTheSameRowsAndErrors(t *testing.T) {
	var table strings.Builder
	table.WriteString("id,qty,price\n")
	for id := 1; id <= 3000; id++ {
		qty := fmt.Sprint(id % 97)
		if id > 2000 && id%300 == 0 {
			qty = fmt.Sprint("bad", id)
		}
		fmt.Fprintf(&table, "%d,%s,%d.%02d\n", id, qty, id*7919%1000, id%100)
	}
	// Lists are slow enough for the engine to call helpers.
	const gross = "round(sum(1..3, # * Row.qty * Row.price) * 1.19 / 7, 18)"
	flow := func(middle ...FlowNode) *Rig {
		rig := New(t, nodes.Builtin())
		rig.Put("a.csv", table.String())
		rig.Chain("timer", rig.List(nil), Node("ReadFile", nil), Node("CsvDecoder", nil).As("csv"))
		rig.Chain("csv", append(middle, Node("WriteRecords", Settings{"Path": "/out/rows.csv"}))...)
		return rig
	}
	var outputs []map[string]string
	for _, cores := range []int{1, 8} {
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(cores))
		mapping := Node("Map", Settings{"Set": Settings{"gross": gross}}).As("map")
		flow(mapping).MustFail(`a.csv, row 2100: Set.gross: "bad2100" in column qty is not a number`)

		rig := flow(Node("Check", Settings{"Rules": []Settings{{"Condition": gross + " > 100", "Message": "small"}}}).As("check"), mapping)
		rig.Chain("check.Rejected", Node("WriteRecords", Settings{"Path": "/out/rejected.csv"}).As("rejects"))
		rig.Chain("map", Node("Summarize", Settings{"Set": Settings{"total": "sum(" + gross + ")"}}),
			Node("WriteRecords", Settings{"Path": "/out/total.csv"}).As("totals"))
		rig.MustRun()
		outputs = append(outputs, rig.Files("out"))
	}
	if !maps.Equal(outputs[0], outputs[1]) {
		t.Error("the outputs differ")
	}
	if !strings.Contains(outputs[1]["rows.csv"], "\n1,1,919.01,937.390200000000000000") || !strings.Contains(outputs[1]["rejected.csv"], `""bad3000"" in column qty`) {
		t.Errorf("got %.200q", outputs[1])
	}
}
