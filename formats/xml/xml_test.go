package xml

import (
	"context"
	"encoding/json"
	stdxml "encoding/xml"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/flowrun/flowrun/formats"
	"github.com/flowrun/flowrun/formats/internal/decodetest"
	"github.com/flowrun/flowrun/pins"
)

const two = `{"a":"1"} {"a":"2"}`

func TestRecords(t *testing.T) {
	for content, want := range map[string]string{
		`<o a="1"/><o><!-- x --><a>2</a></o>`:                                          `{"@a":"1","a":null} {"@a":null,"a":"2"}`,
		`<p:o xmlns:p="u"><p:a>1</p:a></p:o><O xmlns="u" xmlns:q="u"><q:a>2</q:a></O>`: two,
		`<o><m:t>1</m:t><t>2</t></o>`:                                                  `{"m:t":"1","t":"2"}`,
		"<o a='x\ty&#10;'><b>&lt;<![CDATA[&<]]>&#xe9;\r\n</b></o>":                     `{"a":"x y\n","b":"<&<é\n"}`,
		`<o><a/><b xsi:nil="true"/><c></c></o>`:                                        `{"a":"","b":null,"c":""}`,
		`<o><p c="€">1</p><n> <x>"</x><y/><x>2</x> </n></o>`:                           `{"p":{"@c":"€","#text":"1"},"n":{"x":["\"","2"],"y":""}}`,
		`<o><l>1</l></o><o><l>2</l><k/><l>3</l></o>`:                                   `{"l":["1"],"k":null} {"l":["2","3"],"k":""}`,
		`<o id="1">x</o><o><p>a <b>b</b>.</p></o>`:                                     `{"id":"1","o":"x","p":null} {"id":null,"o":null,"p":"a <b>b</b>."}`,
		``:                  "",
		`<x/><x/>`:          "error: f has no element o, which RecordPath names; correct it, perhaps to /r/x",
		"<o>\n<a>1</b></o>": "error: f, line 2: </b> comes while <a> is open...",
		"\n<o>R&D</o>":      `error: f, line 2: "&D" starts with no reference...`,
		"<o>" + strings.Repeat("<a>", formats.MaxDepth): "error: f, line 1: elements are nested more than...",
	} {
		decodetest.Expect(t, Format{RecordPath: "o"}, formats.Settings{}, "<r>"+content+"</r>", want)
	}
}

func TestFiles(t *testing.T) {
	for text, want := range map[string]string{
		"": "", "<r/>": "",
		`<r v="1"><l><o a="1"/><o a="2"/></l></r>`:                            two,
		`<r><o a="1"/></r>`:                                                   `{"a":"1"}`,
		"<?xml version='1.0' encoding='ISO-8859-1'?><r><o>\xe9</o></r>":       `{"o":"é"}`,
		`<?xml version="1.0" encoding="utf-16"?><r><o>é</o></r>`:              `{"o":"é"}`,
		`<!DOCTYPE r [<!-- ' --><!ENTITY e ">">]><r><o a="1"/><o a="2"/></r>`: two,
		`<!DOCTYPE r [<!ENTITY e SYSTEM "other.txt">]><r><o>&e;</o></r>`:      `error: f, line 1: "&e;" starts with no reference...`,
		`<r><total>2</total><o a="1"/><o a="2"/></r>`:                         "error: f, line 1: <total> would be lost if the records were /r/o...",
		`<r><o id="1"><l/><l/></o></r>`:                                       `{"id":"1","l":["",""]}`,
		`<r><h/><o id="1"><l/><l/></o></r>`:                                   "error: f, line 1: <h> would be lost...",
		`<r><o id="1"><l/><l/></o><h/></r>`:                                   "error: f, line 1: the attribute id of <o> would be lost...",
		"<r><o/>\n<o/>":                                                       "error: f, line 2: the file ends before...",
		"a,b\n1,2":                                                            "error: f, line 1: this is not XML...",
	} {
		decodetest.Expect(t, Format{}, formats.Settings{}, text, want)
	}
	for path, want := range map[string]string{"/r/l/o": two, "l/o": two, "//l/*": two, "/r/o": `{"a":"0"}`, "e/o": "", "/l/o": "error: f has no..."} {
		decodetest.Expect(t, Format{RecordPath: path}, formats.Settings{}, `<r><o a="0"/><e/><l><o a="1"/><o a="2"/></l></r>`, want)
	}
}

