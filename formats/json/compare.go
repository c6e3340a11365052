package json

import (
	"cmp"
	stdjson "encoding/json"
	"errors"
	"fmt"
	"math/big"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/theory/jsonpath"
	"github.com/theory/jsonpath/registry"
	"github.com/theory/jsonpath/spec"
)

// parseExact parses a path whose filters compare numbers by all their digits. The library compares
// them as float64, and functions are the only way into its filters, so comparisons become calls.
func parseExact(text string) (*jsonpath.Path, error) {
	parsed, err := exactParser().Parse(comparisonsAsCalls(text))
	if err != nil {
		_, asWritten := jsonpath.Parse(text)
		return nil, cmp.Or(asWritten, err)
	}
	return parsed, nil
}

var exactParser = sync.OnceValue(func() *jsonpath.Parser {
	functions := registry.New()
	// Register fails only for a name that is taken.
	_ = functions.Register("exact_compare", spec.FuncLogical, wantValues(3), func(args []spec.PathValue) spec.PathValue {
		operator, _ := valueOf(args[1]).(string)
		return spec.Logical(holds(valueOf(args[0]), operator, valueOf(args[2])))
	})
	_ = functions.Register("exact_number", spec.FuncValue, wantValues(1), func(args []spec.PathValue) spec.PathValue {
		digits, _ := valueOf(args[0]).(string)
		return spec.Value(stdjson.Number(digits))
	})
	return jsonpath.NewParser(jsonpath.WithRegistry(functions))
})

func wantValues(count int) spec.Validator {
	return func(args []spec.FuncExprArg) error {
		if len(args) != count || slices.ContainsFunc(args, func(a spec.FuncExprArg) bool { return !a.ConvertsTo(spec.FuncValue) }) {
			return errors.New("only single values can be compared")
		}
		return nil
	}
}

// nothing is the value of a query that finds none.
type nothing struct{}

func valueOf(arg spec.PathValue) any {
	if value := spec.ValueFrom(arg); value != nil {
		return value.Value()
	}
	return nothing{}
}

// comparisonsAsCalls rewrites @.id==17 as exact_compare(@.id,"==",exact_number("17")).
func comparisonsAsCalls(text string) string {
	type term struct{ before, left, operator, text string } // one for each open bracket
	terms := []term{{}}
	finish := func(t term) string {
		if t.operator == "" {
			return t.before + t.text
		}
		return fmt.Sprintf("%sexact_compare(%s,%q,%s)", t.before, operand(t.left), t.operator, operand(t.text))
	}
	for text != "" {
		token, t := nextToken(text), &terms[len(terms)-1]
		text = text[len(token):]
		switch {
		case token == "(", token == "[":
			terms = append(terms, term{before: token})
		case (token == ")" || token == "]") && len(terms) > 1:
			terms = terms[:len(terms)-1]
			terms[len(terms)-1].text += finish(*t) + token
		case token == "?", token == ",", token == "&&", token == "||":
			*t = term{before: finish(*t) + token}
		case t.operator == "" && slices.Contains([]string{"==", "!=", "<", "<=", ">", ">="}, token):
			t.left, t.operator, t.text = t.text, token, ""
		default:
			t.text += token
		}
	}
	var out strings.Builder
	for _, t := range terms {
		out.WriteString(finish(t))
	}
	return out.String()
}

// nextToken returns the quoted string, the operator or else the byte that a text starts with.
func nextToken(text string) string {
	if quote := text[0]; quote == '"' || quote == '\'' {
		end := 1
		for ; end < len(text) && text[end] != quote; end++ {
			if text[end] == '\\' {
				end++
			}
		}
		return text[:min(end+1, len(text))]
	}
	if len(text) > 1 && slices.Contains([]string{"==", "!=", "<=", ">=", "&&", "||"}, text[:2]) {
		return text[:2]
	}
	return text[:1]
}

func operand(text string) string {
	text = strings.TrimSpace(text)
	if text != "" && strings.IndexByte("-0123456789", text[0]) >= 0 && stdjson.Valid([]byte(text)) {
		return `exact_number("` + text + `")`
	}
	return text
}

// holds applies a comparison of RFC 9535.
func holds(left any, operator string, right any) bool {
	order, ordered := orderOf(left, right)
	return holdsFor(order, ordered && order == 0 || !ordered && reflect.DeepEqual(left, right), operator)
}

// holdsFor applies a comparison to what is known of two values. Those that have no order have the order 0.
func holdsFor(order int, equal bool, operator string) bool {
	switch operator {
	case "==":
		return equal
	case "!=":
		return !equal
	case "<", "<=":
		return order < 0 || equal && operator == "<="
	}
	return order > 0 || equal && operator == ">="
}

// orderOf compares two strings or two numbers. No other values have an order.
func orderOf(left, right any) (order int, ordered bool) {
	if x, ok := left.(string); ok {
		if y, ok := right.(string); ok {
			return strings.Compare(x, y), true
		}
	}
	x, y := digitsOf(left), digitsOf(right)
	if x == "" || y == "" {
		return 0, false
	}
	roughX, _ := strconv.ParseFloat(x, 64) // beyond its range, it gives an infinity
	roughY, _ := strconv.ParseFloat(y, 64)
	if roughX != roughY || x == y {
		return cmp.Compare(roughX, roughY), true
	}
	const maxDigits = 1000 // parsing takes quadratic time
	if len(x) > maxDigits || len(y) > maxDigits {
		return 0, false
	}
	exactX, _, errX := big.ParseFloat(x, 10, 4*maxDigits, big.ToNearestEven)
	exactY, _, errY := big.ParseFloat(y, 10, 4*maxDigits, big.ToNearestEven)
	if errX != nil || errY != nil {
		return 0, false
	}
	return exactX.Cmp(exactY), true
}

func digitsOf(value any) string {
	switch number := value.(type) {
	case stdjson.Number:
		return string(number)
	case int: // of length and count
		return strconv.Itoa(number)
	}
	return ""
}
