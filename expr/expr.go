// Package expr holds what makes a setting's value vary: "=" expressions, name templates, and
// secrets with their redaction.
package expr

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	lang "github.com/expr-lang/expr"
	"github.com/expr-lang/expr/checker"
	"github.com/expr-lang/expr/compiler"
	"github.com/expr-lang/expr/conf"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"
	"github.com/expr-lang/expr/types"
	"github.com/expr-lang/expr/vm"

	"github.com/flowrun/flowrun/pins"
)

// Run is what an expression knows of the run so far.
type Run struct {
	ID                 string `expr:"Id"`
	Start              time.Time
	Files, Bytes, Rows int64
}

// Env is everything that an expression can see.
type Env struct {
	Secrets map[string]string // under the names that [Program.Secrets] gives
	Params  map[string]any
	Run     Run
	Input   any
	File    *pins.FileInfo

	// SideBySide lets a row expression use several cores. It may be nil.
	SideBySide SideBySide
}

// Scope says what an expression's Env will hold.
type Scope struct {
	Params map[string]any
	Input  pins.Value // a zero value of the arriving type; nil when several types may arrive
	Now    time.Time  // what now() gives; zero for the real time
}

// IsExpression returns the source of a setting that starts with "=". For any other setting it
// returns the literal text, in which a leading "==" stands for "=".
func IsExpression(s string) (source string, ok bool) {
	source, ok = strings.CutPrefix(s, "=")
	return source, ok && !strings.HasPrefix(source, "=")
}

// Program is a compiled expression.
type Program struct {
	uses
	code    *vm.Program
	machine vm.VM
	vars    map[string]any
}

// Compile checks an expression's syntax, names and types. Its errors take one line.
func Compile(source string, scope Scope) (*Program, error) {
	tree, err := parser.Parse(source)
	if err != nil {
		return nil, compileError(err)
	}
	uses, err := inspect(tree, scope)
	if err != nil {
		return nil, err
	}
	program, err := compileTree(tree, scope, nil)
	if err == nil {
		program.uses = uses
	}
	return program, err
}

// compileTree compiles a tree that may also use the given variables, of any type.
func compileTree(tree *parser.Tree, scope Scope, variables []string) (*Program, error) {
	known := scope.types()
	for _, name := range variables {
		known[name] = types.Any
	}
	config := conf.CreateNew()
	for _, option := range append(stopClock(scope.Now),
		lang.Env(known),
		lang.DisableBuiltin("$env"), // it would hand over Secrets as a whole
		lang.Function(compareName, compare, new(func(string, any, any) bool)),
		lang.Function(receiverName, checkReceiver),
		lang.Patch(respeller{scope.Params}),
		lang.Patch(guard{}),
	) {
		option(config)
	}
	if _, err := new(checker.Checker).PatchAndCheck(tree, config); err != nil {
		return nil, compileError(err)
	}
	code, err := compiler.Compile(tree, config)
	if err != nil {
		return nil, compileError(err)
	}
	return &Program{code: code, vars: map[string]any{}}, nil
}

func (s Scope) types() types.Map {
	params := types.Map{}
	for name, value := range s.Params {
		params[name] = typeOf(value)
	}
	return types.Map{
		"Secrets": types.TypeOf(map[string]string{}),
		"Params":  params,
		"Run":     types.TypeOf(&Run{}),
		"Input":   typeOf(s.Input),
		"File":    types.TypeOf(&pins.FileInfo{}),
	}
}

func typeOf(value any) types.Type {
	// The library's compiler panics on a field of a struct that is declared by value.
	if value == nil || reflect.TypeOf(value).Kind() == reflect.Struct {
		return types.Any
	}
	return types.TypeOf(value)
}

// Secrets returns the names of the secrets that the expression reads, as its source spells them.
func (u uses) Secrets() []string { return slices.Clone(u.secrets) }

// Static reports whether the result depends on Secrets and Params alone, and so never changes.
func (u uses) Static() bool { return !u.varying }

// UsesFile reports whether the expression needs a source file.
func (u uses) UsesFile() bool { return u.file }

// Type returns the type of the result, or nil when only evaluation will tell.
func (p *Program) Type() reflect.Type {
	if t := p.code.Node().Type(); t != nil && t.Kind() != reflect.Interface {
		return t
	}
	return nil
}

// Eval computes the result. It is not safe for concurrent use.
func (p *Program) Eval(env *Env) (any, error) {
	if p.uses.file && env.File == nil {
		return nil, errors.New("the expression uses File, but there is no file here; use it only behind a source's Output pin")
	}
	for _, name := range p.uses.secrets {
		if _, ok := env.Secrets[name]; !ok {
			return nil, missingSecret(name)
		}
	}
	p.vars["Secrets"], p.vars["Params"], p.vars["Run"] = env.Secrets, env.Params, &env.Run
	p.vars["Input"], p.vars["File"] = env.Input, env.File
	result, err := p.machine.Run(p.code, p.vars)
	if err != nil {
		var redactor Redactor // messages quote their operands
		for _, name := range p.uses.secrets {
			redactor.Add(env.Secrets[name])
		}
		return nil, errors.New(oneLine(redactor.String(cause(err))))
	}
	return result, nil
}

// compileError drops the library's picture of the source, and adds a remedy.
func compileError(err error) error {
	message := oneLine(cause(err))
	remedy := ""
	switch {
	case strings.Contains(message, "mismatched types"):
		remedy = "; convert one side with string(), int() or float()"
	case strings.HasPrefix(message, "unknown name Row"):
		remedy = "; only the conditions and the Set of record nodes have a Row"
	case strings.HasPrefix(message, "unknown name"):
		remedy = "; an expression knows Secrets, Params, Run, Input and File, and text goes in quotes: 'text'; a record node's column is Row.name"
	case strings.HasPrefix(message, "unexpected token EOF"):
		return errors.New("the expression is incomplete; finish it, or write == for text that starts with =")
	case strings.HasPrefix(message, `unexpected token Operator("=")`):
		remedy = "; compare with =="
	case strings.HasPrefix(message, "unexpected token"), strings.HasPrefix(message, "unrecognized character"):
		remedy = "; text goes in quotes and is joined with +, and == starts a value that is no expression"
	case strings.HasPrefix(message, "literal not terminated"):
		remedy = "; add the closing quote"
	}
	if located, ok := errors.AsType[*file.Error](err); ok {
		message += fmt.Sprintf(" (at character %d of the expression)", located.From+1)
	}
	return errors.New(message + remedy)
}

func cause(err error) string {
	if located, ok := errors.AsType[*file.Error](err); ok {
		return located.Message
	}
	return err.Error()
}

func oneLine(s string) string { return strings.Join(strings.Fields(s), " ") }
