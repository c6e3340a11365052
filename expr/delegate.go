package expr

import (
	"errors"
	"reflect"
	"slices"
	"strconv"
	"time"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/parser"

	"github.com/flowrun/flowrun/pins"
)

// delegate has the library evaluate a node. The parts below it that depend on the row or calculate stay
// ours, and reach the library as variables; with none of those, it is evaluated once for each block.
func (c *rowCompiler) delegate(node ast.Node) step {
	call, isCall := node.(*ast.BuiltinNode)
	// As in SQL, a function of nothing is nothing.
	propagates := isCall && len(call.Arguments) > 0 && call.Name != "type" && call.Name != "toJSON" && c.liftable(call.Arguments[0])
	names, parts := c.lift(node)
	operands := c.compileAll(parts)
	program, err := compileTree(&parser.Tree{Node: node, Source: c.source}, c.scope, names)
	if err != nil {
		return c.fail(err)
	}
	program.uses = c.uses

	p, out, evaluatedFor := c.RowProgram, new(value), 0
	switch node.(type) {
	case *ast.MemberNode, *ast.ChainNode:
		out.fromData = true
	}
	return step{kind: always(kindOfType(program.Type())), eval: func() (*value, error) {
		if len(parts) == 0 && evaluatedFor == p.blocks {
			return out, nil
		}
		values, err := operands()
		if err != nil {
			return nil, err
		}
		if propagates && (values[0].kind == pins.Null || call.Name == "date" && values[0].isEmpty()) {
			return out.set(pins.Null, nil), nil
		}
		for i, operand := range values {
			program.vars[names[i]] = operand.any()
		}
		result, err := program.Eval(p.env)
		if err != nil {
			return nil, withOperands(err, values)
		}
		if _, err := out.setAny(result); err != nil {
			return nil, err
		}
		evaluatedFor = p.blocks
		return out, nil
	}}
}

func withOperands(err error, operands []*value) error {
	if len(operands) == 0 {
		return err
	}
	return errors.New(err.Error() + ", for " + operands[0].String())
}

type visitor func(*ast.Node)

func (visit visitor) Visit(node *ast.Node) { visit(node) }

// lift puts variables in the place of the largest parts of a tree that we can evaluate, and returns
// their names and those parts, in the order of the source.
func (c *rowCompiler) lift(root ast.Node) (names []string, parts []ast.Node) {
	var places []*ast.Node
	ast.Walk(&root, visitor(func(place *ast.Node) { places = append(places, place) }))
	done := map[*ast.Node]bool{&root: true}
	if chain, ok := root.(*ast.ChainNode); ok {
		done[&chain.Node] = true
	}
	for _, place := range slices.Backward(places) { // parents first
		if done[place] || !c.liftable(*place) {
			continue
		}
		ast.Walk(place, visitor(func(below *ast.Node) { done[below] = true }))
		name := "operand " + strconv.Itoa(len(names)) // no source can spell it
		names, parts = slices.Insert(names, 0, name), slices.Insert(parts, 0, *place)
		ast.Patch(place, &ast.IdentifierNode{Value: name})
	}
	return names, parts
}

// liftable reports whether a node is a value that depends on the row or calculates, and uses no name
// that only the library knows.
func (c *rowCompiler) liftable(node ast.Node) bool {
	switch n := node.(type) {
	case *ast.PredicateNode, *ast.PairNode:
		return false
	case *ast.MemberNode:
		if variable, _ := field(n); n.Method || variable != "Row" { // it may be a link of a ?. chain
			return false
		}
	}
	ours := false
	var unknown []string
	ast.Walk(&node, visitor(func(place *ast.Node) { // children first
		switch n := (*place).(type) {
		case *ast.PointerNode, *ast.FloatNode:
			ours = true
		case *ast.BinaryNode:
			ours = ours || slices.Contains([]string{"+", "-", "*", "/", "%", "**", "^"}, n.Operator)
		case *ast.BuiltinNode:
			_, isOnList := listFunctions[n.Name]
			ours = ours || isOnList
		case *ast.VariableDeclaratorNode:
			unknown = slices.DeleteFunc(unknown, func(name string) bool { return name == n.Name })
		case *ast.IdentifierNode:
			if n.Value == "Row" || c.variables[n.Value].eval != nil {
				ours = true
			} else if !slices.Contains([]string{"Secrets", "Params", "Run", "Input", "File"}, n.Value) {
				unknown = append(unknown, n.Value)
			}
		}
	}))
	return ours && len(unknown) == 0
}

func kindOfType(t reflect.Type) pins.Type {
	switch {
	case t == nil:
		return pins.Null
	case t == reflect.TypeFor[time.Time]():
		return pins.DateTime
	case t == reflect.TypeFor[time.Duration]():
		return pins.Null // it is text only once nothing calculates with it
	}
	return map[reflect.Kind]pins.Type{
		reflect.String: pins.Text, reflect.Bool: pins.Boolean, reflect.Int: pins.Integer, reflect.Int64: pins.Integer,
		reflect.Float64: pins.Decimal, reflect.Slice: pins.JSON, reflect.Map: pins.JSON,
	}[t.Kind()]
}
