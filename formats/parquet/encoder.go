// Package parquet reads and writes Parquet files.
package parquet

import (
	"io"
	"runtime"
	"sync"

	"github.com/parquet-go/parquet-go"
	"golang.org/x/sync/errgroup"

	"github.com/flowrun/flowrun/formats"
	"github.com/flowrun/flowrun/formats/internal/encode"
	"github.com/flowrun/flowrun/pins"
	"github.com/flowrun/flowrun/spill"
)

const (
	rowGroupBytes = 24 << 20 // before compression; a row group is held in memory
	pageBytes     = 8 << 20  // for the open pages of all columns
	batchBytes    = 1 << 20
	valueBytes    = 8 // what a value costs besides its text
)

// encoder writes one table, once it has seen all values. Its bytes do not depend on how the rows were cut into blocks.
type encoder struct {
	w io.Writer
	encode.Table
	options  Options
	profiles []profile
	sparse   bool
}

// NewEncoder returns an encoder that keeps the rows in buffer until Finish.
func NewEncoder(w io.Writer, buffer *spill.Buffer, options Options) formats.Encoder {
	return &encoder{w: w, options: options, Table: encode.Table{Buffer: buffer}}
}

// DryRun judges each block by its own values.
func (e *encoder) DryRun() func(*pins.Records) error {
	return func(block *pins.Records) error {
		if err := e.check(block); err != nil {
			return err
		}
		profiles := make([]profile, len(block.Schema.Columns))
		for row := range block.Len() {
			for i, cell := range block.Row(row) {
				profiles[i].note(cell.Type(), cell.In(block.Data()))
			}
		}
		_, err := e.options.chooseTypes(block.Schema, profiles, false)
		return err
	}
}

func (e *encoder) check(block *pins.Records) error {
	if e.Started() && e.Name != block.Schema.Name {
		return encode.SecondSchema("Parquet", e.Name, block.Schema.Name)
	}
	return nil
}

func (e *encoder) Write(block *pins.Records) error {
	if err := e.check(block); err != nil {
		return err
	}
	e.SetSchema(block.Schema)
	e.sparse = e.sparse || block.Schema.Sparse
	e.profiles = append(e.profiles, make([]profile, len(e.Columns)-len(e.profiles))...)
	return e.Add(block, func(column int, t pins.Type, text []byte) { e.profiles[column].note(t, text) })
}

// orderedGroup keeps the order of its fields, which a parquet.Group sorts by name.
type orderedGroup struct {
	parquet.Group
	fields []parquet.Field
}

func (g orderedGroup) Fields() []parquet.Field { return g.fields }

func (e *encoder) Finish() error {
	if len(e.Columns) == 0 { // readers refuse a file with no column
		e.Columns, e.profiles = []pins.Column{{Name: "column_1"}}, make([]profile, 1)
	}
	types, err := e.options.chooseTypes(&pins.Schema{Name: e.Name, Columns: e.Columns, Sparse: e.sparse}, e.profiles, true)
	if err != nil {
		return err
	}
	root, conversions := orderedGroup{Group: parquet.Group{}}, make([]conversion, len(e.Columns))
	for i, column := range e.Columns {
		var node parquet.Node
		node, conversions[i] = types[i].layout(e.options.DecimalScale)
		node = parquet.Optional(parquet.Encoded(node, &parquet.Plain))
		root.Group[column.Name], root.fields = node, append(root.fields, parquet.Group{column.Name: node}.Fields()...)
	}
	// Plain values in pages of version 1, with Snappy, are what every reader takes.
	writer := parquet.NewGenericWriter[any](e.w, parquet.NewSchema("schema", root), parquet.Compression(&parquet.Snappy), parquet.DataPageVersion(1),
		parquet.PageBufferSize(min(max(pageBytes/len(e.Columns), 256), parquet.DefaultPageBufferSize)),
		parquet.WriteBufferSize(min(encode.FlushBytes, int(e.Buffer.Size()))), parquet.CreatedBy("flowrun", "1", "0"))
	group := rowGroup{writer: writer, conversions: conversions}
	if err := e.EachRow(group.add); err != nil {
		return err
	}
	if err := group.writeBatch(); err != nil {
		return err
	}
	return writer.Close()
}

// rowGroup hands rows to a writer in batches, and ends a row group when it is full.
type rowGroup struct {
	writer      *parquet.GenericWriter[any]
	conversions []conversion
	size        int

	// The rows of the next batch.
	text  []byte
	cells []pins.Cell // row after row
}

func (g *rowGroup) add(data []byte, row []pins.Cell) error {
	for _, cell := range row {
		start := len(g.text)
		g.text = append(g.text, cell.In(data)...) // data does not last
		g.cells = append(g.cells, pins.Span(cell.Type(), start, len(g.text)))
	}
	if g.batchSize() < batchBytes {
		return nil
	}
	return g.writeBatch()
}

func (g *rowGroup) batchSize() int { return len(g.text) + valueBytes*len(g.cells) }

// writeBatch converts, encodes and compresses the columns side by side.
func (g *rowGroup) writeBatch() error {
	var group errgroup.Group
	group.SetLimit(min(runtime.GOMAXPROCS(0), 1+g.batchSize()/(64<<10)))
	for column := range g.conversions {
		group.Go(func() error { return g.writeColumn(column) })
	}
	err := group.Wait()
	g.size += g.batchSize()
	g.text, g.cells = g.text[:0], g.cells[:0]
	if err != nil || g.size < rowGroupBytes {
		return err
	}
	g.size = 0
	return g.writer.Flush()
}

func (g *rowGroup) writeColumn(column int) (err error) {
	defer formats.Recover(&err)
	width := len(g.conversions)
	buffer := valueBuffers.Get().(*[]parquet.Value)
	defer valueBuffers.Put(buffer)
	values := (*buffer)[:0]
	for i := column; i < len(g.cells); i += width {
		value, defined := parquet.NullValue(), 0
		if cell := g.cells[i]; cell.Type() != pins.Null {
			value = g.conversions[column](cell.In(g.text))
		}
		if !value.IsNull() {
			defined = 1
		}
		values = append(values, value.Level(0, defined, column))
	}
	*buffer = values
	_, err = g.writer.ColumnWriters()[column].WriteRowValues(values)
	return err
}

var valueBuffers = sync.Pool{New: func() any { return new([]parquet.Value) }}
