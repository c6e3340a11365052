package pins

import (
	"encoding/binary"
	"errors"
	"slices"
)

// AppendBinary appends the block, with its schema, in a form for spooling within one run.
func (r *Records) AppendBinary(out []byte) ([]byte, error) {
	out = appendSized(out, []byte(r.Schema.Name))
	var sparse byte
	if r.Schema.Sparse {
		sparse = 1
	}
	out = binary.AppendUvarint(append(out, sparse), uint64(len(r.Schema.Columns)))
	for _, column := range r.Schema.Columns {
		out = appendSized(out, []byte(column.Name))
		out = append(out, byte(column.Type))
	}
	out = appendSized(out, r.data)
	out = binary.AppendUvarint(out, uint64(r.rows))
	return appendCells(out, r.cells), nil
}

const typeBits = 64 - typeShift // with plainBit

// appendCells writes each cell's length and type, and how far it starts from the end of the one before.
// Most take two bytes, and a null takes one: cells would otherwise outweigh their text.
func appendCells(out []byte, cells []Cell) []byte {
	last := 0
	for _, cell := range cells {
		if cell.Type() == Null {
			out = append(out, 0)
			continue
		}
		start, end := cell.Bounds()
		out = binary.AppendUvarint(out, uint64(end-start)<<typeBits|uint64(cell>>typeShift))
		out, last = binary.AppendVarint(out, int64(start-last)), end
	}
	return out
}

// readCells fills cells, which point into so many bytes, with all that appendCells wrote.
func readCells(cells []Cell, encoded []byte, dataBytes int) error {
	at, last := 0, 0
	for i := range cells {
		head, size := binary.Uvarint(encoded[at:])
		if size <= 0 {
			return errDamagedBlock
		}
		at, cells[i] = at+size, 0
		if head == 0 {
			continue
		}
		gap, size := binary.Uvarint(encoded[at:])
		start := last + (int(gap>>1) ^ -int(gap&1)) // as binary.Varint, which is not inlined
		at, last = at+size, start+int(head>>typeBits)
		if size <= 0 || start < 0 || last < start || last > dataBytes {
			return errDamagedBlock
		}
		cells[i] = Cell(head)<<typeShift | Span(Null, start, last)
	}
	if at < len(encoded) {
		return errDamagedBlock
	}
	return nil
}

func appendSized(out, text []byte) []byte {
	return append(binary.AppendUvarint(out, uint64(len(text))), text...)
}

var errDamagedBlock = errors.New("a spooled block of records is damaged")

// UnmarshalBinary replaces the block with one that AppendBinary wrote. It reuses the block's memory,
// and its Schema if that is the same.
func (r *Records) UnmarshalBinary(encoded []byte) error {
	in := blockReader{rest: encoded}
	schema := &Schema{Name: string(in.sized()), Sparse: in.number(1) == 1}
	for n := in.number(MaxBlockBytes); n > 0 && !in.damaged; n-- {
		schema.Columns = append(schema.Columns, Column{Name: string(in.sized()), Type: Type(in.number(int(JSON)))})
	}
	data, rows := in.sized(), in.number(MaxBlockBytes)
	if in.damaged || uint64(len(in.rest)) < uint64(rows)*uint64(len(schema.Columns)) {
		return errDamagedBlock
	}
	if r.Schema == nil || r.Schema.Name != schema.Name || r.Schema.Sparse != schema.Sparse || !slices.Equal(r.Schema.Columns, schema.Columns) {
		r.Schema = schema
	}
	cells := rows * len(schema.Columns)
	r.data, r.cells, r.rows = append(r.data[:0], data...), slices.Grow(r.cells[:0], cells)[:cells], 0
	if err := readCells(r.cells, in.rest, len(data)); err != nil {
		return err
	}
	r.rows = rows
	return nil
}

// blockReader gives zeros once it has met damage, so that one check at the end is enough.
type blockReader struct {
	rest    []byte
	damaged bool
}

func (b *blockReader) number(limit int) int {
	n, size := binary.Uvarint(b.rest)
	if size <= 0 || n > uint64(limit) {
		b.rest, b.damaged = nil, true
		return 0
	}
	b.rest = b.rest[size:]
	return int(n)
}

func (b *blockReader) sized() []byte {
	n := b.number(MaxBlockBytes)
	if n > len(b.rest) {
		b.rest, b.damaged = nil, true
		return nil
	}
	text := b.rest[:n]
	b.rest = b.rest[n:]
	return text
}
