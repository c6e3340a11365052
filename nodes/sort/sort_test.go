package sort_test

import (
	"strings"
	"testing"

	. "github.com/flowrun/flowrun/engine/enginetest"
	"github.com/flowrun/flowrun/nodes"
)

func sorting(t *testing.T, settings Settings, files ...string) *Rig {
	rig := New(t, nodes.Builtin())
	for i, content := range files {
		rig.Put(string(rune('a'+i))+".csv", content)
	}
	rig.Chain("timer", rig.List(Settings{"OnFileError": "Continue"}), Node("ReadFile", nil), Node("CsvDecoder", nil), Node("Sort", settings),
		Node("WriteRecords", Settings{"Path": "/out/sorted.csv"}))
	return rig
}

func sorted(rig *Rig) string { return strings.ReplaceAll(rig.Files("out")["sorted.csv"], "\r", "") }

func TestOrders(t *testing.T) {
	const rows = "id,who,total\n1,b,9\n2,ab,10\n3,a,-2.5\n4,b,10\n5,b,\n6,b,9.0\n"
	for want, settings := range map[string]Settings{
		"324165": {"By": []string{"who", "-total"}}, "531624": {"By": "TOTAL"}, "145623": {"By": "-who"}, "532416": {"By": "total", "AsText": "total"},
	} {
		rig, got := sorting(t, settings, rows), ""
		rig.MustRun()
		for _, line := range strings.Fields(sorted(rig))[1:] {
			got += line[:1]
		}
		if got != want {
			t.Errorf("%v: got %s, want %s", settings, got, want)
		}
	}
}

func TestABadFileFailsAloneInTheBatchOfARun(t *testing.T) {
	rig := sorting(t, Settings{"By": "day", "BatchScope": "list"},
		"id,day\n1,2026-02-01\n", "id,day\n2,2026-01-01\n3,31/12/2025\n", "id,date\n4,2026-01-01\n", "id,day\n5,2026-01-15\n")
	rig.MustFail("b.csv, row 2", "AsText")
	if got := sorted(rig); got != "id,day\n5,2026-01-15\n1,2026-02-01\n" {
		t.Errorf("got %q", got)
	}
}

func TestAmountsInALocalFormAreRefused(t *testing.T) {
	for _, amount := range []string{"9,5", "-1.250,40", "1,250.40", "$5", "5 €", "31.12.2026"} {
		sorting(t, Settings{"By": "x"}, "id;x\n1;"+amount+"\n").MustFail("would be ordered as text")
	}
	sorting(t, Settings{"By": "x"}, "id;x\n1;12-345\n2;10.0.0.1\n3;1/2\n4;09:30\n").MustRun()
}

func TestNoRowsGiveAHeader(t *testing.T) {
	rig := sorting(t, Settings{"By": "id"}, "id,day\n")
	rig.MustRun()
	if got := sorted(rig); got != "id,day\n" {
		t.Errorf("got %q", got)
	}
}
