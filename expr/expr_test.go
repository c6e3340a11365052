package expr

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/flowrun/flowrun/pins"
)

func same[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got %v, want one line with %q", err, want)
	}
}

// tally has a method that shares its name with one of time.Time.
type tally struct{ n int }

func (c *tally) Add(n int) int { c.n += n; return c.n }

func testEnv() *Env {
	return &Env{
		Secrets: map[string]string{"Pw": "hunter2"},
		Params: map[string]any{"Region": "eu", "N": "5", "Limit": 5, "On": "true", "None": nil,
			"list": []any{"10"}, "qty": "10", "price": " 2.50", "name": "bolt", "when": time.Date(2026, 5, 6, 0, 0, 0, 0, time.UTC)},
		Run:   Run{ID: "r1", Start: time.Date(2027, 1, 2, 0, 0, 0, 0, time.UTC), Files: 3},
		Input: &tally{},
		File:  &pins.FileInfo{FileName: "a.csv", Size: 10},
	}
}

func eval(source string, env *Env) (any, error) {
	p, err := Compile(source, Scope{Params: env.Params})
	if err != nil {
		return nil, err
	}
	return p.Eval(env)
}

func TestIsExpression(t *testing.T) {
	for text, want := range map[string][]any{"=x": {"x", true}, "==x": {"=x", false}, "x": {"x", false}} {
		source, ok := IsExpression(text)
		same(t, []any{source, ok}, want)
	}
}

func TestEval(t *testing.T) {
	for source, want := range map[string]any{
		`'/out/' + Params.region`:              "/out/eu",
		`Secrets.Pw + Secrets["Pw"]`:           "hunter2hunter2",
		`Run.Id + Run.Start.Format("2006")`:    "r12027",
		`Params.when.Year()`:                   2026,
		`Params.None?.Year() ?? 0`:             0,
		`File.Size > 5 && Run.Files == 3`:      true,
		`Params.N == 5`:                        true,
		`Params.N != 5`:                        false,
		`Params.Limit == "5"`:                  true,
		`Params.On == true`:                    true,
		`Params.None == nil`:                   true,
		`Params.N in [4, 5]`:                   true,
		`Params.qty not in 1..20`:              false,
		`10 in split("9,10", ",")`:             true,
		`Params.qty in ["x", 10]`:              true,
		`"qty" in Params`:                      true,
		`9 < Params.qty < 11`:                  true,
		`Params.price == 2.5`:                  true,
		`[Params.qty] == [10]`:                 true,
		`{a: Params.qty} == {a: 10}`:           true,
		`any(Params.list, # == 10)`:            true,
		`let n = Params.list[0]; n == 10`:      true,
		`Params.when < "2026-06-01"`:           true,
		`Params.None == 5`:                     false,
		`Params.name == "bolt" ? "yes" : "no"`: "yes",
	} {
		if got, err := eval(source, testEnv()); err != nil || got != want {
			t.Errorf("%s: got %v, %v; want %v", source, got, err, want)
		}
	}
}

func TestErrors(t *testing.T) {
	for source, want := range map[string]string{
		``:                        "incomplete",
		`'/out/' +`:               "incomplete",
		`'hunter2`:                "closing quote",
		`Region`:                  "unknown name Region",
		`Params.Regoin`:           "unknown parameter Regoin; add it to the flow's Params, or use one of Limit,",
		`File.Name`:               "unknown field File.Name; use one of FileName,",
		`File.Open`:               "unknown field",
		`File.Stream()`:           "unknown method Stream",
		`let f = Input.Add; f(1)`: "unknown function f",
		`Input.Add(1)`:            "only times and durations have methods",
		`Secrets`:                 "fixed name",
		`Secrets[File.FileName]`:  "fixed name",
		`$env.Secrets`:            "unknown name $env",
		`Secrets.Other`:           "FLOWRUN_SECRET_OTHER",
		`int(Secrets.Pw)`:         "int(***)",
		`File.FileName == 5`:      "mismatched types",
		`Params.name == 5`:        `cannot compare the text "bolt" with a number`,
		`Params.name in [1, 2]`:   "cannot compare",
		`Params.when == 5`:        "cannot compare a time with a number",
		`Params.None > 5`:         "??",
	} {
		t.Run(source, func(t *testing.T) {
			_, err := eval(source, testEnv())
			wantError(t, err, want)
		})
	}
	_, err := eval("File.Size", &Env{})
	wantError(t, err, "there is no file here")
	_, err = Compile("Row.a", Scope{})
	wantError(t, err, "of record nodes have a Row")
	_, err = Compile("Input.Mesage", Scope{Input: &pins.Error{}})
	wantError(t, err, "use one of Message, Node, File")
}

func TestAParameterMayStandForASecret(t *testing.T) {
	secret, _ := SecretIn("=Secrets.Bank")
	scope := Scope{Params: map[string]any{"Password": secret, "User": "kim"}}
	program, err := Compile("Params.User + ':' + Params.password", scope)
	if err != nil {
		t.Fatal(err)
	}
	same(t, program.Secrets(), []string{"Bank"})
	result, _ := program.Eval(&Env{Params: scope.Params, Secrets: map[string]string{"Bank": "s3"}})
	same(t, result, any("kim:s3"))
	_, err = Compile("Params[Params.User]", scope)
	wantError(t, err, "each needs a fixed name")
}

func TestWhatAProgramUses(t *testing.T) {
	type facts struct {
		Secrets      []string
		Static, File bool
		Type         string
	}
	for source, want := range map[string]facts{
		`Secrets.a + Secrets["B"] + Secrets.a`: {[]string{"a", "B"}, true, false, "string"},
		`Params.Limit * 2`:                     {nil, true, false, "int"},
		`Params.N == 5`:                        {nil, true, false, "bool"},
		`now()`:                                {nil, false, false, "time.Time"},
		`File.Size`:                            {nil, false, true, "int64"},
		`Input.Size`:                           {nil, false, false, ""},
		`Params.N == 5 ? 1 : "a"`:              {nil, true, false, ""},
	} {
		p, err := Compile(source, Scope{Params: testEnv().Params})
		if err != nil {
			t.Fatal(err)
		}
		got := facts{p.Secrets(), p.Static(), p.UsesFile(), ""}
		if typ := p.Type(); typ != nil {
			got.Type = typ.String()
		}
		same(t, got, want)
	}
}
