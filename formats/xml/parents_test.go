package xml

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/flowrun/flowrun/formats"
	"github.com/flowrun/flowrun/formats/internal/decodetest"
)

func withParent(path, field string) NodeFormat {
	return NodeFormat{Format{RecordPath: path}, map[string]string{"p": field}}
}

func TestParentFields(t *testing.T) {
	const statements = `<c:Doc xmlns:c="urn:c" xmlns:xsi="urn:i">
		<Stmt no="1&amp;"><Id>A</Id><Acct><Id><c:IBAN>DE<![CDATA[<1>]]>&#65;</c:IBAN></Id></Acct>
			<Bal><Amt Ccy="EUR">1</Amt></Bal><Ntry><n>1</n><Id>own</Id></Ntry><Bal><Amt Ccy="USD">2</Amt></Bal></Stmt>
		<Stmt><Ntry><n>2</n></Ntry><Acct><Id><IBAN>FR</IBAN></Id></Acct><Note xsi:nil="true"/></Stmt>
		<Stmt><Note/><Ntry><n>3</n></Ntry></Stmt>
		<Id>root</Id><Hdr><Day>7</Day></Hdr></c:Doc>`
	for field, want := range map[string][3]string{
		"Acct/Id/iban":    {`"DE<1>A"`, `"FR"`, "null"},
		"Id":              {`"A"`, "null", "null"}, // not the root's
		"../Id":           {`"root"`, `"root"`, `"root"`},
		"/Doc/Id":         {`"root"`, `"root"`, `"root"`},
		"Hdr/Day":         {`"7"`, `"7"`, `"7"`},
		"@no":             {`"1&"`, "null", "null"},
		"no":              {`"1&"`, "null", "null"},
		"Bal[2]/Amt":      {`"2"`, "null", "null"},
		"Bal[1]/Amt/@Ccy": {`"EUR"`, "null", "null"},
		"Note":            {"null", "null", `""`},
		"/Other/Id?":      {"null", "null", "null"},
	} {
		decodetest.Expect(t, withParent("Stmt/Ntry", field), formats.Settings{}, statements,
			fmt.Sprintf(`{"p":%s,"n":"1","Id":"own"} {"p":%s,"n":"2","Id":null} {"p":%s,"n":"3","Id":null}`, want[0], want[1], want[2]))
	}
	for _, c := range [][4]string{
		{"line", "no", `<r><o no="1"><lines><line>a</line></lines></o><o><line>b</line><no>2</no></o></r>`, `{"p":"1","line":"a"} {"p":"2","line":"b"}`},
		{"Stmt/Ntry", "IBAN", `<Doc><Stmt><Id>1</Id></Stmt></Doc>`, ``},
		{"Ntry", "Acct/IBAN", statements, "error: f has no Acct/IBAN around its records..."},
		{"Ntry", "Bal/Amt", statements, "error: f, line 3: Bal/Amt, which ParentFields asks for, occurs more than once..."},
		{"Ntry", "Acct", statements, "error: f, line 3: Acct, which ParentFields asks for, has children..."},
		{"b", "id", `<a id="1"><b><p>2</p></b></a>`, `error: f, line 1: the record has a "p" of its own...`},
	} {
		decodetest.Expect(t, withParent(c[0], c[1]), formats.Settings{}, c[2], c[3])
	}
}

func TestParentFieldsAcrossBlocks(t *testing.T) {
	var text strings.Builder
	var want []string
	for statement := range 300 {
		id, count := fmt.Sprint(statement, strings.Repeat("&amp;", 400)), statement%3
		if statement == 100 {
			id, count = "100", 20_000
		}
		fmt.Fprintf(&text, "<Stmt>%s<Id>%s</Id></Stmt>", strings.Repeat("<Ntry>1</Ntry>", count), id)
		want = append(want, slices.Repeat([]string{`{"p":"` + strings.ReplaceAll(id, "&amp;", "&") + `","Ntry":"1"}`}, count)...)
	}
	got := decodetest.Read(t, withParent("Stmt/Ntry", "Id"), formats.Settings{}, decodetest.Stream("f", "<Doc>"+text.String()+"</Doc>"))
	if !slices.Equal(got.Rows, want) {
		t.Errorf("got %d rows, want %d: %.200s", len(got.Rows), len(want), got)
	}
}

func TestFaultyParentFields(t *testing.T) {
	for _, c := range [][2]string{{"", "Id"}, {"a", ""}, {"a", "//Id"}, {"a", "/Doc"}, {"a", "@a/b"}, {"a", "Bal[0]"}, {"a", "Bal[Cd='x']"}, {"a", "*/Id"}} {
		if _, err := withParent(c[0], c[1]).parentFields(); err == nil {
			t.Errorf("%s passed", c)
		}
	}
}
