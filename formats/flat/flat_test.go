package flat

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/flowrun/flowrun/formats"
	"github.com/flowrun/flowrun/formats/internal/decodetest"
	"github.com/flowrun/flowrun/pins"
)

func column(name string, t pins.Type, start, width int) Column {
	return Column{Column: formats.Column{Name: name, Type: formats.ColumnType(t)}, Start: start, Width: width}
}

func format(unit Unit, trim bool) Format {
	f := Format{Unit: unit, Trim: trim}
	f.Columns = []Column{column("a", pins.Text, 1, 4), column("b", pins.Text, 0, 2)}
	return f
}

func TestUnits(t *testing.T) {
	none := formats.Settings{}
	decodetest.Expect(t, format(Characters, true), none, "Köln12\r\n\r\n Ay\r\n\x1a", `{"a":"Köln","b":"12"} {"a":"Ay","b":""}`)
	decodetest.Expect(t, format(Characters, false), none, " Ay  1", `{"a":" Ay ","b":" 1"}`)
	decodetest.Expect(t, format(Bytes, true), none, "Köl12\nabcö1", `{"a":"Köl","b":"12"} 2: column 1: the edge of the column falls inside...`)
	decodetest.Expect(t, format(Characters, true), none, "Köln12\nBath34\nOslo5", "error: f, line 3: the file ends in a line that is shorter...")
	decodetest.Expect(t, format(Characters, true), none, "Köln12Bath34", "error: f, line 1: the file is one line...")
	for encoding, c := range map[string][2]string{
		"windows-1252": {"K\xf6ln12", `{"a":"Köln","b":"12"}`},
		"Shift_JIS":    {"\x93\x8c\x8b\x9e12", `{"a":"東京","b":"12"}`},
		"UTF-16LE":     {"a\x00b\x00c\x00", `{"a":"ab","b":"c"}`},
	} {
		file := decodetest.Stream("f", c[0])
		file.Encoding = encoding
		if got := decodetest.Read(t, format(Bytes, true), none, file).String(); got != c[1] {
			t.Errorf("%s: got %s", encoding, got)
		}
	}
}

func TestOnlyColumnsWithoutATypeAreInferred(t *testing.T) {
	f := format(Characters, true)
	f.InferTypes, f.Columns[1].Type = true, 0
	decodetest.Expect(t, f, f.Shared(), "123456", `{"a":"1234","b":56}`)
}

func TestLayouts(t *testing.T) {
	f := Format{Trim: true, SkipRows: 1, Layouts: []Layout{
		{Prefix: "H", Name: "head", Columns: []Column{column("day", pins.Date, 2, 8)}},
		{Prefix: "D", Columns: []Column{column("n", pins.Integer, 2, 3)}},
		{Prefix: "DX"},
	}}
	decodetest.Expect(t, f, f.Shared(), "Title\nH20260314\nD007\nDX\nH20260315\nZ\n",
		`head{"day":"2026-03-14"} D{"n":7} head{"day":"2026-03-15"} 6: column 1: the line starts with no Prefix...`)
}

func TestRecordLength(t *testing.T) {
	none, f := formats.Settings{}, format(0, true)
	for _, text := range []string{"Köln12Bath34", "Köln12Bath34\r\n", "Köln12Bath34Oslo5"} {
		decodetest.Expect(t, f, none, text, "error: f, line 1: the file is one line that is as long as several rows; set RecordLength...")
	}
	decodetest.Expect(t, f, none, "Köln12 and a remark\n", `{"a":"Köln","b":"12"}`)
	f.SkipRows = 1
	decodetest.Expect(t, f, none, "Name##Köln12Bath34\n", "error: f, line 1: the file is one line...")

	f.SkipRows, f.RecordLength = 0, 6
	for _, text := range []string{"Köln12Bath34", "Köln12Bath34\r\n\x1a", "Köln12\r\nBath34\r\n", "Köln12Bath34   \x00\x00"} {
		decodetest.Expect(t, f, none, text, `{"a":"Köln","b":"12"} {"a":"Bath","b":"34"}`)
	}
	decodetest.Expect(t, f, none, "Köln12Bath\x00\x00", `{"a":"Köln","b":"12"} {"a":"Bath","b":""}`)
	decodetest.Expect(t, f, none, "Köln12Bath3\n", "error: f, line 2: the last record of the line is too short...")
	if got := decodetest.Read(t, f, none, decodetest.Stream("f", strings.Repeat("Köln12", 50_000))); len(got.Rows) != 50_000 || got.Rows[49_999] != got.Rows[0] {
		t.Errorf("got %d rows, %v", len(got.Rows), got.Err)
	}
	f.Unit = Bytes
	decodetest.Expect(t, f, none, "Köl12Bath34", `{"a":"Köl","b":"12"} {"a":"Bath","b":"34"}`)

	f = Format{Layouts: []Layout{{Prefix: "1"}, {Prefix: "6", Columns: []Column{column("n", pins.Text, 2, 3)}}}}
	decodetest.Expect(t, f, none, "1HEAD6abc 6def \n", "error: f, line 1: the file is one line...")
	decodetest.Expect(t, f, none, "1HEADER of a quiet day\n", "")
}

