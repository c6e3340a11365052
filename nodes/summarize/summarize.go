// Package summarize is the Summarize node.
package summarize

import (
	"strings"

	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/nodes/kit/rows"
	"github.com/flowrun/flowrun/pins"
)

// Type declares the node.
var Type = engine.Consumer("Summarize", `Gives one row of totals for each group of a batch's rows.
The groups come in the order of By, as from Sort. Sums are exact, in decimals. What does not fit in memory waits on disk.`, (*node).begin)

type node struct {
	Output engine.Output[*pins.Records] `doc:"A row for each group, when the batch ends: the columns of By, and then those of Set."`

	By         []string          `fixed:"true" columns:"Input" doc:"The columns in which the rows of a group are equal. Without it, the whole batch gives one row, even if it has none."`
	Set        engine.Aggregates `required:"true" doc:"Each column to compute, with its expression, such as sum(Row.qty * Row.price). Row is used inside count, sum, min, max, mean, first and last, which pass over empty values."`
	BatchScope engine.BatchScope
}

func (n *node) Check(c *engine.Checker) {
	if c.Given("Set") && len(n.Set) == 0 {
		c.Errorf("Set", "give a column to compute, such as n with the value count(), or use Distinct")
	}
	taken := map[string]bool{}
	claim := func(setting, name string) {
		folded := strings.ToLower(strings.TrimSpace(name))
		if folded == "" {
			c.Errorf(setting, "a column has no name; give it one")
		} else if taken[folded] {
			c.Errorf(setting, "two columns would have the name %s; remove one, or pick another name", name)
		}
		taken[folded] = true
	}
	for _, name := range n.By {
		claim("By", name)
	}
	for _, set := range n.Set {
		claim("Set", set.Name)
		if set.Given() && set.Program().UsesPassedOver() {
			c.Errorf("Set."+set.Name, "a group can span files, so it has no Titles or Footer; put the cell in a column with Map, and use first(Row.name)")
		}
	}
}

// Vet implements engine.Vetter. It tries each row by itself, since values of two groups need not be comparable.
func (n *node) Vet(c *engine.Call, _ engine.Sink[*pins.Records]) func(*pins.Records) error {
	return func(block *pins.Records) error {
		if _, err := n.bind(c, block); err != nil {
			return err
		}
		for i := range n.Set {
			set := &n.Set[i]
			tally := set.NewTally()
			for row := range block.Len() {
				tally.Reset()
				for term := range tally {
					if err := set.AddRow(tally, term, row); err != nil {
						return err
					}
				}
			}
		}
		return nil
	}
}

// bind binds the arguments of Set to a block, and returns where it has the columns of By.
func (n *node) bind(c *engine.Call, block *pins.Records) ([]int, error) {
	for _, set := range n.Set {
		for i := range set.Arguments() {
			if err := set.Arguments()[i].Bind(c, block); err != nil {
				return nil, err
			}
		}
	}
	return rows.Columns(c, block, "By", n.By)
}

// outputSchema returns the schema that the bound block calls for, made to fit that of the blocks before it too.
func (n *node) outputSchema(before *pins.Schema, block *pins.Records, by []int) *pins.Schema {
	schema := &pins.Schema{Name: block.Schema.Name}
	for i, name := range n.By {
		column := pins.Column{Name: name}
		if by[i] >= 0 {
			column = block.Schema.Columns[by[i]]
		}
		schema.Columns = append(schema.Columns, column)
	}
	for _, set := range n.Set {
		schema.Columns = append(schema.Columns, pins.Column{Name: set.Name, Type: set.Program().Type()})
	}
	if before == nil {
		return schema
	}
	for i, column := range schema.Columns {
		switch kind := &before.Columns[i].Type; {
		case *kind == column.Type:
		case min(*kind, column.Type) == pins.Integer && max(*kind, column.Type) == pins.Decimal:
			*kind = pins.Decimal
		default:
			*kind = pins.Null
		}
	}
	return before
}
