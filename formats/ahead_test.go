package formats_test

import (
	"fmt"
	"reflect"
	"runtime"
	"strings"
	"testing"

	"github.com/flowrun/flowrun/formats"
	"github.com/flowrun/flowrun/formats/csv"
	"github.com/flowrun/flowrun/formats/internal/decodetest"
	"github.com/flowrun/flowrun/pins"
)

func TestALargeFileReadsTheSameOnOneCoreAndOnMany(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	settings := formats.Settings{InferTypes: true, Columns: []formats.Column{{Name: "amount", Type: formats.ColumnType(pins.Decimal)}}}
	// Each of these fills a few blocks.
	rows := strings.Repeat("7,1.50,"+strings.Repeat("x", 1000)+"\n", 500)
	for middle, want := range map[string]string{
		"8.25,2,y\n":            "1501 rows of decimal, [], <nil>",
		"8,many,y\n":            "1500 rows of integer, [502: column 2: \"many\" in amount is not a number",
		"8,$1,y\n8,€1,y\n":      "f, line 503: \"€1\" in amount is not in $",
		"8,$1,y\n8,€1,y\n\"\n,": "f, line 504: a quote opens here", // which the reading for the types meets first
	} {
		var results []decodetest.Result
		for _, cores := range []int{1, 4} {
			runtime.GOMAXPROCS(cores)
			results = append(results, decodetest.Read(t, csv.Auto(), settings, decodetest.Stream("f", "id,amount,note\n"+rows+middle+rows+rows)))
		}
		one, many := results[0], results[1]
		if !reflect.DeepEqual(one, many) {
			t.Errorf("with %q, the cores change the result", middle)
		}
		got := fmt.Sprint(one.Err)
		if one.Err == nil {
			got = fmt.Sprintf("%d rows of %v, %v, %v", len(one.Rows), one.Schemas[0].Columns[0].Type, one.Rejected, one.Err)
		}
		if !strings.HasPrefix(got, want) {
			t.Errorf("with %q: got %s, want %s", middle, got, want)
		}
	}
}
