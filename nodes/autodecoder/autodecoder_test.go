package autodecoder_test

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/flowrun/flowrun/engine/enginetest"
	"github.com/flowrun/flowrun/nodes"
)

func flow(t *testing.T, decoder FlowNode, path string) *Rig {
	rig := New(t, nodes.Builtin())
	rig.Chain("timer", rig.List(nil), Node("ReadFile", nil), decoder, Node("WriteRecords", Settings{"Path": path}))
	return rig
}

func TestAutoDecoderGoesByContentAndThenByEnding(t *testing.T) {
	rig, want := flow(t, Node("AutoDecoder", nil), "/out/%FILENAME%.jsonl"), map[string]string{}
	for name, content := range map[string]string{
		"a.csv": "a;b\n1;x\n", "b.xls": "a\tb\n1\tx\n", "c.csv": `[{"a":"1","b":"x"}]`, "d": "\xff\xfea\x00,\x00b\x00\n\x001\x00,\x00x\x00",
		"e.txt": `<r><o a="1"><b>x</b></o></r>`, "f.dat": "!A\ta\tb\nA\t1\tx\n", "h.xls": "<table><tr><td>a<td>b<tr><td>1<td>x</table>",
		"g.JSONL": `{"a":"1","b":"x"}`,
	} {
		rig.Put(name, content)
		want[name+".jsonl"] = `{"a":"1","b":"x"}` + "\n"
	}
	rig.Put("notes.txt", "all is well\n")
	want["notes.txt.jsonl"] = `{"line":"all is well"}` + "\n"
	rig.MustRun()
	rig.Expect("out", want)
}

func TestAFileInAWrapperNamesTheNodeThatOpensIt(t *testing.T) {
	for _, decoder := range []FlowNode{
		Node("CsvDecoder", nil), Node("JsonDecoder", nil), Node("XmlDecoder", nil), Node("IifDecoder", nil), Node("RawDecoder", nil),
		Node("AutoDecoder", nil), Node("FlatDecoder", Settings{"Columns": Settings{"Name": "a", "Width": 1}}),
	} {
		rig := flow(t, decoder, "/out/x.jsonl")
		for content, node := range map[string]string{
			"PK\x03\x04\x14\x00": "Unzip", "\x1f\x8b\x08": "Unzip", "-----BEGIN PGP MESSAGE-----\n": "Decrypt", "\x85\x01\x0c\x03": "Decrypt",
		} {
			rig.Put("a.csv", content)
			rig.MustFail("a.csv", node)
		}
		rig.Expect("out", nil)
	}
}

func TestCsvDecoderRefusesOtherText(t *testing.T) {
	rig := flow(t, Node("CsvDecoder", nil), "/out/x.jsonl")
	for content, cause := range map[string]string{"<!DOCTYPE html>\n<p>Log in": "web page", "[\n{\"a\":1}\n]": "JsonDecoder", "<r>\n</r>": "XmlDecoder"} {
		rig.Put("a.csv", content)
		rig.MustFail("a.csv", cause)
	}
}

func TestParquetReadsBackAsItWasWritten(t *testing.T) {
	const rows = `{"n":9007199254740993,"s":"é","l":[1]}` + "\n" + `{"n":null,"s":"","l":null}` + "\n"
	writing := flow(t, Node("JsonDecoder", nil), "/out/a.parquet")
	writing.Put("a.jsonl", rows)
	writing.MustRun()
	for _, decoder := range []string{"ParquetDecoder", "AutoDecoder"} {
		rig := flow(t, Node(decoder, nil), "/out/a.jsonl")
		rig.Put("a.dat", writing.Files("out")["a.parquet"])
		rig.MustRun()
		rig.Expect("out", map[string]string{"a.jsonl": rows})
	}
}

func TestJsonWithACommentIsNotTakenForCsv(t *testing.T) {
	rig := flow(t, Node("AutoDecoder", nil), "/out/x.jsonl")
	rig.Put("a.json", "// exported\n[1,2,\n3,4]")
	rig.MustFail("a.json", "this is not JSON")
}

func TestALateKeyReachesACsvFile(t *testing.T) {
	rig := flow(t, Node("JsonDecoder", Settings{"JsonPath": "$.rows[*]"}), "/out/x.csv")
	rig.Put("a.json", `{"rows":[`+strings.Repeat(`{"a":1},`, 50_000)+`{"b":2}]}`)
	rig.MustRun()
	rig.Expect("out", map[string]string{"x.csv": "a,b\n" + strings.Repeat("1,\n", 50_000) + ",2\n"})
}

func TestEachLayoutGetsItsFile(t *testing.T) {
	rig := flow(t, Node("FlatDecoder", Settings{"AddRowNumber": true, "Columns": Settings{"Name": "n", "Type": "integer", "Width": 3},
		"Layouts": Settings{"Prefix": "H", "Name": "head", "Columns": Settings{"Name": "town", "Start": 2, "Width": 9}}}), "/out/%SCHEMA%.csv")
	rig.Put("a.txt", "HBath  \n007\nHOslo\n")
	rig.MustRun()
	rig.Expect("out", map[string]string{"head.csv": "town,_row\nBath,1\nOslo,3\n", "flatdecoder.csv": "n,_row\n7,2\n"})
}

func TestValidation(t *testing.T) {
	for want, decoder := range map[string]FlowNode{
		"write a path such as": Node("JsonDecoder", Settings{"JsonPath": "data.items"}),
		"only the names":       Node("XmlDecoder", Settings{"RecordPath": "o[@id]"}),
		"list them":            Node("FlatDecoder", nil),
	} {
		if loaded, problems := flow(t, decoder, "/out/x.csv").Load(); loaded != nil || !strings.Contains(fmt.Sprint(problems), want) {
			t.Errorf("got %v, want %s", problems, want)
		}
	}
}
