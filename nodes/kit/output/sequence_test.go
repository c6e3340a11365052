package output_test

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/flowrun/flowrun/engine/enginetest"
	"github.com/flowrun/flowrun/nodes"
)

const numberedPath = "/out/n%SEQUENCE:000%.csv"

func TestAFailedFileGivesItsNumberBack(t *testing.T) {
	for _, scope := range []string{"readfile", "collect"} {
		rig := New(t, nodes.Builtin())
		rig.Chain("timer", rig.Collect(Settings{"RemotePostProc": "Delete", "OnFileError": "Continue", "ErrorFolder": "failed"}), Node("ReadFile", nil),
			Node("WriteFile", Settings{"Path": numberedPath, "DoneFile": "%SEQUENCE%.ok", "BatchScope": scope}))
		rig.Chain("readfile", Node("CsvDecoder", nil), Node("WriteRecords", Settings{"Path": "/rows/%BASENAME%-%SEQUENCE%.csv"}))
		rig.Put("a.csv", "id\n1\n")
		rig.Put("b.csv", "id\n\"never closed\n")
		rig.Put("c.csv", "id\n3\n")
		rig.MustFail("b.csv")
		rig.Put("d.csv", "id\n4\n")
		rig.MustRun()
		rig.Expect("out", map[string]string{"n001.csv": "id\n1\n", "n002.csv": "id\n3\n", "n003.csv": "id\n4\n", "1.ok": "", "2.ok": "", "3.ok": ""})
		rig.Expect("rows", map[string]string{"a-1.csv": "id\n1\n", "c-2.csv": "id\n3\n", "d-3.csv": "id\n4\n"})
	}
}

func TestTheNumbersSurviveEditsOfTheWriter(t *testing.T) {
	first := New(t, nodes.Builtin())
	for i, writer := range [][2]string{{"first", numberedPath}, {"renamed", numberedPath}, {"renamed", "/out/m%SEQUENCE%.csv"}} {
		rig := New(t, nodes.Builtin())
		rig.In, rig.Options.DataDir = first.In, first.Options.DataDir
		rig.Chain("timer", rig.Collect(Settings{"RemotePostProc": "Delete"}), Node("ReadFile", nil), Node("WriteFile", Settings{"Path": writer[1]}).As(writer[0]))
		rig.Put(fmt.Sprint(i, ".csv"), fmt.Sprintln(i))
		rig.MustRun()
	}
	first.Expect("out", map[string]string{"n001.csv": "0\n", "n002.csv": "1\n", "m3.csv": "2\n"})
}

func TestWhatWouldLeaveAGapIsRefused(t *testing.T) {
	for want, node := range map[string]FlowNode{
		"would be a gap":        Node("WriteFile", Settings{"Path": numberedPath, "IfExists": "Skip"}),
		"not folders":           Node("WriteFile", Settings{"Path": "/%SEQUENCE%/a.csv"}),
		"in Path too":           Node("WriteFile", Settings{"Path": "/a.csv", "DoneFile": "%SEQUENCE%.ok"}),
		"a zero for each digit": Node("WriteFile", Settings{"Path": "/%SEQUENCE:4%.csv"}),
		"files of a writer":     Node("Zip", Settings{"Name": "%SEQUENCE%.zip"}),
	} {
		rig := New(t, nodes.Builtin())
		rig.Chain("timer", rig.List(nil), Node("ReadFile", nil), node)
		if loaded, problems := rig.Load(); loaded != nil || !strings.Contains(fmt.Sprint(problems), want) {
			t.Errorf("got %v, want %q", problems, want)
		}
	}
	rig := New(t, nodes.Builtin())
	rig.Chain("timer", rig.List(Settings{"Partitions": 2}), Node("ReadFile", nil), Node("WriteFile", Settings{"Path": numberedPath}))
	if loaded, problems := rig.Load(); loaded != nil || !strings.Contains(fmt.Sprint(problems), "one order of all files") {
		t.Errorf("with partitions: %v", problems)
	}
}
