package expr

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/parser"

	"github.com/flowrun/flowrun/pins"
)

// uses is what an expression depends on.
type uses struct {
	secrets []string
	file    bool
	varying bool
}

// inspector finds an expression's uses, and refuses what the type checker would let through or
// would explain badly.
type inspector struct {
	uses
	scope       Scope
	bareSecrets int // mentions of Secrets that no constant name follows
	err         error
}

var errSecretName = errors.New(`a secret needs a fixed name; write Secrets.Name, or choose it by parameters alone, as in Secrets[Params.Shop + "Password"]`)

func inspect(tree *parser.Tree, scope Scope) (uses, error) {
	in := &inspector{scope: scope, err: readSecretParams(&tree.Node, scope.Params)}
	ast.Walk(&tree.Node, in)
	if in.err == nil && in.bareSecrets > 0 {
		in.err = errSecretName
	}
	return in.uses, in.err
}

func (in *inspector) Visit(node *ast.Node) {
	switch n := (*node).(type) {
	case *ast.IdentifierNode:
		switch n.Value {
		case "Secrets":
			in.bareSecrets++
		case "File":
			in.file, in.varying = true, true
		case "Run", "Input", "Row", "Schema", "Titles", "Footer":
			in.varying = true
		}
	case *ast.BuiltinNode:
		in.varying = in.varying || n.Name == "now"
	case *ast.MemberNode:
		if variable, name := field(n); variable == "Secrets" && name == nil && in.err == nil {
			in.err = in.fixSecretName(n)
		}
		if variable, name := field(n); name != nil && !n.Method {
			in.err = cmp.Or(in.err, in.member(variable, name.Value))
		}
	case *ast.CallNode:
		in.err = cmp.Or(in.err, checkCall(n))
	}
}

// fixSecretName puts the name that parameters give into Secrets[...], so that the secret is checked
// and redacted like one that is named outright.
func (in *inspector) fixSecretName(secret *ast.MemberNode) error {
	tree := &parser.Tree{Node: secret.Property}
	if uses, err := inspect(tree, in.scope); err != nil || uses.varying || len(uses.secrets) > 0 {
		return errSecretName
	}
	program, err := compileTree(tree, in.scope, nil)
	if err != nil {
		return fmt.Errorf("%w; %w", err, errSecretName)
	}
	result, err := program.Eval(&Env{Params: in.scope.Params})
	name, _ := result.(string)
	if err == nil && name == "" {
		err = errors.New("the name of the secret comes out empty, or is no text; give the parameter a value")
	}
	ast.Patch(&secret.Property, &ast.StringNode{Value: name})
	return err
}

// field takes apart Variable.Name and Variable["Name"]. The name is nil for any other node.
func field(node ast.Node) (variable string, name *ast.StringNode) {
	if member, ok := node.(*ast.MemberNode); ok {
		if id, ok := member.Node.(*ast.IdentifierNode); ok {
			name, _ = member.Property.(*ast.StringNode)
			return id.Value, name
		}
	}
	return "", nil
}

func (in *inspector) member(variable, name string) error {
	switch variable {
	case "Secrets":
		in.bareSecrets--
		if !slices.Contains(in.secrets, name) {
			in.secrets = append(in.secrets, name)
		}
	case "Params":
		if _, ok := paramName(in.scope.Params, name); ok {
			return nil
		}
		known := ""
		if len(in.scope.Params) > 0 {
			known = ", or use one of " + strings.Join(slices.Sorted(maps.Keys(in.scope.Params)), ", ")
		}
		return fmt.Errorf("unknown parameter %s; add it to the flow's Params%s", name, known)
	case "Run":
		return checkField(variable, name, Run{})
	case "File":
		return checkField(variable, name, pins.FileInfo{})
	case "Input":
		return checkField(variable, name, in.scope.Input)
	}
	return nil
}

func paramName(params map[string]any, name string) (string, bool) {
	if _, ok := params[name]; ok {
		return name, true
	}
	for declared := range params {
		if strings.EqualFold(declared, name) {
			return declared, true
		}
	}
	return name, false
}

func checkField(variable, name string, value any) error {
	v := reflect.Indirect(reflect.ValueOf(value))
	if v.Kind() != reflect.Struct {
		return nil
	}
	switch known := Fields(value); {
	case slices.Contains(known, name):
		return nil
	case len(known) == 0:
		return fmt.Errorf("unknown field %s.%s; here %[1]s is %[3]s, which has no fields", variable, name, v.Type().Name())
	default:
		return fmt.Errorf("unknown field %s.%s; use one of %s", variable, name, strings.Join(known, ", "))
	}
}

// checkCall allows only the methods of times and durations, none of which has an effect.
// The language's own functions are not call nodes.
func checkCall(call *ast.CallNode) error {
	switch callee := call.Callee.(type) {
	case *ast.IdentifierNode:
		return fmt.Errorf("unknown function %s; use one of expr-lang's, such as upper, trim, replace, int or now", callee.Value)
	case *ast.MemberNode:
		if name, ok := callee.Property.(*ast.StringNode); ok {
			_, ofTime := reflect.TypeFor[time.Time]().MethodByName(name.Value)
			_, ofDuration := reflect.TypeFor[time.Duration]().MethodByName(name.Value)
			if ofTime || ofDuration {
				return nil
			}
			return fmt.Errorf("unknown method %s; %w", name.Value, errNoMethods)
		}
	}
	return errNoMethods
}

var errNoMethods = errors.New("only times and durations have methods; for other values use a function, as in upper(File.FileName)")

// respeller lets Params.region find Region, as keys in a flow file ignore letter case.
type respeller struct{ params map[string]any }

func (r respeller) Visit(node *ast.Node) {
	if variable, name := field(*node); variable == "Params" && name != nil {
		name.Value, _ = paramName(r.params, name.Value)
	}
}
