package expr

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"

	"github.com/flowrun/flowrun/pins"
)

// sampler makes expressions and rows that lie on both sides of what the fast path decides.
type sampler struct{ *rand.Rand }

func (s sampler) oneOf(choices ...string) string { return choices[s.IntN(len(choices))] }

func (s sampler) number() string {
	if s.IntN(8) == 0 {
		return s.oneOf("0", "-0", "0.00", "-0.0", "0.005", "-2.5", "10.0", "10.00", "1e2", "0.00001", "999999999999999999", "99999999999999999.5",
			"123456789012345", "1234567890.123456", "12345678901234567890123")
	}
	return fmt.Sprint(s.IntN(40)-10) + s.oneOf("", "", ".5", ".25", ".10", ".995")
}

func (s sampler) nested() string {
	leaf := func() string {
		return s.oneOf(s.number(), s.number(), `"Bolt"`, `"10"`, `""`, `"a\"],\u00e9\\"`, `"\ud800"`, "true", "false", "null", `{"z":1,"a":"}"}`, "[]", "[1,[2,3]]")
	}
	form := s.oneOf(`{"a":%s,"b":{"a":%s},"c":[%s,7]}`, `{"c":[%s],"b":{"x":%s,"a":%s}}`, `{ "a" : %s, "b": { "a": %s }, "c": [ %s ] }`,
		`{"a":%s,"a":%s,"c":%s}`, `{"\u0061":%s,"b":%s,"c":[%s]}`, `[%s,%s,%s]`)
	return fmt.Sprintf(form, leaf(), leaf(), leaf())
}

func (s sampler) anyCell() (pins.Type, string) {
	switch s.IntN(7) {
	case 0:
		return pins.Null, ""
	case 1:
		return pins.Boolean, s.oneOf("true", "false")
	case 2:
		return pins.Date, "2026-05-06"
	case 3:
		return pins.JSON, s.oneOf("5", "[]", `"x"`, s.nested())
	case 4:
		return pins.Integer, "5"
	}
	return pins.Text, s.oneOf("", " ", "5", " 7 ", "007", "+5", ".5", "1,5", "Bolt", "true", "2026-05-06", "2026-02-30", "09:30", s.number())
}

// block has columns of which each keeps to its form, but for one cell in so many.
func (s sampler) block(rows, oddEvery int) *pins.Records {
	columns := []struct {
		name string
		kind pins.Type
		text func() string
	}{
		{"qty", pins.Text, s.number}, {"price", pins.Decimal, s.number}, {"nested", pins.JSON, s.nested},
		{"n", pins.Integer, func() string { return fmt.Sprint(s.IntN(9) - 2) }},
		{"name", pins.Text, func() string { return s.oneOf("Bolt", "bolt", " Nut ", "Köln", "İß", "") }},
		{"day", pins.Text, func() string { return fmt.Sprintf("2026-0%d-1%d", 1+s.IntN(9), s.IntN(3)) }},
	}
	schema := &pins.Schema{}
	for _, column := range columns {
		schema.Columns = append(schema.Columns, pins.Column{Name: column.name, Type: column.kind})
	}
	var b pins.Builder
	b.Reset(schema)
	for range rows {
		b.AddRow()
		for i, column := range columns {
			kind, text := column.kind, column.text()
			if s.IntN(oddEvery) == 0 {
				kind, text = s.anyCell()
			}
			b.SetString(i, kind, text)
		}
	}
	return b.Records()
}

