package expr

import (
	"encoding/json"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/flowrun/flowrun/pins"
)

func testRow() *pins.Records {
	schema, texts := &pins.Schema{}, []string{}
	add := func(kind pins.Type, cells ...string) {
		for _, cell := range cells {
			name, text, _ := strings.Cut(cell, "=")
			schema.Columns, texts = append(schema.Columns, pins.Column{Name: name, Type: kind}), append(texts, text)
		}
	}
	add(pins.Text, "qty=10", "nine=9", "price= 2.50", "same=2.5", "name=Bolt", "code=007", "seven=7", "blank=", "comma=1,5",
		"id=9007199254740993", "day=2026-05-06", "local=06/05/2026", "Unit price=0.1", "flag=TRUE", "tags=a;b", "clock=09:30", "town=Köln")
	add(pins.Integer, "n=3")
	add(pins.DateTime, "at=2026-05-06T01:00:00+02:00")
	add(pins.JSON, `nested={"ids":[12345678901234567890123,2],"n":"4"}`)
	add(pins.JSON, `lines=[{"sku":"A","qty":3,"price":1.10},{"sku":"B","qty":1,"price":0.20},{"sku":"A","qty":2,"price":null}]`)
	add(pins.Null, "none=")
	var b pins.Builder
	b.Reset(schema)
	b.AddRow()
	for i, text := range texts {
		b.SetString(i, schema.Columns[i].Type, text)
	}
	return b.Records()
}

func bindRow(source string) (*RowProgram, error) {
	env, block := testEnv(), testRow()
	p, err := CompileRow(source, Scope{Params: env.Params})
	if err != nil {
		return nil, err
	}
	var positions []int
	for _, column := range p.Columns() {
		positions = append(positions, FindColumn(block.Schema.Columns, column.Name))
	}
	p.Bind(env, block, positions)
	return p, nil
}

func evalRow(source string) (string, error) {
	p, err := bindRow(source)
	if err != nil {
		return "", err
	}
	kind, text, err := p.Value(0)
	if said := p.Type(); err == nil && said != pins.Null && kind != pins.Null && said != kind && (said != pins.Decimal || kind != pins.Integer) {
		return "a column of the type " + said.String(), nil
	}
	return kind.String() + " " + string(text), err
}

func TestRowConditions(t *testing.T) {
	for _, source := range []string{
		`Row.qty > 5`, `Row.qty == 10`, `Row.QTY != 5`, `Row.qty > Row.nine`, `Row.qty > '9'`, `9 < Row.qty < 11`, `Row.qty > Params.N`,
		`Row.price == 2.5`, `Row.price == Row.same`, `Row.code != Row.seven`, `Row.code == 7`, `Row.code != '7'`, `Row.n == '3'`,
		`Row.id != 9007199254740992`, `Row["Unit price"] + 0.2 == 0.3`, `string(Row.qty) < string(Row.nine)`, `Row.qty < 'M'`,
		`Row.qty in ['x', 10]`, `Row.qty in 1..20`, `Row.name not in ['Nut']`, `'b' in split(Row.tags, ';')`, `'qty' in Row`, `!('x' in Row)`,
		`Row.day >= '2026-05-06'`, `Row.at < Row.day`, `Row.day < now() + duration('876000h')`, `Row.at + duration('1h') * 3 > Row.day`,
		`Row.blank == nil`, `Row.none == ''`, `Row.blank != 0`, `!(Row.blank > 5 || Row.blank <= 5)`, `Row?.missing == nil`,
		`Row.flag && true`, `Row.flag == true`, `!Row.none`, `Row.name matches '^B' and Row.name contains 'ol'`, `Row.n startsWith '3'`,
		`any([1, 10], # == Row.qty)`, `let x = Row.qty; x > 9 && all([9], x > #)`, `Row.nested.n > 3`, `Row.nested?.x?.y == nil`,
		`Row.clock < '17:00'`, `string(Row.comma) > '1,4'`,
		`File.Size == Row.qty`, `Row.name == 'Nut' && Row.name > 1 || true`,
	} {
		if got, err := evalRow(source); got != "boolean true" || err != nil {
			t.Errorf("%s: got %s, %v", source, got, err)
		}
	}
}

