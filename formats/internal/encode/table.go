package encode

import (
	"slices"

	"github.com/flowrun/flowrun/pins"
	"github.com/flowrun/flowrun/spill"
)

// Table gathers the blocks of one schema name, for the formats that must know all columns before
// the first row. It has the columns that any of the blocks has.
type Table struct {
	Buffer  *spill.Buffer // several tables may share one
	Name    string
	Columns []pins.Column
	Rows    int

	blocks  []storedBlock
	schema  *pins.Schema // of the last block
	sources []int        // for each of Columns, its place in schema, or -1
}

type storedBlock struct {
	at      spill.Block
	sources []int
}

// Started reports whether the table has been given a schema.
func (t *Table) Started() bool { return t.schema != nil }

// Sources returns, for each of Columns, its place in the last schema, or -1.
func (t *Table) Sources() []int { return t.sources }

// Add keeps a block, and shows each of its cells that is not null to note.
func (t *Table) Add(block *pins.Records, note func(column int, t pins.Type, text []byte)) error {
	for row := range block.Len() {
		cells := block.Row(row)
		for column, source := range t.sources {
			if source >= 0 && cells[source].Type() != pins.Null {
				note(column, cells[source].Type(), cells[source].In(block.Data()))
			}
		}
	}
	at, err := t.Buffer.WriteBlock(block)
	t.blocks, t.Rows = append(t.blocks, storedBlock{at, t.sources}), t.Rows+block.Len()
	return err
}

// SetSchema makes the table ready for blocks of a schema, and adds the columns that are new.
func (t *Table) SetSchema(schema *pins.Schema) {
	if schema == t.schema {
		return
	}
	sources, placed := MatchColumns(t.Columns, schema)
	for i, column := range schema.Columns {
		if !placed[i] {
			t.Columns, sources = append(t.Columns, column), append(sources, i)
		}
	}
	t.Name, t.schema, t.sources = schema.Name, schema, sources
}

// WidthWith returns how many columns the table would have after SetSchema.
func (t *Table) WidthWith(schema *pins.Schema) int {
	if schema == t.schema {
		return len(t.Columns)
	}
	wider := Table{Columns: slices.Clip(t.Columns)}
	wider.SetSchema(schema)
	return len(wider.Columns)
}

// EachRow replays the rows, with a cell for each of the table's columns.
func (t *Table) EachRow(use func(data []byte, row []pins.Cell) error) error {
	row := make([]pins.Cell, len(t.Columns))
	var block pins.Records
	for _, stored := range t.blocks {
		if err := t.Buffer.ReadBlock(stored.at, &block); err != nil {
			return err
		}
		clear(row)
		for i := range block.Len() {
			cells := block.Row(i)
			for column, source := range stored.sources {
				if source >= 0 {
					row[column] = cells[source]
				}
			}
			if err := use(block.Data(), row); err != nil {
				return err
			}
		}
	}
	return nil
}
