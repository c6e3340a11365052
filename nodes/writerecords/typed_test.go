package writerecords_test

import (
	"archive/zip"
	"encoding/binary"
	"encoding/xml"
	"fmt"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/flowrun/flowrun/engine/enginetest"
	"github.com/flowrun/flowrun/nodes"
)

func columns(namesAndTypes string) settings {
	var list []settings
	for pair := range strings.FieldsSeq(namesAndTypes) {
		name, kind, _ := strings.Cut(pair, ":")
		list = append(list, settings{"Name": name, "Type": kind})
	}
	return settings{"Columns": list}
}

// sheets returns each sheet of a workbook as JSON Lines.
func sheets(t *testing.T, workbook string) map[string]string {
	rig := enginetest.New(t, nodes.Builtin())
	rig.Put("a.xlsx", workbook)
	rig.Chain("timer", rig.List(nil), enginetest.Node("ReadFile", nil), enginetest.Node("ExcelDecoder", settings{"SkipRows": 0}),
		enginetest.Node("WriteRecords", settings{"Path": "/out/%SCHEMA%", "Format": "JsonLines"}))
	rig.MustRun()
	return rig.Files("out")
}

const typedRows = "z,n,d,at,ok\n" +
	"=1+1,-1.50,2026-03-04,2026-03-04T13:45:10.5,yes\n" +
	"\" _x0041\x01<&\r\",1234567890123456.78,1899-01-01,2026-03-04T13:45:10+02:00,\n" +
	"007,2E-3,,,no\n"

const typedColumns = "n:decimal d:date at:datetime ok:boolean"

