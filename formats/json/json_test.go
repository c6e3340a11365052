package json

import (
	"context"
	stdjson "encoding/json"
	"fmt"
	"io"
	"log/slog"
	"reflect"
	"runtime"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/flowrun/flowrun/formats"
	"github.com/flowrun/flowrun/formats/internal/decodetest"
	"github.com/flowrun/flowrun/pins"
)

const two = `{"a":1} {"a":2}`

func TestShapes(t *testing.T) {
	for text, want := range map[string]string{
		"":                                   "",
		"[]":                                 "",
		`[{"a":1},{"a":2}]`:                  two,
		"\ufeff{\"a\":1}\r\n\r\n{\"a\" : 2}": two,
		"{\"a\":1}\r{\"\\u0061\":2}\r\x1a":   two,
		"{\n \"a\": 1\n}\n{\n \"a\": 2\n}":   two,
		"[{\"a\":1}]\n[]\n[{\"a\":2}]":       two,
		"[1,\"x\"]\n[2]\n":                   `{"column_1":1,"column_2":"x"} {"column_1":2,"column_2":null}`,
		`[1,null,"x"]`:                       `{"value":1} {"value":null} {"value":"x"}`,
		`[{"b":1},{"a":2,"b":3}]`:            `{"b":1,"a":null} {"b":3,"a":2}`,
		`{"n":12345678901234567890.10e-400}`: `{"n":12345678901234567890.10e-400}`,
		`{"s":"\"\ud83d\ude00\/\n"}`:         `{"s":"\"😀/\n"}`,
		"{\"o\": {\"k\" :\n[1, \" \"]}}":     `{"o":{"k":[1," "]}}`,

		`[{"a":1},{"b":1,"a":2,"a":3},{"a":2}]`:            two + ` 1: column 1: the key "a" occurs twice...`,
		"{\"a\":1}\n{\"b\":\n{\"a\":2}\n":                  two + " 2: column 1: the record does not end...",
		"{\"b\":NaN}\n{\"a\":1}\n{\"a\":2}\n":              two + " 1: column 1: this is not JSON...",
		"{\"a\":1}\n{\"a\":3} x\n{\"a\":2}":                two + " 2: column 1: this is not JSON...",
		"{\"a\":1}\n{\"a\":":                               "error: f, line 2: the file ends in the middle...",
		"[{\"a\":1},\n{\"a\":2}":                           "error: f, line 2: the file ends in the middle...",
		"[{\"a\":1},\n]":                                   "error: f, line 2: this is not JSON...",
		`[{"a":007}]`:                                      "error: f, line 1: this is not JSON: a number without leading zeros...",
		"{\"l\":[\n{\"a\":1}\n,{":                          "error: f, line 3: the file ends in the middle...",
		"1,2\n3,4\n":                                       "error: f, line 1: this is not JSON...",
		strings.Repeat("[", 2*formats.MaxDepth):            "error: f, line 1: values are nested more than...",
		`{"a":[` + strings.Repeat(`"12345678",`, 1600_000): "error: f, line 1: the record is longer than...",
	} {
		decodetest.Expect(t, Format{}, formats.Settings{}, text, want)
	}
	decodetest.Expect(t, Format{IsArray: true}, formats.Settings{}, `[{"a":1},{"a":2}]`, two)
	decodetest.Expect(t, Format{IsArray: true}, formats.Settings{}, two, "error: f, line 1: IsArray asks...")
}

func TestPaths(t *testing.T) {
	const text = `{"min":2,"skip":[{"z":[]}],"none":null,"data":{"items":[{"a":1},{"a":2}]},"by":{"y":{"k":1.50,"b":0},"x":{"k":3,"b":0}}}`
	for path, want := range map[string]string{
		"$.data.items[*]": two, "$.data.items": two, "$..items": two, "$..items[*]": two, "$.data.items[:]": two, "$.data.items[1,0]": two,
		"$.data.items[1]": `{"a":2}`, "$.data.items[-1]": `{"a":2}`, "$.data.items[?@.a>1]": `{"a":2}`, "$.data.items[?@.a==$.min]": `{"a":2}`,
		"$.by[?@.k].k": `{"value":1.50} {"value":3}`, "$.by.*": `{"k":1.50,"b":0} {"k":3,"b":0}`, "$..[?@.k<2]": `{"k":1.50,"b":0}`,
		"$.by[?length(@)==2 && @.k>2].k": `{"value":3}`, "$.by[?@.*].k": `{"value":1.50} {"value":3}`, `$.by[?@['\u006b']>2 || @.b=='@'].k`: `{"value":3}`,
		"$[?@.x].items": "", "$.none": "", "$.none[*]": "", "$.data.items[?@.a>5]": "", "$.Data.items[*]": `error: f has no "Data"...`,
	} {
		decodetest.Expect(t, Format{Path: path}, formats.Settings{}, text, want)
	}
	if got := SuggestPath([]byte(text[:len(text)-48])); got != "$.data.items[*]" {
		t.Errorf("suggested %s", got)
	}
	big := `{"skip":[` + strings.Repeat(`"`+strings.Repeat("x", 1000)+`",`, 17_000) + `0],"data":[{"a":1},{"a":2}]}`
	decodetest.Expect(t, Format{Path: "$.data[?@.a!='$']"}, formats.Settings{}, big, two)
	decodetest.Expect(t, Format{Path: "$..a"}, formats.Settings{}, big, "error: f, line 1: JsonPath needs a value of more than 16 MiB...")
}

