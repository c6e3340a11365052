package parquet

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"

	"github.com/flowrun/flowrun/formats"
	"github.com/flowrun/flowrun/formats/internal/decodetest"
	"github.com/flowrun/flowrun/formats/internal/encode"
	"github.com/flowrun/flowrun/pins"
	"github.com/flowrun/flowrun/spill"
)

// encoded writes rows in blocks of so many. A nil is null.
func encoded(t *testing.T, schema *pins.Schema, rows [][]any, blockRows int) []byte {
	var file bytes.Buffer
	buffer := spill.NewBuffer(t.Context(), spill.SystemFiles)
	defer buffer.Discard()
	encoder := NewEncoder(&file, buffer, Options{DecimalScale: 2})
	var block pins.Builder
	for rows := range slices.Chunk(rows, blockRows) {
		block.Reset(schema)
		for _, row := range rows {
			block.AddRow()
			for i, value := range row {
				if value != nil {
					block.SetString(i, schema.Columns[i].Type, fmt.Sprint(value))
				}
			}
		}
		if err := encoder.Write(block.Records()); err != nil {
			t.Fatal(err)
		}
	}
	if err := encoder.Finish(); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

func opened(t *testing.T, content []byte) *parquet.File {
	file, err := parquet.OpenFile(bytes.NewReader(content), int64(len(content)))
	if err != nil {
		t.Fatal(err)
	}
	return file
}

var everyType = &pins.Schema{Columns: []pins.Column{{Name: "i", Type: pins.Integer}, {Name: "d", Type: pins.Decimal},
	{Name: "b", Type: pins.Boolean}, {Name: "day", Type: pins.Date}, {Name: "at", Type: pins.DateTime}, {Name: "s", Type: pins.Text}}}

func TestManyPagesAndGroupsReadBackAndAreTheSameOnAnyCores(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	rows, want := make([][]any, 5000), make([]string, 5000)
	for n := range rows {
		at := time.Unix(random.Int64N(8e9)-4e9, 0).UTC()
		rows[n] = []any{int64(random.Uint64()) >> random.IntN(64), fmt.Sprintf("%d.%02d", random.IntN(2000)-1000, random.IntN(100)), random.IntN(2) == 0,
			at.Format(time.DateOnly), at.Format(time.RFC3339), strings.Repeat("x", random.IntN(2<<random.IntN(16)))}
		var members []string
		for i, column := range everyType.Columns {
			text := fmt.Sprint(rows[n][i])
			if random.IntN(10) == 0 {
				rows[n][i], text = nil, "null"
			} else if encode.IsJSONString(column.Type) {
				text = `"` + text + `"`
			}
			members = append(members, `"`+column.Name+`":`+text)
		}
		want[n] = "{" + strings.Join(members, ",") + "}"
	}
	rows, want = append(rows, rows...), append(want, want...)

	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(4))
	content := encoded(t, everyType, rows, 1000)
	runtime.GOMAXPROCS(1)
	if !bytes.Equal(content, encoded(t, everyType, rows, 7)) {
		t.Error("the bytes depend on the blocks or the cores")
	}
	if groups := len(opened(t, content).RowGroups()); groups < 2 {
		t.Errorf("there are only %d row groups", groups)
	}
	got := decodetest.Read(t, Format{}, formats.Settings{}, decodetest.Stream("f", string(content)))
	if len(got.Rows) != len(want) {
		t.Fatalf("got %d rows, %v", len(got.Rows), got.Err)
	}
	for i, row := range got.Rows {
		if row != want[i] {
			t.Fatalf("got %.200s, want %.200s", row, want[i])
		}
	}
}

// Readers skip row groups by these, so a wrong one would lose rows from a query.
func TestStatisticsSpanAllPages(t *testing.T) {
	filler := slices.Repeat([][]any{{1, "1", nil, "2000-01-01", nil, strings.Repeat("m", 1000)}}, 1100)
	content := encoded(t, everyType, slices.Concat(
		[][]any{{7, "2.5", true, "2026-01-01", nil, "é"}}, filler,
		[][]any{{"-9223372036854775808", "-0.01", false, "1969-12-31", nil, ""}}, filler), 500)
	var got []string
	for _, chunk := range opened(t, content).Metadata().RowGroups[0].Columns {
		s := chunk.MetaData.Statistics
		got = append(got, fmt.Sprintf("%x %x %d %t", s.MinValue, s.MaxValue, s.NullCount, s.MinValue != nil))
	}
	want := []string{
		"0000000000000080 0700000000000000 0 true",
		"ffffffffffffffffffffffffffffffff 000000000000000000000000000000fa 0 true",
		"00 01 2200 true",
		"ffffffff e64f0000 0 true",
		"  2202 false",
		" c3a9 0 true",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestTheShortWaysForNumbersAgreeWithTheLongOnes(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	digits := func() (text string) {
		for range random.IntN(1 + random.IntN(24)) {
			text += string("0001599"[random.IntN(7)])
		}
		return text
	}
	for range 2000 {
		var short, long profile
		for range 10 {
			kind, text := pins.Integer, []string{"", "-"}[random.IntN(2)]+[]string{"0", "1" + digits()}[random.IntN(2)]
			if random.IntN(2) == 0 {
				kind, text = pins.Decimal, text+[]string{"", ".0" + digits(), "." + digits() + "7", ".5e-3", "E+2"}[random.IntN(5)]
			}
			short.noteAll([]byte(text), []pins.Cell{pins.Span(kind, 0, len(text))})
			long.types |= 1 << kind
			if long.noteNumber([]byte(text)); short != long {
				t.Fatalf("after %s the profile is %+v, want %+v", text, short, long)
			}
			scale := random.IntN(25)
			high, low := encode.Scale([]byte(text), scale)
			if wantHigh, wantLow := encode.ParseNumber([]byte(text)).Trimmed().Scaled(scale); high != wantHigh || low != wantLow {
				t.Fatalf("%s at scale %d is %x %x, want %x %x", text, scale, high, low, wantHigh, wantLow)
			}
		}
	}
}
