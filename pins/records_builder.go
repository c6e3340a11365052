package pins

import "slices"

// Builder makes blocks row by row, and reuses its memory from one to the next. Call Reset first,
// and emit a block well before its Size reaches [MaxBlockBytes].
type Builder struct {
	block Records
}

// Reset starts an empty block.
func (b *Builder) Reset(schema *Schema) {
	b.block = Records{Schema: schema, data: b.block.data[:0], cells: b.block.cells[:0]}
}

// AddRow adds a row of nulls, for the Set methods to fill in any order.
func (b *Builder) AddRow() {
	b.block.cells = append(b.block.cells, make([]Cell, len(b.block.Schema.Columns))...)
	b.block.rows++
}

// Set copies text, which must have the form of its type, into a column of the last row.
func (b *Builder) Set(column int, t Type, text []byte) {
	start := len(b.block.data)
	b.block.data = append(b.block.data, text...)
	*b.last(column) = Span(t, start, len(b.block.data))
}

// SetString is Set for a string.
func (b *Builder) SetString(column int, t Type, text string) { b.Set(column, t, []byte(text)) }

// SetCell copies a cell of another block into a column of the last row.
func (b *Builder) SetCell(column int, from *Records, cell Cell) {
	b.Set(column, cell.Type(), cell.In(from.data))
	*b.last(column) |= cell & plainBit
}

// CopyRow adds a row of another block, whose columns must be the first ones of this block.
func (b *Builder) CopyRow(from *Records, row int) {
	b.AddRow()
	for column, cell := range from.Row(row) {
		b.SetCell(column, from, cell)
	}
}

// AddColumns gives the block a new schema with more columns at its end, null in the rows so far.
// It moves every cell, so add together the columns that are found together.
func (b *Builder) AddColumns(columns ...Column) {
	old := b.block.Schema
	b.block.Schema = &Schema{Name: old.Name, Columns: slices.Concat(old.Columns, columns)}
	was, now := len(old.Columns), len(b.block.Schema.Columns)
	cells := append(b.block.cells, make([]Cell, b.block.rows*len(columns))...)
	for row := b.block.rows - 1; row >= 0; row-- {
		copy(cells[row*now:], cells[row*was:(row+1)*was])
		clear(cells[row*now+was : (row+1)*now])
	}
	b.block.cells = cells
}

// Size returns the bytes of memory that the block fills.
func (b *Builder) Size() int { return len(b.block.data) + 8*len(b.block.cells) }

// Records returns the block so far. It is valid until the builder is next changed.
func (b *Builder) Records() *Records { return &b.block }

func (b *Builder) last(column int) *Cell { return &b.block.Row(b.block.rows - 1)[column] }
