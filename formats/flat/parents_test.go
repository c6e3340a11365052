package flat

import (
	"fmt"
	"strings"
	"testing"

	"github.com/flowrun/flowrun/formats"
	"github.com/flowrun/flowrun/formats/internal/decodetest"
	"github.com/flowrun/flowrun/pins"
)

func batches(parentFields map[string]string) Format {
	total := column("total", 0, 2, 3)
	total.ImpliedDecimals = 2
	return Format{Trim: true, Unit: Bytes, ParentFields: parentFields, Layouts: []Layout{
		{Prefix: "H", Name: "head", Columns: []Column{column("company", pins.Text, 2, 3)}},
		{Prefix: "D", Columns: []Column{column("id", pins.Text, 2, 1)}},
		{Prefix: "TT", Name: "tail", Columns: []Column{column("id", pins.Text, 1, 1)}},
		{Prefix: "T", Name: "sum", Columns: []Column{total}},
	}}
}

func TestParentFieldsComeFromTheLastLineAbove(t *testing.T) {
	for _, source := range []string{"head.company", "Company"} {
		decodetest.Expect(t, batches(map[string]string{"firm": source}), formats.Settings{}, "D0\nHAb\nD1\nD2\nHCde\nD3\n",
			`D{"id":"0","firm":null} head{"company":"Ab"} D{"id":"1","firm":"Ab"} D{"id":"2","firm":"Ab"} head{"company":"Cde"} D{"id":"3","firm":"Cde"}`)
	}
}

func TestParentFieldsComeFromTheNextLineBelow(t *testing.T) {
	f := batches(map[string]string{"of": "next:sum.total"})
	decodetest.Expect(t, f, formats.Settings{}, "D1\nD2\nT120\nD3\nT005\nD4\n",
		`D{"id":"1","of":1.20} D{"id":"2","of":1.20} sum{"total":1.20} D{"id":"3","of":0.05} sum{"total":0.05} D{"id":"4","of":null}`)

	const many = 70_000 // several blocks
	got := decodetest.Read(t, f, formats.Settings{}, decodetest.Stream("f", strings.Repeat("D1\n", many)+"T120\nD2\nT300\n"))
	if want := strings.Repeat(`D{"id":"1","of":1.20} `, many) + `sum{"total":1.20} D{"id":"2","of":3.00} sum{"total":3.00}`; got.String() != want {
		t.Errorf("got %.200s", got)
	}
}

func TestRowsOfABrokenParentAreRejected(t *testing.T) {
	const broken = "column 2: the edge of the column falls inside a character; check Start, Width and Unit"
	decodetest.Expect(t, batches(map[string]string{"firm": "company"}), formats.Settings{}, "HAb\nHAbö\nD1\n",
		`head{"company":"Ab"} 2: `+broken+` 3: column 1: ParentFields takes a value from line 2, which is rejected; correct that line`)
	decodetest.Expect(t, batches(map[string]string{"of": "next:total"}), formats.Settings{}, "D1\nT12ö\nT100\n",
		`sum{"total":1.00} 1: column 1: ParentFields takes a value from line 2, which is rejected; correct that line 2: `+broken)
}

func TestFaultyParentFields(t *testing.T) {
	for source, want := range map[[2]string]string{
		{"a", "head.compny"}: "write one of head.company, D.id",
		{"a", "id"}:          "write one of D.id, tail.id",
		{"ID", "company"}:    "D has a column ID of its own",
		{" ", "company"}:     "has no name",
	} {
		if _, err := batches(map[string]string{source[0]: source[1]}).parentFields(); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v", source, err)
		}
	}
}