func TestRowValues(t *testing.T) {
	for source, want := range map[string]string{
		`0.1 + 0.2`: "decimal 0.3", `Row.qty * Row.price`: "decimal 25.00", `Row.id + 1`: "decimal 9007199254740994",
		`Row.id * Row.id`: "decimal 81129638414606699710187514626049", `Row.n * 2 - 7`: "integer -1", `Row.qty % 3`: "decimal 1",
		`Row.qty / 4`: "decimal 2.5", `2 / Row.n`: "decimal 0.66666666666666666667", `Row.price / 100`: "decimal 0.025", `-Row.price`: "decimal -2.50",
		`round(2.675, 2)`: "decimal 2.68", `round(-Row.price)`: "integer -3", `round(Row.n, 2)`: "decimal 3.00", `round(1250, -2)`: "decimal 1300",
		`floor(-Row.price)`: "integer -3", `ceil(Row.price)`: "integer 3", `int(Row.price)`: "integer 2", `1.1 ** 2`: "decimal 1.21",
		`max(Row.nine, Row.qty, Row.blank)`: "text 10", `float(Row.qty) + Row.nine`: "decimal 19", `trim(Row.price) + 1`: "decimal 3.50",
		`string(Row.qty) + Row.nine`: "text 109", `'id-' + Row.n`: "text id-3", `Row.name + Row.none + '!'`: "text Bolt!", `upper(Row.name)`: "text BOLT",
		`Row.price`: "text  2.50", `Row.blank * 2`: "null ", `Row.blank ?? 0`: "integer 0", `replace(Row.none, 'a', 'b')`: "null ",
		`float(replace(Row.comma, ',', '.')) * 2`: "decimal 3.0", `sum([float(Row["Unit price"]), 0.2])`: "decimal 0.3", `len(Row.name)`: "integer 4",
		`Row.nested.ids[0] + 1`: "decimal 12345678901234567890124", `{a: Row.n, b: Row.name[0:1]}`: `json {"a":3,"b":"B"}`,
		`date(Row.local, '02/01/2006').Format('2006-01-02')`: "text 2026-05-06", `date(Row.day).Year()`: "integer 2026",
		`Row.town[:2]`: "text Kö", `Row.town[-3:9]`: "text öln", `Row.town[indexOf(Row.town, 'l'):]`: "text ln", `lastIndexOf(Row.town, 'n')`: "integer 3",
		`get(Row.lines, 9)`: "null ",
		`Row.none[1:]`:      "null ", `Row.nested.ids[1:]`: "json [2]", `Row.nested?.x?.y[1:]`: "null ", `Row.at[:Row.nine + 1]`: "text 2026-05-06",
		`Row.at.Format('15:04 Z07:00')`: "text 01:00 +02:00", `date(Row.blank)?.Format('01')`: "null ",
		`Row.n > 2 ? Params.Region : nil`: "text eu", `(date(Row.day) - Row.at).Hours()`: "decimal 1",
	} {
		if got, err := evalRow(source); got != want || err != nil {
			t.Errorf("%s: got %s, %v; want %s", source, got, err, want)
		}
	}
}

