package engine

import (
	"fmt"
	"reflect"
	"strings"

	"github.com/flowrun/flowrun/expr"
	"github.com/flowrun/flowrun/flows"
)

// decoder fills a node's fields from its settings. It runs once at load, where it compiles every
// expression and evaluates the constant ones, and before each call for the settings that vary.
type decoder struct {
	node   *node
	report func(at flows.Pos, setting, message string)
	// env is what expressions see in a call. It is nil at load.
	env *expr.Env
	// unresolved is set when an expression could not be evaluated yet, and unknown lists such settings.
	unresolved bool
	unknown    []string
	// computed is the source of the expression whose result is being decoded.
	computed string
	// secretUses counts how often an expression has read a secret.
	secretUses int
}

// object decodes an object's members into the struct target, whose settings are fields.
func (d *decoder) object(fields []Setting, object *flows.Value, target reflect.Value, prefix string) {
	members := object.Members
	if _, ok := target.Addr().Interface().(locator); ok {
		members = d.withConnection(object, prefix)
	}
	for _, m := range members {
		if find(fields, m.Key, settingName).Name == "" {
			message := flows.Unknown("setting", m.Key, names(fields, settingName))
			if hasRemedy := strings.Contains(message, ";"); !hasRemedy && d.node.source.Type != "" {
				message += "; `flowrun nodes " + d.node.kind.Name + "` lists the settings"
			}
			d.report(m.Pos, prefix+m.Key, message)
		}
	}
	given := &flows.Value{Members: members}
	for i := range fields {
		s := &fields[i]
		f := field{setting: s, name: prefix + s.Name, target: target.FieldByIndex(s.index)}
		if m := given.Get(s.Name); m != nil && m.Value.Kind != flows.Null {
			f.value = m.Value
		} else if s.Required {
			d.report(object.Pos, f.name, "this setting is required. "+s.Doc)
		}
		outer, secretUses := d.unresolved, d.secretUses
		d.unresolved = false
		d.field(f)
		if d.env == nil {
			d.node.noteSetting(f, d.unresolved, prefix == "")
		}
		if d.env == nil && prefix == "" && d.secretUses > secretUses && !d.unresolved {
			d.node.fromSecrets = append(d.node.fromSecrets, f)
		}
		if d.unresolved {
			d.unknown = append(d.unknown, f.name)
		}
		d.unresolved = d.unresolved || outer
	}
	if to, ok := target.Addr().Interface().(*Destination); ok {
		if err := to.split(); err != nil {
			d.report(object.Pos, prefix+"RemotePath", err.Error())
		}
	}
	if at, ok := target.Addr().Interface().(locator); ok {
		d.locate(at.location(), given, prefix)
	}
}

// field is a setting with its value in the flow, which is nil if none is given, and its Go field.
type field struct {
	setting *Setting
	name    string
	value   *flows.Value
	target  reflect.Value
}

func (d *decoder) field(f field) {
	f.target.SetZero()
	if f.setting.Default != "" {
		if err := setScalar(f.setting, f.setting.Default, f.target); err != nil {
			panic(fmt.Sprintf("engine: the default of %s.%s: %v", d.node.kind.Name, f.name, err))
		}
	}
	if f.value != nil {
		d.value(f.setting, f.name, f.value, f.target)
	}
}

func (d *decoder) value(s *Setting, name string, v *flows.Value, target reflect.Value) {
	if d.rowSetting(s, name, v, target) {
		return
	}
	text := v.Text
	if v.Kind == flows.String && d.computed == "" {
		var isExpression bool
		text, isExpression = expr.IsExpression(v.Text)
		if isExpression {
			d.expression(s, name, v, text, target)
			return
		}
	}
	switch {
	case v.Kind == flows.Null:
	case s.Type == TypeList:
		d.list(s, name, v, target)
	case (s.Type == TypeMap || s.Type == TypeObject) != (v.Kind == flows.Object), v.Kind == flows.List:
		d.report(v.Pos, name, fmt.Sprintf("this is %s; give %s", v.Kind, s.expected()))
	case s.Type == TypeMap:
		target.Set(reflect.MakeMap(target.Type()))
		item := *s.Item
		for _, m := range v.Members {
			item.Secret = s.Secret && d.isSecretEntry(m)
			element := reflect.New(target.Type().Elem()).Elem()
			d.value(&item, name+"."+m.Key, m.Value, element)
			target.SetMapIndex(reflect.ValueOf(m.Key), element)
		}
	case s.Type == TypeObject:
		d.object(s.Fields, v, allocated(target), name+".")
	case s.Type == TypeConnection:
		d.connection(target.Addr().Interface().(*Connection), text, v.Pos, name)
	case s.Type == TypeTemplate && d.computed != "" && d.env != nil:
		allocated(target).Set(reflect.ValueOf(expr.ResultTemplate(text, d.computed)))
	default:
		err := setScalar(s, text, target)
		if s.Secret {
			d.hide(text, target)
		}
		if err != nil {
			d.report(v.Pos, name, err.Error())
		} else if s.Required && text == "" {
			d.report(v.Pos, name, "this setting cannot be empty. "+s.Doc)
		}
	}
	if template, ok := target.Addr().Interface().(*expr.Template); ok && template.IsNumbered() && !s.numbered {
		d.report(v.Pos, name, errNotNumbered.Error())
	}
}

// list decodes a list, for which a single value may stand. Where there are several entries, a problem says
// which one it is in, since a form has no line numbers.
func (d *decoder) list(s *Setting, name string, v *flows.Value, target reflect.Value) {
	items := v.Items
	if v.Kind != flows.List {
		items = []*flows.Value{v}
	}
	target.Set(reflect.MakeSlice(target.Type(), len(items), len(items)))
	report := d.report
	defer func() { d.report = report }()
	for i, item := range items {
		if len(items) > 1 {
			d.report = func(at flows.Pos, setting, message string) {
				report(at, setting, fmt.Sprintf("in entry %d, %s", i+1, message))
			}
		}
		d.value(s.Item, name, item, target.Index(i))
	}
}
