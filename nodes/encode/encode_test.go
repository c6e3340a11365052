package encode_test

import (
	"archive/zip"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/flowrun/flowrun/engine"
	. "github.com/flowrun/flowrun/engine/enginetest"
	"github.com/flowrun/flowrun/nodes"
	"github.com/flowrun/flowrun/pins"
)

func TestStreamsReachZip(t *testing.T) {
	rig := New(t, nodes.Builtin())
	rig.Put("a.csv", "id,name\n1,Zoë\n")
	rig.Put("b.csv", "id,name\n2,Łukasz\n")
	rig.Put("c.csv", "id,name\n")
	rig.Chain("timer", rig.List(Settings{"OnFileError": "Continue"}), Node("ReadFile", nil), Node("CsvDecoder", nil),
		Node("Encode", Settings{"Name": "%BASENAME%.csv", "Delimiter": ";", "Encoding": "windows-1252", "BatchScope": "list", "HeaderLines": Settings{"Fields": "count()"}}),
		Node("Zip", Settings{"Name": "all.zip", "BatchScope": "list"}), Node("WriteFile", Settings{"Path": "/out/%FILENAME%"}))
	rig.MustFail("b.csv", "row 1", `column "name"`)
	packed := rig.Files("out")["all.zip"]
	archive, err := zip.NewReader(strings.NewReader(packed), int64(len(packed)))
	if err != nil || len(archive.File) != 2 {
		t.Fatalf("got %v, %v", archive, err)
	}
	for name, want := range map[string]string{"a.csv": "1\nid;name\n1;Zo\xeb\n", "c.csv": "0\nid;name\n"} {
		if got, err := fs.ReadFile(archive, name); string(got) != want {
			t.Errorf("%s holds %q, %v", name, got, err)
		}
	}
}

func TestNestedValuesBecomeElements(t *testing.T) {
	rig := New(t, nodes.Builtin())
	rig.Put("a.jsonl", `{"@no":"a\"b","unit price":"<1&2>","lines":[{"@n":1,"#text":"x"},{"sku":null,"ok":true}],"1st":[1.50,2]}`+"\n")
	rig.Chain("timer", rig.List(nil), Node("ReadFile", nil), Node("JsonDecoder", nil), Node("Encode", Settings{"Name": "a.xml"}), Node("WriteFile", Settings{"Path": "/out/%FILENAME%"}))
	rig.MustRun()
	rig.Expect("out", map[string]string{"a.xml": `<?xml version="1.0" encoding="UTF-8"?>` + "\n<rows>\n" +
		`  <row no="a&quot;b"><unit_price>&lt;1&amp;2&gt;</unit_price><lines n="1">x</lines><lines><ok>true</ok></lines><_1st>1.50</_1st><_1st>2</_1st></row>` + "\n</rows>\n"})
}

// inspector takes the place of Encrypt, and looks at the data folder while the stream exists.
type inspector struct{ Folder string }

func TestNoClearTextReachesTheDataFolder(t *testing.T) {
	const secret = "DE89370400440532013000"
	content := "iban\n" + strings.Repeat(secret+"\n", 250_000)
	var onDisk, streamed int64
	inspect := engine.Processor("Inspect", "", func(n *inspector, _ *engine.Call, stream *pins.FileStream) error {
		streamed = stream.Size
		return filepath.WalkDir(n.Folder, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() || !strings.Contains(path, "staging") {
				return err
			}
			stored, err := os.ReadFile(path)
			if onDisk += int64(len(stored)); strings.Contains(string(stored), secret) {
				t.Errorf("%s holds clear text", path)
			}
			return err
		})
	})
	rig := New(t, nodes.Builtin().With(inspect))
	rig.Put("a.csv", content)
	rig.Chain("timer", rig.List(nil), Node("ReadFile", nil), Node("CsvDecoder", nil),
		Node("Encode", Settings{"Name": "rows.csv", "HeaderLines": Settings{"Fields": "count()"}}), Node("Inspect", Settings{"Folder": rig.Options.DataDir}))
	rig.MustRun()
	if want := int64(len("250000\n" + content)); streamed != want || onDisk < want {
		t.Errorf("the stream has %d bytes and its temporary file %d, want %d", streamed, onDisk, want)
	}
}

func TestAFileThatHasGrownGivesOnlyItsNewRows(t *testing.T) {
	rig := New(t, nodes.Builtin())
	rig.Chain("timer", rig.List(nil), Node("ReadFile", nil), Node("CsvDecoder", nil), Node("Encode", Settings{"Name": "rows.csv"}),
		Node("WriteFile", Settings{"Path": "/out/%SEQUENCE%.csv"}))
	for _, content := range []string{"id\n1\n", "id\n1\n2\n"} {
		rig.Put("log.csv", content)
		rig.MustRun()
	}
	rig.Expect("out", map[string]string{"1.csv": "id\n1\n", "2.csv": "id\n2\n"})
}
