package mask

import (
	"testing"

	. "github.com/flowrun/flowrun/engine/enginetest"
	"github.com/flowrun/flowrun/nodes"
)

func TestTheColumnIsHidden(t *testing.T) {
	rig := New(t, nodes.Builtin().With(Type))
	rig.Put("a.csv", "id,card\n1,4111\n2,5500\n")
	rig.Put("b.csv", "id,name\n3,Ada\n")
	rig.Chain("timer", rig.Collect(nil), Node("ReadFile", nil), Node("CsvDecoder", nil), Node("Mask", Settings{"Column": "card"}),
		Node("WriteRecords", Settings{"Path": "/out/%BASENAME%.jsonl"}))
	rig.MustFail("b.csv", "card")
	rig.Expect("out", map[string]string{"a.jsonl": `{"id":"1","card":"***"}` + "\n" + `{"id":"2","card":"***"}` + "\n"})
}
