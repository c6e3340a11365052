package flows

import (
	"fmt"
	"math"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
)

const sample = `{ // a comment with a [ and a "
  "params": {"Région": "eu", "N": 5, "List": [1.5, true, null]},
  "Nodes": [
    {"Note": "é", "id": "timer", "TYPE": "Timer", "Disabled": true},
    {"Id": "log", "Type": "Log", "Settings": {"Message": "C:\\temp"},},
  ],
  "Wires": [{"From": "timer.Output", "To": "log"}], /* [[ */
} // the end`

func same[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func TestParse(t *testing.T) {
	flow, problems := Parse("in/orders.json", []byte(sample))
	if problems != nil {
		t.Fatal(problems)
	}
	same(t, flow.Name, "orders")
	same(t, flow.Params.Any(), any(map[string]any{"Région": "eu", "N": 5, "List": []any{1.5, true, nil}}))
	same(t, flow.Nodes[0], Node{Pos{Line: 4, Column: 5}, "timer", "Timer", Pos{Line: 4, Column: 42}, "é", true, &Value{Pos: Pos{Line: 4, Column: 5}, Kind: Object}})
	same(t, flow.Nodes[1].Settings.Get("message").Value.Text, `C:\temp`)
	same(t, flow.Wires, []Wire{{End{Pos{Line: 7, Column: 22}, "timer", "Output"}, End{Pos{Line: 7, Column: 44}, "log", ""}}})

	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(sample)
	for _, saved := range []string{"\ufeff" + sample, utf16, strings.ReplaceAll(sample, "\n", "\r\n")} {
		got, _ := Parse("in/orders.json", []byte(saved))
		same(t, got, flow)
	}
}

func TestAllProblemsAtOnce(t *testing.T) {
	flow, problems := Parse("f.json", []byte(`{"Names": "x", "Params": [], "Nodes": [
{"Id": "a", "Type": "Log", "Message": "m", "Settings": {"x": 1, "X": 2}},
{"Id": "A", "Type": "Log"},
{"Id": "b.c", "Type": 5},
{"Type": "Log"}, 7],
"Wires": [{"From": "a."}, {"From": "a", "To": "z"}]}`))
	same(t, problems.Error(), `f.json:1:2: unknown key Names; did you mean Name?
f.json:1:26: Params must be an object, not a list
f.json:2:28: node "a": unknown key Message; use one of Id, Type, Settings, Note, Disabled; a node's settings go inside Settings
f.json:2:65: the key "X" is already set on line 2; remove one of the two
f.json:3:1: the node on line 2 already has the Id "A"; give each node its own
f.json:4:8: node "b.c": an Id cannot have a dot, which in a wire sets off the pin; use - or _
f.json:4:23: node "b.c": Type must be text, not a number
f.json:5:1: this node has no Id; add one, as in "Id": "collect"
f.json:5:18: a node must be an object, not a number
f.json:6:11: this wire has no To; add one, as in "To": "read.Input"
f.json:6:20: "a." is no end of a wire; write "node" or "node.Pin"`)
	same(t, []int{len(flow.Nodes), len(flow.Wires)}, []int{1, 1})
}

func TestMistakesAndLimits(t *testing.T) {
	for text, want := range map[string]string{
		``:                                    "the file is empty",
		`[]`:                                  "1:1: a flow must be an object",
		`{"Name": "C:\data\hunter2"}`:         "1:10: this text has a single backslash",
		`{"Name": "C:\temp\new"}`:             "1:10: in this path",
		`{"Name": “hunter2”}`:                 "1:10: curly quotes",
		`{'Name': 1}`:                         "1:2: single quotes",
		`{"é": 1 "b": 2}`:                     "1:9: a comma is missing",
		`{"Name": hunter2}`:                   "1:10: text and keys need double quotes",
		`{"Name" "a"}`:                        "1:9: a colon is missing",
		"{\"Name\": \"hunter2,\n\"b\": 1}":    "1:10: this text does not end on its line",
		"{\u00a0}":                            "1:2: there is an invisible character",
		`{"Nodes": [{}}`:                      "1:14: this } does not match",
		`{"Nodes": [`:                         "the file ends too early",
		`{}}`:                                 "1:3: there is more after the end",
		`{} /* `:                              "this comment never ends",
		"{\"Name\": \"\xe9\"}":                "1:11: this is not UTF-8",
		`{"Params": {"a": 1e999}}`:            "1:18: this number is too large",
		"/*\"*/" + strings.Repeat("[", 1<<20): "1:70: lists and objects are nested more than 64",
		strings.Repeat(" ", MaxFileSize+1):    "larger than 4 MiB",
		list("Nodes", MaxNodes+1):             "at most 2000 nodes",
		list("Wires", MaxWires+1):             "at most 10000 wires",
	} {
		_, problems := Parse("f", []byte(text))
		if got := problems.Error(); len(problems) != 1 || !strings.Contains(got, want) || strings.Contains(got, "hunter2") {
			t.Errorf("%.40q: got %.200q, want %q", text, got, want)
		}
	}
}

func list(key string, n int) string { return fmt.Sprintf(`{%q: [%s]}`, key, strings.Repeat("{},", n)) }

func TestReadMissingFile(t *testing.T) {
	flow, problems := Read(filepath.Join(t.TempDir(), "f.json"))
	if flow != nil || !problems.HasErrors() || !strings.Contains(problems.Error(), "f.json: cannot read the flow") {
		t.Errorf("got %v, %v", flow, problems)
	}
}

func TestUnknown(t *testing.T) {
	known := []string{"RemoteHost", "RemotePath", "Port"}
	same(t, Unknown("setting", "RemoteHots", known), "unknown setting RemoteHots; did you mean RemoteHost?")
	same(t, Unknown("setting", "Host", known), "unknown setting Host; did you mean RemoteHost?")
	same(t, Unknown("setting", "Colour", known), "unknown setting Colour; use one of RemoteHost, RemotePath, Port")
}

func TestValueOf(t *testing.T) {
	v, err := ValueOf(map[string]any{"a": []uint8{1}, "b": 2e6, "c": time.Minute, "d": time.Unix(0, 0).UTC(), "e": nil}, Pos{Line: 1, Column: 2})
	if err != nil {
		t.Fatal(err)
	}
	same(t, v.Any(), any(map[string]any{"a": []any{1}, "b": 2000000, "c": "1m0s", "d": "1970-01-01T00:00:00Z", "e": nil}))
	for _, bad := range []any{math.Inf(1), []any{struct{}{}}} {
		if _, err := ValueOf(bad, Pos{}); err == nil {
			t.Errorf("%v was accepted", bad)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{sample, `{"a": "\`, "/*", "\xff\xfe{\x00", `{"Nodes": [{"Id": "a"}, null]}`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		flow, problems := Parse("f", data)
		if flow == nil && !problems.HasErrors() {
			t.Error("neither a flow nor a problem")
		}
		for _, p := range problems {
			if p.Pos.Line < 1 || p.Pos.Column < 1 || strings.Contains(p.String(), "\n") {
				t.Errorf("malformed problem %q", p)
			}
		}
	})
}
