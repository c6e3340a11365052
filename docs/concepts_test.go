package docs

import (
	"testing"

	. "github.com/flowrun/flowrun/engine/enginetest"
	"github.com/flowrun/flowrun/nodes"
)

// When the second file fails, the first has committed alone, unless an output of the run binds it to the second.
func TestThePictureOfBatchesAndCommits(t *testing.T) {
	for _, withAll := range []bool{false, true} {
		rig := New(t, nodes.Builtin())
		rig.Put("a.csv", "id,n\nx,y\n")
		rig.Put("b.csv", "id,n\nx,y\n\"never closed,z\n")
		rig.Chain("timer", rig.Collect(nil), Node("ReadFile", nil), Node("CsvDecoder", nil), Node("WriteRecords", Settings{"Path": "/out/%BASENAME%.jsonl"}))
		want := map[string]string{"a.jsonl": `{"id":"x","n":"y"}` + "\n"}
		if withAll {
			rig.Chain("csvdecoder", Node("WriteRecords", Settings{"Path": "/out/all.jsonl", "BatchScope": "collect"}).As("all"))
			want = nil
		}
		rig.MustFail("b.csv")
		rig.Expect("out", want)
	}
}