func TestLinesThatArePaddedByBytesAreNotReadShifted(t *testing.T) {
	none := formats.Settings{}
	for _, text := range []string{"Zoé12\n", "Zoé12\nAnna34\n", "Zoé12\néé34\n", "Anna34 long\nZoé12\nBob 56 x\n"} {
		if got := decodetest.Read(t, format(0, true), none, decodetest.Stream("f", text)); !errors.Is(got.Err, errPaddedByBytes) {
			t.Errorf("%q: got %s", text, got)
		}
	}
	decodetest.Expect(t, format(Characters, true), none, "Zoé12\n", `{"a":"Zoé1","b":"2"}`)
	for _, text := range []string{"Zoé 12\nAnna34\n", "Zoé 12\n", "Zoé 12 long\nAnna34\nBob 56 x\n"} {
		decodetest.Expect(t, format(0, true), none, text, `{"a":"Zoé","b":"12"}...`)
	}
}

func TestImpliedDecimalsAndOverpunch(t *testing.T) {
	f := Format{Trim: true}
	f.NullValues = []string{"99999"}
	f.Columns = []Column{{Column: formats.Column{Name: "n"}, Width: 5, ImpliedDecimals: 2, Overpunch: true}}
	decodetest.Expect(t, f, f.Shared(), "0012{\n0034J\n00560\n0000}\n    u\n-   7\n1234-\n99999\n12.50\n",
		`{"n":1.20} {"n":-3.41} {"n":5.60} {"n":0.00} {"n":-0.05} {"n":-0.07} {"n":-12.34} {"n":null} 9: column 1: "12.50" in n is not digits...`)
	f.Columns[0].Overpunch = false
	decodetest.Expect(t, f, f.Shared(), "0012A\n", `1: column 1: "0012A" in n ends in a letter or a brace; if that holds the sign, set the column's Overpunch`)
	f.Columns[0].Overpunch, f.Columns[0].ImpliedDecimals = true, 0
	decodetest.Expect(t, f, f.Shared(), "0012R\n", `{"n":-129}`)
}

func TestTitlesAndFooter(t *testing.T) {
	none, f := formats.Settings{}, Format{Trim: true, SkipRows: 1, Footer: formats.FooterAuto}
	f.Columns = []Column{column("item", pins.Text, 1, 6), column("n", pins.Integer, 0, 3)}
	const pages, rows = "Item    N\nBolt    4\n\fItem    N\nNut     5\n", `{"item":"Bolt","n":4} {"item":"Nut","n":5}`
	got := decodetest.Read(t, f, none, decodetest.Stream("f", pages+"Total   9\n"))
	if around := fmt.Sprintf("%q", *got.Schemas[0].PassedOver); got.String() != rows || around != `{[["Item    N"]] [["Total" "9"]]}` {
		t.Errorf("got %s, and around it %s", got, around)
	}
	decodetest.Expect(t, f, none, pages+"Total   8\n", "error: f, line 5: the total is 8, but...")
	decodetest.Expect(t, f, none, pages+"*** End of report ***\n", `error: f, line 5: "*** End of report ***" could be...`)
	f.Footer = 1
	decodetest.Expect(t, f, none, pages+"END", rows)
	decodetest.Expect(t, f, none, "", "")
	f.Layouts = []Layout{{Prefix: "END"}}
	decodetest.Expect(t, f, none, pages+"END\n", "error: f, line 5: a layout passes over this line, so Footer would take rows of data...")
}

// FuzzRead wants no panic, and the values that cutting a line's runes gives.
func FuzzRead(f *testing.F) {
	f.Add("Köln12\r\n𝄞\"\n")
	f.Fuzz(func(t *testing.T, text string) {
		text = "x" + text + "\n"
		decodetest.Read(t, format(Bytes, true), formats.Settings{InferTypes: true}, decodetest.Stream("f", text))
		for length := range 3 {
			f := format(0, true)
			f.RecordLength, f.Footer, f.Columns[1].Overpunch, f.Columns[1].Type = 3*length, formats.FooterAuto, true, 0
			decodetest.Read(t, f, formats.Settings{}, decodetest.Stream("f", text[:len(text)-1]))
		}
		got := decodetest.Read(t, format(Characters, false), formats.Settings{}, decodetest.Stream("f", text))
		if !utf8.ValidString(text) || strings.ContainsAny(text, "\x00\x1a") || got.Err != nil && strings.Contains(got.Err.Error(), "one line") {
			return
		}
		for line := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == '\r' || r == '\n' }) {
			if strings.TrimSpace(line) == "" {
				continue
			}
			var row struct{ A, B string }
			runes := []rune(line)
			if len(got.Rows) == 0 || json.Unmarshal([]byte(got.Rows[0]), &row) != nil ||
				row.A != string(runes[:min(4, len(runes))]) || row.A+row.B != string(runes[:min(6, len(runes))]) {
				t.Fatalf("%q gave %v", line, got)
			}
			got.Rows = got.Rows[1:]
		}
	})
}
