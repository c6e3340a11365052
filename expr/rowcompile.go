package expr

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"strings"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"
	"github.com/expr-lang/expr/vm/runtime"

	"github.com/flowrun/flowrun/pins"
)

// rowCompiler turns a syntax tree into steps.
type rowCompiler struct {
	*RowProgram
	scope     Scope
	source    file.Source
	steps     map[ast.Node]step // the middle of a < b < c is one node in two places
	variables map[string]step   // of let
	call      *listCall         // whose predicate is being compiled, or nil
	callName  string            // its function
	atEnd     bool              // the expression is evaluated after the last row
	err       error
}

func newRowCompiler(source file.Source, scope Scope) *rowCompiler {
	return &rowCompiler{RowProgram: &RowProgram{}, scope: scope, source: source, steps: map[ast.Node]step{}, variables: map[string]step{}}
}

// program compiles a whole expression. It evaluates one that is constant, so that its errors show at once.
func (c *rowCompiler) program(root ast.Node) (_ *RowProgram, err error) {
	p := c.RowProgram
	if p.uses, err = inspect(&parser.Tree{Node: root}, c.scope); err != nil {
		return nil, err
	}
	c.defineTable(&root)
	p.fast = columnCompiler{p, c.steps}.compile(root)
	p.root = c.compile(root)
	if c.err != nil {
		return nil, c.err
	}
	p.Bind(&Env{Params: c.scope.Params}, &pins.Records{}, slices.Repeat([]int{-1}, len(p.columns)))
	if p.Static() && len(p.secrets) == 0 && len(p.named) == 0 {
		_, err = p.eval(p.root)
	}
	return p, err
}

// define adds a variable that stands for a part of the source, and is named as that part is written.
func (c *rowCompiler) define(name string, definition step) {
	if c.variables[name].eval == nil {
		c.variables[name], c.named = definition, append(c.named, namedStep{name, definition})
	}
}

func (c *rowCompiler) fail(err error) step {
	c.err = cmp.Or(c.err, err)
	return constant(&value{})
}

func (c *rowCompiler) compile(node ast.Node) step {
	compiled, ok := c.steps[node]
	if !ok {
		isConstant := c.call != nil && !c.variesByItem(node) // asked first, since delegate rewrites the node
		compiled = c.own(node)
		if compiled.eval == nil {
			compiled = c.delegate(node)
		}
		if isConstant {
			compiled = c.oncePerRow(compiled)
		}
		c.steps[node] = compiled
	}
	return compiled
}

// own returns the zero step for a node that is left to the library.
func (c *rowCompiler) own(node ast.Node) step {
	switch n := node.(type) {
	case *ast.NilNode:
		return constant(&value{})
	case *ast.BoolNode:
		return constant(new(value).setTruth(n.Value))
	case *ast.StringNode:
		return constant(new(value).setString(pins.Text, n.Value))
	case *ast.IntegerNode:
		return constant(new(value).setNumber(pins.Integer, fromBig(big.NewInt(int64(n.Value)), 0)))
	case *ast.FloatNode: // from the source, which has every digit
		written := string([]rune(c.source.String())[n.Location().From:n.Location().To])
		if parsed, ok := parseNumber([]byte(strings.ReplaceAll(written, "_", ""))); ok {
			return constant(new(value).setNumber(pins.Decimal, parsed))
		}
	case *ast.IdentifierNode:
		if n.Value == "Row" {
			return c.fail(errors.New(`a column needs a fixed name; write Row.name, or Row["Unit price"]`))
		}
		return c.variables[n.Value]
	case *ast.MemberNode:
		if variable, name := field(n); variable == "Row" && name != nil {
			return c.cell(Column{name.Value, n.Optional})
		}
		return c.member(n)
	case *ast.PointerNode:
		return c.pointer(n)
	case *ast.ChainNode:
		return c.own(n.Node)
	case *ast.SliceNode:
		return c.slice(n)
	case *ast.VariableDeclaratorNode:
		return c.let(n)
	case *ast.ConditionalNode:
		return c.conditional(n)
	case *ast.UnaryNode:
		if n.Operator == "-" || n.Operator == "+" {
			sign := map[string]int64{"-": -1, "+": 1}[n.Operator]
			return numeric(c.compile(n.Node), pins.Null, func(n number) number { return n.times(number{small: sign}) })
		}
		return unary(c.compile(n.Node), always(pins.Boolean), func(out, a *value) (*value, error) {
			truth, err := a.truth()
			return out.setTruth(!truth), err
		})
	case *ast.BinaryNode:
		return c.binary(n)
	case *ast.BuiltinNode:
		return c.function(n)
	case *ast.CallNode:
		return c.format(n)
	}
	return step{}
}

