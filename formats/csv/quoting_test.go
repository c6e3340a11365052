package csv

import (
	"strings"
	"testing"

	"github.com/flowrun/flowrun/formats"
	"github.com/flowrun/flowrun/formats/internal/decodetest"
)

func quoted(quoting Quoting) Format { return with(func(f *Format) { f.Quoting = quoting }) }

func TestQuoting(t *testing.T) {
	for _, c := range []struct {
		quoting    Quoting
		rows, want string
	}{
		{Backslash, `1,"12\" pipe, \"long\""`, `1·12" pipe, "long"`},
		{Backslash, `"C:\\temp\\","C:\new ""x"""`, `C:\temp\·C:\new "x"`},
		{Backslash, "a\\,b\\\nc,\\N", "a,b\nc·\\N"},
		{Loose, `"Paid to "Blue Cafe" card","to "Bo""`, `Paid to "Blue Cafe" card·to "Bo"`},
		{Loose, `""Bo", he said","say ""hi"""`, ""},
		{Loose, `"","say ""hi"""`, `·say "hi"`},
		{0, `"C:\temp\",x`, `C:\temp\·x`},
		{0, `="000417","=""01067"""`, "000417·01067"},
		{0, `="1,5",=""`, "1,5·"},
		{0, `="a"&B1,=SUM(A1)`, `="a"&B1·=SUM(A1)`},
		{0, "1,\"Main Street\nLeeds, UK\"", "1·Main Street\nLeeds, UK"},
		{0, "1,\"one\ntwo,three\"", "1·one\ntwo,three"},
		{Doubled, "1,\"x\n2,y\"", "1·x\n2,y"},
	} {
		got, err := read(quoted(c.quoting), formats.Settings{}, "x,y\n"+c.rows+"\n")
		if (err != nil) != (c.want == "") || err == nil && got.String() != "x·y / "+c.want {
			t.Errorf("%q: got %v, %v; want %s", c.rows, got, err, c.want)
		}
	}
}

func TestStrayQuotesSwallowNoRows(t *testing.T) {
	for _, text := range []string{
		"id\titem\tsize\n1\tBolt\tM4\n2\t\"\tM5\n3\tNut\tM4\n4\t\"\tM5\n",
		"item,size\r\nBolt,M4\r\n\",M5\r\n\",M6\r\n",
		"id,item\n1,Bolt\n2,\"Acme\n\n3,Cog\n4,Pipe 12\"\n",
		"id,a,b\n1,x,y\n2,\"x,y\n3,x,y\"\n",
		"item\nBolt\n\"\nNut\n\"\n",
	} {
		decodetest.Expect(t, auto, formats.Settings{}, text, "error: f, line 3: a quote opens in this row...")
		if got, err := read(with(func(f *Format) { f.IgnoreQuotes = true }), formats.Settings{}, text); err != nil || len(got) != len(strings.FieldsFunc(text, func(r rune) bool { return r == '\n' })) {
			t.Errorf("%q without quotes: got %v, %v", text, got, err)
		}
	}
	decodetest.Expect(t, quoted(Loose), formats.Settings{}, "id,item\n1,\"Acme\n2,\"Cog\"\n", "error: f, line 2: a quote opens in this row...")
}

func TestNoTypeIsInferredForWhatTheFileMarksAsText(t *testing.T) {
	decodetest.Expect(t, auto, formats.Settings{InferTypes: true}, "=\"zip\",=\"n\"\n=\"80331\",7\n", `{"zip":"80331","n":7}`)
}

// FuzzQuoting wants no panic, and values to read back as each way writes them.
func FuzzQuoting(f *testing.F) {
	f.Add("a\\\"b", "\"c\",\\\n")
	f.Fuzz(func(t *testing.T, a, b string) {
		for quoting := range Loose + 1 {
			decodetest.Read(t, quoted(quoting), formats.Settings{}, decodetest.Stream("f", a+","+b))
		}
		a, b = "v"+strings.ToValidUTF8(a, ""), "v"+strings.ToValidUTF8(b, "")
		escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace
		got, err := read(Format{Delimiter: ",", HasHeader: true, Quoting: Backslash}, formats.Settings{}, "x,y\n\""+escape(a)+`","`+escape(b)+"\"\n")
		if err != nil || got.String() != "x·y / "+a+"·"+b {
			t.Fatalf("got %q, %v", got, err)
		}
	})
}
