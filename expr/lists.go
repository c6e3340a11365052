package expr

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/expr-lang/expr/ast"

	"github.com/flowrun/flowrun/pins"
)

// The functions on lists are ours, so that their predicates and results are as exact as any expression.

// maxItems bounds the items that one row's evaluation goes through, since nested predicates multiply them.
const maxItems = 10_000_000

var errTooManyItems = fmt.Errorf("the expression goes through more than %d items of lists in one row; nest fewer predicates", maxItems)

// listCall is one call of a function on a list. While its predicate runs, it has what #, #index and #acc stand for.
type listCall struct {
	program   *RowProgram
	predicate step // it gives the item, if the call has none
	extra     step // the initial value of reduce, or the direction of a sort; without eval if there is none

	items                    []any
	item, index, accumulated *value
}

// listFunction is a function whose first argument is a list. Its result is one that setAny takes, or a *value.
type listFunction struct {
	kind  pins.Type
	apply func(*listCall) (any, error)
}

var listFunctions = map[string]listFunction{
	"all":           {pins.Boolean, func(l *listCall) (any, error) { i, err := l.search(false, false); return i < 0, err }},
	"none":          {pins.Boolean, func(l *listCall) (any, error) { i, err := l.search(true, false); return i < 0, err }},
	"any":           {pins.Boolean, func(l *listCall) (any, error) { i, err := l.search(true, false); return i >= 0, err }},
	"one":           {pins.Boolean, func(l *listCall) (any, error) { kept, err := l.filter(); return len(kept) == 1, err }},
	"count":         {pins.Integer, func(l *listCall) (any, error) { kept, err := l.filter(); return len(kept), err }},
	"filter":        {pins.JSON, func(l *listCall) (any, error) { return l.filter() }},
	"find":          {pins.Null, func(l *listCall) (any, error) { return l.itemAt(l.search(true, false)) }},
	"findLast":      {pins.Null, func(l *listCall) (any, error) { return l.itemAt(l.search(true, true)) }},
	"findIndex":     {pins.Integer, func(l *listCall) (any, error) { return indexOrNil(l.search(true, false)) }},
	"findLastIndex": {pins.Integer, func(l *listCall) (any, error) { return indexOrNil(l.search(true, true)) }},
	"map":           {pins.JSON, (*listCall).mapItems},
	"groupBy":       {pins.JSON, (*listCall).groupBy},
	"reduce":        {pins.Null, (*listCall).reduce},
	"sort":          {pins.JSON, (*listCall).sort},
	"sortBy":        {pins.JSON, (*listCall).sort},
	"sum":           {pins.Null, (*listCall).sum},
	"mean":          {pins.Decimal, (*listCall).mean},
	"median":        {pins.Decimal, (*listCall).median},
	"min":           {pins.Null, func(l *listCall) (any, error) { return l.extreme(false) }},
	"max":           {pins.Null, func(l *listCall) (any, error) { return l.extreme(true) }},
}

func (c *rowCompiler) listFunction(n *ast.BuiltinNode, function listFunction) step {
	call := &listCall{program: c.RowProgram, item: &value{fromData: true}, index: new(value)}
	call.predicate = constant(call.item)
	arguments, flattens := n.Arguments, slices.Contains([]string{"mean", "median", "min", "max"}, n.Name)
	if flattens { // they take numbers, lists, or both
		arguments = []ast.Node{&ast.ArrayNode{Nodes: arguments}}
	}
	list := c.compile(arguments[0])
	for _, argument := range arguments[1:] {
		predicate, ok := argument.(*ast.PredicateNode)
		switch {
		case ok:
			outer, outerFunction := c.call, c.callName
			c.call, c.callName = call, n.Name
			call.predicate = c.compile(predicate.Node)
			c.call, c.callName = outer, outerFunction
		case call.extra.eval != nil:
			return c.fail(fmt.Errorf("%s has too many arguments", n.Name))
		default:
			call.extra = c.compile(argument)
		}
	}
	return unary(list, always(function.kind), func(out, a *value) (_ *value, err error) {
		if a.isEmpty() {
			return out.set(pins.Null, nil), nil
		}
		items, ok := itemsOf(a.any())
		if !ok {
			return nil, fmt.Errorf("%s is no list, which %s needs; make one with split() or fromJSON()", a, n.Name)
		}
		call.items = items
		if flattens {
			call.items = flattened(nil, items)
		}
		result, err := function.apply(call)
		if ready, ok := result.(*value); ok || err != nil {
			return ready, err
		}
		return out.setAny(result)
	})
}