func TestAnElementKeepsItsColumn(t *testing.T) {
	const start = `<r xmlns:b="urn:b" xmlns:s="urn:s">`
	for content, want := range map[string]string{
		`<o><b:p>1</b:p><s:p>2</s:p></o><o><s:p>3</s:p></o>`:         `{"b:p":"1","s:p":"2"} {"b:p":null,"s:p":"3"}`,
		`<o><s:p>3</s:p></o>`:                                        `{"s:p":"3"}`,
		`<o><s:p>3</s:p></o><o><x:p xmlns:x="urn:s">4</x:p></o>`:     `{"s:p":"3"} {"s:p":"4"}`,
		`<o><d><s:p s:a="1" b:a="2"/></d></o>`:                       `{"d":{"s:p":{"@a":"1","@b:a":"2"}}}`,
		`<o><p>1</p></o><o p="2"/>`:                                  `{"p":"1","@p":null} {"p":null,"@p":"2"}`,
		`<o><p xmlns="urn:b">1</p></o><o><p xmlns="urn:s">2</p></o>`: `error: f, line 1: two namespaces have a "p" here...`,
	} {
		decodetest.Expect(t, Format{RecordPath: "o"}, formats.Settings{}, start+content+"</r>", want)
	}
	decodetest.Expect(t, Format{Namespaces: map[string]string{"urn:b": "", "urn:s": "sell"}}, formats.Settings{},
		start+`<o><b:p>1</b:p><p xmlns="urn:s">2</p></o></r>`, `{"p":"1","sell:p":"2"}`)
}

func TestListsAtAnyDepth(t *testing.T) {
	const one, many = `<o><a><b><c>1</c></b></a></o>`, `<o><a><b><c>2</c><c>3</c></b></a></o>`
	const first = `{"a":{"b":{"c":["1"]}}}`
	decodetest.Expect(t, Format{}, formats.Settings{}, "<r>"+one+many+"</r>", first+` {"a":{"b":{"c":["2","3"]}}}`)
	decodetest.Expect(t, Format{}, formats.Settings{}, "<r>"+strings.Repeat(one, 10_000)+many+"</r>", first+"...")
	decodetest.Expect(t, Format{RecordPath: "o"}, formats.Settings{}, `<o><b><c/></b><b><c/><c/></b></o>`, `{"b":[{"c":[""]},{"c":["",""]}]}`)
	for _, list := range []string{"c", "B/c", "o/a/b/c", "/r/o/a/b/c"} {
		decodetest.Expect(t, Format{RecordPath: "o", Lists: []string{list}}, formats.Settings{}, "<r>"+one+"</r>", first)
	}
}

func TestADeclaredColumnTakesTheText(t *testing.T) {
	settings := formats.Settings{Columns: []formats.Column{{Name: "amt", Type: formats.ColumnType(pins.Decimal)}}}
	decodetest.Expect(t, Format{}, settings, `<r><o><Amt>1.5</Amt></o><o><Amt Ccy="EUR">2.50</Amt></o><o><Amt Ccy="USD"/></o></r>`,
		`{"amt":1.5,"Amt@Ccy":null} {"amt":2.50,"Amt@Ccy":"EUR"} {"amt":null,"Amt@Ccy":"USD"}`)
}

func TestNoRecordsOrAMistypedPath(t *testing.T) {
	const mistyped = "error: f has no element..."
	for _, c := range [][3]string{
		{"Stmt/Ntry", "", ""},
		{"Stmt/Ntry", "<Bal><Amt/></Bal><Bal><Amt/></Bal>", ""},
		{"Stmt/Ntry", "<Note/><Note/>", ""},
		{"Stmnt/Ntry", "", mistyped},
		{"Stmt/Ntyr", "<Ntry/>", mistyped},
		{"Stmt/Entry", "<Ntry/>", mistyped},
		{"Stmt/Booking", "<Ntry/><Ntry/>", mistyped},
		{"Stmt/Ntry", "<All><Ntry/></All>", mistyped},
		{"Ntyr", "<Ntry/>", mistyped},
		{"Stmt/Booking", "<Ntry/>", mistyped},
		{"Payments/Transfer", "<Payments><Payment/></Payments>", mistyped},
		{"Payments/Payment", "<Payments><Header><Day/></Header></Payments>", ""},
		{"Stmt/Ntry", "<Error>Access denied</Error>", "error: f has <Error> in place of Stmt/Ntry..."},
	} {
		decodetest.Expect(t, Format{RecordPath: c[0], Lists: []string{"Note"}}, formats.Settings{}, "<d><Stmt><Id>7</Id>"+c[1]+"</Stmt></d>", c[2])
	}
}

