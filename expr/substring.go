package expr

import (
	"fmt"
	"math"
	"slices"
	"unicode/utf8"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/vm/runtime"

	"github.com/flowrun/flowrun/pins"
)

// slice compiles x[from:to]. In text it counts characters, where the library counts bytes.
func (c *rowCompiler) slice(n *ast.SliceNode) step {
	nodes := []ast.Node{&ast.IntegerNode{}, &ast.IntegerNode{Value: math.MaxInt}}
	for i, given := range []ast.Node{n.From, n.To} {
		if given != nil {
			nodes[i] = given
		}
	}
	whole, bounds := c.compile(n.Node), c.compileAll(nodes)
	kind := func() pins.Type {
		if t := whole.kind(); t == pins.Null || t == pins.JSON {
			return t
		}
		return pins.Text
	}
	return unary(whole, kind, func(out, a *value) (*value, error) {
		given, err := bounds()
		if err != nil || a.kind == pins.Null {
			return a, err
		}
		if i := slices.IndexFunc(given, func(v *value) bool { return !v.isPosition() }); i >= 0 {
			return nil, fmt.Errorf("%s is no position; give a whole number, as in Row.code[0:3]", given[i])
		}
		from, to := int(given[0].number.whole(0).big().Int64()), int(given[1].number.whole(0).big().Int64())
		if a.kind == pins.JSON {
			return out.setAny(runtime.Slice(a.any(), from, to))
		}
		return out.setString(pins.Text, string(runtime.Slice([]rune(string(a.bytes())), from, to).([]rune))), nil
	})
}

func (v *value) isPosition() bool {
	return v.readNumber() && v.number.trimmed(0).scale == 0 && v.number.whole(0).big().IsInt64()
}

// positionBy returns the operation that gives where search finds a text, in characters, or -1.
func positionBy(search func(text, part []byte) int) operation {
	return func(out, a, b *value) (*value, error) {
		if a.kind == pins.Null {
			return a, nil
		}
		at := search(a.bytes(), b.bytes())
		if at > 0 {
			at = utf8.RuneCount(a.text[:at])
		}
		return out.setNumber(pins.Integer, number{small: int64(at)}), nil
	}
}
