package parquet

import (
	"slices"
	"strings"

	"github.com/flowrun/flowrun/pins"
)

// Options are what gives all the files of a folder one schema. Readers take the types of a folder's
// first file, and convert the values of the others without a warning.
type Options struct {
	// DecimalScale is how many of a decimal's 38 digits follow the point.
	DecimalScale int
	// Types, if it is set, makes each column keep the type that it has in earlier files.
	Types TypeStore
}

// TypeStore keeps the types of columns, by their names in lower case, for each kind of row.
type TypeStore interface {
	// Load returns a map that the caller may change. It is empty for a new kind.
	Load(kind string) (map[string]ColumnType, error)
	Save(kind string, types map[string]ColumnType)
}

// kindOf names a kind of row. Files with different headers are different tables, and may use one
// name for different things, while the keys of JSON and XML come and go.
func kindOf(schema *pins.Schema) string {
	if schema.Sparse {
		return schema.Name
	}
	names := make([]string, len(schema.Columns))
	for i, column := range schema.Columns {
		names[i] = strings.ToLower(column.Name)
	}
	slices.Sort(names)
	return schema.Name + "\x00" + strings.Join(names, "\x00")
}

// chooseTypes returns the type of each column. With save, it stores those that values have settled for the first time.
func (o Options) chooseTypes(schema *pins.Schema, profiles []profile, save bool) (types []ColumnType, err error) {
	kind, known := kindOf(schema), map[string]ColumnType{}
	if o.Types != nil {
		if known, err = o.Types.Load(kind); err != nil {
			return nil, err
		}
	}
	before, twins := len(known), map[string]int{}
	for _, column := range schema.Columns {
		twins[strings.ToLower(column.Name)]++
	}
	for i, column := range schema.Columns {
		name := strings.ToLower(column.Name)
		if twins[name] > 1 {
			name = "\x00" + column.Name
		}
		chosen, err := profiles[i].choose(column, known[name], o.DecimalScale)
		if err != nil {
			return nil, err
		}
		if profiles[i].types != 0 {
			known[name] = chosen
		}
		types = append(types, chosen)
	}
	if save && o.Types != nil && len(known) > before {
		o.Types.Save(kind, known)
	}
	return types, nil
}
