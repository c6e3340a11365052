package exceldecoder_test

import (
	"archive/zip"
	"fmt"
	"os"
	"strings"
	"testing"

	. "github.com/flowrun/flowrun/engine/enginetest"
	"github.com/flowrun/flowrun/nodes"
)

func fixture(t *testing.T, name string) string {
	content, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func flow(t *testing.T, content string, settings Settings) *Rig {
	rig := New(t, nodes.Builtin())
	rig.Put("book.xls", content)
	rig.Chain("timer", rig.List(nil), Node("ReadFile", nil), Node("ExcelDecoder", settings), Node("WriteRecords", Settings{"Path": "/out/%SCHEMA%.jsonl"}))
	return rig
}

func zipOf(parts map[string]string) string {
	var out strings.Builder
	archive := zip.NewWriter(&out)
	for name, content := range parts {
		w, _ := archive.Create(name)
		fmt.Fprint(w, content)
	}
	archive.Close()
	return out.String()
}

func relations(kindsAndTargets ...string) (list string) {
	for i := 0; i < len(kindsAndTargets); i += 2 {
		list += fmt.Sprintf(`<Relationship Id="r%d" Type="x/%s" Target="%s"/>`, i/2, kindsAndTargets[i], kindsAndTargets[i+1])
	}
	return "<Relationships>" + list + "</Relationships>"
}

// book makes a workbook of the sheets S1, S2 and so on from their rows. Style 1 is a date.
func book(shared string, sheets ...string) string { return bookWith("", shared, sheets...) }

// bookWith is book with more elements after the list of sheets.
func bookWith(more, shared string, sheets ...string) string {
	parts := map[string]string{
		"_rels/.rels":    relations("officeDocument", "/xl/workbook.xml"),
		"xl/styles.xml":  `<styleSheet><cellStyleXfs><xf numFmtId="14"/></cellStyleXfs><cellXfs><xf/><xf numFmtId="14"/></cellXfs></styleSheet>`,
		"xl/strings.xml": "<sst>" + shared + "</sst>",
	}
	related, list := []string{"styles", "styles.xml", "sharedStrings", "strings.xml"}, ""
	for i, rows := range sheets {
		list += fmt.Sprintf(`<sheet name="S%d" r:id="r%d"/>`, i+1, i+2)
		related = append(related, "worksheet", fmt.Sprint(i, ".xml"))
		parts[fmt.Sprint("xl/", i, ".xml")] = "<x:worksheet><x:sheetData>" + rows + "</x:sheetData></x:worksheet>"
	}
	parts["xl/workbook.xml"], parts["xl/_rels/workbook.xml.rels"] = "<workbook><sheets>"+list+"</sheets>"+more+"</workbook>", relations(related...)
	return zipOf(parts)
}

// grid makes rows from lines of cells with commas between. A cell is a number, text, or XML.
func grid(lines ...string) (rows string) {
	for _, line := range lines {
		rows += "<row>"
		for cell := range strings.SplitSeq(line, ",") {
			switch {
			case strings.HasPrefix(cell, "<"):
				rows += cell
			case strings.Trim(cell, "0123456789.") == "":
				rows += "<c><v>" + cell + "</v></c>"
			default:
				rows += `<c t="inlineStr"><is><t>` + cell + "</t></is></c>"
			}
		}
		rows += "</row>"
	}
	return rows
}

func TestWorkbooksFromLibreOffice(t *testing.T) {
	for _, name := range []string{"orders.xlsx", "orders.xls", "orders1904.xlsx", "orders1904.xls", "orders.ods"} {
		t.Run(name, func(t *testing.T) {
			rig := flow(t, fixture(t, name), nil)
			rig.MustRun()
			rig.Expect("out", map[string]string{"Orders.jsonl": fixture(t, "Orders.jsonl"), "Rates.jsonl": `{"rate":0.19}` + "\n"})
			if log := rig.Log(); !strings.Contains(log, "Orders of March") || !strings.Contains(log, "is hidden") {
				t.Errorf("the log lacks the title or the hidden sheet:\n%s", log)
			}
		})
	}
}

func TestCells(t *testing.T) {
	const shared = `<si/><si><r><t xml:space="preserve">a </t></r><r><rPr/><t>b</t></r><rPh><t>no</t></rPh></si>`
	cells, want := []string{"v"}, ""
	for _, c := range [][2]string{
		{`<c t="s"><v>1</v></c>`, `"a b"`},
		{"a_x000D__xD83D__xDE00__x005F_x0041_&#x85;&lt;<![CDATA[&lt;]]><!-- > -->\r\n", "\"a\\r😀_x0041_\u0085<&lt;\\n\""},
		{`<c t = 'str' x=">"><f>A1</f><v>007</v></c>`, `"007"`},
		{`<c t="d"><v>2026-03-04T00:00:00</v></c>`, `"2026-03-04"`},
		{`<c s="1"><v>59</v></c>`, `"1900-02-28"`},
		{`<c s="1"><v>46085.499999999993</v></c>`, `"2026-03-04T12:00:00"`},
		{`<c s="1"><v>20260304</v></c>`, `20260304`},
		{`<c><v>-1.0000000000000001E-5</v></c>`, `-0.00001`},
		{`<c><v>1E+30</v></c>`, `1e+30`},
		{"1.1000000000000001", "1.1"}, {"5.0", "5"}, {"0.99999999999999989", "1"}, {"12345678901234567890", "12345678901234567890"},
	} {
		cells, want = append(cells, c[0]), want+`{"v":`+c[1]+"}\n"
	}
	rig := flow(t, book(shared, grid(cells...)), nil)
	rig.MustRun()
	rig.Expect("out", map[string]string{"S1.jsonl": want})
}

func TestTheSameTableInOtherPlaces(t *testing.T) {
	for name, rows := range map[string]string{
		"from C3":             grid("", "", ",,id,name", ",,1,x", ",,2,y"),
		"a title on the left": grid("Stock list", ",,id,name", ",,1,x", ",,2,y"),
		"blank rows":          grid("id,name, ", " ,", "1,x,,", "", "2,y", ",,"),
		"by reference":        `<row r="7"><c r="AB7" t="str"><v>name</v></c><c r="AA7" t="str"><v>id</v></c></row>` + grid(`<c r="AA8"><v>1</v></c>,x`, `<c r="AA9"><v>2</v></c>,y`),
	} {
		t.Run(name, func(t *testing.T) {
			rig := flow(t, book("", rows), nil)
			rig.MustRun()
			rig.Expect("out", map[string]string{"S1.jsonl": `{"id":1,"name":"x"}` + "\n" + `{"id":2,"name":"y"}` + "\n"})
		})
	}
}

func TestAValueBesideTheTableIsKept(t *testing.T) {
	rig := flow(t, book("", grid(",a")+strings.Repeat(grid(",1"), 60)+grid("left,2,right", ",3")), nil)
	rig.MustRun()
	rig.Expect("out", map[string]string{"S1.jsonl": strings.Repeat(`{"a":1}`+"\n", 60) +
		`{"a":2,"column_2":"right","column_3":"left"}` + "\n" + `{"a":3,"column_2":null,"column_3":null}` + "\n"})
}

func TestSheetSettings(t *testing.T) {
	content := book("", grid("id,price", "1,1.234"), grid("x", "y", `PRICE,<c s="1"><v>46085</v></c>`, "2,3"))
	rig := flow(t, content, Settings{
		"MergeSheets": true, "AddSheetName": true, "AddRowNumber": true, "InferTypes": true, "Columns": []Settings{{"Name": "price", "Type": "decimal"}},
		"Sheets": []Settings{{"Index": 1}, {"Name": "s2 ", "SkipRows": 2, "HeaderDateFormat": "dd MMM yyyy"}},
	})
	rig.MustRun()
	rig.Expect("out", map[string]string{"exceldecoder.jsonl": `{"id":1,"price":1.234,"_sheet":"S1","04 Mar 2026":null,"_row":1}` + "\n" +
		`{"id":null,"price":2,"_sheet":"S2","04 Mar 2026":3,"_row":2}` + "\n"})

	rig = flow(t, content, Settings{"Sheets": []Settings{{"Index": 1, "HasHeader": false, "SkipRows": 1}}})
	rig.MustRun()
	rig.Expect("out", map[string]string{"S1.jsonl": `{"column_1":1,"column_2":1.234}` + "\n"})

	for _, merge := range []bool{false, true} {
		flow(t, book("", grid("n", "1"), grid("n", "2", "many")), Settings{"MergeSheets": merge, "Columns": []Settings{{"Name": "n", "Type": "integer"}}}).
			MustFail(`line 3, column 1: in sheet "S2", "many" in n is not a number`)
	}
	flow(t, content, Settings{"Sheets": []Settings{{"Name": "Orders"}}}).MustFail(`no sheet "Orders"`, "S1, S2")
	if loaded, problems := flow(t, "", Settings{"Sheets": []Settings{{}}}).Load(); loaded != nil || !strings.Contains(fmt.Sprint(problems), "a Name or an Index") {
		t.Errorf("got %v", problems)
	}
}

func TestWhatCannotBeReadFailsAlone(t *testing.T) {
	xls, xlsx := fixture(t, "orders.xls"), fixture(t, "orders.xlsx")
	wide := func(text string) string { return strings.Join(strings.Split(text, ""), "\x00") + "\x00" }
	for _, c := range [][2]string{
		{"", "empty"},
		{"a;b\n1;2\n", "CsvDecoder"},
		{"\ufeff <html><p>Log in", "HTML"},
		{`<?xml version="1.0"?><Workbook>`, "2003"},
		{zipOf(map[string]string{"a.csv": "a"}), "Unzip"},
		{zipOf(map[string]string{"mimetype": "", "content.xml": ""}), "cut off"},
		{zipOf(map[string]string{"_rels/.rels": relations("officeDocument", "xl/workbook.bin")}), ".xlsb"},
		{xlsx[:len(xlsx)-30], "cut off"},
		{xls[:len(xls)/2], "cut off"},
		{strings.Replace(xls, wide("Workbook")+strings.Repeat("\x00", 16), wide("EncryptedPackage"), 1), "password"},
		{strings.Replace(xls, "\xe1\x00\x02\x00\xb0\x04", "\x2f\x00\x02\x00\x01\x00", 1), "password"},
		{book("", grid("a", `<c><f>1+1</f><v/></c>`)), "no stored value"},
		{book("", grid("a", `<c t="s"><v>3</v></c>`)), `sheet "S1", row 2`},
		{book("", grid("Staff,March", "", "name,age", "Ann,41")), "set SkipRows to 0 or to 2"},
		{book("", strings.Repeat("<row/>", 20<<20)), "beyond the limit"},
	} {
		rig := flow(t, c[0], nil)
		rig.Nodes[1] = rig.List(Settings{"OnFileError": "Continue"})
		rig.Put("next.xlsx", book("", grid("a", "1")))
		rig.MustFail("book.xls", c[1])
		rig.Expect("out", map[string]string{"S1.jsonl": `{"a":1}` + "\n"})
	}
}
