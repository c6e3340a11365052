package cli_test

import (
	"archive/zip"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/flowrun/flowrun/test/realbinary"
)

func preview(t *testing.T, status int, name, content string, flags ...string) realbinary.Result {
	t.Helper()
	shell := realbinary.Shell{Dir: t.TempDir()}
	must(t, os.WriteFile(filepath.Join(shell.Dir, name), []byte(content), 0o600))
	return shell.Run(t, status, append([]string{"preview", name}, flags...)...)
}

func TestPreviewShowsRowsAndTheSettingsThatGaveThem(t *testing.T) {
	const content = "Stock\nno;town\n7;K\xf6ln\n8;\"\x1b[2J\n\"\n"
	has(t, preview(t, 1, "a.csv", content).Stderr, "line 3", "--encoding")
	const want = `a.csv: CSV, 31 B

2 columns, 2 rows
Passed over above: Stock
no      town
(text)  (text)
7       Köln
8       \u001b[2J\n

To read it in a flow:
  {"Id":"read","Type":"ReadFile","Settings":{"Encoding":"windows-1252"}},
  {"Id":"decode","Type":"CsvDecoder","Settings":{"Delimiter":";","SkipRows":1}},
`
	if got := preview(t, 0, "a.csv", content, "--encoding", "windows-1252").Stdout; got != want {
		t.Errorf("got:\n%s", got)
	}
}

func TestPreviewShowsWhatWasPassedOver(t *testing.T) {
	const content = "Account:;0001\n\nDate;Text;Amount\n2.3.;Rent;-9,00\nTotal;;-9,00\n"
	has(t, preview(t, 0, "a.csv", content).Stdout, "1 row\nPassed over above: Account: | 0001\nDate", "\nPassed over below: Total |  | -9,00\n")
	got := strings.Join(strings.Fields(preview(t, 0, "a.csv", content, "--json").Stdout), "")
	has(t, got, `"Titles":[["Account:","0001"]]`, `"Footer":[["Total","","-9,00"]]`)
	has(t, preview(t, 0, "a.csv", "name,n\n"+strings.Repeat("Total,1\n", 400_000)).Stdout, "with any footer, was not read")
}

func TestPreviewReadsOnlyTheStart(t *testing.T) {
	cutOff := `{"data":{"items":[` + strings.Repeat(`{"id":9007199254740993},`, 200_000)
	got := strings.Join(strings.Fields(preview(t, 0, "a.json", cutOff, "--json", "--rows", "2").Stdout), "")
	has(t, got, `"Complete":false`, `"Rows":[[9007199254740993],[9007199254740993]]`, `"JsonPath":"$.data.items[*]"`, `"Type":"integer"`)
}

func TestPreviewFailsWhereAFlowWould(t *testing.T) {
	has(t, preview(t, 1, "a.csv", "a,b\n1,2\n3\n").Stdout, "1 row", "line 3, column 2")
	has(t, preview(t, 1, "a.csv", "\x1f\x8b\x08").Stderr, "a.csv is cut off")
	has(t, preview(t, 2, "a.csv", "", "--encoding", "klingon").Stderr, "IANA")
}

func TestPreviewGoesByTheCellsTypes(t *testing.T) {
	got := preview(t, 0, "a.json", `[{"a": 1, "b": 1, "c": null}, {"a": 1.5, "b": "x", "c": true}]`).Stdout
	has(t, got, "(decimal)  (mixed)  (boolean)")
}

func gzipped(t *testing.T, content string) string {
	var packed strings.Builder
	w, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed)
	_, err := io.WriteString(w, content)
	must(t, errors.Join(err, w.Close()))
	return packed.String()
}

// zipped takes pairs of a name and a content.
func zipped(t *testing.T, entries ...string) string {
	var packed strings.Builder
	w := zip.NewWriter(&packed)
	for i := 0; i < len(entries); i += 2 {
		entry, err := w.Create(entries[i])
		must(t, err)
		_, err = io.WriteString(entry, entries[i+1])
		must(t, err)
	}
	must(t, w.Close())
	return packed.String()
}

func TestPreviewLooksIntoACompressedFile(t *testing.T) {
	has(t, preview(t, 0, "a.csv.gz", gzipped(t, "no;town\n7;K\xf6ln\n"), "--encoding", "windows-1252").Stdout,
		"a.csv in a.csv.gz: CSV, 15 B", "7       Köln", `{"Encoding":"windows-1252"}},
  {"Id":"unzip","Type":"Unzip"},
  {"Id":"decode","Type":"CsvDecoder","Settings":{"Delimiter":";"}},`)
	has(t, preview(t, 1, "a.csv.gz", gzipped(t, "no;town\n7;K\xf6ln\n")).Stderr, "--encoding")

	var long strings.Builder
	for i := range 2_000_000 {
		fmt.Fprintf(&long, "%d,bolt\n", i)
	}
	packed := gzipped(t, "id,item\n"+long.String())
	has(t, preview(t, 0, "a.csv.gz", packed).Stdout, "a.csv in a.csv.gz: CSV, 24 MiB", "at least")
}

func TestPreviewShowsEachFileOfAnArchive(t *testing.T) {
	archive := zipped(t, "terms.pdf", "%PDF-1.7", "2027/orders [1].csv", "id,item\n1,bolt\n", "shops.jsonl", `{"shop":"north"}`+"\n"+`{"shop":"south"}`)
	has(t, preview(t, 0, "a.zip", archive).Stdout, "terms.pdf is a PDF", "2027/orders [1].csv in a.zip: CSV", "bolt",
		`{"EntryPattern":"2027/orders \\[1\\].csv"}`, "south", `{"Id":"unzip","Type":"Unzip","Settings":{"EntryPattern":"shops.jsonl"}}`)
	type shown struct {
		Complete bool
		Entries  []struct{ File, Format, Error string }
	}
	got := decode[shown](t, preview(t, 0, "a.zip", archive, "--json").Stdout)
	if !got.Complete || len(got.Entries) != 3 || got.Entries[0].Error == "" || got.Entries[2].Format != "JSON Lines" {
		t.Errorf("got %+v", got)
	}

	var many []string
	for i := range 12 {
		many = append(many, fmt.Sprint(i, ".csv"), "id\n1\n")
	}
	if shown := preview(t, 0, "a.zip", zipped(t, many...)).Stdout; strings.Count(shown, " in a.zip") != 10 || !strings.Contains(shown, "The rest of the archive was not read") {
		t.Errorf("got:\n%s", shown)
	}
	has(t, preview(t, 1, "a.zip", zipped(t, "terms.pdf", "%PDF-1.7")).Stderr, "terms.pdf is a PDF")
	has(t, preview(t, 1, "a.zip", zipped(t)).Stderr, "holds no file")
	has(t, preview(t, 1, "a.zip", zipped(t, "a.csv", "a,b\n1,2\n3\n")).Stderr, "a.csv, line 3")
}
