package expr

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser/lexer"

	"github.com/flowrun/flowrun/pins"
)

// Aggregate is a compiled expression about many rows, such as sum(Row.amount) / count(). Each call of
// an aggregate function in it is a term, which gathers its argument's values in an [Accumulator].
// It is not safe for concurrent use.
type Aggregate struct {
	uses
	terms  []term
	result *RowProgram
	tally  Tally // whose result is being evaluated

	best, merged value // reused, so that a row allocates nothing
}

type term struct {
	function aggregateFunction
	argument *RowProgram
}

// CompileAggregate checks an expression in which Row appears only inside aggregate functions.
func CompileAggregate(source string, scope Scope) (*Aggregate, error) {
	tree, err := parseRow(withCountArguments(source))
	if err != nil {
		return nil, err
	}
	a := &Aggregate{}
	if a.uses, err = inspect(tree, scope); err != nil {
		return nil, err
	}
	c := newRowCompiler(tree.Source, scope)
	c.atEnd = true
	for _, place := range outermost(&tree.Node, isAggregateCall) {
		call := (*place).(*ast.BuiltinNode)
		name, argument := call.String(), call.Arguments[0]
		if name == "count(Row)" {
			name, argument = "count()", &ast.BoolNode{Value: true}
		}
		if c.variables[name].eval == nil {
			program, err := newRowCompiler(tree.Source, scope).program(argument)
			if err != nil {
				return nil, err
			}
			program.compileTwin = argumentCompiler(source, scope, len(a.terms))
			c.define(name, a.addTerm(term{aggregateFunctions[call.Name], program}))
		}
		ast.Patch(place, &ast.IdentifierNode{Value: name})
	}
	if mentions(tree.Node, "Row", "Schema") {
		return nil, errors.New("this is about many rows, so Row belongs inside count, sum, min, max, mean, first or last, as in first(Row.name)")
	}
	a.result, err = c.program(tree.Node)
	return a, err
}

// argumentCompiler returns the function that compiles the argument of one term again.
func argumentCompiler(source string, scope Scope, term int) func() (*RowProgram, error) {
	return func() (*RowProgram, error) {
		twin, err := CompileAggregate(source, scope)
		if err != nil {
			return nil, err
		}
		return twin.terms[term].argument, nil
	}
}

// withCountArguments writes count() as count(Row), since the library's parser insists on an argument.
func withCountArguments(source string) string {
	tokens, _ := lexer.Lex(file.NewSource(source)) // the parser reports what is wrong
	text := []rune(source)
	for i := len(tokens) - 1; i >= 2; i-- {
		if tokens[i-2].Is(lexer.Identifier, "count") && tokens[i-1].Is(lexer.Bracket, "(") && tokens[i].Is(lexer.Bracket, ")") {
			text = slices.Insert(text, tokens[i].From, []rune("Row")...)
		}
	}
	if len(text) == len([]rune(source)) {
		return source // with any bytes that are not UTF-8, which the caller refuses
	}
	return string(text)
}

// isAggregateCall tells sum(Row.qty) from the function on lists of the same name, as in last(Footer).
func isAggregateCall(node ast.Node) bool {
	call, ok := node.(*ast.BuiltinNode)
	return ok && aggregateFunctions[call.Name] != 0 && len(call.Arguments) == 1 && mentions(call.Arguments[0], "Row", "Schema", "File")
}

func mentions(node ast.Node, variables ...string) bool {
	return ast.Find(node, func(n ast.Node) bool {
		name, ok := n.(*ast.IdentifierNode)
		return ok && slices.Contains(variables, name.Value)
	}) != nil
}

// outermost returns the places of the nodes that match and lie in no other that does, in the order of the source.
func outermost(root *ast.Node, matches func(ast.Node) bool) (places []*ast.Node) {
	ast.Walk(root, visitor(func(place *ast.Node) { // children first
		if matches(*place) {
			ast.Walk(place, visitor(func(below *ast.Node) {
				places = slices.DeleteFunc(places, func(found *ast.Node) bool { return found == below })
			}))
			places = append(places, place)
		}
	}))
	return places
}

// addTerm returns the step that gives the term's result.
func (a *Aggregate) addTerm(t term) step {
	i, out := len(a.terms), new(value)
	a.terms = append(a.terms, t)
	return step{
		eval: func() (*value, error) { return t.function.result(&a.tally[i], out), nil },
		kind: func() pins.Type { return t.function.kind(t.argument.Type()) },
	}
}

// Arguments returns the argument of each term. The caller binds them to a block before it adds rows.
func (a *Aggregate) Arguments() (arguments []*RowProgram) {
	for _, t := range a.terms {
		arguments = append(arguments, t.argument)
	}
	return arguments
}

// Add gives one term of a tally a row of the block to which its argument is bound.
func (a *Aggregate) Add(tally Tally, term, row int) error {
	t := &a.terms[term]
	// The plain path words an error, since only its values know their columns.
	if known := t.argument.known(row); known != nil && t.function.add(&tally[term], t.argument.asValue(known), &a.best, 1) == nil {
		return nil
	}
	v, err := t.argument.evalRow(t.argument.root, row)
	if err != nil {
		return err
	}
	return t.function.add(&tally[term], v, &a.best, 1)
}

// Bind sets what results see outside their terms. The schema brings Titles and Footer.
func (a *Aggregate) Bind(env *Env, schema *pins.Schema) {
	a.result.Bind(env, &pins.Records{Schema: schema}, nil)
}

// Type returns the type of the result for the block that the arguments are bound to, or Null if it is not known.
func (a *Aggregate) Type() pins.Type { return a.result.Type() }

// UsesPassedOver reports whether the expression reads Titles or Footer outside its terms.
func (a *Aggregate) UsesPassedOver() bool { return a.result.passedOver }

// Value returns the result for a tally. The text is valid until the next call, or the tally's next row.
func (a *Aggregate) Value(tally Tally) (pins.Type, []byte, error) {
	a.tally = tally
	result, err := a.result.eval(a.result.root)
	if err != nil {
		return pins.Null, nil, err
	}
	return result.kind, result.bytes(), nil
}

// Test returns the result for a tally as a condition.
func (a *Aggregate) Test(tally Tally) (bool, error) {
	a.tally = tally
	result, err := a.result.eval(a.result.root)
	if err != nil {
		return false, err
	}
	return result.truth()
}

// Explain lists the values of the terms, and of the cells of Titles and Footer, for a message.
func (a *Aggregate) Explain(tally Tally) string {
	a.tally = tally
	var facts []string
	for _, named := range a.result.named {
		switch v, err := named.eval(); {
		case err != nil: // the result's own error says so
		case v.isEmpty():
			facts = append(facts, named.name+" is empty")
		default:
			facts = append(facts, fmt.Sprintf("%s is %.80s", named.name, v.bytes()))
		}
	}
	return strings.Join(facts, ", ")
}
