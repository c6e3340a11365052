package parquet

import (
	"bytes"
	"fmt"
	"os"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/flowrun/flowrun/formats"
	"github.com/flowrun/flowrun/formats/internal/decodetest"
)

// sample returns a file that DuckDB wrote with testdata/make.sql.
func sample(t testing.TB, name string) string {
	content, err := os.ReadFile("testdata/" + name + ".parquet")
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func TestReadScalars(t *testing.T) {
	decodetest.Expect(t, Format{}, formats.Settings{}, sample(t, "scalars"),
		`{"i":-7,"u":18446744073709551615,"d":-0.05,"w":-12345678901234567890.120,"f":1.1,"n":"NaN","b":true,"s":"é\"","day":"1969-12-31",`+
			`"ts":"2026-03-04T13:45:10.5","z":"2026-03-04T12:00:00Z","t":"08:30:00","id":"00000000-0000-0000-0000-0000000000ff","j":{"a":1},"raw":"/w==","none":null}`)
}

func TestReadNested(t *testing.T) {
	decodetest.Expect(t, Format{}, formats.Settings{}, sample(t, "nested"),
		`{"l":[[1,null],[],null],"o":{"a":"x","lines":[{"q":1.50},{"q":null}]},"m":{"1":"a","2":null}} `+
			`{"l":[],"o":{"a":null,"lines":null},"m":{}} {"l":null,"o":null,"m":null}`)
}

func TestReadManyPagesAndGroups(t *testing.T) {
	type row struct {
		N    int64    `parquet:"n"`
		Tags []string `parquet:"tags"`
	}
	rows := make([]row, 20_000)
	for i := range rows {
		rows[i] = row{int64(i), []string{"a", fmt.Sprint(i)}}
	}
	var file bytes.Buffer
	if err := parquet.Write(&file, rows, parquet.MaxRowsPerRowGroup(7000), parquet.PageBufferSize(4096)); err != nil {
		t.Fatal(err)
	}
	got := decodetest.Read(t, Format{}, formats.Settings{}, decodetest.Stream("f", file.String()))
	if len(got.Rows) != len(rows) {
		t.Fatalf("got %d rows, %v", len(got.Rows), got.Err)
	}
	for i, text := range got.Rows {
		if want := fmt.Sprintf(`{"n":%d,"tags":["a","%d"]}`, i, i); text != want {
			t.Fatalf("got %s, want %s", text, want)
		}
	}
}

func TestReadRefusals(t *testing.T) {
	whole := sample(t, "scalars")
	for content, want := range map[string]string{
		"":                   "",
		"a,b\n1,2\n":         "error: f: it is no Parquet file...",
		"PARE" + whole[4:]:   "error: f: it is encrypted...",
		whole[:len(whole)-9]: "error: f: the Parquet file is cut off...",
	} {
		decodetest.Expect(t, Format{}, formats.Settings{}, content, want)
	}
}

func FuzzRead(f *testing.F) {
	f.Add([]byte(sample(f, "scalars")))
	f.Add([]byte(sample(f, "nested")))
	f.Fuzz(func(t *testing.T, content []byte) {
		decodetest.Read(t, Format{}, formats.Settings{}, decodetest.Stream("f", string(content)))
	})
}
