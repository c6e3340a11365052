package expr

import (
	"strings"
	"testing"

	"github.com/flowrun/flowrun/pins"
)

func statement() *pins.Records {
	var b pins.Builder
	b.Reset(&pins.Schema{Name: "entry",
		Columns:    []pins.Column{{Name: "name", Type: pins.Text}, {Name: "amount", Type: pins.Text}, {Name: "n", Type: pins.Integer}, {Name: "none", Type: pins.Text}},
		PassedOver: &pins.PassedOver{Titles: [][]string{{"Account", "007"}}, Footer: [][]string{{"TRL", "4", "19.3", "1.019,30"}}}})
	for _, row := range [][]string{{"b", "0.10", "1"}, {"a", "10", "2"}, {"ü", "9.2", "999999999999999999999"}, {"", "", "4"}} {
		b.AddRow()
		for i, text := range row {
			b.SetString(i, b.Records().Schema.Columns[i].Type, text)
		}
	}
	return b.Records()
}

func bindAggregate(source string, block *pins.Records) (*Aggregate, error) {
	a, err := CompileAggregate(source, Scope{})
	if err != nil {
		return nil, err
	}
	for _, argument := range a.Arguments() {
		var positions []int
		for _, column := range argument.Columns() {
			positions = append(positions, FindColumn(block.Schema.Columns, column.Name))
		}
		argument.Bind(testEnv(), block, positions)
	}
	a.Bind(testEnv(), block.Schema)
	return a, nil
}

// evalAggregate gathers the rows from split on in a tally of their own, and merges that in.
func evalAggregate(source string, split int) (string, error) {
	block := statement()
	a, err := bindAggregate(source, block)
	if err != nil {
		return "", err
	}
	early, late := make(Tally, len(a.terms)), make(Tally, len(a.terms))
	for row := range block.Len() {
		for term := range a.terms {
			if err := a.Add(map[bool]Tally{true: early, false: late}[row < split], term, row); err != nil {
				return "", err
			}
		}
	}
	if _, err := a.Merge(early, a.AppendTally(nil, late)); err != nil {
		return "", err
	}
	kind, text, err := a.Value(early)
	return kind.String() + " " + string(text), err
}

func TestAggregatesGiveTheSameWhereverTheRowsAreSplit(t *testing.T) {
	for source, want := range map[string]string{
		`count()`: "integer 4", `count(Row.name)`: "integer 3", `count(Row.amount > 1)`: "integer 2", `count(Schema == 'entry')`: "integer 4",
		`sum(Row.amount)`: "decimal 19.30", `sum(Row.n)`: "integer 1000000000000000000006", `mean(Row.n < 9 ? Row.amount : nil)`: "decimal 5.05",
		`min(Row.amount)`: "text 0.10", `max(Row.amount)`: "text 10", `min(Row.name)`: "text a", `first(Row.name)`: "text b", `last(Row.name)`: "text ü",
		`sum(Row.none)`: "integer 0", `mean(Row.none)`: "null ", `max(Row.none)`: "null ", `sum(sum([Row.amount, 1]))`: "decimal 23.30",
		`'ü count()' + string(count( ) * 0.10)`: "text ü count()0.40", `max(count(), sum(Row.amount))`: "decimal 19.30", `'x'`: "text x",
		`repeat('0', count())`: "text 0000", `first(string(Titles[0][1]) + Row.name)`: "text 007b", `last(Footer)[0]`: "text TRL", `Footer[0][9]`: "null ",
		`count() == Footer[0][1] && sum(Row.amount) == Footer[-1][2]`:                        "boolean true",
		`sum(Row.amount) + 1000 == float(replace(replace(Footer[0][3], '.', ''), ',', '.'))`: "boolean true",
	} {
		for split := range 5 {
			if got, err := evalAggregate(source, split); got != want || err != nil {
				t.Errorf("%s, split at %d: got %s, %v; want %s", source, split, got, err, want)
			}
		}
	}
}

func TestAggregateErrors(t *testing.T) {
	for source, want := range map[string]string{
		`Row.amount`: "first(Row.name)", `sum(Row.name)`: `"b" in column name is not a number`, `count(`: "", `sum(Row.n * Footer[0][1])`: "after the last row",
		`count() == Footer[1][0]`: "there is no Footer[1]", `count() == Footer[0][3]`: "replace(replace(Footer[0][3]", `total(Row.n)`: "unknown function",
	} {
		if got, err := evalAggregate(source, 4); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %s, %v; want %s", source, got, err, want)
		}
	}
}

func TestAggregatesDoNotAllocate(t *testing.T) {
	a, err := bindAggregate(`[count(), sum(Row.amount * Row.n), mean(Row.n), max(Row.amount), min(Row.name), last(Titles[0][1] + Row.name)]`, statement())
	if err != nil {
		t.Fatal(err)
	}
	tally := make(Tally, len(a.terms))
	allocations := testing.AllocsPerRun(10, func() {
		for term := range tally {
			_, _ = a.Add(tally, term, 0), a.Add(tally, term, 1)
		}
	})
	if allocations > 0 || !strings.HasPrefix(a.Explain(tally), "count() is 22, sum(Row.amount * Row.n) is 221.10") {
		t.Errorf("%v allocations; %s", allocations, a.Explain(tally))
	}
}
