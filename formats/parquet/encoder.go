// Package parquet reads and writes Parquet files.
//
// A column's type is known only when its last value has come, so writing has two stages. The encoder
// first keeps the text of the rows, column by column, in batches (batch.go). At the end, each batch
// becomes one page for each column (page.go), and the pages of several batches a row group (file.go).
package parquet

import (
	"io"
	"runtime"

	"golang.org/x/sync/errgroup"

	"github.com/flowrun/flowrun/formats"
	"github.com/flowrun/flowrun/formats/internal/encode"
	"github.com/flowrun/flowrun/pins"
	"github.com/flowrun/flowrun/spill"
)

const (
	rowGroupBytes = 24 << 20 // of its batches; a row group is held in memory, compressed
	maxWorkers    = 8        // each holds one batch
)

// encoder writes one table, once it has seen all values. Its bytes depend neither on how the rows were
// cut into blocks, nor on the number of cores.
type encoder struct {
	w io.Writer
	encode.Table
	options  Options
	profiles []profile
	sparse   bool
	batches  []batch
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
		var cells []pins.Cell
		for i := range profiles {
			cells = columnOf(cells, block, i, block.Len())
			profiles[i].noteAll(block.Data(), cells)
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
	for block.Len() > 0 {
		limit := batchBytes(len(e.Columns))
		if len(e.batches) == 0 || e.batches[len(e.batches)-1].size >= limit {
			e.batches = append(e.batches, batch{})
		}
		last := &e.batches[len(e.batches)-1]
		rows := last.admit(block, len(e.Columns), limit)
		kept, err := e.keep(block, rows)
		if err != nil {
			return err
		}
		last.strips, block = append(last.strips, kept), block.From(rows)
	}
	return nil
}

func (e *encoder) Finish() error {
	if len(e.Columns) == 0 { // readers refuse a file with no column
		e.Columns, e.profiles = []pins.Column{{Name: "column_1"}}, make([]profile, 1)
	}
	types, err := e.options.chooseTypes(&pins.Schema{Name: e.Name, Columns: e.Columns, Sparse: e.sparse}, e.profiles, true)
	if err != nil {
		return err
	}
	columns := make([]outputColumn, len(e.Columns))
	for i, column := range e.Columns {
		columns[i] = types[i].layout(e.options.DecimalScale)
		columns[i].name = column.Name
	}
	file := newFileWriter(e.w, columns, int(min(encode.FlushBytes, e.Buffer.Size())))
	for rest := e.batches; len(rest) > 0; {
		count := 0
		for size := 0; count < len(rest) && size < rowGroupBytes; count++ {
			size += rest[count].size
		}
		pages, err := e.encodeBatches(rest[:count], columns)
		if err != nil {
			return err
		}
		if err := file.writeRowGroup(pages); err != nil {
			return err
		}
		rest = rest[count:]
	}
	return file.close()
}

// encodeBatches works on the batches side by side, and returns the pages of each.
func (e *encoder) encodeBatches(batches []batch, columns []outputColumn) ([][]page, error) {
	pages := make([][]page, len(batches))
	var group errgroup.Group
	group.SetLimit(min(runtime.GOMAXPROCS(0), maxWorkers))
	for i := range batches {
		group.Go(func() (err error) {
			defer formats.Recover(&err)
			pages[i], err = batches[i].encode(e.Buffer, columns)
			return err
		})
	}
	return pages, group.Wait()
}
