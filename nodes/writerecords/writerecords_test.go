package writerecords_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/flowrun/flowrun/engine/enginetest"
	"github.com/flowrun/flowrun/nodes"
)

type settings = enginetest.Settings

func flow(t *testing.T, list, decode, write settings, files ...string) *enginetest.Rig {
	rig := enginetest.New(t, nodes.Builtin())
	for i, content := range files {
		rig.Put(fmt.Sprint(i+1, ".csv"), content)
	}
	rig.Chain("timer", rig.List(list), enginetest.Node("ReadFile", nil), enginetest.Node("CsvDecoder", decode), enginetest.Node("WriteRecords", write))
	return rig
}

func TestASourceWithNoRowsGivesItsOutput(t *testing.T) {
	rig := flow(t, nil, nil, settings{"Path": "/out/%BASENAME%.txt", "Format": "Csv", "BatchScope": "list"}, "a;b\n", "", "c\n1\n")
	rig.MustRun()
	rig.Expect("out", map[string]string{"1.txt": "a,b\n", "2.txt": "", "3.txt": "c\n1\n"})
}

func TestAFileWithANewColumnFailsAlone(t *testing.T) {
	rig := flow(t, settings{"OnFileError": "Continue"}, nil, settings{"Path": "/out/all.csv", "BatchScope": "list"},
		"a,b\n1,2\n", "a,b,late\n0,0,0\n", "b,a\n4,3\n")
	rig.MustFail("2.csv", `"late"`)
	rig.Expect("out", map[string]string{"all.csv": "a,b\n1,2\n3,4\n"})
}

func TestTheFirstFileFailsAloneToo(t *testing.T) {
	rig := flow(t, settings{"OnFileError": "Continue"}, nil, settings{"Path": "/out/all.xlsx", "BatchScope": "list"},
		"long\n"+strings.Repeat("x", 40_000), "a\n1\n")
	if run := rig.MustFail("1.csv", `"long"`); run.Files != 1 || len(rig.Files("out")) != 1 {
		t.Errorf("%d files were taken, and %d written", run.Files, len(rig.Files("out")))
	}
}

func TestEachSchemaNeedsItsOwnCSV(t *testing.T) {
	byFile, files := settings{"SchemaName": "='s' + File.FileName[:1]"}, []string{"a\n1\n", "b\n2\n"}
	rig := flow(t, nil, byFile, settings{"Path": "/out/all.csv", "BatchScope": "list"}, files...)
	rig.MustFail("%SCHEMA%")
	rig.Expect("out", nil)

	rig = flow(t, nil, byFile, settings{"Path": "/out/%SCHEMA%.csv", "BatchScope": "list"}, files...)
	rig.MustRun()
	rig.Expect("out", map[string]string{"s1.csv": files[0], "s2.csv": files[1]})
}

func TestAnUnknownEndingFailsValidation(t *testing.T) {
	if loaded, problems := flow(t, nil, nil, settings{"Path": "/out/%BASENAME%.txt"}).Load(); loaded != nil || !strings.Contains(fmt.Sprint(problems), "set Format") {
		t.Errorf("got %v", problems)
	}
}

func TestFormulasCanBeLeftAlone(t *testing.T) {
	for want, write := range map[string]settings{"'@a\n'=1\n": {"Path": "/out/a.csv"}, "@a\n=1\n": {"Path": "/out/a.csv", "EscapeFormulas": false}} {
		rig := flow(t, nil, nil, write, "@a\n=1\n")
		rig.MustRun()
		rig.Expect("out", map[string]string{"a.csv": want})
	}
}
