package mapper

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/expr"
	"github.com/flowrun/flowrun/pins"
)

// layout is what the settings make of one schema.
type layout struct {
	schema  *pins.Schema
	sources []source // for each of its columns

	// What it was made from. Settings that are expressions may change.
	from   *pins.Schema
	rename map[string]string
	drop   []string
}

// source is where a column's cells come from: an expression, or else a column that arrives.
type source struct {
	set    *engine.RowExpression
	column int
}

func (l *layout) fits(n *node, block *pins.Records) bool {
	return l != nil && l.from == block.Schema && maps.Equal(l.rename, n.Rename) && slices.Equal(l.drop, n.Drop)
}

func (n *node) newLayout(c *engine.Call, block *pins.Records) (*layout, error) {
	l := &layout{schema: &pins.Schema{Name: block.Schema.Name, Sparse: block.Schema.Sparse, PassedOver: block.Schema.PassedOver}, from: block.Schema, rename: n.Rename, drop: n.Drop}
	if len(block.Schema.Columns) == 0 && (block.Len() == 0 || len(n.Set) == 0) { // an empty file, whose columns nobody knows
		return l, nil
	}
	columns, sources := n.withSet(block.Schema.Columns)
	before := new(pins.View(&pins.Schema{Name: block.Schema.Name, Columns: slices.Clone(columns)}, nil, nil))
	for _, old := range slices.Sorted(maps.Keys(n.Rename)) {
		switch i, err := c.Column(before, old); {
		case i >= 0:
			columns[i].Name = n.Rename[old]
		case block.MayLackColumns():
			l.from = nil // a later block, with rows, is checked again
		default:
			return nil, fmt.Errorf("Rename: %w", err)
		}
	}
	dropped := map[int]bool{}
	for _, name := range n.Drop {
		switch i, err := c.Column(before, name); {
		case i >= 0:
			dropped[i] = true
		case block.MayLackColumns():
			l.from = nil
		default:
			return nil, fmt.Errorf("Drop: %w", err)
		}
	}
	taken := map[string]bool{}
	for i, column := range columns {
		if dropped[i] {
			continue
		}
		if taken[column.Name] {
			return nil, pins.BadFile(fmt.Errorf("Rename would give two columns the name %s; pick another name, or drop one of them", column.Name))
		}
		taken[column.Name] = true
		l.schema.Columns, l.sources = append(l.schema.Columns, column), append(l.sources, sources[i])
	}
	if len(l.sources) == 0 && !block.MayLackColumns() {
		return nil, pins.BadFile(errors.New("Drop leaves no column; keep at least one"))
	}
	return l, nil
}

func (n *node) withSet(arriving []pins.Column) ([]pins.Column, []source) {
	columns, sources := slices.Clone(arriving), make([]source, len(arriving))
	for i := range sources {
		sources[i].column = i
	}
	for i := range n.Set {
		set := &n.Set[i]
		column := pins.Column{Name: set.Name, Type: set.Type()}
		if at := expr.FindColumn(arriving, set.Name); at >= 0 {
			columns[at], sources[at].set = column, set
		} else {
			columns, sources = append(columns, column), append(sources, source{set: set})
		}
	}
	return columns, sources
}
