package parquet

import (
	"bufio"
	"encoding/binary"
	"io"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

const (
	magic = "PAR1"
	// maxBoundBytes keeps long texts out of the footer, which readers load whole.
	maxBoundBytes = 4 << 10
)

// fileWriter lays finished pages out as a file, and gathers its footer.
type fileWriter struct {
	w       *bufio.Writer
	offset  int64
	columns []outputColumn
	footer  format.FileMetaData
}

func newFileWriter(w io.Writer, columns []outputColumn, bufferBytes int) *fileWriter {
	f := &fileWriter{w: bufio.NewWriterSize(w, bufferBytes), columns: columns, footer: format.FileMetaData{
		Version:   2,
		CreatedBy: "flowrun version 1(build 0)",
		Schema:    []format.SchemaElement{{Name: "schema", NumChildren: thrift.New(int32(len(columns)))}},
	}}
	for _, column := range columns {
		f.footer.Schema = append(f.footer.Schema, column.schemaElement())
		f.footer.ColumnOrders = append(f.footer.ColumnOrders, *column.stored.ColumnOrder())
	}
	_ = f.write([]byte(magic)) // it fits in any buffer
	return f
}

func (c outputColumn) schemaElement() format.SchemaElement {
	element := format.SchemaElement{Name: c.name, Type: thrift.New(*c.stored.PhysicalType()), RepetitionType: thrift.New(format.Optional)}
	if logical := c.stored.LogicalType(); logical != nil {
		element.LogicalType = *logical
	}
	if converted := c.stored.ConvertedType(); converted != nil { // for older readers
		element.ConvertedType.Set(*converted)
	}
	if decimal, ok := element.LogicalType.Value.(*format.DecimalType); ok {
		element.TypeLength.Set(decimalBytes)
		element.Scale.Set(decimal.Scale)
		element.Precision.Set(decimal.Precision)
	}
	return element
}

func (f *fileWriter) write(p []byte) error {
	n, err := f.w.Write(p)
	f.offset += int64(n)
	return err
}

// writeRowGroup takes, for each batch, a page for each column.
func (f *fileWriter) writeRowGroup(batches [][]page) error {
	group := format.RowGroup{FileOffset: f.offset, Ordinal: int16(len(f.footer.RowGroups))}
	for column := range f.columns {
		chunk, err := f.writeChunk(batches, column)
		if err != nil {
			return err
		}
		group.Columns = append(group.Columns, format.ColumnChunk{MetaData: chunk})
		group.NumRows = chunk.NumValues
		group.TotalByteSize += chunk.TotalUncompressedSize
		group.TotalCompressedSize += chunk.TotalCompressedSize
	}
	f.footer.RowGroups = append(f.footer.RowGroups, group)
	f.footer.NumRows += group.NumRows
	return nil
}

// writeChunk writes one column of a row group.
func (f *fileWriter) writeChunk(batches [][]page, column int) (format.ColumnMetaData, error) {
	stored := f.columns[column].stored
	chunk := format.ColumnMetaData{Type: *stored.PhysicalType(), PathInSchema: []string{f.columns[column].name},
		Encoding: []format.Encoding{format.Plain, format.RLE}, Codec: format.Snappy, DataPageOffset: f.offset}
	var all bounds
	for _, pages := range batches {
		p := &pages[column]
		if err := f.write(p.content); err != nil {
			return chunk, err
		}
		chunk.NumValues += int64(p.rows)
		chunk.TotalUncompressedSize += int64(p.uncompressed)
		chunk.TotalCompressedSize += int64(len(p.content))
		chunk.Statistics.NullCount += int64(p.nulls)
		all.widen(p.bounds, stored)
	}
	least, greatest := all.least.AppendBytes([]byte{}), all.greatest.AppendBytes([]byte{}) // nil would mean none, even for an empty text
	if !all.least.IsNull() && max(len(least), len(greatest)) <= maxBoundBytes {
		chunk.Statistics.MinValue, chunk.Statistics.MaxValue = least, greatest
	}
	return chunk, nil
}

// close writes the footer.
func (f *fileWriter) close() error {
	footer, err := thrift.Marshal(new(thrift.CompactProtocol), &f.footer)
	if err != nil {
		return err
	}
	if err := f.write(append(binary.LittleEndian.AppendUint32(footer, uint32(len(footer))), magic...)); err != nil {
		return err
	}
	return f.w.Flush()
}
