package distinct_test

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/flowrun/flowrun/engine/enginetest"
	"github.com/flowrun/flowrun/nodes"
)

func distinct(t *testing.T, by any, files ...string) *Rig {
	rig := New(t, nodes.Builtin())
	for i, content := range files {
		rig.Put(string(rune('a'+i))+".csv", content)
	}
	rig.Chain("timer", rig.List(Settings{"OnFileError": "Continue"}), Node("ReadFile", nil), Node("CsvDecoder", Settings{"AddFileName": true}),
		Node("Distinct", Settings{"By": by, "BatchScope": "list"}), Node("WriteRecords", Settings{"Path": "/out/all.csv"}))
	return rig
}

func written(rig *Rig) string { return strings.ReplaceAll(rig.Files("out")["all.csv"], "\r", "") }

func TestTheFirstRowWinsAcrossFiles(t *testing.T) {
	rig := distinct(t, "code", "code,n\n1.10,1\n1.1,2\n1.10,3\n", "other,n\n9,4\n", "code,n\n1.1,5\n0,6\n")
	rig.MustFail("b.csv", "By")
	if got := written(rig); got != "code,n,_file\n1.10,1,a.csv\n1.1,2,a.csv\n0,6,c.csv\n" {
		t.Errorf("got %q", got)
	}
}

func TestWholeRowsAreComparedByName(t *testing.T) {
	rig := distinct(t, nil, "x,y\n1,2\n1,\n,1\n1,2\n", "y,x\n2,1\n1,2\n")
	rig.MustRun()
	if got := written(rig); got != "x,y,_file\n1,2,a.csv\n1,,a.csv\n,1,a.csv\n2,1,b.csv\n" {
		t.Errorf("got %q", got)
	}
}

func TestMoreKeysThanFitInMemory(t *testing.T) {
	var rows, want strings.Builder
	seen := map[int]bool{}
	for i := range 9000 {
		key := i * i % 8999
		line := fmt.Sprintf("k%05000d,%d", key, i)
		rows.WriteString(line + "\n")
		if !seen[key] {
			want.WriteString(line + ",a.csv\n")
		}
		seen[key] = true
	}
	rig := distinct(t, "key", "key,n\n"+rows.String())
	rig.MustRun()
	if got := written(rig); got != "key,n,_file\n"+want.String() {
		t.Errorf("got %d rows, want %d", strings.Count(got, "\n")-1, len(seen))
	}
}
