package engine

import (
	"cmp"
	"encoding"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/flowrun/flowrun/engine/host"
	"github.com/flowrun/flowrun/expr"
	"github.com/flowrun/flowrun/store"
)

// Dropdown is an integer setting whose values have names. Flows give the name or the number.
type Dropdown interface {
	// Choices names the values, from number 1.
	Choices() []string
}

// SettingType says what a setting holds.
type SettingType string

// The types of setting.
const (
	TypeText       SettingType = "text"
	TypeBoolean    SettingType = "boolean"
	TypeInteger    SettingType = "integer"
	TypeNumber     SettingType = "number"
	TypeDuration   SettingType = "duration"
	TypeTemplate   SettingType = "template"
	TypeChoice     SettingType = "choice"
	TypeConnection SettingType = "connection" // the name of a group under Connections
	TypeRow        SettingType = "row expression"
	TypeCondition  SettingType = "row condition"
	TypeList       SettingType = "list"   // of Item; a single item stands for a list of one
	TypeMap        SettingType = "map"    // from names to Item
	TypeObject     SettingType = "object" // of Fields
)

// Setting describes one setting of a node, as its field and tags declare it.
type Setting struct {
	Name     string `json:",omitempty"`
	Type     SettingType
	Doc      string    `json:",omitempty"`
	Default  string    `json:",omitempty"`
	Group    string    `json:",omitempty"`
	Required bool      `json:",omitempty"`
	Secret   bool      `json:",omitempty"`
	Min      *float64  `json:",omitempty"`
	Max      *float64  `json:",omitempty"`
	For      []string  `json:",omitempty"` // the protocols to which it applies; empty for all
	Choices  []string  `json:",omitempty"`
	Outlets  bool      `json:",omitempty"` // each of its names is an outlet
	Item     *Setting  `json:",omitempty"`
	Fields   []Setting `json:",omitempty"`
	FormHints

	index []int
	fixed bool
	// numbered says that the template may have %SEQUENCE%.
	numbered bool
	goType   reflect.Type
}

// declaration is what a struct declares.
type declaration struct {
	settings []Setting
	outlets  []host.Pin
}

func declare(t reflect.Type) *declaration {
	d := &declaration{}
	d.addFields(t, nil, "")
	return d
}

func (d *declaration) addFields(t reflect.Type, prefix []int, group string) {
	for field := range t.Fields() {
		index := slices.Concat(prefix, field.Index)
		switch tag := field.Tag.Get; {
		case !field.IsExported() && !field.Anonymous:
		case !field.Anonymous && reflect.PointerTo(field.Type).Implements(outletFieldType):
			pin := reflect.New(field.Type).Interface().(outletField).describe()
			pin.Name, pin.Field, pin.Doc = field.Name, index, cmp.Or(tag("doc"), pin.Doc)
			d.outlets = append(d.outlets, pin)
		case field.Anonymous && field.Type.Kind() == reflect.Struct:
			d.addFields(field.Type, index, cmp.Or(tag("group"), group))
		default:
			s := describe(field.Type)
			s.Name, s.index, s.Group = cmp.Or(tag("name"), field.Name), index, group
			s.Doc, s.Default = cmp.Or(tag("doc"), s.Doc), tag("default")
			s.Required, s.Secret = tag("required") == "true", tag("secret") == "true"
			s.fixed, s.goType = tag("fixed") == "true", field.Type
			s.numbered = tag("numbered") == "true"
			s.FormHints = formHints(field)
			s.Min, s.Max = bound(tag("min")), bound(tag("max"))
			if tag("condition") == "true" {
				s.Type = TypeCondition
			}
			if tag("for") != "" {
				s.For = append(strings.Split(tag("for"), ","), store.AddedProtocolsWith(s.Name)...)
			}
			d.settings = append(d.settings, s)
		}
	}
}

func bound(tag string) *float64 {
	if number, err := strconv.ParseFloat(tag, 64); err == nil {
		return &number
	}
	return nil
}

// describe tells a setting's type from its Go type. It panics on one that cannot be a setting.
func describe(t reflect.Type) Setting {
	if t.Kind() == reflect.Pointer {
		return describe(t.Elem())
	}
	switch zero := reflect.New(t).Interface().(type) {
	case *time.Duration:
		return Setting{Type: TypeDuration}
	case *expr.Template:
		return Setting{Type: TypeTemplate}
	case *Connection:
		return Setting{Type: TypeConnection}
	case *RowExpression, *Aggregate:
		return Setting{Type: TypeRow}
	case *RowExpressions, *Aggregates:
		return Setting{Type: TypeMap, Item: &Setting{Type: TypeRow}}
	case *Routes:
		return Setting{Type: TypeMap, Item: &Setting{Type: TypeCondition}, Outlets: true}
	case *BatchMode:
		return Setting{Type: TypeChoice, Choices: zero.Choices(), Doc: batchModeDoc}
	case *BatchScope:
		return Setting{Type: TypeText, Doc: batchScopeDoc}
	case Dropdown:
		return Setting{Type: TypeChoice, Choices: zero.Choices()}
	case encoding.TextUnmarshaler:
		return Setting{Type: TypeText}
	}
	switch t.Kind() {
	case reflect.String:
		return Setting{Type: TypeText}
	case reflect.Bool:
		return Setting{Type: TypeBoolean}
	case reflect.Int, reflect.Int64:
		return Setting{Type: TypeInteger}
	case reflect.Float64:
		return Setting{Type: TypeNumber}
	case reflect.Slice:
		return Setting{Type: TypeList, Item: new(describe(t.Elem()))}
	case reflect.Map:
		return Setting{Type: TypeMap, Item: new(describe(t.Elem()))}
	case reflect.Struct:
		return Setting{Type: TypeObject, Fields: declare(t).settings}
	}
	panic(fmt.Sprintf("engine: a setting cannot have the type %s; unexport the field if it is no setting", t))
}

// expected says, for a message, what a flow has to give.
func (s *Setting) expected() string {
	switch s.Type {
	case TypeBoolean:
		return "true or false"
	case TypeInteger:
		return "a whole number"
	case TypeNumber:
		return "a number"
	case TypeDuration:
		return `a duration with its unit, such as "30s", "5m" or "1h30m"`
	case TypeChoice:
		return "one of " + strings.Join(s.Choices, ", ") + fmt.Sprintf(", or its number from 1 to %d", len(s.Choices))
	case TypeMap, TypeObject:
		return "an object in { }"
	}
	return "text"
}

func settingName(s Setting) string { return s.Name }
