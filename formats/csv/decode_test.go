package csv

import (
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf8"

	"github.com/flowrun/flowrun/formats"
	"github.com/flowrun/flowrun/pins"
)

const blockBytes, maxRowBytes = 128 << 10, formats.MaxRecordBytes

var auto = Auto()

func with(change func(*Format)) Format {
	d := auto
	change(&d)
	return d
}

func stream(text string) *pins.FileStream {
	return &pins.FileStream{Name: "t.csv", Open: func(context.Context) (io.ReadCloser, error) {
		return io.NopCloser(strings.NewReader(text)), nil
	}}
}

func job(d Format, file *pins.FileStream, output func(*pins.Records) error) formats.Job {
	return formats.Job{
		Node: "csv", File: file.Name, Log: slog.New(slog.DiscardHandler), Output: output,
		Open: func(ctx context.Context) (formats.Reader, error) { return d.Open(ctx, file) },
	}
}

// grid collects a header and rows. A cell that is not text shows its type.
type grid [][]string

func (g *grid) add(block *pins.Records) error {
	if len(*g) == 0 {
		*g = grid{nil}
		for _, column := range block.Schema.Columns {
			(*g)[0] = append((*g)[0], column.Name)
		}
	}
	for i := range block.Len() {
		var row []string
		for _, cell := range block.Row(i) {
			text := string(cell.In(block.Data()))
			if cell.IsPlain() && strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r == '"' || r == '\\' }) {
				panic(fmt.Sprintf("%q is marked plain", text))
			}
			if cell.Type() != pins.Text {
				text = cell.Type().String() + ":" + text
			}
			row = append(row, text)
		}
		*g = append(*g, row)
	}
	return nil
}

func (g grid) String() string {
	var lines []string
	for _, row := range g {
		lines = append(lines, strings.Join(row, "·"))
	}
	return strings.Join(lines, " / ")
}

func read(d Format, s formats.Settings, text string) (g grid, err error) {
	err = s.Decode(context.Background(), job(d, stream(text), g.add))
	return g, err
}

func TestEveryWayToSaveATableGivesTheSameRows(t *testing.T) {
	for name, text := range map[string]string{
		"plain":            "no,town\n7,Köln\n8,Bath\n",
		"no last line end": "no,town\r\n7,Köln\r\n8,Bath",
		"CR":               "no,town\r7,Köln\r8,Bath\r",
		"CR CR LF":         "no,town\r\r\n7,Köln\r\r\n8,Bath\r\r\n",
		"mark and quotes":  "\ufeff\"no\";\"town\"\n\"7\"; \"Köln\" \n\"\";\"\"\n8;Bath\n\x1a",
		"tabs":             "no\t town \n7\tKöln\n \n8\tBath\n",
		"spaced":           "no, town\n7, Köln\n8,  \"Bath\"\n",
		"long title":       strings.Repeat("Terms apply\n", 2*sampleRows) + "no;town\n7;Köln\n8;Bath\n",
		"hint":             "sep=^\nno^town\n7^Köln\n8^Bath\n",
		"wide hint":        "sep=§\nno§town\n7§Köln\n8§Bath\n",
		"blank above":      "\n|\nno|town\n7|Köln\n|\n8|Bath\n\n",
		"title":            "Towns\nno,town\n7,Köln\n8,Bath\n",
		"padded titles":    "Towns,\nMay 2026,\n,\nno,town\n7,Köln\n8,Bath\n",
		"title with comma": "Towns, May\n\nno;town\n7;Köln\n8;Bath\n",
		"quoted title":     "\"Big\" towns\n\nno,town\n7,Köln\n8,Bath\n",
		"comment":          "# made by a, b, c\nno,town\n7,Köln\n8,Bath\n",
		"ends in comma":    "no,town,\n7,Köln,\n8,Bath,\n",
		"header does":      "no,town,,\n7,Köln\n8,Bath\n",
		"rows do":          "no,town\n7,Köln,\n8,Bath,\n",
		"pages":            "no,town\n7,Köln\nno,town\n8,Bath\n",
		"joined files":     "\ufeff\"no\",town\n7,Köln\n\ufeff\"no\",town\n8,Bath\n",
		"many blanks":      strings.Repeat(",\n", blockBytes) + "no,town\n7,Köln\n8,Bath\n",
	} {
		if got, err := read(auto, formats.Settings{}, text); err != nil || got.String() != "no·town / 7·Köln / 8·Bath" {
			t.Errorf("%s: got %v, %v", name, got, err)
		}
	}
}