func TestOneRecordReadsLikeMany(t *testing.T) {
	for _, around := range []string{"<r>%s</r>", `<r v="1"><l>%s</l></r>`, "<r><m><l>%s</l></m></r>", "<r><n>1</n>%s</r>"} {
		for _, record := range []string{`<o a="1"/>`, "<o><a>1</a><b>2</b></o>", "<o><a>1</a></o>", "<o><a>1</a><l>x</l><l>y</l></o>"} {
			one := decodetest.Read(t, Format{}, formats.Settings{}, decodetest.Stream("f", fmt.Sprintf(around, record)))
			many := decodetest.Read(t, Format{}, formats.Settings{}, decodetest.Stream("f", fmt.Sprintf(around, record+record)))
			if (one.Err == nil) != (many.Err == nil) || one.Err == nil && many.String() != one.String()+" "+one.String() {
				t.Errorf("%s in %s: one gives %v, but two give %v", record, around, one, many)
			}
		}
	}
}

func TestTheLastRecordShapesTheFirst(t *testing.T) {
	var text strings.Builder
	for i := range 20_000 {
		fmt.Fprintf(&text, "<o n='%d'><!-- --><l>&amp;</l></o>\r\n", i)
	}
	got := decodetest.Read(t, Format{}, formats.Settings{InferTypes: true}, decodetest.Stream("f", "<r>"+text.String()+"<o><l/><l/><z/></o></r>"))
	if len(got.Rows) != 20_001 || len(got.Schemas) != 1 {
		t.Fatalf("got %d rows, %v", len(got.Rows), got.Err)
	}
	for i, row := range got.Rows[:20_000] {
		if want := fmt.Sprintf(`{"n":%d,"l":["&"],"z":null}`, i); row != want {
			t.Fatalf("got %s, want %s", row, want)
		}
	}
	decodetest.Expect(t, Format{}, formats.Settings{}, "<r>"+text.String()+"<o", "error: f, line 20001: the file ends...")
}

// FuzzRead wants no panic, and the text that encoding/xml finds in an element.
func FuzzRead(f *testing.F) {
	for _, seed := range []string{`<r><o a="1"><b>x</b><b/></o><o/></r>`, "a&amp;&#x41;<![CDATA[<]]><!-- -->\r\n<?p?>", `<!DOCTYPE r [<!A "">]><p:r/>`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		decodetest.Read(t, Format{}, formats.Settings{InferTypes: true}, decodetest.Stream("f", text))
		SuggestPath([]byte(text))
		wrapped := "<o><v>" + text + "</v></o>"
		got := decodetest.Read(t, Format{RecordPath: "/o"}, formats.Settings{}, decodetest.Stream("f", wrapped))
		var want struct {
			V struct {
				Text     string     `xml:",chardata"`
				Children []struct{} `xml:",any"`
			} `xml:"v"`
		}
		// The library also takes what XML forbids: declarations in elements, and surrogates.
		plain := strings.NewReplacer("<!--", "", "<![CDATA[", "").Replace(text)
		if stdxml.Unmarshal([]byte(wrapped), &want) != nil || len(want.V.Children) > 0 || strings.Contains(text, "</v") ||
			strings.Contains(plain, "<!") || strings.ContainsRune(want.V.Text, '\ufffd') || strings.ContainsRune(text, 0) || !utf8.ValidString(text) {
			return
		}
		var row struct{ V string }
		if err := json.Unmarshal([]byte(got.String()), &row); err != nil || row.V != want.V.Text {
			t.Fatalf("got %v, want %q", got, want.V.Text)
		}
	})
}

func BenchmarkRead(b *testing.B) {
	text := "<r>\n" + strings.Repeat(`<order id="123456"><customer>Customer 4711</customer><town>Köln</town><count>12</count><price>19.90</price>`+
		"<day>2026-03-14</day><note>call &amp; knock</note></order>\n", 50_000) + "</r>"
	b.Run("flowrun", func(b *testing.B) {
		b.SetBytes(int64(len(text)))
		job := formats.Job{
			Log: slog.New(slog.DiscardHandler), Output: func(*pins.Records) error { return nil },
			Open: func(ctx context.Context) (formats.Reader, error) {
				return Format{}.Open(ctx, decodetest.Stream("f", text))
			},
		}
		for b.Loop() {
			if err := new(formats.Settings).Decode(b.Context(), job); err != nil {
				b.Fatal(err)
			}
		}
	})
	b.Run("encoding-xml-tokens", func(b *testing.B) {
		b.SetBytes(int64(len(text)))
		for b.Loop() {
			var err error
			for decoder := stdxml.NewDecoder(strings.NewReader(text)); err == nil; {
				_, err = decoder.RawToken()
			}
			if !errors.Is(err, io.EOF) {
				b.Fatal(err)
			}
		}
	})
}
