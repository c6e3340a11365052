package expr

import (
	"bytes"
	"fmt"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/vm/runtime"

	"github.com/flowrun/flowrun/pins"
)

// member compiles x.name and x[key] for an x that we evaluate, and returns the zero step for others.
func (c *rowCompiler) member(n *ast.MemberNode) step {
	for link := n; ; {
		if link.Method || link.Optional {
			return step{}
		}
		if c.liftable(link.Node) {
			break
		}
		inner, ok := link.Node.(*ast.MemberNode)
		if !ok {
			return step{}
		}
		link = inner
	}
	return binary(c.compile(n.Node), c.compile(n.Property), always(pins.Null), func(out, whole, key *value) (*value, error) {
		out.fromData = true
		if object, ok := whole.any().(map[string]any); ok {
			return out.setPart(object[key.key()])
		}
		if whole.kind != pins.JSON {
			return nil, fmt.Errorf("%s is no list or object, so it has no %s; for one that may be missing, write ?. in place of the dot", whole, key)
		}
		if key.isNumber() && key.isPosition() {
			position := int(key.number.whole(0).big().Int64())
			if list, ok := whole.any().([]any); ok && (position >= len(list) || position < -len(list)) {
				return nil, fmt.Errorf("%s has no item %s, counted from 0; for one that may be missing, write get(list, %[2]s)", whole, key)
			}
			return out.setPart(runtime.Fetch(whole.any(), position))
		}
		return out.setPart(runtime.Fetch(whole.any(), key.any()))
	})
}

// key returns the value as the key of an object, in which 1.10 and 1.1 are the same.
func (v *value) key() string {
	if v.isNumber() && v.readNumber() {
		return string(v.number.trimmed(0).append(nil))
	}
	return string(v.bytes())
}

// setPart is setAny for a part of a list or an object, which is known to encode. So its text can wait until it is needed.
func (v *value) setPart(part any) (*value, error) {
	switch part.(type) {
	case []any, map[string]any:
		v.set(pins.JSON, nil).native = part
		return v, nil
	}
	return v.setAny(part)
}

// clone returns a copy that outlives the next evaluation of the step that owns v.
func (v *value) clone() *value {
	copied := *v
	copied.text, copied.buffer = bytes.Clone(v.text), nil
	return &copied
}

// oncePerRow evaluates a step once, however many items a predicate goes through.
func (p *RowProgram) oncePerRow(inner step) step {
	var result *value
	evaluatedIn := 0
	return step{kind: inner.kind, eval: func() (_ *value, err error) {
		if evaluatedIn != p.evaluations {
			if result, err = inner.eval(); err != nil {
				return nil, err
			}
			evaluatedIn = p.evaluations
		}
		return result, nil
	}}
}

// variesByItem reports whether a node in a predicate may depend on the current item: through its #, or a let.
func (c *rowCompiler) variesByItem(node ast.Node) bool {
	varies := map[ast.Node]bool{}
	ast.Walk(&node, visitor(func(place *ast.Node) { // children first
		switch n := (*place).(type) {
		case *ast.PointerNode:
			varies[n] = true
		case *ast.IdentifierNode:
			if c.variables[n.Value].eval != nil {
				varies[n] = true
			}
		case *ast.PredicateNode: // a # in it is its own
			ast.Walk(place, visitor(func(below *ast.Node) {
				if pointer, ok := (*below).(*ast.PointerNode); ok {
					delete(varies, pointer)
				}
			}))
		}
	}))
	return len(varies) > 0
}