func TestRows(t *testing.T) {
	short := with(func(d *Format) { d.IgnoreMissingFields = true })
	for _, c := range []struct {
		format     Format
		text, want string
	}{
		{auto, "", ""},
		{auto, "a,b\n", "a·b"},
		{auto, "x,x,,x_2\n1,2,3,4\n", "x·x_3·column_3·x_2 / 1·2·3·4"},
		{auto, "a,b,\n1,2,3\n", "a·b·column_3 / 1·2·3"},
		{auto, ",v\nr,s\nt,1\n", "column_1·v / r·s / t·1"},
		{auto, "part;kg\nrod;0,5\ncap;1,25\n", "part·kg / rod·0,5 / cap·1,25"},
		{auto, "id,tags\n1,a;b\n2,c;d\n", "id·tags / 1·a;b / 2·c;d"},
		{auto, "n,part\n1,3\" nail\n2,\"a \"\"b\"\"\r\nc\"\n", "n·part / 1·3\" nail / 2·a \"b\"\r\nc"},
		{auto, "name\nAda\n\"\"\nx;y\nBo\nCy\n", "name / Ada /  / x;y / Bo / Cy"},
		{auto, "Staff\n\nname,town\nAda,Bath\n", "name·town / Ada·Bath"},
		{auto, "Staff,\nname,town\nAda,Bath\n", "name·town / Ada·Bath"},
		{auto, "Our trees\nleaf,bark,fruit\nlobed,rough,acorn\n", "leaf·bark·fruit / lobed·rough·acorn"},
		{auto, ",Staff list,\nname,town,role\nAda,Bath,cook\n", "name·town·role / Ada·Bath·cook"},
		{auto, "Sales,,,,\na,b,,,\n1,,,,2\n", "a·b·column_3·column_4·column_5 / 1····2"},
		{auto, "# of,town\n1,Bath\n", "# of·town / 1·Bath"},
		{short, "a,b,c\n1\n2,3\n", "a·b·c / 1·null:·null: / 2·3·null:"},
		{with(func(d *Format) { d.IgnoreQuotes = true }), "a,b\n\"1,2\n3,\"\"\n", "a·b / \"1·2 / 3·\"\""},
		{with(func(d *Format) { d.HasHeader = false }), "1,2\n3,4\n", "column_1·column_2 / 1·2 / 3·4"},
		{with(func(d *Format) { d.SkipRows = 2 }), "a,\"b\nc,d\ne,f\ng,h\n", "e·f / g·h"},
		{with(func(d *Format) { d.Delimiter = "||" }), "a||b\n1|2||\"||\"\n", "a·b / 1|2·||"},
	} {
		if got, err := read(c.format, formats.Settings{}, c.text); err != nil || got.String() != c.want {
			t.Errorf("%q: got %v, %v; want %s", c.text, got, err, c.want)
		}
	}
}