// pointer compiles #, #index and #acc.
func (c *rowCompiler) pointer(n *ast.PointerNode) step {
	call := c.call
	switch {
	case call != nil && n.Name == "":
		return step{func() (*value, error) { return call.item, nil }, always(pins.Null)}
	case call != nil && n.Name == "index":
		return step{func() (*value, error) { return call.index, nil }, always(pins.Integer)}
	case call != nil && n.Name == "acc" && c.callName == "reduce":
		return step{func() (*value, error) { return call.accumulated, nil }, always(pins.Null)}
	}
	return c.fail(fmt.Errorf("#%s means nothing here; a predicate has # and #index, and that of reduce also #acc", n.Name))
}

func itemsOf(list any) (items []any, ok bool) {
	if plain, ok := list.([]any); ok {
		return plain, true
	}
	typed := reflect.ValueOf(list)
	if typed.Kind() != reflect.Slice {
		return nil, false
	}
	for _, item := range typed.Seq2() {
		items = append(items, item.Interface())
	}
	return items, true
}

func flattened(out, items []any) []any {
	for _, item := range items {
		if inner, isList := itemsOf(item); isList {
			out = flattened(out, inner)
		} else {
			out = append(out, item)
		}
	}
	return out
}

// result evaluates the predicate for one item.
func (l *listCall) result(i int) (*value, error) {
	l.program.items++
	if l.program.items > maxItems {
		return nil, errTooManyItems
	}
	if _, err := l.item.setPart(l.items[i]); err != nil {
		return nil, err
	}
	l.index.setNumber(pins.Integer, number{small: int64(i)})
	return l.predicate.eval()
}

// each passes on the predicate's result for every item. A result is valid only during its call.
func (l *listCall) each(take func(i int, result *value) error) error {
	for i := range l.items {
		result, err := l.result(i)
		if err == nil {
			err = take(i, result)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// search returns the position of the first or the last item whose predicate has this truth, or -1.
func (l *listCall) search(wanted, backward bool) (int, error) {
	for i := range l.items {
		if backward {
			i = len(l.items) - 1 - i
		}
		result, err := l.result(i)
		if err != nil {
			return -1, err
		}
		if truth, err := result.truth(); truth == wanted || err != nil {
			return i, err
		}
	}
	return -1, nil
}

func (l *listCall) itemAt(i int, err error) (any, error) {
	if i < 0 {
		return nil, err
	}
	return l.items[i], err
}

func indexOrNil(i int, err error) (any, error) {
	if i < 0 {
		return nil, err
	}
	return i, err
}

func (l *listCall) filter() ([]any, error) {
	kept := []any{}
	err := l.each(func(i int, result *value) error {
		truth, err := result.truth()
		if truth {
			kept = append(kept, l.items[i])
		}
		return err
	})
	return kept, err
}

func (l *listCall) mapItems() (any, error) {
	mapped := make([]any, len(l.items))
	return mapped, l.each(func(i int, result *value) error {
		mapped[i] = result.any()
		return nil
	})
}

func (l *listCall) groupBy() (any, error) {
	groups := map[string]any{}
	return groups, l.each(func(i int, result *value) error {
		key := result.key()
		group, _ := groups[key].([]any)
		groups[key] = append(group, l.items[i])
		return nil
	})
}

func (l *listCall) reduce() (_ any, err error) {
	first := 0
	switch {
	case l.extra.eval != nil:
		l.accumulated, err = l.extra.eval()
	case len(l.items) == 0:
		err = errors.New("reduce has an empty list and no initial value; give one, as in reduce(Row.lines, #acc + #.qty, 0)")
	default:
		first = 1
		l.accumulated, err = new(value).setPart(l.items[0])
	}
	for i := first; i < len(l.items) && err == nil; i++ {
		var result *value
		if result, err = l.result(i); err != nil {
			break
		}
		l.accumulated = result.clone()
		if result.isNumber() && len(result.bytes()) > maxDigits {
			err = fmt.Errorf("the result of reduce has grown beyond %d digits; round it in the predicate", maxDigits)
		}
	}
	return l.accumulated, err
}