func TestFiltersCompareEveryDigit(t *testing.T) {
	const low, high, huge = `{"n":9007199254740992}`, `{"n":9007199254740993}`, `{"n":123456789012345678901234567890}`
	for filter, want := range map[string]string{
		"@.n==9007199254740993": high, "9007199254740993 > @.n": low, "@.n!=9007199254740992": high + " " + huge,
		"(@.n >= 9007199254740993 && !(@['n']>1e20))": high, "@.n<=9007199254740992.5": low, "@.n==9007199254740993.0": high,
		"@.n==123456789012345678901234567891": "", "@.n==123456789012345678901234567890 || @.n=='a<b'": huge,
		"@.n==$[0].n": low, "@[?@==9007199254740993]": high, "@.x==@.y && @.n<9007199254740993": low, "@.x==null": "", "@.n<'a'": "",
	} {
		decodetest.Expect(t, Format{Path: "$[?" + filter + "]"}, formats.Settings{}, "["+low+","+high+","+huge+"]", want)
	}
	for _, path := range []string{"$[?@.*==1]", "$[?@.n==01]", "$[?@.n==]", "$[?@.n==1==1]", "$[?@.n==1"} {
		if _, err := parsePath(path); err == nil || strings.Contains(err.Error(), "exact_") {
			t.Errorf("%s gives %v", path, err)
		}
	}
}

func TestEachDocumentNeedsThePathsName(t *testing.T) {
	const page, failure = `{"items":[{"a":1}]}` + "\n", `{"error":"busy"}` + "\n"
	for text, want := range map[string]string{
		page + failure + page: `error: f, line 2: this document has no "items"...`,
		page + failure:        `error: f, line 2: this document has no "items"...`,
		failure + page:        `error: f, line 1: this document has no "items"...`,
		page + `{"items":[]}` + "\n" + `{"items":null}`: `{"a":1}`,
	} {
		decodetest.Expect(t, Format{Path: "$.items[*]"}, formats.Settings{}, text, want)
	}
	decodetest.Expect(t, Format{Path: `$..["items"]`}, formats.Settings{}, failure+page, `{"a":1}`)
}

func TestTheFirstBlockHasTheKeysAndTypesOfTheLast(t *testing.T) {
	var lines []string
	for i := range 30_000 {
		lines = append(lines, fmt.Sprintf(`{"n":%d, "s":"é\t%s","o":[ true ]}`, i, strings.Repeat("x", i%13)))
	}
	lines = append(lines, `{"late":false,"n":0.5}`)
	for _, text := range []string{strings.Join(lines, "\r\n"), "[" + strings.Join(lines, ",\r\n") + "]"} {
		got := decodetest.Read(t, Format{}, formats.Settings{AddRowNumber: true}, decodetest.Stream("f", text))
		if len(got.Rows) != len(lines) || fmt.Sprint(got.Schemas[0].Columns) != "[{n decimal} {s text} {o json} {late boolean} {_row integer}]" || len(got.Schemas) != 1 {
			t.Fatalf("got %d rows, %v, %v", len(got.Rows), got.Schemas, got.Err)
		}
		for i, row := range got.Rows[:len(lines)-1] {
			if want := fmt.Sprintf(`{"n":%d,"s":"é\t%s","o":[true],"late":null,"_row":%d}`, i, strings.Repeat("x", i%13), i+1); row != want {
				t.Fatalf("got %s, want %s", row, want)
			}
		}
		decodetest.Expect(t, Format{}, formats.Settings{}, text[:len(text)-3], "error: f, line 30001: the file ends...")
	}
}

