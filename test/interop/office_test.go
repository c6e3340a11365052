//go:build interop

package interop

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/flowrun/flowrun/engine/enginetest"
	"github.com/flowrun/flowrun/nodes"
)

// officeFlow runs a file through a decoder and WriteRecords, and returns the outputs.
func officeFlow(t *testing.T, content, decoder string, settings enginetest.Settings, output string) map[string]string {
	rig := enginetest.New(t, nodes.Builtin())
	rig.Put("input", content)
	rig.Chain("timer", rig.List(nil), enginetest.Node("ReadFile", nil), enginetest.Node(decoder, settings),
		enginetest.Node("WriteRecords", enginetest.Settings{"Path": "/out/" + output}))
	rig.MustRun()
	return rig.Files("out")
}

// officeTool runs a program in a new folder that holds one file, and returns the file that it makes.
func officeTool(t *testing.T, name, content, result, program string, args ...string) string {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	command := exec.CommandContext(t.Context(), program, args...)
	command.Dir, command.Env = dir, append(os.Environ(), "HOME="+dir, "LC_ALL=C.UTF-8", "TZ=UTC")
	said, err := command.CombinedOutput()
	made, missing := os.ReadFile(filepath.Join(dir, result))
	if err != nil || missing != nil {
		t.Fatalf("%s: %v, %v\n%s", program, err, missing, said)
	}
	return string(made)
}

func libreOffice(t *testing.T, name, content, filter string, options ...string) string {
	ending, _, _ := strings.Cut(filter, ":")
	return officeTool(t, "a."+name, content, "a."+ending, "soffice", append(options, "--headless", "--convert-to", filter, "a."+name)...)
}

func officeSample(t *testing.T, name string) string {
	content, err := os.ReadFile("../../nodes/exceldecoder/testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func TestOfficeWorkbooksReadRight(t *testing.T) {
	for _, ending := range []string{"xlsx", "xls"} {
		for _, epoch := range []string{"1899-12-30", "1904-01-01"} {
			book := libreOffice(t, "fods", strings.ReplaceAll(officeSample(t, "orders.fods"), "1899-12-30", epoch), ending)
			if got := officeFlow(t, book, "ExcelDecoder", nil, "%SCHEMA%.jsonl")["Orders.jsonl"]; got != officeSample(t, "Orders.jsonl") {
				t.Errorf("%s with days from %s gives\n%s", ending, epoch, got)
			}
		}
	}
}

// The strings span many records, and the .xls has more sectors than its header can list.
func TestOfficeLargeWorkbooksReadRight(t *testing.T) {
	var table strings.Builder
	table.WriteString("id,price,name\n")
	for i := range 30_000 {
		fmt.Fprintf(&table, "%d,%d.25,%s%d\n", i, -i-1, strings.Repeat([]string{"é", "東"}[i%2], 1+i%401), i)
	}
	for _, ending := range []string{"xlsx", "xls"} {
		book := libreOffice(t, "csv", table.String(), ending, "--infilter=CSV:44,34,76")
		if got := officeFlow(t, book, "ExcelDecoder", nil, "a.csv")["a.csv"]; got != table.String() {
			t.Errorf("the rows of the %s differ: %.200q", ending, got)
		}
	}
}

func TestOfficeOpenDocumentIsRead(t *testing.T) {
	book := libreOffice(t, "fods", officeSample(t, "orders.fods"), "ods")
	if got := officeFlow(t, book, "ExcelDecoder", enginetest.Settings{"Sheets": []enginetest.Settings{{"Name": "Orders"}}}, "a.jsonl")["a.jsonl"]; got != officeSample(t, "Orders.jsonl") {
		t.Errorf("got %s", got)
	}
}

func officeOutput(t *testing.T, name string) string {
	const rows = "text,id,price,huge,day,at,paid\n" +
		"=1+1,123456789012345,-1.25,-12345678901234567890.12,2026-03-04,2026-03-04 13:45:10,yes\n" +
		"007 <é> _x0041_,,0.5,1,1969-12-31,,no\n"
	var columns []enginetest.Settings
	for name, kind := range map[string]string{"id": "integer", "price": "decimal", "huge": "decimal", "day": "date", "at": "datetime", "paid": "boolean"} {
		columns = append(columns, enginetest.Settings{"Name": name, "Type": kind})
	}
	return officeFlow(t, rows, "CsvDecoder", enginetest.Settings{"Columns": columns}, name)[name]
}

func TestOfficeOpensOurWorkbook(t *testing.T) {
	// The filter quotes text cells alone, which shows each cell's type.
	got := libreOffice(t, "xlsx", officeOutput(t, "a.xlsx"), "csv:Text - txt - csv (StarCalc):44,34,76,1,,0,true")
	if want := `"text","id","price","huge","day","at","paid"
"=1+1",123456789012345,-1.25,"-12345678901234567890.12",2026-03-04,2026-03-04 13:45:10,TRUE
"007 <é> _x0041_",,0.5,1,1969-12-31,,FALSE
`; got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestOfficeDuckDBOpensOurParquet(t *testing.T) {
	got := officeTool(t, "a.parquet", officeOutput(t, "a.parquet"), "a.csv", "duckdb", "-c",
		"COPY ((SELECT typeof(COLUMNS(*)) FROM 'a.parquet' LIMIT 1) UNION ALL SELECT COLUMNS(*)::VARCHAR FROM 'a.parquet') TO 'a.csv' (DELIMITER '|')")
	if want := `text|id|price|huge|day|at|paid
VARCHAR|BIGINT|DECIMAL(38,18)|DECIMAL(38,18)|DATE|TIMESTAMP|BOOLEAN
=1+1|123456789012345|-1.250000000000000000|-12345678901234567890.120000000000000000|2026-03-04|2026-03-04 13:45:10|true
007 <é> _x0041_||0.500000000000000000|1.000000000000000000|1969-12-31||false
`; got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestOfficeDuckDBReadsAFolderOfOurParquet(t *testing.T) {
	rig := enginetest.New(t, nodes.Builtin())
	rig.Put("a.json", `[{"price":12.5}]`)
	rig.Put("b.json", `[{"price":7.25}]`)
	rig.Put("c.json", `[{"price":3}]`)
	rig.Chain("timer", rig.List(nil), enginetest.Node("ReadFile", nil), enginetest.Node("JsonDecoder", nil),
		enginetest.Node("WriteRecords", enginetest.Settings{"Path": "/out/%BASENAME%.parquet"}))
	rig.MustRun()
	got := officeTool(t, "unused", "", "a.csv", "duckdb", "-c",
		"COPY (SELECT sum(price)::DOUBLE AS total FROM '"+filepath.Join(rig.Options.DataDir, "out", "*.parquet")+"') TO 'a.csv'")
	if got != "total\n22.75\n" {
		t.Errorf("got %q", got)
	}
}
