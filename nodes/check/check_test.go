package check_test

import (
	"strings"
	"testing"

	. "github.com/flowrun/flowrun/engine/enginetest"
	"github.com/flowrun/flowrun/nodes"
)

func checking(t *testing.T, decoder FlowNode, settings, writer Settings, files ...string) *Rig {
	rig := New(t, nodes.Builtin())
	for i, content := range files {
		rig.Put(string(rune('a'+i))+".txt", content)
	}
	rig.Chain("timer", rig.List(Settings{"OnFileError": "Continue"}), Node("ReadFile", nil), decoder, Node("Check", settings).As("check"), Node("WriteRecords", writer))
	return rig
}

func written(rig *Rig, name string) string {
	return strings.ReplaceAll(rig.Files("out")[name], "\r", "")
}

func totals(condition string) Settings {
	return Settings{"Totals": []Settings{{"Condition": condition, "Message": "the trailer disagrees"}}}
}

var oneFile = Settings{"Path": "/out/all.csv", "BatchScope": "list"}

func TestOnlyFilesWhoseTrailerAgreesAreWritten(t *testing.T) {
	const trailer = "count() == Footer[0][1] && sum(Row.amount) == Footer[0][2]"
	csv := Node("CsvDecoder", Settings{"Footer": 1})
	for bad, want := range map[string]string{
		"id,name,amount\n3,c,0.10\nTRL,1,0.11\n": "b.txt: the trailer disagrees (count() is 1, sum(Row.amount) is 0.10, Footer[0][1] is 1, Footer[0][2] is 0.11)",
		"id,name,amount\n3,c,0.10\n4,d,0.10\n":   `b.txt: the trailer disagrees ("d" in Footer[0][1] is not a number`,
		"id,name,amount\n3,c,0.10\nTRL,,\n":      "Footer[0][1] is empty",
		"id,name,amount\n3,c,x\nTRL,1,0\n":       "b.txt, row 1",
	} {
		rig := checking(t, csv, totals(trailer), oneFile, "id,name,amount\n1,a,0.10\n2,b,0.20\nTRL,2,0.3\n", bad, "id,name,amount\nTRL,0,0.00\n")
		rig.MustFail(want)
		if got := written(rig, "all.csv"); got != "id,name,amount\n1,a,0.10\n2,b,0.20\n" || strings.Contains(rig.Log(), "c.txt: the trailer") {
			t.Errorf("%s: got %q\n%s", want, got, rig.Log())
		}
	}
}

func TestAMisspeltColumnIsNoTotalOfZero(t *testing.T) {
	checking(t, Node("CsvDecoder", nil), totals("sum(Row.amont) == 0"), oneFile, "id,amount\n1,2\n").MustFail("did you mean amount?")
}

func TestEachSheetHasItsOwnFooter(t *testing.T) {
	sheet := func(name string, cells ...string) string {
		const start, end = `<Row><Cell><Data ss:Type="String">`, `</Data></Cell></Row>`
		return `<Worksheet ss:Name="` + name + `"><Table>` + start + strings.Join(cells, end+start) + end + `</Table></Worksheet>`
	}
	const namespace = `"urn:schemas-microsoft-com:office:spreadsheet"`
	workbook := `<?xml version="1.0"?><Workbook xmlns=` + namespace + ` xmlns:ss=` + namespace + `>` +
		sheet("May", "amount", "1", "2", "3") + sheet("June", "amount", "5", "6") + `</Workbook>`
	excel, writer := Node("ExcelDecoder", Settings{"Footer": 1}), Settings{"Path": "/out/%SCHEMA%.csv"}
	checking(t, excel, totals("sum(Row.amount) == 8"), writer, workbook).MustRun()
	checking(t, excel, totals("sum(Row.amount) == Footer[0][0]"), writer, workbook).MustFail("a.txt: in June, the trailer disagrees (sum(Row.amount) is 5")
}

func TestATrailerThatIsALayout(t *testing.T) {
	number := func(name string, start, width int) Settings {
		return Settings{"Name": name, "Start": start, "Width": width, "Type": "integer"}
	}
	flat := Node("FlatDecoder", Settings{"Layouts": []Settings{
		{"Name": "head", "Prefix": "H", "Columns": []Settings{number("sender", 2, 6)}},
		{"Name": "entry", "Prefix": "E", "Columns": []Settings{number("amount", 2, 6)}},
		{"Name": "end", "Prefix": "T", "Columns": []Settings{number("entries", 2, 2), number("total", 4, 4)}},
	}})
	check, writer := totals("count(Schema == 'entry') == last(Row.entries) && sum(Row.amount) == last(Row.total)"), Settings{"Path": "/out/%SCHEMA%.csv"}
	rig := checking(t, flat, check, writer, "H000001\nE000010\nE000020\nT020030\n")
	rig.MustRun()
	if got := written(rig, "entry.csv"); got != "amount\n10\n20\n" {
		t.Errorf("got %q", got)
	}
	for file, want := range map[string]string{"H000001\nE000010\nT010030\n": "last(Row.total) is 30", "H000001\nE000010\n": "no line has entries"} {
		rig = checking(t, flat, check, writer, file)
		rig.MustFail("a.txt: the trailer disagrees", want)
		rig.Expect("out", nil)
	}
}

func TestRules(t *testing.T) {
	const file = "Account,007\n\nid,qty,account\n1,5,007\n2,0,008\n3,n/a,007\n4,1,007\n"
	settings, csv := totals("count() == 4 && Titles[0][1] == '007'"), Node("CsvDecoder", Settings{"SkipRows": 2})
	settings["Rules"] = []Settings{{"Condition": "Row.qty > 0", "Message": "no quantity"}, {"Condition": "Row.account == Titles[0][1]", "Message": "other account"}}
	rig := checking(t, csv, settings, oneFile, file)
	rig.MustFail("a.txt, row 2: no quantity; other account", "Rejected")
	rig.Expect("out", nil)

	rig = checking(t, csv, settings, oneFile, file)
	rig.Chain("check.Rejected", Node("WriteRecords", Settings{"Path": "/out/rejected.csv"}).As("aside"))
	run := rig.MustRun()
	good, bad := written(rig, "all.csv"), written(rig, "rejected.csv")
	if good != "id,qty,account\n1,5,007\n4,1,007\n" || run.Rejected != 2 ||
		!strings.HasPrefix(bad, "id,qty,account,_reason\n2,0,008,\"no quantity; other account\"\n3,n/a,007,\"no quantity: \"\"n/a\"\" in column qty is not a number") {
		t.Errorf("got %q and %q, with %d rejected", good, bad, run.Rejected)
	}
}

func TestValidation(t *testing.T) {
	for want, settings := range map[string]Settings{
		"true or false": totals("count()"), "first(Row.name)": totals("Row.a > 1"),
		"after the last row": {"Rules": Settings{"Condition": "Row.a == Footer[0][0]", "Message": "x"}},
	} {
		flow, problems := checking(t, Node("CsvDecoder", nil), settings, oneFile).Load()
		if flow != nil || len(problems) != 1 || !strings.Contains(problems[0].Message, want) {
			t.Errorf("got %v, want %q", problems, want)
		}
	}
}