func always(kind pins.Type) func() pins.Type { return func() pins.Type { return kind } }

func constant(v *value) step {
	return step{func() (*value, error) { return v, nil }, always(v.kind)}
}

func unary(operand step, kind func() pins.Type, apply func(out, a *value) (*value, error)) step {
	out := new(value)
	return step{kind: kind, eval: func() (*value, error) {
		a, err := operand.eval()
		if err != nil {
			return nil, err
		}
		return apply(out, a)
	}}
}

func binary(left, right step, kind func() pins.Type, apply operation) step {
	return unary(left, kind, func(out, a *value) (*value, error) {
		b, err := right.eval()
		if err != nil {
			return nil, err
		}
		return apply(out, a, b)
	})
}

// either is the kind of a result that comes from one of two steps.
func either(a, b step) func() pins.Type {
	return func() pins.Type {
		switch x, y := a.kind(), b.kind(); {
		case x == y:
			return x
		case min(x, y) == pins.Integer && max(x, y) == pins.Decimal:
			return pins.Decimal
		}
		return pins.Null
	}
}

func (c *rowCompiler) let(n *ast.VariableDeclaratorNode) step {
	var current *value
	definition, outer := c.compile(n.Value), c.variables[n.Name]
	c.variables[n.Name] = step{func() (*value, error) { return current, nil }, definition.kind}
	body := c.compile(n.Expr)
	c.variables[n.Name] = outer
	return unary(definition, body.kind, func(_, defined *value) (*value, error) {
		current = defined
		return body.eval()
	})
}

func (c *rowCompiler) conditional(n *ast.ConditionalNode) step {
	condition, yes, no := c.compile(n.Cond), c.compile(n.Exp1), c.compile(n.Exp2)
	kind := either(yes, no)
	if _, isNil := n.Exp1.(*ast.NilNode); isNil {
		kind = no.kind
	} else if _, isNil := n.Exp2.(*ast.NilNode); isNil {
		kind = yes.kind
	}
	return unary(condition, kind, func(_, a *value) (*value, error) {
		switch truth, err := a.truth(); {
		case err != nil:
			return nil, err
		case truth:
			return yes.eval()
		}
		return no.eval()
	})
}

func (c *rowCompiler) binary(n *ast.BinaryNode) step {
	switch n.Operator {
	case "in":
		return c.in(n)
	case "..":
		return step{}
	}
	left, right := c.compile(n.Left), c.compile(n.Right)
	calculated := arithmeticKind(n, left, right)
	switch n.Operator {
	case "&&", "and", "||", "or":
		return logical(left, right, n.Operator == "||" || n.Operator == "or")
	case "??":
		return unary(left, either(left, right), func(_, a *value) (*value, error) {
			if a.isEmpty() {
				return right.eval()
			}
			return a, nil
		})
	case "+":
		return binary(left, right, calculated, withTimes(runtime.Add, addition()))
	case "-":
		return binary(left, right, calculated, withTimes(runtime.Subtract, calculation(number.minus)))
	case "*":
		return binary(left, right, calculated, product())
	case "%":
		return binary(left, right, calculated, division(remainder))
	case "/":
		return numeric(binary(left, right, nil, division(number.dividedBy)), pins.Decimal, func(n number) number { return n })
	case "**", "^":
		return binary(left, right, always(pins.Decimal), power)
	case "matches":
		return binary(left, right, always(pins.Boolean), c.matching(n.Right))
	}
	return binary(left, right, always(pins.Boolean), map[string]operation{
		"==": equality(true), "!=": equality(false),
		"<": ordering(true, false, false), "<=": ordering(true, true, false),
		">": ordering(false, false, true), ">=": ordering(false, true, true),
		"contains": onText(bytes.Contains), "startsWith": onText(bytes.HasPrefix), "endsWith": onText(bytes.HasSuffix),
	}[n.Operator])
}