func TestDoubtfulFilesAreRefusedWithTheCause(t *testing.T) {
	rows := "a,b\n" + strings.Repeat("1,\"x\r\ny\"\r\n", 50_000)
	for text, want := range map[string]string{
		"a,b\n1,2\n3,\"x\n4,y\n":           "line 3: a quote opens",
		"a,b\n1,\"x\n2,\"y\n":              "line 2: a quote opens",
		"\"a,b\n1,2\n":                     "line 1: a quote opens",
		"a,b\n1,\"x\" y\n":                 "line 2, column 2: text follows",
		"a,b\n1,2\n3\n":                    "line 3, column 2: the row ends",
		"a,b,c\n1,2,3\n4,x, y,\n5,6,7\n":   "line 3, column 4: the row has 4",
		"a,b\n1,Ada,x\n2,Bo,y\n":           "line 2, column 3",
		"name\nLee, Ada\nRay, Bo\n":        "SkipRows",
		"Made,May\n\nno,town\n7,Bath\n":    "SkipRows",
		"Made,May,\na,b,c\n1,2,3\n":        "SkipRows",
		"Sales,\nland,2025\nx,1\n":         "SkipRows",
		"kg\n1,5\n2,5\n":                   "SkipRows",
		"name,,\nAda,x,y\nBo,z,w\n":        "SkipRows",
		"Sales,,\n\nland,2025,2026\nx,1,2": "SkipRows",
		"a,b;c\n1,2;3\n":                   "set Delimiter",
		"a,b\n1,\xe9\n":                    "line 2: the text is not valid UTF-8; set Encoding",
		"a\x00,\x00b\x00\n\x00":            "set Encoding",
		rows + "3\n":                       "line 100002, column 2",
		rows + "\xff":                      "line 100002: the text",
		strings.Repeat("a,", maxColumns+1): "which is the limit",
		"a,b\n1," + strings.Repeat("x", maxRowBytes+blockBytes):  "line 2: the row is longer",
		"a,b\n1,\"" + strings.Repeat("xxxxxxx\n", maxRowBytes/7): "line 2: a quote opens here and does not close within",
	} {
		if got, err := read(auto, formats.Settings{}, text); !pins.IsBadFile(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %.80v, %v; want %s", text, got, err, want)
		}
	}
}

func TestBadRowsAreSetAside(t *testing.T) {
	var good, bad grid
	j := job(auto, stream("N,b\nx,\"p\"\"\"\n1\n2,q\n"), good.add)
	j.Rejected = bad.add
	s := formats.Settings{AddFileName: true, AddRowNumber: true, Columns: []formats.Column{{Name: "n", Type: formats.ColumnType(pins.Integer)}}}
	if err := s.Decode(t.Context(), j); err != nil || good.String() != "n·b·_file·_row / integer:2·q·t.csv·integer:3" {
		t.Fatalf("got %v, %v", good, err)
	}
	if got := bad.String(); !strings.HasPrefix(got, `file·line·text·reason / t.csv·integer:2·x,"p"""·column 1: "x" in n is not a number`) ||
		!strings.Contains(got, "t.csv·integer:3·1·column 2") {
		t.Errorf("rejected %s", got)
	}
}

func TestTheLastRowCountsForTheSchema(t *testing.T) {
	got, err := read(auto, formats.Settings{InferTypes: true}, "code,n,kg,\n"+strings.Repeat("12,3,4,\n", blockBytes/2)+"00417,-5,0.50,late\n")
	if want := "code·n·kg·column_4 / 12·integer:3·decimal:4· / 00417·integer:-5·decimal:0.50·late"; err != nil || (grid{got[0], got[1], got[len(got)-1]}).String() != want {
		t.Errorf("got %.100v, %v", got, err)
	}
}

func TestFaultsOfOthersDoNotBlameTheFile(t *testing.T) {
	text, s := strings.Repeat("a,b\n", 4*blockBytes), formats.Settings{}
	for _, size := range []int{2, 42, len(text)} {
		cut := &pins.FileStream{Open: func(context.Context) (io.ReadCloser, error) {
			return io.NopCloser(io.MultiReader(strings.NewReader(text[:size]), iotest.ErrReader(io.ErrUnexpectedEOF))), nil
		}}
		if err := s.Decode(t.Context(), job(auto, cut, func(*pins.Records) error { return nil })); !errors.Is(err, io.ErrUnexpectedEOF) || pins.IsBadFile(err) {
			t.Errorf("cut after %d bytes: %v", size, err)
		}
	}
	full := errors.New("disk full")
	if err := s.Decode(t.Context(), job(auto, stream(text), func(*pins.Records) error { return full })); !errors.Is(err, full) || pins.IsBadFile(err) {
		t.Errorf("downstream: %v", err)
	}
}

