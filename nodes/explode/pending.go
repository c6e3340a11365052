package explode

import (
	"cmp"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/flowrun/flowrun/batch"
	"github.com/flowrun/flowrun/formats/json"
	"github.com/flowrun/flowrun/pins"
	"github.com/flowrun/flowrun/spill"
)

// blockBytes is the size of the blocks that are stored and emitted.
const blockBytes = 256 << 10

// pendingRows keeps the exploded rows of one stream until all their columns are known. A stored
// block has the columns that were known at its time; those that came later follow them.
type pendingRows struct {
	buffer *spill.Buffer
	stored []storedBlock
	tables []*table

	// The block that is being filled.
	table *table
	width int
	data  []byte
	cells []pins.Cell

	// The row that is being exploded, and a new row with only its other cells, once those have been copied into data.
	parentData  []byte
	parentCells []pins.Cell
	copied      []pins.Cell
	copiedBytes int
	hasCopy     bool
}

type storedBlock struct {
	table *table
	at    spill.Block
}

// use makes ready for rows of a schema, whose list is in this column.
func (p *pendingRows) use(schema *pins.Schema, list int) error {
	fits := func(t *table) bool {
		return t.list == list && (t.from == schema || t.from.Name == schema.Name && slices.Equal(t.from.Columns, schema.Columns))
	}
	if p.table != nil && fits(p.table) {
		return nil
	}
	if err := p.store(); err != nil {
		return err
	}
	at := slices.IndexFunc(p.tables, fits)
	if at < 0 {
		at, p.tables = len(p.tables), append(p.tables, &table{from: schema, list: list, byKey: map[fieldKey]int{}})
	}
	p.table, p.width = p.tables[at], p.tables[at].width()
	return nil
}

// startParent names the row whose other cells the next calls of add repeat.
func (p *pendingRows) startParent(block *pins.Records, row int) {
	p.parentData, p.parentCells, p.hasCopy = block.Data(), block.Row(row), false
}

// add appends a row, with an element's fields in these columns.
func (p *pendingRows) add(element []json.Field, columns []int) error {
	if p.width != p.table.width() || p.isFull() {
		if err := p.store(); err != nil {
			return err
		}
		p.width = p.table.width()
	}
	if !p.hasCopy {
		p.copyParent()
	}
	start := len(p.cells)
	p.cells = append(p.cells, p.copied...)
	row := p.cells[start:]
	for i := range element {
		field := &element[i]
		row[columns[i]] = p.addText(field.Type, field.Text, field.Plain)
	}
	return nil
}

// isFull lets a block with a large parent grow with it, so that the parent is not copied for every element.
func (p *pendingRows) isFull() bool {
	limit := blockBytes
	if p.hasCopy {
		limit += 2 * p.copiedBytes
	}
	return len(p.data)+8*len(p.cells) >= limit
}

func (p *pendingRows) copyParent() {
	start := len(p.data)
	p.copied, p.hasCopy = p.copied[:0], true
	for i, cell := range p.parentCells {
		if i != p.table.list {
			p.copied = append(p.copied, p.addText(cell.Type(), cell.In(p.parentData), cell.IsPlain()))
		}
	}
	for len(p.copied) < p.width {
		p.copied = append(p.copied, 0)
	}
	p.copiedBytes = len(p.data) - start
}

func (p *pendingRows) addText(t pins.Type, text []byte, isPlain bool) pins.Cell {
	if t == pins.Null {
		return 0
	}
	p.data = append(p.data, text...)
	cell := pins.Span(t, len(p.data)-len(text), len(p.data))
	if isPlain {
		return cell.AsPlain()
	}
	return cell
}

// store moves the current block to the buffer, even if it is empty: writers need each schema once.
func (p *pendingRows) store() error {
	if p.table == nil {
		return nil
	}
	unnamed := &pins.Schema{Columns: make([]pins.Column, p.width)}
	at, err := p.buffer.WriteBlock(new(pins.View(unnamed, p.data, p.cells)))
	p.stored = append(p.stored, storedBlock{p.table, at})
	p.data, p.cells, p.hasCopy = p.data[:0], p.cells[:0], false
	return err
}

// emit passes on all rows in their order, each with all the columns of its table.
func (p *pendingRows) emit(output func(*pins.Records) error) error {
	if err := p.store(); err != nil || len(p.stored) == 0 {
		return err
	}
	schemas := map[*table]*pins.Schema{}
	for _, t := range p.tables {
		schemas[t] = t.schema()
	}
	var block, next pins.Records
	read := func(i int) (err error) {
		defer batch.Recover(&err)
		return p.buffer.ReadBlock(p.stored[i].at, &next)
	}
	err := read(0)
	for i := 0; i < len(p.stored) && err == nil; i++ {
		block, next = next, block
		var ahead errgroup.Group // the decoder is done, so a core is free
		if i+1 < len(p.stored) {
			ahead.Go(func() error { return read(i + 1) })
		}
		err = cmp.Or(p.emitWidened(&block, schemas[p.stored[i].table], output), ahead.Wait())
	}
	return err
}

// emitWidened adds nulls for the columns that a stored block lacks, a bounded number of cells at a time.
func (p *pendingRows) emitWidened(block *pins.Records, schema *pins.Schema, output func(*pins.Records) error) error {
	missing := len(schema.Columns) - len(block.Schema.Columns)
	if missing == 0 {
		named := *block
		named.Schema = schema
		return output(&named)
	}
	for row := 0; ; {
		for p.cells = p.cells[:0]; row < block.Len() && 8*len(p.cells) < blockBytes; row++ {
			p.cells = append(append(p.cells, block.Row(row)...), make([]pins.Cell, missing)...)
		}
		if err := output(new(pins.View(schema, block.Data(), p.cells))); err != nil || row == block.Len() {
			return err
		}
	}
}