// arithmeticKind tells the kind of a result from those of the operands. Only + can give text.
func arithmeticKind(n *ast.BinaryNode, left, right step) func() pins.Type {
	isNumber := func(t pins.Type) bool { return t == pins.Integer || t == pins.Decimal }
	leftVariable, _ := field(n.Left)
	rightVariable, _ := field(n.Right)
	return func() pins.Type {
		switch a, b := left.kind(), right.kind(); {
		case a != pins.Text && !isNumber(a), b != pins.Text && !isNumber(b):
			return pins.Null
		case n.Operator != "+", isNumber(a) && (isNumber(b) || rightVariable == "Row"), isNumber(b) && leftVariable == "Row":
			return calculatedKind(a, b)
		case a == b:
			return pins.Text
		}
		return pins.Null
	}
}

// logical evaluates right only if left is not the truth that decides.
func logical(left, right step, decides bool) step {
	return unary(left, always(pins.Boolean), func(out, a *value) (*value, error) {
		truth, err := a.truth()
		if err == nil && truth != decides {
			if a, err = right.eval(); err == nil {
				truth, err = a.truth()
			}
		}
		return out.setTruth(truth), err
	})
}

func (c *rowCompiler) in(n *ast.BinaryNode) step {
	name, isName := n.Left.(*ast.StringNode)
	if variable, ok := n.Right.(*ast.IdentifierNode); ok && isName && variable.Value == "Row" {
		i, out, p := c.position(Column{name.Value, true}), new(value), c.RowProgram
		return step{func() (*value, error) { return out.setTruth(p.positions[i] >= 0), nil }, always(pins.Boolean)}
	}
	list, isList := n.Right.(*ast.ArrayNode)
	if !isList {
		return binary(c.compile(n.Left), c.compile(n.Right), always(pins.Boolean), membership())
	}
	items := c.compileAll(list.Nodes)
	return unary(c.compile(n.Left), always(pins.Boolean), func(out, wanted *value) (*value, error) {
		values, err := items()
		if err != nil {
			return nil, err
		}
		found, err := isAmong(wanted, values)
		return out.setTruth(found), err
	})
}

// compileAll returns the function that evaluates the nodes in turn.
func (c *rowCompiler) compileAll(nodes []ast.Node) func() ([]*value, error) {
	steps, values := make([]step, len(nodes)), make([]*value, len(nodes))
	for i, node := range nodes {
		steps[i] = c.compile(node)
	}
	return func() (_ []*value, err error) {
		for i := 0; i < len(steps) && err == nil; i++ {
			values[i], err = steps[i].eval()
		}
		return values, err
	}
}

func (c *rowCompiler) matching(pattern ast.Node) operation {
	var compiled *regexp.Regexp
	compile := func(text string) (err error) {
		if compiled, err = regexp.Compile(text); err != nil {
			return fmt.Errorf("%q is not a regular expression (%w); correct it", text, err)
		}
		return nil
	}
	if written, ok := pattern.(*ast.StringNode); ok {
		c.err = cmp.Or(c.err, compile(written.Value))
	}
	return func(out, a, b *value) (*value, error) {
		if compiled == nil || compiled.String() != string(b.bytes()) {
			if err := compile(string(b.text)); err != nil {
				return nil, err
			}
		}
		return out.setTruth(compiled.Match(a.bytes())), nil
	}
}
