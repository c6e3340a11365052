package cli_test

import (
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
	has(t, preview(t, 1, "a.csv", "\x1f\x8b\x08").Stderr, "Unzip")
	has(t, preview(t, 2, "a.csv", "", "--encoding", "klingon").Stderr, "IANA")
}

func TestPreviewGoesByTheCellsTypes(t *testing.T) {
	got := preview(t, 0, "a.json", `[{"a": 1, "b": 1, "c": null}, {"a": 1.5, "b": "x", "c": true}]`).Stdout
	has(t, got, "(decimal)  (mixed)  (boolean)")
}
