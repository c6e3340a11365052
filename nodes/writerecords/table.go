package writerecords

import (
	"context"
	"slices"

	"github.com/flowrun/flowrun/nodes/kit/scratch"
	"github.com/flowrun/flowrun/pins"
)

// spool holds the blocks of a batch for the formats that must know all columns before the first row.
type spool struct {
	writer *scratch.Writer
	size   int64
	buffer []byte

	ctx  context.Context // ends the reading
	file *scratch.File
}

// seal ends the writing.
func (s *spool) seal(ctx context.Context) (err error) {
	s.ctx = ctx
	s.file, err = s.writer.Finish()
	return err
}

func (s *spool) discard() {
	if s.writer != nil {
		s.writer.Discard()
		s.writer = nil
	}
}

// table is the spooled blocks of one schema name, under the columns that any of them has.
type table struct {
	spool   *spool
	name    string
	columns []pins.Column
	rows    int
	blocks  []spooled

	schema  *pins.Schema // of the last block
	sources []int        // for each of columns, its place in schema, or -1
}

type spooled struct {
	offset  int64
	size    int
	sources []int
}

// add keeps a block, and shows each of its cells that is not null to note.
func (t *table) add(block *pins.Records, note func(column int, t pins.Type, text []byte)) (err error) {
	for row := range block.Len() {
		cells := block.Row(row)
		for column, source := range t.sources {
			if source >= 0 && cells[source].Type() != pins.Null {
				note(column, cells[source].Type(), cells[source].In(block.Data()))
			}
		}
	}
	s := t.spool
	if s.buffer, err = block.AppendBinary(s.buffer[:0]); err != nil {
		return err
	}
	t.blocks, t.rows = append(t.blocks, spooled{s.size, len(s.buffer), t.sources}), t.rows+block.Len()
	s.size += int64(len(s.buffer))
	_, err = s.writer.Write(s.buffer)
	return err
}

// adopt makes the table ready for blocks of a schema, and adds the columns that are new.
func (t *table) adopt(schema *pins.Schema) {
	if schema == t.schema {
		return
	}
	sources, placed := matchColumns(t.columns, schema)
	for i, column := range schema.Columns {
		if !placed[i] {
			t.columns, sources = append(t.columns, column), append(sources, i)
		}
	}
	t.name, t.schema, t.sources = schema.Name, schema, sources
}

// widthWith returns how many columns the table would have after adopt.
func (t *table) widthWith(schema *pins.Schema) int {
	if schema == t.schema {
		return len(t.columns)
	}
	trial := table{columns: slices.Clip(t.columns)}
	trial.adopt(schema)
	return len(trial.columns)
}

// eachRow replays the rows, with a cell for each of the table's columns.
func (t *table) eachRow(use func(data []byte, row []pins.Cell) error) error {
	s, row := t.spool, make([]pins.Cell, len(t.columns))
	var block pins.Records
	for _, held := range t.blocks {
		if err := s.ctx.Err(); err != nil {
			return err
		}
		s.buffer = slices.Grow(s.buffer[:0], held.size)[:held.size]
		if n, err := s.file.ReadAt(s.buffer, held.offset); n < held.size {
			return err
		}
		if err := block.UnmarshalBinary(s.buffer); err != nil {
			return err
		}
		clear(row)
		for i := range block.Len() {
			cells := block.Row(i)
			for column, source := range held.sources {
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