func TestListsAreExact(t *testing.T) {
	for source, want := range map[string]string{
		`map(Row.lines, #.qty * #.price)`: "json [3.3,0.2,null]", `sum(Row.lines, .qty * .price)`: "decimal 3.5", `sum(Row.lines, .qty)`: "integer 6",
		`[3 * 1.10, {a: 0.1 + 0.2, b: 0.12345678901234567890123}]`: `json [3.3,{"a":0.3,"b":0.12345678901234567890123}]`,
		`count(Row.lines, .qty * .price == 3.3)`:                   "integer 1", `first(map([1.1], # * 3))`: "decimal 3.3", `[let x = 1.1; x * 3]`: "json [3.3]",
		`sum(Row.nested.ids)`: "decimal 12345678901234567890125", `sum([Row.qty, Row.blank, 1])`: "decimal 11", `sum([])`: "integer 0", `sum(Row.none)`: "null ",
		`sum([9007199254740993, 0.01])`: "decimal 9007199254740993.01", `map(Row.nested.ids, # + 1)`: "json [12345678901234567890124,3]",
		`mean([0.1, 0.2], 0.3)`: "decimal 0.2", `median([5, 0.1, 0.2, 0])`: "decimal 0.15", `median([3, 1, 2])`: "decimal 2", `mean([])`: "null ",
		`max(Row.nested.ids)`: "decimal 12345678901234567890123", `min(split('10;9', ';'))`: "text 9", `map([2.675], round(#, 2))`: "json [2.68]",
		`reduce([0.1, 0.2, 0.3], #acc + #)`: "decimal 0.6", `reduce(Row.lines, #acc + .sku + string(#index), '')`: "text A0B1A2",
		`len(groupBy(Row.lines, .sku)['A'])`: "integer 2", `groupBy(1..4, # % 2)`: `json {"0":[2,4],"1":[1,3]}`, `groupBy(1..4, # % 2)[0][-1]`: "integer 4",
		`map(sort(keys(groupBy(Row.lines, .sku))), let sku = #; sum(filter(Row.lines, .sku == sku), .qty))`: "json [5,1]",
		`fromPairs(map(Row.lines[:2], [.sku, .price * 3]))`:                                                 `json {"A":3.3,"B":0.6}`, `map(Row.lines, #?.size?.x ?? 0)`: "json [0,0,0]",
		`sort(Row.nested.ids)`: "json [2,12345678901234567890123]", `sort(['9', '10'])`: `json ["10","9"]`, `map(sortBy(Row.lines, .price, 'desc'), .qty)`: "json [3,1,2]",
		`find(Row.lines, .price == max(map(Row.lines, .price))).qty`: "integer 3", `findLast(Row.lines, .sku == 'A')`: `json {"price":null,"qty":2,"sku":"A"}`,
		`[findIndex(Row.lines, .qty < 3), findLastIndex(Row.lines, .qty < 3), findIndex(Row.lines, false)]`: "json [1,2,null]",
		`[all(Row.lines, .qty > 1), any(Row.lines, .qty > 1), none([], true), one(Row.lines, .sku == 'B')]`: "json [false,true,true,true]",
		`map([[1, 2], [3]], [3 in #, len(#), sum(#, # * 0.1)])`:                                             "json [[false,2,0.3],[true,1,0.3]]", `map(split(Row.tags, ';'), replace(#, 'a', 'x') + '!')`: `json ["x!","b!"]`,
	} {
		if got, err := evalRow(source); got != want || err != nil {
			t.Errorf("%s: got %s, %v; want %s", source, got, err, want)
		}
	}
}

func TestAPredicateSeesEachRow(t *testing.T) {
	var b pins.Builder
	b.Reset(&pins.Schema{Columns: []pins.Column{{Name: "n", Type: pins.Integer}}})
	for _, n := range []string{"1", "2"} {
		b.AddRow()
		b.SetString(0, pins.Integer, n)
	}
	p, err := CompileRow(`sum(1..2, # * (Row.n + 1))`, Scope{})
	if err != nil {
		t.Fatal(err)
	}
	p.Bind(testEnv(), b.Records(), []int{0})
	for row, want := range []string{"6", "9"} {
		_, text, err := p.Value(row)
		same(t, string(text), want)
		same(t, err, nil)
	}
}

func TestRowErrors(t *testing.T) {
	for source, want := range map[string]string{
		`Row.name > 5`: `"Bolt" in column name is not a number`, `Row.comma == 1.5`: "separators", `Row.name in [1, 2]`: "not a number",
		`Row.local > '2026-01-01'`: "ISO form", `Row.qty + Row.nine`: "added or joined", `Row.comma + Row.comma`: "added or joined",
		`Row.local > '31/12/2025'`: "ordered as text", `'10,5' > Row.comma`: "ordered as text", `fromBase64('/w==')`: "not UTF-8", `Row.name[Row.price:]`: "no position",
		`"1" + 2`: "mixes text and a number", `Row.qty / 0`: "division by zero", `!Row.name`: "neither true nor false",
		`Row.qty = 5`: "compare with ==", `Row.qty > 5 && qty`: "unknown name qty (at character 16", `Row[Params.Region]`: "fixed name",
		`Row.name matches '('`: "regular expression", `Row.qty > Params.Nope`: "unknown parameter", `sum([Row.name, 1])`: "not a number",
		`map(Row.name, #)`: "is no list", `sum(Row.lines, .qty / 0)`: "division by zero", `map([1], #acc)`: "#acc means nothing", `sort([1], 'up')`: "no order",
		`reduce(1..99, #acc * #acc, 2)`: "beyond 1000 digits", `reduce([], #acc)`: "initial value", `map(Row.lines, .size.x)`: "write ?.",
		`Row.lines[9]`:  "in column lines has no item",
		`int(Row.name)`: "not a number", `$env.Secrets`: "unknown name", `Row.day.Format('01')`: "only times and durations have methods",
	} {
		t.Run(source, func(t *testing.T) {
			_, err := evalRow(source)
			wantError(t, err, want)
		})
	}
}