func TestRowsSurviveEveryBlockBoundary(t *testing.T) {
	random, pieces := rand.New(rand.NewPCG(1, 2)), []string{"a", "é", "𝄞", ",", "\"", "\n", "\\", " ", "long enough to cross words"}
	want := grid{{"a", "b", "c"}}
	for i := range 60_000 {
		row := []string{fmt.Sprint(i), "", ""}
		for range random.IntN(8) {
			row[1+random.IntN(2)] += pieces[random.IntN(len(pieces))]
		}
		want = append(want, row)
	}
	want[999][1] = strings.Repeat("\"big\n", blockBytes)
	var text strings.Builder
	if err := csv.NewWriter(&text).WriteAll(want); err != nil {
		t.Fatal(err)
	}
	if got, err := read(auto, formats.Settings{}, text.String()); err != nil || !slices.EqualFunc(got, want, slices.Equal) {
		t.Errorf("got %d rows, %v", len(got), err)
	}
}

// FuzzDecode wants no panic for any input, and the rows of encoding/csv where that accepts it.
func FuzzDecode(f *testing.F) {
	for _, seed := range []string{"a,b\n1,2\n", "\"a\"\"\",\"b\nc\"\r\n,x", "T\n\na;b\n1;2,5\n", "sep=|\ra|b\r\"", "\xff\xfea\x00"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := read(auto, formats.Settings{InferTypes: true}, text); err != nil && (!pins.IsBadFile(err) || strings.Contains(err.Error(), "panicked")) {
			t.Fatal(err)
		}
		text = "x,y\n" + strings.ReplaceAll(strings.TrimRight(text, "\x1a"), "\r", "")
		want, err := csv.NewReader(strings.NewReader(text)).ReadAll()
		if err != nil || !utf8.ValidString(text) || strings.ContainsAny(text, "\x00\x1a") || strings.Contains(text, `="`) {
			return
		}
		if slices.ContainsFunc(want[1:], func(row []string) bool {
			return strings.Contains(strings.ToLower(row[0]+row[1]), "x") && strings.Contains(strings.ToLower(row[0]+row[1]), "y")
		}) {
			return // the header again
		}
		want = slices.DeleteFunc(want, func(row []string) bool { return strings.TrimSpace(strings.Join(row, "")) == "" })
		if got, err := read(with(func(f *Format) { f.Footer = 0 }), formats.Settings{}, text); err == nil && !slices.EqualFunc(got, want, slices.Equal) {
			t.Fatalf("detected %q, want %q", got, want)
		}
		if got, err := read(Format{Delimiter: ",", HasHeader: true, Quoting: Doubled}, formats.Settings{}, text); err != nil || !slices.EqualFunc(got, want, slices.Equal) {
			t.Fatalf("got %q, %v; want %q", got, err, want)
		}
	})
}

func BenchmarkDecode(b *testing.B) {
	for _, rows := range []int{200, 200_000} {
		b.Run(fmt.Sprint(rows, "rows"), func(b *testing.B) {
			var text strings.Builder
			text.WriteString("id,customer,email,town,item,count,price,day,status,note\r\n")
			random := rand.New(rand.NewPCG(1, 2))
			pick := func(options ...string) string { return options[random.IntN(len(options))] }
			for i := range rows {
				fmt.Fprintf(&text, "%d,Customer %d,c%[2]d@example.com,%s,SKU-%04d,%d,%.2f,2026-03-14,%s,%s\r\n",
					i, random.IntN(1e5), pick("Köln", "Bath", "Besançon", "Turin", "Oslo"), random.IntN(1e4), random.IntN(50),
					random.Float64()*900, pick("new", "settled"), pick("none", `"call first, then knock"`, `"the ""blue"" one"`))
			}
			j, s := job(auto, stream(text.String()), func(*pins.Records) error { return nil }), formats.Settings{}
			b.SetBytes(int64(text.Len()))
			b.ReportAllocs()
			for b.Loop() {
				if err := s.Decode(b.Context(), j); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
