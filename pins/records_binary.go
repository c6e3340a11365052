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
	out = slices.Grow(out, 8*len(r.cells))
	for _, cell := range r.cells {
		out = binary.LittleEndian.AppendUint64(out, uint64(cell))
	}
	return out, nil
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
	if in.damaged || uint64(len(in.rest)) != 8*uint64(rows)*uint64(len(schema.Columns)) {
		return errDamagedBlock
	}
	if r.Schema == nil || r.Schema.Name != schema.Name || r.Schema.Sparse != schema.Sparse || !slices.Equal(r.Schema.Columns, schema.Columns) {
		r.Schema = schema
	}
	r.data, r.cells, r.rows = append(r.data[:0], data...), slices.Grow(r.cells[:0], len(in.rest)/8), 0
	for rest := in.rest; len(rest) > 0; rest = rest[8:] {
		cell := Cell(binary.LittleEndian.Uint64(rest))
		if start, end := cell.Bounds(); start > end || end > len(data) {
			return errDamagedBlock
		}
		r.cells = append(r.cells, cell)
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
