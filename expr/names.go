package expr

import (
	"cmp"
	"reflect"
	"slices"

	"github.com/expr-lang/expr/builtin"
)

// Functions lists the functions that expressions can call.
func Functions() []string { return slices.Sorted(slices.Values(builtin.Names)) }

// Fields lists the fields that expressions can name in a value, which may be a pointer.
func Fields(value any) (names []string) {
	v := reflect.Indirect(reflect.ValueOf(value))
	for _, f := range reflect.VisibleFields(v.Type()) {
		if tag := f.Tag.Get("expr"); f.IsExported() && tag != "-" {
			names = append(names, cmp.Or(tag, f.Name))
		}
	}
	return names
}
