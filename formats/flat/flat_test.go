package flat

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/flowrun/flowrun/formats"
	"github.com/flowrun/flowrun/formats/internal/decodetest"
	"github.com/flowrun/flowrun/pins"
)

func column(name string, t pins.Type, start, width int) Column {
	return Column{formats.Column{Name: name, Type: formats.ColumnType(t)}, start, width}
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

// FuzzRead wants no panic, and the values that cutting a line's runes gives.
func FuzzRead(f *testing.F) {
	f.Add("Köln12\r\n𝄞\"\n")
	f.Fuzz(func(t *testing.T, text string) {
		text = "x" + text + "\n"
		decodetest.Read(t, format(Bytes, true), formats.Settings{InferTypes: true}, decodetest.Stream("f", text))
		got := decodetest.Read(t, format(Characters, false), formats.Settings{}, decodetest.Stream("f", text))
		if !utf8.ValidString(text) || strings.ContainsAny(text, "\x00\x1a") {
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
