package iif

import (
	"fmt"
	"strings"
	"testing"

	"github.com/flowrun/flowrun/formats"
	"github.com/flowrun/flowrun/formats/internal/decodetest"
	"github.com/flowrun/flowrun/pins"
)

const head = "!TRNS\tSUM\tMEMO\t\r\n!SPL\tSUM\t\t\r\n!ENDTRNS\t\t\t\r\n"

func TestFiles(t *testing.T) {
	for text, want := range map[string]string{
		"": "", head: "",
		head + "TRNS\t5\t\"a, \"\"b\"\"\"\nSPL\t-5\t\t\n\t\t\nENDTRNS\ntrns\t6\nENDTRNS": `TRNS{"SUM":"5","MEMO":"a, \"b\"","_transaction":1} ` +
			`TRNS{"SUM":"6","MEMO":"","_transaction":2} SPL{"SUM":"-5","_transaction":1}`,
		"!A,X,Y\nA,\"1,2\",3\" nail\n!A,Z\nA,4": `A{"X":"1,2","Y":"3\" nail"} A{"Z":"4"}`,
		"!A\tX\nA\t1\t2\n":                      "2: column 3: the row has a value beyond...",
		head + "TRNS\t5\nSPL\t-":                "error: f, line 5: the file ends before the ENDTRNS...",
		head + "TRNS\t5\nTRNS\t5\n":             "error: f, line 5: the transaction of line 4 has no ENDTRNS...",
		head + "SPL\t5\n":                       "error: f, line 4: this SPL line is in no transaction...",
		"a,b\n":                                 "error: f, line 1: no header line above declares...",
	} {
		decodetest.Expect(t, Format{}, formats.Settings{}, text, want)
	}
}

func TestSettingsApplyToEachSchema(t *testing.T) {
	settings := formats.Settings{SchemaName: "qb", InferTypes: true, Columns: []formats.Column{{Name: "memo", Type: formats.ColumnType(pins.Boolean)}}}
	decodetest.Expect(t, Format{}, settings, head+"TRNS\t5\tY\nSPL\t-5.50\nENDTRNS\n",
		`qb_TRNS{"SUM":5,"memo":true,"_transaction":1} qb_SPL{"SUM":-5.50,"_transaction":1}`)
}

func TestALargeFileGivesFewBlocksAndEveryRow(t *testing.T) {
	const count = 40_000
	got := decodetest.Read(t, Format{}, formats.Settings{}, decodetest.Stream("f", head+strings.Repeat("TRNS\t5\tx\nSPL\t-5\nENDTRNS\n", count)))
	seen := map[string]int{}
	for _, row := range got.Rows {
		schema, _, _ := strings.Cut(row, "{")
		if seen[schema]++; !strings.HasSuffix(row, fmt.Sprintf(":%d}", seen[schema])) {
			t.Fatalf("%s is row %d of its schema", row, seen[schema])
		}
	}
	if seen["TRNS"] != count || seen["SPL"] != count || len(got.Schemas) > 10 {
		t.Errorf("got %v with %d changes of schema, %v", seen, len(got.Schemas), got.Err)
	}
}

// FuzzRead wants no panic, well-formed cells, and errors that blame the file.
func FuzzRead(f *testing.F) {
	f.Add(head + "TRNS\t5\t\"a\"\"\"\nSPL\t-5\nENDTRNS\n")
	f.Add("!A\nA\n!B,X\rB,\"")
	f.Fuzz(func(t *testing.T, text string) {
		decodetest.Read(t, Format{}, formats.Settings{InferTypes: true, AddRowNumber: true}, decodetest.Stream("f", text))
	})
}
