package json

import (
	"fmt"
	"math/rand/v2"
	"testing"
)

func TestConditionsOnTextAgreeWithTheLibrary(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	oneOf := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	literal := func() string {
		return oneOf("1", "1.0", "-0", "0", "1e400", "2e400", "9007199254740992", "9007199254740993", `""`, `"1"`, `"é"`, `"\u00e9"`, `"a\"\n, "`, "true", "false", "null")
	}
	value := func() string { return oneOf(literal(), literal(), "[]", "[1, 0]", `{"a":1}`, `{ "a": 1.0 }`) }
	query := func() string { return oneOf("@", "@.a", "@.a", "@.b", "@.a.a", "@['b'][1]", "@[0]", `@['é"']`) }
	var term func() string
	term = func() string {
		switch random.IntN(8) {
		case 0:
			return oneOf("", "!") + query()
		case 1:
			return oneOf("", "!") + "(" + term() + oneOf(" && ", " || ") + term() + oneOf(" && ", " || ") + term() + ")"
		}
		return oneOf(query(), query(), literal()) + oneOf("==", "!=", "<", "<=", ">", ">=") + oneOf(query(), literal())
	}
	for range 500 {
		source := "$[?" + term() + "]"
		path, err := parsePath(source)
		if err != nil {
			t.Fatal(source, err)
		}
		f := path.steps[0].(filter)
		if f.condition == nil {
			t.Fatalf("%s, spelled %s, is left to the library", source, f)
		}
		for range 30 {
			text := oneOf(value(), fmt.Sprintf(oneOf(`{"a":%s,"b":%s}`, `{ "\u0061" : %s, "é\"": %s }`, `{"a":%s,"a":%s}`, "[%s,\n%s]"), value(), value()))
			s := scanner{text: []byte(text), ended: true}
			if got, end := f.test(&s, 0); got != f.Eval(treeOf(s.text), nil) || end != len(text) || s.err != nil {
				t.Fatalf("%s on %s gives %v, and ends at %d with %v", source, text, got, end, s.err)
			}
		}
	}
}
