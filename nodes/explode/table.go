package explode

import (
	"fmt"
	"slices"
	"strings"

	"github.com/flowrun/flowrun/formats/json"
	"github.com/flowrun/flowrun/pins"
)

const maxFields = 10_000

var errManyFields = fmt.Errorf("brings the elements to more than %d different fields, which is the limit; pick the ones that you need with a Map node", maxFields)

// table is the columns that the rows of one schema have shown so far.
type table struct {
	from *pins.Schema
	list int // the position of the list among its columns

	fields   []field
	byKey    map[fieldKey]int
	elements int
	columns  []int // what place returned last
}

type fieldKey struct {
	name     string
	isMember bool // else it is the element itself
}

type field struct {
	fieldKey
	valueType pins.Type
	lastSeen  int // the last element that had it
}

// width returns how many columns the exploded rows have. A block cannot have rows without any.
func (t *table) width() int { return max(len(t.from.Columns)-1+len(t.fields), 1) }

// place returns the column of each of an element's fields, and adds the columns that are new.
func (t *table) place(element []json.Field) ([]int, error) {
	t.elements++
	t.columns = t.columns[:0]
	for at := range element {
		value := &element[at]
		isMember := value.Key != nil
		// Most elements have the fields of the first one, in its order, which saves the lookup.
		if at >= len(t.fields) || t.fields[at].name != string(value.Key) || t.fields[at].isMember != isMember {
			at = t.find(fieldKey{string(value.Key), isMember})
		}
		f := &t.fields[at]
		switch {
		case at == maxFields:
			return nil, errManyFields
		case f.lastSeen == t.elements:
			return nil, fmt.Errorf("has the key %.80q twice; remove one", f.name)
		case f.valueType != value.Type:
			f.valueType = commonType(f.valueType, value.Type)
		}
		f.lastSeen = t.elements
		t.columns = append(t.columns, len(t.from.Columns)-1+at)
	}
	return t.columns, nil
}

func (t *table) find(key fieldKey) int {
	at, known := t.byKey[key]
	if !known {
		at = len(t.fields)
		t.byKey[key], t.fields = at, append(t.fields, field{fieldKey: key})
	}
	return at
}

// commonType returns the type of a column that has values of two different types.
func commonType(a, b pins.Type) pins.Type {
	switch low, high := min(a, b), max(a, b); {
	case low == pins.Null:
		return high
	case low == pins.Integer && high == pins.Decimal:
		return pins.Decimal
	}
	return pins.Text
}

// schema names the columns. Names differ by more than letter case, as tables need.
func (t *table) schema() *pins.Schema {
	schema, list := *t.from, t.from.Columns[t.list].Name
	schema.Sparse, schema.Columns = true, slices.Delete(slices.Clone(schema.Columns), t.list, t.list+1)
	taken := map[string]bool{}
	for _, column := range schema.Columns {
		taken[strings.ToLower(column.Name)] = true
	}
	var clashes []int
	for _, f := range t.fields {
		name := f.name
		if strings.TrimSpace(name) == "" {
			name = list
		}
		if taken[strings.ToLower(name)] {
			clashes = append(clashes, len(schema.Columns))
		}
		taken[strings.ToLower(name)] = true
		schema.Columns = append(schema.Columns, pins.Column{Name: name, Type: f.valueType})
	}
	for _, at := range clashes {
		prefixed := list + "_" + schema.Columns[at].Name
		name := prefixed
		for suffix := 2; taken[strings.ToLower(name)]; suffix++ {
			name = fmt.Sprint(prefixed, "_", suffix)
		}
		schema.Columns[at].Name, taken[strings.ToLower(name)] = name, true
	}
	if len(schema.Columns) == 0 {
		schema.Columns = []pins.Column{{Name: list}}
	}
	return &schema
}
