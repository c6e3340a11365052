package pins_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/flowrun/flowrun/pins"
)

func describe(r *pins.Records) string {
	text := fmt.Sprintf("{%s %v %v}", r.Schema.Name, r.Schema.Columns, r.Schema.Sparse)
	for row := range r.Len() {
		for column := range r.Schema.Columns {
			t, value := r.Value(row, column)
			text += fmt.Sprintf(" %s:%s", t, value)
		}
	}
	return text
}

func twoRows() *pins.Records {
	var b pins.Builder
	b.Reset(&pins.Schema{Name: "s", Columns: []pins.Column{{Name: "a", Type: pins.Text}, {Name: "b", Type: pins.Integer}}})
	for _, text := range []string{"x", "y"} {
		b.AddRow()
		b.SetString(0, pins.Text, text)
	}
	b.SetString(1, pins.Integer, "7")
	return b.Records()
}

func TestCellThatIsNotSetIsNull(t *testing.T) {
	want := "{s [{a text} {b integer}] false} text:x null: text:y integer:7"
	if got := describe(twoRows()); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestBlockSurvivesSpoolingAndDamageIsRefused(t *testing.T) {
	block := twoRows()
	encoded, _ := block.AppendBinary(nil)
	var back pins.Records
	if err := back.UnmarshalBinary(encoded); err != nil || describe(&back) != describe(block) {
		t.Fatalf("got %v, %v", back, err)
	}
	for n := range encoded {
		if back.UnmarshalBinary(encoded[:n]) == nil {
			t.Errorf("the first %d bytes passed as a block", n)
		}
	}
}

func TestSpoolingKeepsCellsThatOverlapOrGoBack(t *testing.T) {
	cells := []pins.Cell{pins.Span(pins.JSON, 70_000, 200_000), 0, pins.Span(pins.Text, 0, 0), pins.Span(pins.Date, 5, 15).AsPlain(), pins.Span(pins.Text, 5, 9)}
	block := pins.View(&pins.Schema{Columns: make([]pins.Column, len(cells))}, make([]byte, 200_000), cells)
	encoded, _ := block.AppendBinary(nil)
	var back pins.Records
	if err := back.UnmarshalBinary(encoded); err != nil || !slices.Equal(back.Row(0), cells) {
		t.Fatalf("got %v, %v", back.Len(), err)
	}
}