func TestXlsxKeepsEveryValue(t *testing.T) {
	rig := flow(t, nil, columns(typedColumns), settings{"Path": "/out/a.xlsx"}, typedRows)
	rig.MustRun()
	want := `{"z":"=1+1","n":-1.5,"d":"2026-03-04","at":"2026-03-04T13:45:10.5","ok":true}
{"z":" _x0041\u0001<&\r","n":"1234567890123456.78","d":"1899-01-01","at":"2026-03-04T13:45:10+02:00","ok":null}
{"z":"007","n":0.002,"d":null,"at":null,"ok":false}
`
	if got := sheets(t, rig.Files("out")["a.xlsx"])["csvdecoder"]; got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

// Excel holds a style sheet to the schema, whereas the decoder here skips what it does not know.
func TestXlsxStylesHaveTheElementsOfTheStandard(t *testing.T) {
	rig := flow(t, nil, columns(typedColumns), settings{"Path": "/out/a.xlsx"}, typedRows)
	rig.MustRun()
	workbook := strings.NewReader(rig.Files("out")["a.xlsx"])
	archive, err := zip.NewReader(workbook, workbook.Size())
	if err != nil {
		t.Fatal(err)
	}
	part, err := archive.Open("xl/styles.xml")
	if err != nil {
		t.Fatal(err)
	}
	defer part.Close()
	var styles struct {
		Elements []struct{ XMLName xml.Name } `xml:",any"`
	}
	if err := xml.NewDecoder(part).Decode(&styles); err != nil {
		t.Fatal(err)
	}
	var names []string
	for _, element := range styles.Elements {
		names = append(names, element.XMLName.Local)
	}
	if got, want := strings.Join(names, " "), "numFmts fonts fills borders cellStyleXfs cellXfs cellStyles"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestXlsxHasASheetForEachSchemaAndTakesLateColumns(t *testing.T) {
	long := strings.Repeat("n", 40)
	names := fmt.Sprintf(`={"1": "a/b", "2": "%s1", "3": "a/b", "4": "%[1]s2", "5": "History"}[File.FileName[:1]]`, long)
	rig := flow(t, nil, settings{"SchemaName": names}, settings{"Path": "/out/a.xlsx", "BatchScope": "list"},
		"a\n1\n", "b\n2\n", "late,A\n3,4\n", "c\n5\n", "d\n")
	rig.MustRun()
	got, want := sheets(t, rig.Files("out")["a.xlsx"]), map[string]string{
		"a_b": `{"a":"1","late":null}` + "\n" + `{"a":"4","late":"3"}` + "\n", long[:31]: `{"b":"2"}` + "\n", long[:27] + " (2)": `{"c":"5"}` + "\n", "History (2)": "",
	}
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestXlsxLimits(t *testing.T) {
	for content, words := range map[string]string{
		"a\n" + strings.Repeat("1\n", 1<<20):         "1,048,576 rows",
		strings.Repeat("a,", 1<<14) + "a\n":          "16385 columns",
		"a\nb\n" + strings.Repeat("😀", 1<<14) + "\n": `32768 characters in row 3 of the column "a"`,
	} {
		rig := flow(t, nil, nil, settings{"Path": "/out/a.xlsx"}, content)
		rig.MustFail(words)
		rig.Expect("out", nil)
	}
}

func TestTheSameRowsGiveTheSameBytes(t *testing.T) {
	for _, name := range []string{"a.xlsx", "a.parquet"} {
		rig := flow(t, nil, nil, settings{"Path": "/out/" + name}, "a,b\n"+strings.Repeat("1,x\n", 50_000))
		rig.MustRun()
		rig.Put("1.csv", "a;b\n"+strings.Repeat("\"1\";x\r\n", 50_000)) // other blocks
		rig.MustRun()
		files := rig.Files("out")
		for other, content := range files {
			if content != files[name] {
				t.Errorf("%s differs from %s", other, name)
			}
		}
		if len(files) != 2 || files[name] == "" {
			t.Errorf("there are %d files for %s", len(files), name)
		}
	}
}

// parquetText returns a file's columns with their types, and then its rows.
func parquetText(t *testing.T, content string) (text string) {
	reader := parquet.NewReader(strings.NewReader(content))
	for _, field := range reader.Schema().Fields() {
		text += fmt.Sprintln(field.Name(), field.Type())
	}
	for range reader.NumRows() {
		rows := make([]parquet.Row, 1)
		if n, err := reader.ReadRows(rows); n != 1 {
			t.Fatal(err)
		}
		var cells []any
		for _, value := range rows[0] {
			if value.Kind() == parquet.FixedLenByteArray { // a decimal; those of the tests fit its lower half
				value = parquet.Int64Value(int64(binary.BigEndian.Uint64(value.Bytes()[8:])))
			}
			cells = append(cells, value.String())
		}
		text += fmt.Sprintln(cells)
	}
	return text
}

func TestParquetTypes(t *testing.T) {
	for _, c := range []struct{ kind, values, want string }{
		{"integer", "-9223372036854775808", "INT(64,true)\n[-9223372036854775808]"},
		{"decimal", "-1.50000\n2E-3\n1e2", "DECIMAL(38,3)\n[-1500]\n[2]\n[100000]"},
		{"decimal", "1e99", "STRING\n[1e99]"},
		{"date", "1969-12-31", "DATE\n[-1]"},
		{"datetime", "1970-01-01T02:00:01+02:00", "TIMESTAMP(isAdjustedToUTC=true,unit=MICROS)\n[1000000]"},
		{"datetime", "1970-01-01T00:00:00.000001001", "TIMESTAMP(isAdjustedToUTC=false,unit=MICROS)\n[1]"},
		{"datetime", "2026-01-01T00:00:00Z\n2026-01-01T00:00:00", "STRING\n[2026-01-01T00:00:00Z]\n[2026-01-01T00:00:00]"},
		{"boolean", "", "BOOLEAN"},
	} {
		rig := flow(t, nil, columns("v:"+c.kind), settings{"Path": "/out/a.parquet", "DecimalScale": 3}, "v\n"+c.values+"\n")
		rig.MustRun()
		if got := parquetText(t, rig.Files("out")["a.parquet"]); got != "v "+c.want+"\n" {
			t.Errorf("%q gives %q, want %q", c.values, got, c.want)
		}
	}
}

func TestParquetFilesOfAFlowHaveOneSchema(t *testing.T) {
	write := settings{"Path": "/out/%BASENAME%.parquet"}
	rig := flow(t, settings{"OnFileError": "Continue", "DeduplicateFiles": true}, settings{"InferTypes": true}, write,
		"price,n,code,at\n1.5,1,x,2026-01-01T10:00:00\n", "price,n,code,at\n7.25,,12,2026-01-01T10:00:00.123456789\n")
	rig.MustRun()
	rig.Put("3.csv", "price,n,code,at\n3,2,,2026-01-01\n")
	rig.Put("4.csv", "price,n,code,at\n")
	rig.Put("other.csv", "n,more\nx,y\n")
	rig.MustRun()
	const schema = "price DECIMAL(38,18)\nn INT(64,true)\ncode STRING\nat TIMESTAMP(isAdjustedToUTC=false,unit=MICROS)\n"
	for name, rows := range map[string]string{"1": "[1500000000000000000 1 x 1767261600000000]\n", "2": "[7250000000000000000 <null> 12 1767261600123456]\n",
		"3": "[3000000000000000000 2  1767225600000000]\n", "4": ""} {
		if got := parquetText(t, rig.Files("out")[name+".parquet"]); got != schema+rows {
			t.Errorf("%s.parquet has\n%s", name, got)
		}
	}
	rig.Put("5.csv", "price,n,code,at\n1,3.7,x,\n")
	rig.MustFail("5.csv", `"n" needs the type decimal`, "as integer")
	write["Path"] = "/new/%BASENAME%.parquet"
	rig.MustRun()
}

func TestADecimalThatParquetWouldRoundFailsItsFileAlone(t *testing.T) {
	rig := flow(t, settings{"OnFileError": "Continue"}, columns("v:decimal"), settings{"Path": "/out/a.parquet", "BatchScope": "list"},
		"v\n0.0000000000000000123\n", "v\n1\n", "v\n1e21\n")
	if run := rig.MustFail("1.csv", "19 after it", "DecimalScale"); run.FailedFiles != 2 {
		t.Errorf("%d files failed", run.FailedFiles)
	}
	if got := parquetText(t, rig.Files("out")["a.parquet"]); got != "v DECIMAL(38,18)\n[1000000000000000000]\n" {
		t.Errorf("got %q", got)
	}
}

func TestParquetRoundsQuotientsAndFloatsAtItsEighteenthDecimal(t *testing.T) {
	const values = "v\n0.66666666666666666667\n-3.3333333333333333333\n1.2345678901234567e-5\n0.99999999999999999995\n"
	rig := flow(t, nil, columns("v:decimal"), settings{"Path": "/out/a.parquet"}, values)
	rig.MustRun()
	const want = "v DECIMAL(38,18)\n[666666666666666667]\n[-3333333333333333333]\n[12345678901235]\n[1000000000000000000]\n"
	if got := parquetText(t, rig.Files("out")["a.parquet"]); got != want {
		t.Errorf("got %q", got)
	}
	flow(t, nil, columns("v:decimal"), settings{"Path": "/out/a.parquet", "DecimalScale": 2}, values).MustFail("21 after it", "DecimalScale")
}

func TestParquetKeepsOrderAndLateColumns(t *testing.T) {
	rig := flow(t, nil, nil, settings{"Path": "/out/a.parquet", "BatchScope": "list"}, "z,b\n1,2\n", "", "a,Z\n3,4\n")
	rig.MustRun()
	if got, want := parquetText(t, rig.Files("out")["a.parquet"]), "z STRING\nb STRING\na STRING\n[1 2 <null>]\n[4 <null> 3]\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	flow(t, nil, settings{"SchemaName": "=File.FileName"}, settings{"Path": "/out/a.parquet", "BatchScope": "list"}, "a\n1\n", "a\n2\n").MustFail("%SCHEMA%")
}

func TestALateKeyReachesEveryFormat(t *testing.T) {
	rig := enginetest.New(t, nodes.Builtin())
	rig.Put("a.jsonl", strings.Repeat(`{"a":"`+strings.Repeat("x", 1000)+`"}`+"\n", 2000)+`{"late":"found"}`+"\n")
	rig.Chain("timer", rig.List(nil), enginetest.Node("ReadFile", nil), enginetest.Node("JsonDecoder", nil))
	for _, ending := range []string{"csv", "json", "xlsx", "parquet"} {
		rig.Chain("jsondecoder", enginetest.Node("WriteRecords", settings{"Path": "/out/a." + ending}).As(ending))
	}
	rig.MustRun()
	files := rig.Files("out")
	for _, text := range []string{files["a.csv"], files["a.json"], sheets(t, files["a.xlsx"])["jsondecoder"], parquetText(t, files["a.parquet"])} {
		if !strings.Contains(text, "late") || !strings.Contains(text, "found") {
			t.Errorf("the late key is missing from %.40q", text)
		}
	}
}
