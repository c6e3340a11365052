package encode

import (
	"encoding/json"
	"io"
	"maps"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/flowrun/flowrun/formats"
	"github.com/flowrun/flowrun/pins"
)

// block makes text records, and marks the cells that are plain as a decoder would.
func block(name, header string, values ...string) *pins.Records {
	schema := &pins.Schema{Name: name}
	for column := range strings.FieldsSeq(header) {
		schema.Columns = append(schema.Columns, pins.Column{Name: column, Type: pins.Text})
	}
	var data []byte
	var cells []pins.Cell
	for _, value := range values {
		cell := pins.Span(pins.Text, len(data), len(data)+len(value))
		if !strings.ContainsFunc(value, func(r rune) bool { return r < ' ' || r == '"' || r == '\\' }) {
			cell = cell.AsPlain()
		}
		data, cells = append(data, value...), append(cells, cell)
	}
	return new(pins.View(schema, data, cells))
}

// short is the size up to which the JSON encoder copies whole words.
const short = 32

var defaults = Settings{HasHeader: true, EscapeFormulas: true}

func encode(format Format, blocks ...*pins.Records) (string, error) {
	var out strings.Builder
	e := defaults.encoder(format, &out, formats.Style{}, nil, nil)
	for _, block := range blocks {
		if err := e.Write(block); err != nil {
			return "", err
		}
	}
	err := e.Finish()
	return out.String(), err
}

func TestFormats(t *testing.T) {
	typed := new(pins.View(block("s", "n d z j").Schema, []byte(`-1.102026-03-04{"a":1}`+strings.Repeat(" ", short)), []pins.Cell{
		pins.Span(pins.Decimal, 0, 5).AsPlain(), pins.Span(pins.Date, 5, 15).AsPlain(), 0, pins.Span(pins.JSON, 15, 22),
	}))
	type blocks = []*pins.Records
	for _, c := range []struct {
		format Format
		blocks blocks
		want   string
	}{
		{JSONLines, blocks{typed}, `{"n":-1.10,"d":"2026-03-04","z":null,"j":{"a":1}}` + "\n"},
		{CSV, blocks{typed}, "n,d,z,j\n" + `-1.10,2026-03-04,,"{""a"":1}"` + "\n"},
		{JSON, blocks{block("s", "a", "1"), block("t", "b", "2")}, "[\n{\"a\":\"1\"},\n{\"b\":\"2\"}\n]\n"},
		{JSON, blocks{block("s", "a")}, "[]\n"},
		{JSONLines, blocks{block("s", "a")}, ""},
		{CSV, blocks{block("s", "a b"), block("s", "")}, "a,b\n"},
		{CSV, blocks{block("s", "x"), block("s", "a b", "1", "2"), block("s", "B a", "4", "3"), block("s", "b", "6")}, "a,b\n1,2\n3,4\n,6\n"},
		{CSV, blocks{block("s", "=h", "=1+1", " @x", "-2+3", "+A1", "-e1", "-12.5", "-1,5", "-1E-5", "-", "")},
			"'=h\n'=1+1\n' @x\n'-2+3\n'+A1\n'-e1\n-12.5\n\"-1,5\"\n-1E-5\n-\n\"\"\n"},
	} {
		if got, err := encode(c.format, c.blocks...); err != nil || got != c.want {
			t.Errorf("got %q, %v; want %q", got, err, c.want)
		}
	}
}

func TestCSVRefusesWhatItCannotHold(t *testing.T) {
	if _, err := encode(CSV, block("s", "a", "1"), block("s", "a late", "1", "2")); !pins.IsBadFile(err) || !strings.Contains(err.Error(), `"late"`) {
		t.Errorf("a new column: %v", err)
	}
	if _, err := encode(CSV, block("s", "a", "1"), block("t", "a", "1")); err == nil || pins.IsBadFile(err) || !strings.Contains(err.Error(), "%SCHEMA%") {
		t.Errorf("a second schema: %v", err)
	}
}

func TestJSONReadsBackAtEveryLength(t *testing.T) {
	random, pieces := rand.New(rand.NewPCG(1, 2)), []string{"\"", "\\", "\n", "\x01", "é", "", "", "", "", ""}
	for size := 1; size < short+4; size++ {
		name := strings.Repeat("k", size)
		var values []string
		for range 400 {
			values = append(values, strings.Repeat("v", random.IntN(2*short))+pieces[random.IntN(len(pieces))])
		}
		text, _ := encode(JSON, block("s", name+` q"`, values...))
		var rows []map[string]string
		if err := json.Unmarshal([]byte(text), &rows); err != nil || len(rows) != len(values)/2 {
			t.Fatalf("got %d rows, %v", len(rows), err)
		}
		for i, row := range rows {
			if want := map[string]string{name: values[2*i], `q"`: values[2*i+1]}; !maps.Equal(row, want) {
				t.Fatalf("got %q, want %q", row, want)
			}
		}
	}
}

func BenchmarkEncode(b *testing.B) {
	var values []string
	for i := range 1000 {
		values = append(values, "123456", "Customer 12345", "c12345@example.com", "Besançon", "SKU-0042", "17", "123.45",
			"2026-03-14", "settled", []string{"none", "call first, then knock", `the "blue" one`}[i%3])
	}
	rows := block("s", "id customer email town item count price day status note", values...)
	for i, name := range CSV.Choices()[:JSONLines] {
		b.Run(name, func(b *testing.B) {
			e := defaults.encoder(Format(i+1), io.Discard, formats.Style{}, nil, nil)
			b.SetBytes(int64(len(rows.Data())))
			b.ReportAllocs()
			for b.Loop() {
				if err := e.Write(rows); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func TestOnlyWhatCanCallSomethingIsEscaped(t *testing.T) {
	for want, texts := range map[bool][]string{
		false: {"+44 20 7946 0958", "+1 (555) 123-4567", "+49 (0)30/1234-56", "+1 555 0100 x12", "+1 555 0100 ext. 12", "-$1,234.56", "-12,50 €",
			"-1\u00a0234,50", "-1'234.50", "-12.50 EUR", "-EUR 12.50", "-5 %", "---"},
		true: {"+cmd|' /C calc'!A0", "-1+SUM(A1)", "-ABS (1)", "+1 SUM(1)", "-1 ABS (1)", "+44 20&A1", "+'1'!A1", "-$A$1", "=1", "@12", "\t=1", "+1\n=2"},
	} {
		for _, text := range texts {
			got, err := encode(CSV, block("s", "a", text))
			if escaped := strings.HasPrefix(strings.TrimPrefix(got[len("a\n"):], `"`), "'"); escaped != want || err != nil {
				t.Errorf("%q is written as %q, %v", text, got, err)
			}
		}
	}
}
