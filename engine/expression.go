package engine

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"time"

	"github.com/flowrun/flowrun/expr"
	"github.com/flowrun/flowrun/flows"
)

// expression decodes the result of an expression, if that can be had yet.
func (d *decoder) expression(s *Setting, name string, v *flows.Value, source string, target reflect.Value) {
	program, ready := d.compile(s, name, v, source)
	if !ready {
		d.unresolved = true
		return
	}
	d.secretUses += len(program.Secrets())
	result, err := program.Eval(cmp.Or(d.env, d.node.flow.constants()))
	var computed *flows.Value
	if err == nil {
		computed, err = flows.ValueOf(result, v.Pos)
	}
	if err == nil && computed.Kind == flows.Null && s.Required {
		err = errors.New("the expression gave nil, and this setting is required")
	}
	if err != nil {
		d.report(v.Pos, name, err.Error())
		return
	}
	if text, isText := result.(string); isText && program.Static() && len(program.Secrets()) > 0 && !s.showsWhole(text) {
		if redactor := &d.node.flow.redactor; redactor.String(text) == text {
			redactor.Add(text) // a secret in another form, such as Base64
		}
	}
	d.computed = source
	d.value(s, name, computed, target)
	d.computed = ""
}

// compile returns an expression's program, and whether it can be evaluated now.
func (d *decoder) compile(s *Setting, name string, v *flows.Value, source string) (*expr.Program, bool) {
	n := d.node
	program, known := n.programs[v]
	if known {
		return program, d.env != nil || program.Static()
	}
	program, err := expr.Compile(source, d.scope())
	if err == nil {
		err = s.accepts(program.Type())
	}
	if err != nil && s.Secret && !strings.Contains(source, "Secrets") { // the message might quote a password
		err = errors.New("this starts with = and is no valid expression; write =Secrets.Name, or == for a value that starts with =")
	}
	if err != nil {
		d.report(v.Pos, name, err.Error())
		return nil, false
	}
	n.programs[v] = program
	return program, d.require(program, s, name, v, source) && (d.env != nil || program.Static())
}

func (d *decoder) scope() expr.Scope {
	return expr.Scope{Params: d.node.flow.params, Input: d.node.inputSample(), Now: d.node.flow.sandbox.Now}
}

// needs is what a compiled expression depends on.
type needs interface {
	Secrets() []string
	UsesFile() bool
}

// require reports what an expression needs and the flow lacks. It returns whether its secrets were found.
func (d *decoder) require(program needs, s *Setting, name string, v *flows.Value, source string) bool {
	n := d.node
	n.flow.sources = append(n.flow.sources, source)
	found := true
	for _, secret := range program.Secrets() {
		found = n.flow.loadSecret(secret, s, flows.Problem{Pos: v.Pos, Node: n.id, Setting: name}) && found
	}
	if program.UsesFile() && !n.hasFile {
		d.report(v.Pos, name, "File is the current source file, and no file leads here; wire the node behind a source's Output")
	}
	return found
}

// accepts says why an expression whose result has the type t can never fit the setting.
func (s *Setting) accepts(t reflect.Type) error {
	if t == nil || t.Kind() == reflect.Interface || t.Kind() == reflect.String || s.Type == TypeList {
		return nil
	}
	number := t.ConvertibleTo(reflect.TypeFor[float64]())
	fits := t.Kind() != reflect.Slice && t.Kind() != reflect.Map
	switch s.Type {
	case TypeBoolean:
		fits = t.Kind() == reflect.Bool
	case TypeInteger, TypeNumber, TypeChoice:
		fits = number
	case TypeDuration:
		fits = t == reflect.TypeFor[time.Duration]()
	case TypeMap, TypeObject:
		fits = t.Kind() == reflect.Map
	}
	if !fits {
		return fmt.Errorf("the expression gives a value of the type %s; it has to give %s", t, s.expected())
	}
	return nil
}
