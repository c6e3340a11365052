package flows_test

import (
	"strings"
	"testing"

	"github.com/flowrun/flowrun/flows"
)

const commented = `// About the flow.
{
  "Params": { "Big": 12345678901234567890, "Rate": 1.10 }, // exact
  "Nodes": [
    // The clock.
    { "Id": "timer", "Type": "Timer" }, // by hand
    /* The sorter. */
    { "Id": "route", "Type": "Route", "Settings": {
        "Routes": { "a": "x", "b": "y" } // in this order
    } },
  ],
  "Wires": [
    { "From": "timer", "To": "route" } // the only one
  ]
}
`

// What a browser sends back of it.
const echoed = `{"Nodes": [{"Type": "Timer", "Id": "timer", "Settings": {}}, {"Id": "route", "Type": "Route", "Settings": {"Routes": {"a": "x", "b": "y"}}}],
	"Wires": [{"From": "timer", "To": "route"}], "Params": {"Big": 12345678901234567890, "Rate": 11e-1}, "Connections": {}}`

func parsed(t *testing.T, text string) *flows.Document {
	t.Helper()
	doc, problems := flows.ParseDocument("f.json", []byte(text))
	if doc == nil {
		t.Fatalf("%v in\n%s", problems, text)
	}
	return doc
}

func TestRewriteChangesOnlyWhatChanged(t *testing.T) {
	for name, c := range map[string]struct{ edit, want []string }{
		"nothing":                         {},
		"a value":                         {[]string{`"x"`, `"<z>"`}, []string{`"x"`, `"<z>"`}},
		"the last digit of a long number": {[]string{"567890,", "567891,"}, []string{"567890,", "567891,"}},
		"a sign":                          {[]string{"11e-1", "-1.1"}, []string{"1.10", "-1.1"}},
		"a setting after a comment": {[]string{`"y"}`, `"y"}, "More": 1`},
			[]string{`"y" } // in this order`, "\"y\" }, // in this order\n        \"More\": 1"}},
		"the order of routes": {[]string{`"a": "x", "b": "y"`, `"b": "y", "a": "x"`}, []string{`"a": "x", "b": "y"`, `"b": "y", "a": "x"`}},
		"a removed node": {[]string{`{"Type": "Timer", "Id": "timer", "Settings": {}}, `, ``},
			[]string{"    // The clock.\n    { \"Id\": \"timer\", \"Type\": \"Timer\" }, // by hand\n", ""}},
		"a renamed node": {[]string{`"timer"`, `"clock"`}, []string{`"timer"`, `"clock"`}},
		"a new wire": {[]string{`"route"}]`, `"route"}, {"From": "route.a", "To": "log"}]`},
			[]string{`} // the only one`, "}, // the only one\n    { \"From\": \"route.a\", \"To\": \"log\" }"}},
		"a layout and a name": {[]string{`"Connections": {}`, `"Layout": {"timer": [1, 2], "route": [3, 4]}, "Name": "n"`},
			[]string{"  ]\n}", "  ],\n  \"Layout\": {\n    \"timer\": [1, 2],\n    \"route\": [3, 4]\n  }\n}", `  "Nodes"`, "  \"Name\": \"n\",\n  \"Nodes\""}},
	} {
		for _, newline := range []string{"\n", "\r\n"} {
			saved := func(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", newline) }
			edited := parsed(t, strings.NewReplacer(c.edit...).Replace(echoed))
			got := string(parsed(t, saved(commented)).Rewrite(edited.Root, map[string]string{"clock": "timer"}))
			if want := saved(strings.NewReplacer(c.want...).Replace(commented)); got != want {
				t.Errorf("%s: got\n%s\nwant\n%s", name, got, want)
			}
		}
	}
}

func TestRewriteBringsCommentsBackFromAnEarlierVersion(t *testing.T) {
	const mine = "// Someone's later remark.\n"
	for _, removed := range []string{`{"Type": "Timer", "Id": "timer", "Settings": {}}, `, `{"From": "timer", "To": "route"}`} {
		without := mine + string(parsed(t, commented).Rewrite(parsed(t, strings.Replace(echoed, removed, "", 1)).Root, nil))
		if got := string(parsed(t, without).Rewrite(parsed(t, echoed).Root, nil, parsed(t, commented))); got != mine+commented {
			t.Errorf("after removing %s, got\n%s", removed, got)
		}
	}
}

func TestRewriteLetsNoCommentSwallowAnEntry(t *testing.T) {
	doc := parsed(t, "{\"Wires\": [{\"From\": \"a\", \"To\": \"b\"}, {\"From\": \"b\", \"To\": \"c\"} // last\n]}")
	got := doc.Rewrite(parsed(t, `{"Wires": [{"From": "b", "To": "c"}, {"From": "a", "To": "b"}]}`).Root, nil)
	if flow, problems := flows.Parse("f.json", got); len(problems) > 0 || len(flow.Wires) != 2 || flow.Wires[1].From.Node != "a" {
		t.Errorf("%v in\n%s", problems, got)
	}
}
