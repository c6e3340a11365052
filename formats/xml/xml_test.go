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
		`<o a="1"/><o><!-- x --><a>2</a></o>`:                      `{"a":"1","a_2":null} {"a":null,"a_2":"2"}`,
		`<p:o xmlns:p="u"><p:a>1</p:a></p:o><O><q:a>2</q:a></O>`:   two,
		`<o><m:t>1</m:t><t>2</t></o>`:                              `{"m:t":"1","t":"2"}`,
		"<o a='x\ty&#10;'><b>&lt;<![CDATA[&<]]>&#xe9;\r\n</b></o>": `{"a":"x y\n","b":"<&<é\n"}`,
		`<o><a/><b xsi:nil="true"/><c></c></o>`:                    `{"a":"","b":null,"c":""}`,
		`<o><p c="€">1</p><n> <x>"</x><y/><x>2</x> </n></o>`:       `{"p":{"@c":"€","#text":"1"},"n":{"x":["\"","2"],"y":""}}`,
		`<o><l>1</l></o><o><l>2</l><k/><l>3</l></o>`:               `{"l":["1"],"k":null} {"l":["2","3"],"k":""}`,
		`<o id="1">x</o><o><p>a <b>b</b>.</p></o>`:                 `{"id":"1","o":"x","p":null} {"id":null,"o":null,"p":"a <b>b</b>."}`,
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
		`<r><o id="1"><l/><l/></o></r>`:                                       "error: f, line 1: the attribute id of <o> would be lost...",
		"<r><o/>\n<o/>":                                                       "error: f, line 2: the file ends before...",
		"a,b\n1,2":                                                            "error: f, line 1: this is not XML...",
	} {
		decodetest.Expect(t, Format{}, formats.Settings{}, text, want)
	}
	for path, want := range map[string]string{"/r/l/o": two, "l/o": two, "//l/*": two, "/r/o": `{"a":"0"}`, "e/o": "", "/l/o": "error: f has no..."} {
		decodetest.Expect(t, Format{RecordPath: path}, formats.Settings{}, `<r><o a="0"/><e/><l><o a="1"/><o a="2"/></l></r>`, want)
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
