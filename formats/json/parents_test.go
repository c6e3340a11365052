package json

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/flowrun/flowrun/formats"
	"github.com/flowrun/flowrun/formats/internal/decodetest"
	"github.com/flowrun/flowrun/pins"
)

const orderLines = "$.orders[*].lines[*]"

func withParent(path, field string) NodeFormat {
	return NodeFormat{Format{Path: path}, map[string]string{"p": field}}
}

func TestParentFields(t *testing.T) {
	const orders = `{"orders": [
		{"id": 1, "to": {"town": "Bath", "id": 9}, "tags": ["a", "b"], "lines": [{"n": 1}]},
		{"lines": [{"n": 2}], "to": {"town": "K\u00f6ln"}, "id": 2.50, "order no": "x"},
		{"lines": [], "id": 3},
		{"lines": [{"n": 3}]}], "id": "root", "day": true}`
	for field, want := range map[string][3]string{
		"id":       {"1", "2.50", "null"}, // not the root's
		"./id":     {"1", "2.50", "null"},
		"../id":    {`"root"`, `"root"`, `"root"`},
		"$.id":     {`"root"`, `"root"`, `"root"`},
		"day":      {"true", "true", "true"},
		"to.town":  {`"Bath"`, `"Köln"`, "null"},
		"tags[1]":  {`"b"`, "null", "null"},
		"tags":     {`["a","b"]`, "null", "null"},
		"order no": {"null", `"x"`, "null"},
		"town?":    {"null", "null", "null"},
		"./day?":   {"null", "null", "null"},
	} {
		decodetest.Expect(t, withParent(orderLines, field), formats.Settings{}, orders,
			fmt.Sprintf(`{"p":%s,"n":1} {"p":%s,"n":2} {"p":%s,"n":3}`, want[0], want[1], want[2]))
	}
	for _, c := range [][4]string{
		{"$.lines", "id", "{\"id\":1,\"lines\":[5]}\n{\"lines\":[6],\"id\":2}\n", `{"p":1,"value":5} {"p":2,"value":6}`},
		{"$[?@.paid==true].in.lines[*]", "id", `[{"id":1,"in":{"lines":[5]}},{"in":{"lines":[6]},"paid":true,"id":2}]`, `{"p":2,"value":6}`},
		{orderLines, "id", `{"orders":[]}`, ``},
		{orderLines, "di", orders, "error: f has no di around its records, which ParentFields asks for; correct the path, or write di? if..."},
		{orderLines, "./day", orders, "error: f has no ./day around..."},
		{"$.lines", "id", `{"id":1,"lines":[5],"id":2}`, "error: f, line 1: id, which ParentFields asks for, occurs more than once..."},
		{"$.lines", "id", `{"id":1,"lines":[{"p":5}]}`, `error: f, line 1: the record has a "p" of its own...`},
		{"$.lines", "id", `{"lines":[5],"id":1`, "error: f, line 1: the file ends in the middle..."},
	} {
		decodetest.Expect(t, withParent(c[0], c[1]), formats.Settings{}, c[2], c[3])
	}
	typed := formats.Settings{Columns: []formats.Column{{Name: "p", Type: formats.ColumnType(pins.Integer)}}}
	decodetest.Expect(t, withParent("$.lines", "id"), typed, `{"lines":[5],"id":"12"}`, `{"p":12,"value":5}`)
}

// The file has many blocks, an order that spans several, and more values than stay in memory.
func TestParentFieldsOfALargeFile(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var orders, want []string
	for order := range 3000 {
		no, count := fmt.Sprintf(`"%d%s"`, order, strings.Repeat("x", random.IntN(5000))), random.IntN(4)
		if order == 1000 {
			no, count = "1000", 40_000
		}
		members := []string{`"lines":[` + strings.TrimSuffix(strings.Repeat(`{"n":1},`, count), ",") + `]`, `"no":` + no}
		switch random.IntN(8) {
		case 0:
			members, no = members[:1], "null"
		case 1, 2, 3:
			slices.Reverse(members)
		}
		orders = append(orders, "{"+strings.Join(members, ",")+"}")
		want = append(want, slices.Repeat([]string{`{"day":7,"no":` + no + `,"n":1}`}, count)...)
	}
	format := NodeFormat{Format{Path: orderLines}, map[string]string{"no": "no", "day": "day"}}
	got := decodetest.Read(t, format, formats.Settings{}, decodetest.Stream("f", `{"orders":[`+strings.Join(orders, ",")+`],"day":7}`))
	if !slices.Equal(got.Rows, want) {
		t.Errorf("got %d rows, want %d: %.200s", len(got.Rows), len(want), got)
	}
}

func TestFaultyParentFields(t *testing.T) {
	for c, want := range map[[2]string]string{
		{"", "id"}:            "have no parent",
		{"$..lines", "id"}:    "only names, indexes",
		{orderLines, "a[*]"}:  "no path to one value",
		{orderLines, "a..b"}:  "no path to one value",
		{orderLines, "a[-1]"}: "no path to one value",
		{orderLines, ""}:      "no path to one value",
	} {
		if _, err := withParent(c[0], c[1]).parentFields(); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v", c, err)
		}
	}
}