func TestCommonRowExpressionsDoNotAllocate(t *testing.T) {
	p, err := bindRow(`Row.qty > 5 && Row.name in ['Nut', 'Bolt'] ? upper(Row.name) + string(round(Row.qty * Row.price / 4, 2)) : ''`)
	if err != nil {
		t.Fatal(err)
	}
	same(t, testing.AllocsPerRun(10, func() { _, _, err = p.Value(0) }), 0.0)
	same(t, err, nil)
}

func TestNumbersAgreeWithFractions(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func() (number, *big.Rat) {
		text := []byte("-")[:random.IntN(2)]
		for i, point := 0, random.IntN(24); i <= random.IntN(100) && i < 24; i++ {
			if text = append(text, "0123456789990"[random.IntN(13)]); i == point {
				text = append(text, '.', '5')
			}
		}
		n, _ := parseNumber(text)
		exact, _ := new(big.Rat).SetString(string(text))
		return n, exact
	}
	for range 20000 {
		a, x := pick()
		b, y := pick()
		check := func(operator string, got number, want *big.Rat) {
			if text, rounded := string(got.append(nil)), want.FloatString(got.scale); text != rounded && (got.sign() != 0 || "-"+text != rounded) {
				t.Fatalf("%s %s %s: got %s, want %s", a.append(nil), operator, b.append(nil), text, rounded)
			}
		}
		check("+", a.plus(b), new(big.Rat).Add(x, y))
		check("*", a.times(b), new(big.Rat).Mul(x, y))
		check("round", a.rounded(2), x)
		check("compare", number{small: int64(a.compare(b))}, big.NewRat(int64(x.Cmp(y)), 1))
		if b.sign() != 0 {
			check("/", a.dividedBy(b), new(big.Rat).Quo(x, y))
		}
	}
}

// FuzzNumber wants the value that math/big reads, and a spelling that is JSON.
func FuzzNumber(f *testing.F) {
	for _, seed := range []string{"0", "-0.0", "+1.50", ".5", "5.", "1e-3", "1E+30", "999999999999999999.9", "1e", "1_0", "0x10"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		n, ok := parseNumber([]byte(text))
		if !ok {
			return
		}
		spelled := n.append(nil)
		want, isNumber := new(big.Rat).SetString(text)
		if got, _ := new(big.Rat).SetString(string(spelled)); !isNumber || !json.Valid(spelled) || got.Cmp(want) != 0 {
			t.Fatalf("%q reads as %s", text, spelled)
		}
	})
}

// FuzzRow wants no panic, and results that have the form of their type.
func FuzzRow(f *testing.F) {
	for _, seed := range []string{
		`Row.qty > 5 && Row.name in ['Nut', 'Bolt']`, `round(Row.qty * Row.price / 3, 2) % 2 ** 3`, `Row?.note ?? Row.none ?? -Row.n`,
		`Row.at - duration('1h') < Row.day ? Row.nested.ids : upper(Row.name)[1:3]`, `sum(map(split(Row.tags, ';'), len(#)))`,
		`groupBy(sortBy(Row.lines, .price), .qty % 2)[1]`, `reduce(Row.lines, #acc + .qty * median([.price, #index]), 0)`, "`\xa8`",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, source string) {
		p, err := bindRow(source)
		if err != nil {
			return
		}
		switch kind, text, err := p.Value(0); {
		case err != nil, kind == pins.Null, kind == pins.Date, kind == pins.DateTime:
		case !utf8.Valid(text), kind != pins.Text && !json.Valid(text):
			t.Fatalf("%s gives %q, which is no %s", source, text, kind)
		}
	})
}
