package encode

import (
	"fmt"
	"slices"
	"strings"

	"github.com/flowrun/flowrun/pins"
)

// MatchColumns finds a header's columns in a schema: by exact name, and then ignoring letter case.
// It returns the place of each, or -1, and which of the schema's columns were found.
func MatchColumns(header []pins.Column, schema *pins.Schema) (sources []int, placed []bool) {
	sources = slices.Repeat([]int{-1}, len(header))
	placed = make([]bool, len(schema.Columns))
	for _, form := range []func(string) string{func(name string) string { return name }, strings.ToLower} {
		free := map[string]int{}
		for at, column := range header {
			if sources[at] < 0 {
				free[form(column.Name)] = at
			}
		}
		for i, column := range schema.Columns {
			if at, ok := free[form(column.Name)]; ok && !placed[i] && sources[at] < 0 {
				sources[at], placed[i] = i, true
			}
		}
	}
	return sources, placed
}

// SecondSchema is the error of a format whose files have one table.
func SecondSchema(format, first, second string) error {
	return fmt.Errorf("a %s file holds one schema, but both %q and %q came; put %%SCHEMA%% in the file's name to give each its own file", format, first, second)
}
