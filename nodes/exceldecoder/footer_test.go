package exceldecoder_test

import (
	"testing"

	. "github.com/flowrun/flowrun/engine/enginetest"
)

func TestEachSheetHasItsOwnFooter(t *testing.T) {
	content := book("", grid("item,kg", "a,0.1", "item,kg", "b,0.2", "", "Total,0.30000000000000004"), grid("kg,item", "5,c", "Checked by Ada"))
	settings := Settings{"MergeSheets": true, "AddSheetName": true, "AddRowNumber": true, "Sheets": []Settings{{"Index": 1}, {"Index": 2, "Footer": 1}}}
	rig := flow(t, content, settings)
	rig.MustRun()
	rig.Expect("out", map[string]string{"exceldecoder.jsonl": `{"item":"a","kg":0.1,"_sheet":"S1","_row":1}
{"item":"b","kg":0.2,"_sheet":"S1","_row":2}
{"item":"c","kg":5,"_sheet":"S2","_row":3}
`})
}

func TestSheetsThatEndOddlyAreRefused(t *testing.T) {
	flow(t, book("", grid("item,kg", "a,1", "b,2", "Total,4")), nil).MustFail(`sheet "S1", row 4`, "add up to 3", "Footer")
	flow(t, book("", grid("item,kg", "a,1", "b,2", "", "Checked by Ada")), nil).MustFail("row 5", "Footer to 1")
	flow(t, book("", grid("item,kg", "a,1", "b,2", "c,3", "d,4", "", "town,miles", "Bath,9")), nil).MustFail("row 7", "second table")
}
