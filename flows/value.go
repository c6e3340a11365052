package flows

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Pos is a place in a flow file. Both numbers start at 1, and columns count characters.
type Pos struct {
	Line, Column int
	// File is empty unless the place is in a folder's [SharedFile].
	File string `json:"-"`
}

// Kind is the JSON type of a Value.
type Kind int

// The kinds of Value.
const (
	Null Kind = iota
	Bool
	Number
	String
	List
	Object
)

// String names the kind in words that fit a message, such as "a list".
func (k Kind) String() string {
	return [...]string{"null", "true or false", "a number", "text", "a list", "an object"}[k]
}

// Value is a JSON value that knows where it stands.
type Value struct {
	Pos     Pos
	Kind    Kind
	Text    string   // a string's content, a number as written, "true" or "false"
	Items   []*Value // of a List
	Members []Member // of an Object, in the order written
}

// Member is one key of an object, with its value.
type Member struct {
	Key   string
	Pos   Pos // of the key
	Value *Value
}

// Get returns the member with the given key, in any letter case, or nil. v may be nil.
func (v *Value) Get(key string) *Member {
	if v == nil {
		return nil
	}
	for i := range v.Members {
		if strings.EqualFold(v.Members[i].Key, key) {
			return &v.Members[i]
		}
	}
	return nil
}

// Any returns the value as nil, a bool, an int, a float64, a string, a []any or a map[string]any.
func (v *Value) Any() any {
	if v == nil {
		return nil
	}
	switch v.Kind {
	case Bool:
		return v.Text == "true"
	case Number:
		if n, err := strconv.Atoi(v.Text); err == nil {
			return n
		}
		f, _ := strconv.ParseFloat(v.Text, 64) // Parse refuses numbers that are out of range.
		return f
	case String:
		return v.Text
	case List:
		items := make([]any, len(v.Items))
		for i, item := range v.Items {
			items[i] = item.Any()
		}
		return items
	case Object:
		members := make(map[string]any, len(v.Members))
		for _, m := range v.Members {
			members[m.Key] = m.Value.Any()
		}
		return members
	}
	return nil
}

// ValueOf turns Go data, such as the result of an expression, into a Value that stands at the given
// place. A time becomes RFC 3339 text, and a duration text such as "1m30s".
func ValueOf(data any, at Pos) (*Value, error) { return valueOf(data, at, 0) }

func valueOf(data any, at Pos, depth int) (*Value, error) {
	if depth > MaxNesting {
		return nil, fmt.Errorf("the value is nested more than %d levels deep", MaxNesting)
	}
	leaf := func(kind Kind, text string) (*Value, error) { return &Value{Pos: at, Kind: kind, Text: text}, nil }
	switch data := data.(type) {
	case nil:
		return leaf(Null, "")
	case time.Time:
		return leaf(String, data.Format(time.RFC3339Nano))
	case time.Duration:
		return leaf(String, data.String())
	}
	switch v := reflect.ValueOf(data); {
	case v.Kind() == reflect.String:
		return leaf(String, v.String())
	case v.Kind() == reflect.Bool:
		return leaf(Bool, strconv.FormatBool(v.Bool()))
	case v.CanInt():
		return leaf(Number, strconv.FormatInt(v.Int(), 10))
	case v.CanUint():
		return leaf(Number, strconv.FormatUint(v.Uint(), 10))
	case v.CanFloat():
		if f := v.Float(); math.IsNaN(f) || math.IsInf(f, 0) {
			return nil, fmt.Errorf("the value is %v, which is no usable number; check for a division by zero", f)
		}
		return leaf(Number, strconv.FormatFloat(v.Float(), 'f', -1, v.Type().Bits()))
	case v.Kind() == reflect.Slice, v.Kind() == reflect.Array:
		return listOf(v, at, depth)
	case v.Kind() == reflect.Map:
		return objectOf(v, at, depth)
	}
	return nil, fmt.Errorf("a setting cannot hold a whole %s; pick one of its fields", strings.TrimPrefix(fmt.Sprintf("%T", data), "*pins."))
}

func listOf(v reflect.Value, at Pos, depth int) (*Value, error) {
	list := &Value{Pos: at, Kind: List}
	for i := range v.Len() {
		item, err := valueOf(v.Index(i).Interface(), at, depth+1)
		if err != nil {
			return nil, err
		}
		list.Items = append(list.Items, item)
	}
	return list, nil
}

func objectOf(v reflect.Value, at Pos, depth int) (*Value, error) {
	object := &Value{Pos: at, Kind: Object}
	for entries := v.MapRange(); entries.Next(); {
		value, err := valueOf(entries.Value().Interface(), at, depth+1)
		if err != nil {
			return nil, err
		}
		object.Members = append(object.Members, Member{fmt.Sprint(entries.Key().Interface()), at, value})
	}
	slices.SortFunc(object.Members, func(a, b Member) int { return strings.Compare(a.Key, b.Key) })
	return object, nil
}
