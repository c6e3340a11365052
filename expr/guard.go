package expr

import (
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/vm/runtime"
)

// The functions that guard inserts. No source can spell these names.
const (
	compareName  = "checked comparison"
	receiverName = "checked receiver"
)

// guard adds checks at run time where the type checker cannot see. Left alone, the library finds
// "5" == 5 false without a word, and calls any method of any value.
type guard struct{}

func (guard) Visit(node *ast.Node) {
	switch n := (*node).(type) {
	case *ast.BinaryNode:
		switch n.Operator {
		case "==", "!=", "<", "<=", ">", ">=", "in":
			if hasUnknownType(n.Left) || hasUnknownType(n.Right) {
				ast.Patch(node, call(compareName, &ast.StringNode{Value: n.Operator}, n.Left, n.Right))
			}
		}
	case *ast.CallNode:
		if method, ok := n.Callee.(*ast.MemberNode); ok {
			if t := method.Node.Type(); t != reflect.TypeFor[time.Time]() && t != reflect.TypeFor[time.Duration]() {
				method.Node = call(receiverName, method.Node)
			}
		}
	}
}

func call(name string, args ...ast.Node) ast.Node {
	return &ast.CallNode{Callee: &ast.IdentifierNode{Value: name}, Arguments: args}
}

// hasUnknownType reports whether an operand's type is unknown, in whole or in part, or is a parameter's,
// which depends on how the parameter was given.
func hasUnknownType(operand ast.Node) bool {
	if variable, _ := field(operand); variable == "Params" {
		return true
	}
	t := operand.Type()
	return t == nil || t.Kind() == reflect.Interface || t.Kind() == reflect.Slice || t.Kind() == reflect.Map
}

func checkReceiver(args ...any) (any, error) {
	switch args[0].(type) {
	case nil, time.Time, time.Duration:
		return args[0], nil
	}
	return nil, errNoMethods
}

// compare takes an operator and its two operands.
func compare(args ...any) (any, error) {
	operator, a, b := args[0].(string), args[1], args[2]
	switch operator {
	case "==", "!=":
		same, err := equal(a, b)
		return same == (operator == "=="), err
	case "in":
		return contains(b, a)
	}
	a, b, err := toSameType(a, b)
	if err != nil {
		return nil, err
	}
	switch operator {
	case "<":
		return runtime.Less(a, b), nil
	case "<=":
		return runtime.LessOrEqual(a, b), nil
	case ">":
		return runtime.More(a, b), nil
	}
	return runtime.MoreOrEqual(a, b), nil
}

func equal(a, b any) (bool, error) {
	if runtime.IsNil(a) || runtime.IsNil(b) {
		return runtime.IsNil(a) && runtime.IsNil(b), nil
	}
	a, b, err := toSameType(a, b)
	if err != nil {
		return false, err
	}
	x, y := reflect.ValueOf(a), reflect.ValueOf(b)
	switch {
	case x.Kind() != reflect.Slice && x.Kind() != reflect.Map:
		return runtime.Equal(a, b), nil
	case x.Len() != y.Len():
		return false, nil
	}
	for key, item := range x.Seq2() {
		if x.Kind() == reflect.Map && !runtime.In(key.Interface(), b) {
			return false, nil
		}
		if same, err := equal(item.Interface(), runtime.Fetch(b, key.Interface())); !same {
			return false, err
		}
	}
	return true, nil
}

// contains reports a mismatch of types only when no item matches, so that a list may mix types.
func contains(collection, wanted any) (bool, error) {
	list := reflect.ValueOf(collection)
	if list.Kind() != reflect.Slice {
		return runtime.In(wanted, collection), nil
	}
	var mismatch error
	for i := range list.Len() {
		same, err := equal(wanted, list.Index(i).Interface())
		if same {
			return true, nil
		}
		if err != nil {
			mismatch = err
		}
	}
	return false, mismatch
}

// toSameType brings two values to one type, by reading text as what the other side is.
func toSameType(a, b any) (any, any, error) {
	kindA, kindB := kindOf(a), kindOf(b)
	if kindA == kindB {
		return a, b, nil
	}
	if text, ok := a.(string); ok {
		a, err := readAs(text, kindB)
		return a, b, err
	}
	if text, ok := b.(string); ok {
		b, err := readAs(text, kindA)
		return a, b, err
	}
	return nil, nil, fmt.Errorf("cannot compare %s with %s; convert one side, or give a missing value a default with ??", kindA, kindB)
}

const (
	aNumber   = "a number"
	aBool     = "true or false"
	aTime     = "a time"
	aDuration = "a duration"
)

func kindOf(value any) string {
	switch value.(type) {
	case nil:
		return "nil"
	case string:
		return "text"
	case bool:
		return aBool
	case time.Time:
		return aTime
	case time.Duration:
		return aDuration
	}
	switch v := reflect.ValueOf(value); {
	case v.CanInt(), v.CanUint(), v.CanFloat():
		return aNumber
	case v.Kind() == reflect.Slice:
		return "a list"
	case v.Kind() == reflect.Map:
		return "an object"
	default:
		return v.Type().String()
	}
}

func readAs(text, kind string) (any, error) {
	trimmed := strings.TrimSpace(text)
	switch kind {
	case aNumber:
		if n, err := strconv.ParseInt(trimmed, 10, 64); err == nil {
			return n, nil
		}
		if f, err := strconv.ParseFloat(trimmed, 64); err == nil && !math.IsNaN(f) && !math.IsInf(f, 0) {
			return f, nil
		}
	case aBool:
		if b, err := strconv.ParseBool(strings.ToLower(trimmed)); err == nil {
			return b, nil
		}
	case aDuration:
		if d, err := time.ParseDuration(trimmed); err == nil {
			return d, nil
		}
	case aTime:
		for _, layout := range []string{time.RFC3339, time.DateTime, time.DateOnly} {
			if t, err := time.Parse(layout, trimmed); err == nil {
				return t, nil
			}
		}
	}
	return nil, fmt.Errorf("cannot compare the text %q with %s; to compare as text, put the other side in string()", text, kind)
}
