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
		`Row.none[1:]`: "null ", `Row.nested.ids[1:]`: "json [2]", `Row.nested?.x?.y[1:]`: "null ", `Row.at[:Row.nine + 1]`: "text 2026-05-06",
		`Row.n > 2 ? Params.Region : nil`: "text eu", `(date(Row.day) - Row.at).Hours()`: "decimal 1",
	} {
		if got, err := evalRow(source); got != want || err != nil {
			t.Errorf("%s: got %s, %v; want %s", source, got, err, want)
		}
	}
}

func TestRowErrors(t *testing.T) {
	for source, want := range map[string]string{
		`Row.name > 5`: `"Bolt" in column name is not a number`, `Row.comma == 1.5`: "separators", `Row.name in [1, 2]`: "not a number",
		`Row.local > '2026-01-01'`: "ISO form", `Row.qty + Row.nine`: "added or joined", `Row.comma + Row.comma`: "added or joined",
		`Row.local > '31/12/2025'`: "ordered as text", `'10,5' > Row.comma`: "ordered as text", `fromBase64('/w==')`: "not UTF-8", `Row.name[Row.price:]`: "no position",
		`"1" + 2`: "mixes text and a number", `Row.qty / 0`: "division by zero", `!Row.name`: "neither true nor false",
		`Row.qty = 5`: "compare with ==", `Row.qty > 5 && qty`: "unknown name qty (at character 16", `Row[Params.Region]`: "fixed name",
		`Row.name matches '('`: "regular expression", `Row.qty > Params.Nope`: "unknown parameter", `sum([Row.qty, 1])`: "string + int",
		`int(Row.name)`: "not a number", `$env.Secrets`: "unknown name",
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