var (
	sampleLeaves = map[byte][]string{
		'N': {"Row.qty", "Row.qty", "Row.price", "Row.n", "2", "0", "1.19", "Params.N", "Row.nested.a", "Row.nested.b.a", "Row.nested.c[0]", "Row.nested?.b?.a",
			"Row.nested[1]", "len(Row.nested.c)", "len(Row.nested?.c)", "len(Row.nested)", "len(Row.name)", "date(Row.day).Year()", "Row?.missing", "nil"},
		'T': {"Row.name", "Row.name", "Row.day", "Row.qty", "'Bolt'", "'10'", "''", "'2026-05-11'", "Row.nested.a", "date(Row.day).Format('01/2006')",
			"date(Row.day)", "duration('1h')", "File.FileName"},
		'B': {"true", "false", "Row.n > 2", "Row.name in ['Bolt', 'Nut']", "'qty' in Row", "Row.nested.a"},
	}
	// In a form, $N stands for a number, $T for a text and $B for a condition.
	sampleForms = map[byte][]string{
		'N': {"$N + $N", "$N - $N", "$N * $N", "$N / $N", "$N % $N", "-$N", "round($N, 2)", "round($N, Row.n)", "round($N)", "int($N)", "float($N)", "abs($N)",
			"$N ?? $N", "$B ? $N : $N", "max($N, $N)", "len($T)", "sum([$N, $N])", "let x = $N; x * $N"},
		'T': {"$T + $T", "$T + '-' + $N", "lower($T)", "upper($T)", "trim($T)", "string($N)", "$T ?? $T", "$B ? $T : $N", "replace($T, 'o', '0')", "$T[1:]"},
		'B': {"$N < $N", "$N >= $N", "$N == $N", "$N != $N", "$T == $T", "$T != $N", "$T <= $T", "$N > $T", "$N < $N <= $N", "$B && $B", "$B || $B", "!$B",
			"$B == $B", "$T contains $T", "$N startsWith $T", "$T endsWith $N", "$T matches '^B'"},
	}
)

func (s sampler) expression(kind byte, depth int) string {
	if s.IntN(12) == 0 {
		kind = "NTB"[s.IntN(3)]
	}
	if depth == 0 {
		return s.oneOf(sampleLeaves[kind]...)
	}
	pieces := strings.Split(s.oneOf(sampleForms[kind]...), "$")
	for i, piece := range pieces[1:] {
		pieces[i+1] = "(" + s.expression(piece[0], s.IntN(depth)) + ")" + piece[1:]
	}
	return strings.Join(pieces, "")
}

// everyPartApart is a SideBySide with a worker for each part.
func everyPartApart(parts int, work func(worker, part int)) {
	var group sync.WaitGroup
	for part := range parts {
		group.Go(func() { work(part, part) })
	}
	group.Wait()
}

func bindBlock(p *RowProgram, env *Env, block *pins.Records) {
	var positions []int
	for _, column := range p.Columns() {
		positions = append(positions, FindColumn(block.Schema.Columns, column.Name))
	}
	p.Bind(env, block, positions)
}

func plainResult(p *RowProgram, row int) string {
	v, err := p.evalRow(p.root, row)
	if err != nil {
		return fmt.Sprintf("null  %v", err)
	}
	return fmt.Sprintf("%s %s <nil>", v.kind, v.bytes())
}

func TestTheFastPathAgreesWithThePlainOne(t *testing.T) {
	s, decided, compared := sampler{rand.New(rand.NewPCG(20, 1))}, 0, 0
	for round := range 1000 {
		source, env := s.expression("NTB"[round%3], 1+s.IntN(3)), testEnv()
		fast, err := CompileRow(source, Scope{Params: env.Params})
		if err != nil {
			continue
		}
		plain, _ := CompileRow(source, Scope{Params: env.Params})
		blocks := []*pins.Records{s.block(leastFastRows, 3), s.block(leastFastRows, 10), s.block(20, 1000)}
		if round%25 == 0 {
			env.SideBySide, blocks = everyPartApart, append(blocks, s.block(2*partRows+3, 1000))
		}
		for _, block := range blocks {
			bindBlock(fast, env, block)
			bindBlock(plain, env, block)
			for row := range block.Len() {
				kind, text, err := fast.Value(row)
				if got, want := fmt.Sprintf("%s %s %v", kind, text, err), plainResult(plain, row); got != want {
					t.Fatalf("%s, in row %d of %q:\n got %s\nwant %s", source, row, block.Data(), got, want)
				}
				compared++
				if fast.known(row) != nil {
					decided++
				}
			}
		}
	}
	if decided < compared/3 {
		t.Errorf("the fast path gave only %d of %d results", decided, compared)
	}
}