// localFile can be read at any offset, and so in parts.
type localFile struct{ *strings.Reader }

func (localFile) Close() error { return nil }

func TestPartsFindWhatOneReadingDoes(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
	long := `{"pad":"` + strings.Repeat("x", 4000) + `","n":"1"}` + "\n"
	half := strings.Repeat(long, 140)
	for name, text := range map[string]string{
		"late keys":               half + `{"b":1,"d":"1.234"}` + "\n" + half + `{"a":true,"b":0.5,"d":"1.5","n":"x","e":null}`,
		"a record across a seam":  half + `{"l":[` + strings.Repeat("\n"+`{"inner":1},`, 2000) + "\n" + `{"inner":2}` + "\n]}\n" + half,
		"a bad row with a key":    half + half + `{"lost":1,}` + "\n" + `{"kept":1}`,
		"cut off":                 half + half + `{"a":`,
		"bytes that are not text": half + half + "{\"a\":\"\xff\"}",
	} {
		whole, inParts := decodetest.Stream("f", text), decodetest.Stream("f", text)
		inParts.Open = func(context.Context) (io.ReadCloser, error) { return localFile{strings.NewReader(text)}, nil }
		settings := formats.Settings{InferTypes: true}
		want, got := decodetest.Read(t, Format{}, settings, whole), decodetest.Read(t, Format{}, settings, inParts)
		if got.String() != want.String() || !reflect.DeepEqual(got.Schemas, want.Schemas) {
			t.Errorf("%s: got %v, %v; want %v, %v", name, got.Schemas, got.Err, want.Schemas, want.Err)
		}
	}
}

func TestColumnsOnTypedValues(t *testing.T) {
	decodetest.Expect(t, Format{}, formats.Settings{InferTypes: true, Columns: []formats.Column{
		{Name: "ID"}, {Name: "kg", Type: formats.ColumnType(pins.Decimal), DecimalSeparator: ","}, {Name: "note"},
	}}, `[{"id":7,"kg":1.234,"n":"5","x":1.234},{"id":"x","kg":"1.234,5","n":6}]`,
		`{"ID":"7","kg":1.234,"n":5,"x":1.234,"note":null} {"ID":"x","kg":1234.5,"n":6,"x":null,"note":null}`)
}

// FuzzRead wants no panic, and the verdict and the values of encoding/json.
func FuzzRead(f *testing.F) {
	for _, seed := range []string{`{"a":[1,-2.5e3,null],"b":"\ud83d\ude00\n"}`, "{\"a\":1}\n{\"a\":", `[[],{"a":{"a":true}}]`, `"x"`} {
		f.Add(seed)
	}
	parse := func(text string) (value any, err error) {
		decoder := stdjson.NewDecoder(strings.NewReader(text))
		decoder.UseNumber()
		err = decoder.Decode(&value)
		return value, err
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, path := range []string{"", "$.a[*]", "$..a", "$[?@.a]"} {
			decodetest.Read(t, Format{Path: path}, formats.Settings{InferTypes: true}, decodetest.Stream("f", text))
		}
		SuggestPath([]byte(text))
		wrapped := `[{"v":` + text + `}]`
		got := decodetest.Read(t, Format{IsArray: true}, formats.Settings{}, decodetest.Stream("f", wrapped))
		if valid := stdjson.Valid([]byte(wrapped)) && utf8.ValidString(text); valid != (got.Err == nil) && len(text) < formats.MaxDepth {
			t.Fatalf("valid is %v, but got %v", valid, got)
		}
		if got.Err == nil && stdjson.Valid([]byte(text)) {
			want, _ := parse(`{"v":` + text + `}`)
			if value, err := parse(got.String()); err != nil || !reflect.DeepEqual(value, want) {
				t.Fatalf("got %v, want %v", got, want)
			}
		}
	})
}

func BenchmarkLines(b *testing.B) {
	text := strings.Repeat(`{"id":123456,"customer":"Customer 4711","email":"c4711@example.com","town":"Köln","item":"SKU-0042","count":12,`+
		`"price":19.90,"day":"2026-03-14","paid":true,"note":"the \"blue\" one"}`+"\n", 100_000)
	job := formats.Job{
		Log: slog.New(slog.DiscardHandler), Output: func(*pins.Records) error { return nil },
		Open: func(ctx context.Context) (formats.Reader, error) {
			return Format{}.Open(ctx, decodetest.Stream("f", text))
		},
	}
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		if err := new(formats.Settings).Decode(b.Context(), job); err != nil {
			b.Fatal(err)
		}
	}
}
