package rows

import (
	"fmt"
	"slices"

	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/expr"
	"github.com/flowrun/flowrun/pins"
	"github.com/flowrun/flowrun/spill"
)

// Columns returns the positions of the columns that a setting names. They are -1 only in a block with no rows.
func Columns(c *engine.Call, block *pins.Records, setting string, names []string) ([]int, error) {
	positions := make([]int, len(names))
	for i, name := range names {
		var err error
		if positions[i], err = c.Column(block, name); err != nil && !block.MayLackColumns() {
			return nil, fmt.Errorf("%s: %w", setting, err)
		}
	}
	return positions, nil
}

// AppendKey appends bytes that are equal for rows that are equal in these columns; see [expr.AppendKey].
func AppendKey(out []byte, block *pins.Records, row int, columns []int) []byte {
	cells := block.Row(row)
	for _, column := range columns {
		out = expr.AppendKey(out, cells[column].Type(), cells[column].In(block.Data()))
	}
	return out
}

// FillKeys makes keys those of a block's rows.
func FillKeys(keys *spill.Keys, block *pins.Records, columns []int) {
	keys.Fill(block.Len(), func(out []byte, row int) []byte { return AppendKey(out, block, row, columns) })
}

// Rejects gathers the rows that a node sets aside, each with its reason in a last column, _reason.
type Rejects struct {
	Assembler
	from, withReason *pins.Schema
}

// Reject adds a row of a block. Call Flush before the block ends.
func (r *Rejects) Reject(block *pins.Records, row int, reason string) error {
	if r.from != block.Schema {
		r.from, r.withReason = block.Schema, new(*block.Schema)
		r.withReason.Columns = append(slices.Clip(block.Schema.Columns), pins.Column{Name: "_reason", Type: pins.Text})
		for block.Schema.Index(r.withReason.Columns[len(block.Schema.Columns)].Name) >= 0 { // it was rejected before
			r.withReason.Columns[len(block.Schema.Columns)].Name += "_"
		}
	}
	err := r.StartRow(r.withReason)
	r.AddRow(block, row)
	r.Add(pins.Text, []byte(reason))
	return err
}
