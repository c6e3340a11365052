package exceldecoder_test

import (
	"strings"
	"testing"

	. "github.com/flowrun/flowrun/engine/enginetest"
)

// merged ends a sheet's rows with a list of merged cells.
func merged(rows, areas string) string {
	rows += "</x:sheetData><x:mergeCells>"
	for area := range strings.FieldsSeq(areas) {
		rows += `<x:mergeCell ref="` + area + `"/>`
	}
	return rows + "</x:mergeCells><x:sheetData>"
}

func expectRows(t *testing.T, content string, settings Settings, sheet, want string) {
	t.Helper()
	rig := flow(t, content, settings)
	rig.MustRun()
	rig.Expect("out", map[string]string{sheet + ".jsonl": strings.ReplaceAll(want, "} {", "}\n{") + "\n"})
}

func TestMergedCells(t *testing.T) {
	const years = `{"Item":"Bolt","2025 Qty":1,"2025 Value":2,"2026 Qty":3,"2026 Value":4}`
	const data = "Bolt,1,2,3,4"
	for name, c := range map[string][3]string{
		"two rows":               {grid("Item,2025,,2026", ",Qty,Value,Qty,Value", data), "A1:A2 B1:C1 D1:E1", years},
		"a name above a gap":     {grid("Item,2025,,2026", ",Qty,Value,Qty,Value", data), "B1:C1 D1:E1", years},
		"a name below a gap":     {grid(",2025,,2026", "Item,Qty,Value,Qty,Value", data), "B1:C1 D1:E1", years},
		"below a title":          {grid("Sales", "Item,2025,,2026", ",Qty,Value,Qty,Value", data), "A1:E1 A2:A3 B2:C2 D2:E2", years},
		"years below":            {grid("Item,Qty", ",2025,2026", "Bolt,1,2"), "A1:A2 B1:C1", `{"Item":"Bolt","Qty 2025":1,"Qty 2026":2}`},
		"three rows":             {grid("Item,Y", ",Q1,,Q2", ",a,b,a,b", data), "A1:A3 B1:E1 B2:C2 D2:E2", `{"Item":"Bolt","Y Q1 a":1,"Y Q1 b":2,"Y Q2 a":3,"Y Q2 b":4}`},
		"a title is no group":    {grid("Sales", "a,b", "1,2"), "A1:B1", `{"a":1,"b":2}`},
		"data is no second row":  {grid("Name,,Town", "Ann,Lee,Bath"), "A1:B1", `{"Name":"Ann","column_2":"Lee","Town":"Bath"}`},
		"down":                   {grid("o,i", "A,x", ",y", "hidden,z", ",w"), "A2:A4", `{"o":"A","i":"x"} {"o":"A","i":"y"} {"o":"A","i":"z"} {"o":null,"i":"w"}`},
		"down and across":        {grid("a,b,i", "5,,x", ",,y"), "A2:B3", `{"a":5,"b":null,"i":"x"} {"a":5,"b":null,"i":"y"}`},
		"a record two rows high": {grid("o,i", "A,x", ",", "mergeCell,y"), "A2:A3 B2:B3", `{"o":"A","i":"x"} {"o":"mergeCell","i":"y"}`},
		"far down":               {grid("o,i", "A,1") + strings.Repeat(grid(",1"), 9000), "A2:A9002", strings.Repeat(`{"o":"A","i":1} `, 9000) + `{"o":"A","i":1}`},
	} {
		t.Run(name, func(t *testing.T) { expectRows(t, book("", merged(c[0], c[1])), nil, "S1", c[2]) })
	}
}

// The files were saved by LibreOffice from layout.fods.
func TestLayoutsFromLibreOffice(t *testing.T) {
	for _, name := range []string{"layout.xlsx", "layout.xls", "layout.ods", "layout.xml"} {
		t.Run(name, func(t *testing.T) {
			const want = `{"Zip":Z,"2026 Qty":1,"2026 Value":2,"Note":null} {"Zip":Z,"2026 Qty":3,"2026 Value":4,"Note":null}`
			expectRows(t, fixture(t, name), nil, "Data", strings.ReplaceAll(want, ":Z", ":1067"))
			if name == "layout.xml" { // LibreOffice drops the number format here
				return
			}
			expectRows(t, fixture(t, name), Settings{"Columns": []Settings{{"Name": "Zip", "Type": "text"}}}, "Data", strings.ReplaceAll(want, ":Z", `:"01067"`))
		})
	}
}

func TestFormulasThatWereNeverCalculated(t *testing.T) {
	const zero, six, asks = "<c><f>A1</f><v>0</v></c>", "<c><f>A1</f><v>6</v></c>", `<calcPr fullCalcOnLoad="1"/>`
	flow(t, bookWith(asks, "", grid("a", zero, zero)), nil).MustFail("formulas were never calculated")
	expectRows(t, bookWith(asks, "", grid("a", zero, six)), nil, "S1", `{"a":0} {"a":6}`)
	expectRows(t, book("", grid("a", zero)), nil, "S1", `{"a":0}`)
	flow(t, fixture(t, "uncalculated.xls"), nil).MustFail("formulas were never calculated")
}