func TestAggregatesAgreeOnBothPaths(t *testing.T) {
	s, env := sampler{rand.New(rand.NewPCG(20, 2))}, testEnv()
	env.SideBySide = everyPartApart
	for range 60 {
		source := s.oneOf("sum", "mean", "min", "max", "count", "last") + "(Row.n > -9 ? " + s.expression("NNT"[s.IntN(3)], s.IntN(2)) + " : 1)"
		block := s.block(partRows+20, 200)
		outcome := func(rowsAtOnce int) (out []string) {
			a, err := CompileAggregate(source, Scope{Params: env.Params})
			if err != nil {
				return nil
			}
			tally := make(Tally, 1)
			for first := 0; first < block.Len(); first += rowsAtOnce {
				cells := block.Row(first)[:rowsAtOnce*len(block.Schema.Columns)]
				bindBlock(a.Arguments()[0], env, new(pins.View(block.Schema, block.Data(), cells)))
				for row := range rowsAtOnce {
					out = append(out, fmt.Sprint(a.Add(tally, 0, row)))
				}
			}
			a.Bind(env, block.Schema)
			kind, text, err := a.Value(tally)
			return append(out, fmt.Sprintf("%s %s %v", kind, text, err))
		}
		if got, want := fmt.Sprint(outcome(block.Len())), fmt.Sprint(outcome(1)); got != want { // one row is too few for the fast path
			t.Fatalf("%s:\n got %s\nwant %s", source, got, want)
		}
	}
}

func TestCommonExpressionsNeedThePlainPathOnlyOncePerPartOrValue(t *testing.T) {
	var b pins.Builder
	b.Reset(&pins.Schema{Columns: []pins.Column{{Name: "id"}, {Name: "day"}, {Name: "order"}}})
	const rows = windowRows + partRows
	for row := range rows {
		b.AddRow()
		b.SetString(0, pins.Text, fmt.Sprint(row))
		b.SetString(1, pins.Text, fmt.Sprint("2026-05-1", row%10))
		b.SetString(2, pins.JSON, fmt.Sprintf(`{"lines":[1,2],"to":{"name":"N\u00e9 %d"}}`, row))
	}
	for source, last := range map[string]string{
		`round(Row.id * 0.5 * 1.19, 2)`: "5025.97", `date(Row.day).Format('02.01.')`: "17.05.", `lower(Row.order.to.name) + '!'`: "né 8447!",
		`Row.id > 5 && len(Row.order.lines) == 2 && Row.day >= '2026-05-17'`: "true",
	} {
		p, err := CompileRow(source, Scope{})
		if err != nil {
			t.Fatal(err)
		}
		bindBlock(p, testEnv(), b.Records())
		var text []byte
		for row := range rows {
			_, text, _ = p.Value(row)
		}
		same(t, string(text), last)
		if p.evaluations > rows/20 {
			t.Errorf("%s took the plain path %d times", source, p.evaluations)
		}
	}
}

func TestLongResultsAreNotAllKeptAtOnce(t *testing.T) {
	p, err := CompileRow(`repeat('x', 100000) + Row.n`, Scope{})
	if err != nil {
		t.Fatal(err)
	}
	block := sampler{rand.New(rand.NewPCG(20, 3))}.block(partRows, 1<<30)
	bindBlock(p, testEnv(), block)
	for row := range block.Len() {
		if _, text, err := p.Value(row); err != nil || len(text) <= 100000 || cap(p.part.texts) > 2*maxTextBytes {
			t.Fatalf("row %d gives %d bytes and %v, with %d bytes kept", row, len(text), err, cap(p.part.texts))
		}
	}
}
