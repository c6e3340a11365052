package explode_test

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/flowrun/flowrun/engine/enginetest"
	"github.com/flowrun/flowrun/nodes"
)

// exploding reads a.txt with a decoder, explodes each of the columns in turn, and writes the file out.
func exploding(t *testing.T, decoder, content, out string, columns ...string) *Rig {
	rig := New(t, nodes.Builtin())
	rig.Put("a.txt", content)
	chain := []FlowNode{rig.List(nil), Node("ReadFile", nil), Node(decoder, nil)}
	for _, column := range columns {
		chain = append(chain, Node("Explode", Settings{"Column": column}).As(column))
	}
	rig.Chain("timer", append(chain, Node("WriteRecords", Settings{"Path": "/out/" + out}))...)
	return rig
}

func TestElementsBecomeRows(t *testing.T) {
	for name, c := range map[string]struct{ decoder, content, want string }{
		"objects": {"JsonDecoder", `[{"lines":[{"sku":"A","price":1.10},{"qty":3,"sku":"B\n\"\u00e9"}],"no":7},{"no":8,"lines":[]},{"no":9}]`,
			`{"no":7,"sku":"A","price":1.10,"qty":null} {"no":7,"sku":"B\n\"é","price":null,"qty":3} ` +
				`{"no":8,"sku":null,"price":null,"qty":null} {"no":9,"sku":null,"price":null,"qty":null}`},
		"plain values": {"JsonDecoder", `{"no":1,"lines":["a",null,[2],true]}`,
			`{"no":1,"lines":"a"} {"no":1,"lines":null} {"no":1,"lines":[2]} {"no":1,"lines":true}`},
		"names that clash": {"JsonDecoder", `{"id":1,"lines":[{"ID":2,"lines_ID":3,"\u0061":4}]}`, `{"id":1,"lines_ID_2":2,"lines_ID":3,"a":4}`},
		"no other column":  {"JsonDecoder", `[{"lines":[]},{"lines":[{}]}]`, `{"lines":null} {"lines":null}`},
		"JSON in a cell":   {"CsvDecoder", "no,lines\n1,\" [ { \"\"a\"\" : [ 1, 2 ] } ]\"\n2,\n", `{"no":"1","a":[1,2]} {"no":"2","a":null}`},
		"one XML child":    {"XmlDecoder", `<r><o no="1"><lines><a>x</a></lines></o><o no="2"><lines/></o></r>`, `{"no":"1","a":"x"} {"no":"2","a":null}`},
		"an empty file":    {"JsonDecoder", ``, ``},
		"only a header":    {"CsvDecoder", "no,lines\n", ``},
	} {
		t.Run(name, func(t *testing.T) {
			rig := exploding(t, c.decoder, c.content, "a.jsonl", "lines")
			rig.MustRun()
			got, written := rig.Files("out")["a.jsonl"]
			if got = strings.Join(strings.Fields(got), " "); got != c.want || !written {
				t.Errorf("got  %s\nwant %s", got, c.want)
			}
		})
	}
}

func TestListInAList(t *testing.T) {
	rig := exploding(t, "JsonDecoder", `{"no":1,"lines":[{"sku":"A","tags":["x","y"]},{"sku":"B"}]}`, "%BASENAME%.csv", "lines", "tags")
	rig.MustRun()
	rig.Expect("out", map[string]string{"a.csv": "no,sku,tags\n1,A,x\n1,A,y\n1,B,\n"})
}

func TestAFieldOfTheLastElementIsInTheHeader(t *testing.T) {
	var content, want strings.Builder
	want.WriteString("no,sku,note\n")
	sku := strings.Repeat("s", 100)
	for no := range 25_000 { // more than stays in memory
		fmt.Fprintf(&content, `{"no":%d,"lines":[{"sku":"%s"},{"sku":"t%[2]s"}]}`+"\n", no, sku)
		fmt.Fprintf(&want, "%d,%s,\n%[1]d,t%[2]s,\n", no, sku)
	}
	rig := exploding(t, "JsonDecoder", content.String()+`{"no":0,"lines":[{"note":"late"}]}`, "a.csv", "lines")
	rig.MustRun()
	if got := rig.Files("out")["a.csv"]; got != want.String()+"0,,late\n" {
		t.Errorf("got %.200q", got)
	}
}

func TestEachFileKeepsItsNameAndFailsAlone(t *testing.T) {
	rig := New(t, nodes.Builtin())
	rig.Put("a.json", `{"lines":[{"x":1}]}`)
	rig.Put("b.json", `[{"lines":[{"y":2}]},{"lines":5}]`)
	rig.Put("c.json", `{"lines":[{"z":3}]}`)
	rig.Chain("timer", rig.List(Settings{"OnFileError": "Continue"}), Node("ReadFile", nil), Node("JsonDecoder", nil),
		Node("Explode", Settings{"Column": "lines"}), Node("Map", Settings{"Set": Settings{"file": "File.FileName"}}),
		Node("WriteRecords", Settings{"Path": "/out/all.jsonl", "BatchScope": "list"}))
	rig.MustFail("b.json, row 2", `"5" in column lines is not a list`)
	rig.Expect("out", map[string]string{"all.jsonl": `{"x":1,"file":"a.json"}` + "\n" + `{"z":3,"file":"c.json"}` + "\n"})
}

func TestFaults(t *testing.T) {
	var wide strings.Builder
	for i := range 10_000 {
		fmt.Fprintf(&wide, `"k%d":1,`, i)
	}
	for content, want := range map[string]string{
		`{"line":[]}`:                              "did you mean line?",
		`{"lines":"[1,2"}`:                         "is not a list",
		`{"lines":"[1] and more"}`:                 "is not a list",
		`{"lines":"{\"a\":1}{"}`:                   "is not a list",
		`{"lines":[{"a":1},{"a":1,"a":2}]}`:        `element 2 of lines has the key "a" twice`,
		`{"lines":[{` + wide.String() + `"z":1}]}`: "more than 10000 different fields",
	} {
		exploding(t, "JsonDecoder", content, "a.csv", "lines").MustFail(want)
	}
}

func BenchmarkOrders(b *testing.B) {
	var content strings.Builder
	for id := range 400_000 {
		line := fmt.Sprintf(`{"sku": "S%d", "qty": %d}`, id%999, id%9)
		fmt.Fprintf(&content, `{"id": %d, "customer": {"name": "Caf\u00e9", "city": "Lyon"}, "lines": [%s]}`+"\n", id, line+strings.Repeat(", "+line, id%4))
	}
	rig := New(b, nodes.Builtin())
	rig.Put("a.jsonl", content.String())
	rig.Chain("timer", rig.List(Settings{"DeduplicateFiles": false}), Node("ReadFile", nil), Node("JsonDecoder", nil), Node("Map", Settings{"Drop": "customer"}),
		Node("Explode", Settings{"Column": "lines"}), Node("WriteRecords", Settings{"Path": "/out/a.csv", "IfExists": "Replace"}))
	b.SetBytes(int64(content.Len()))
	for b.Loop() {
		rig.MustRun()
	}
}
