package zip_test

import (
	"archive/zip"
	"io"
	"maps"
	"strings"
	"testing"

	. "github.com/flowrun/flowrun/engine/enginetest"
	"github.com/flowrun/flowrun/nodes"
)

func expectEntries(t *testing.T, archive string, want map[string]string) {
	t.Helper()
	reader, err := zip.NewReader(strings.NewReader(archive), int64(len(archive)))
	if err != nil {
		t.Fatal(err)
	}
	got := map[string]string{}
	for _, entry := range reader.File {
		content, err := entry.Open()
		if err != nil {
			t.Fatal(err)
		}
		text, err := io.ReadAll(content)
		if got[entry.Name] = string(text); err != nil {
			t.Fatal(err)
		}
	}
	if !maps.Equal(got, want) {
		t.Errorf("the archive holds %v, want %v", got, want)
	}
}

func TestOneArchivePerRunAndNoneWithoutFiles(t *testing.T) {
	for _, onError := range []string{"Stop", "Continue"} {
		rig := New(t, nodes.Builtin())
		rig.Chain("timer", rig.Collect(Settings{"RemotePostProc": "Delete", "RecurseSubDirs": true, "OnFileError": onError}),
			Node("Zip", Settings{"Name": "all.zip"}), Node("WriteFile", Settings{"Path": "/out/%FILENAME%"}))
		rig.MustRun()
		rig.Expect("out", nil)
		for _, name := range []string{"a.txt", "A.txt", "sub/a.txt", `..\up`} {
			rig.Put(name, name)
		}
		rig.MustRun()
		expectEntries(t, rig.Files("out")["all.zip"], map[string]string{"A.txt": "A.txt", "a_2.txt": "a.txt", "sub/a.txt": "sub/a.txt", ".._up": `..\up`})
		rig.Expect(rig.In, nil)
		rig.Expect(".flowrun/flows/test/staging", nil)
	}
}

func TestOneArchivePerFileBehindReadFile(t *testing.T) {
	rig := New(t, nodes.Builtin())
	rig.Put("a.txt", "a")
	rig.Put("b.txt", "b")
	rig.Chain("timer", rig.List(nil), Node("ReadFile", nil), Node("Zip", Settings{"Name": "%BASENAME%.zip"}), Node("WriteFile", Settings{"Path": "/out/%FILENAME%"}))
	rig.MustRun()
	expectEntries(t, rig.Files("out")["a.zip"], map[string]string{"a.txt": "a"})
	expectEntries(t, rig.Files("out")["b.zip"], map[string]string{"b.txt": "b"})
}
