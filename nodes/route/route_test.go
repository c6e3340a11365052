package route_test

import (
	"encoding/json"
	"strings"
	"testing"

	. "github.com/flowrun/flowrun/engine/enginetest"
	"github.com/flowrun/flowrun/nodes"
)

func routing(t *testing.T, routes string, wired ...string) *Rig {
	rig := New(t, nodes.Builtin())
	rig.Put("a.csv", "n\n1\n50\n500\n")
	rig.Chain("timer", rig.List(nil), Node("ReadFile", nil), Node("CsvDecoder", nil), Node("Route", Settings{"Routes": json.RawMessage(routes)}))
	for _, pin := range wired {
		rig.Chain("route."+pin, Node("WriteRecords", Settings{"Path": "/out/" + pin + ".jsonl"}).As(pin))
	}
	return rig
}

func TestARowTakesItsFirstRoute(t *testing.T) {
	rig := routing(t, `{"Large": "Row.n > 100", "fair": "=Row.n > 10", "never": false}`, "large", "fair", "never", "other")
	rig.MustRun()
	rig.Expect("out", map[string]string{"large.jsonl": `{"n":"500"}` + "\n", "fair.jsonl": `{"n":"50"}` + "\n", "never.jsonl": "", "other.jsonl": `{"n":"1"}` + "\n"})
}

func TestValidation(t *testing.T) {
	for want, rig := range map[string]*Rig{
		"unknown outlet larg; did you mean large?": routing(t, `{"large": "Row.n > 1"}`, "larg"),
		`"other" cannot be the name`:               routing(t, `{"other": "Row.n > 1"}`),
		"Routes.a: the expression is incomplete":   routing(t, `{"a": "Row.n >"}`, "a"),
		"give an object":                           routing(t, `["Row.n > 1"]`),
	} {
		if flow, problems := rig.Load(); flow != nil || len(problems) != 1 || !strings.Contains(problems.Error(), want) {
			t.Errorf("got %v, want %q", problems, want)
		}
	}
}
