package rows

import (
	"encoding/binary"

	"github.com/flowrun/flowrun/pins"
)

// plainFlag joins a cell's type in the first byte of its encoding. Its length and its text follow.
const plainFlag = 0x80

// AppendCell appends a cell of a block in the form that [Assembler.AddEncoded] reads.
func AppendCell(out []byte, cell pins.Cell, data []byte) []byte {
	head, text := byte(cell.Type()), cell.In(data)
	if cell.IsPlain() {
		head |= plainFlag
	}
	return append(binary.AppendUvarint(append(out, head), uint64(len(text))), text...)
}

// blockBytes is the size at which an assembler's block is full.
const blockBytes = 256 << 10

// Assembler makes blocks of cells, given in order, and emits each as it fills.
type Assembler struct {
	Emit func(*pins.Records) error

	schema *pins.Schema
	data   []byte
	cells  []pins.Cell

	shared      *pins.Records // the block with whose data ours starts
	sharedBytes int
}

// Reset drops any rows that an error has kept from being emitted, and says where the next go.
func (a *Assembler) Reset(emit func(*pins.Records) error) {
	a.Emit, a.data, a.cells = emit, a.data[:0], a.cells[:0]
	a.shared, a.sharedBytes = nil, 0
}

// Share copies a block's data at once, which is faster when most of its rows are added.
// Call it right after Reset, for each block.
func (a *Assembler) Share(block *pins.Records) {
	a.data, a.shared, a.sharedBytes = append(a.data, block.Data()...), block, len(block.Data())
}

// StartRow emits the rows so far if they fill a block, or have another schema than the next.
func (a *Assembler) StartRow(schema *pins.Schema) (err error) {
	if schema != a.schema || len(a.data)-a.sharedBytes+8*len(a.cells) >= blockBytes {
		err = a.Flush()
	}
	a.schema = schema
	return err
}

// Add adds a cell to the row.
func (a *Assembler) Add(kind pins.Type, text []byte) {
	a.data = append(a.data, text...)
	a.cells = append(a.cells, pins.Span(kind, len(a.data)-len(text), len(a.data)))
}

// AddRow adds the cells of a block's row to the row.
func (a *Assembler) AddRow(block *pins.Records, row int) {
	if block == a.shared {
		a.cells = append(a.cells, block.Row(row)...)
		return
	}
	for _, cell := range block.Row(row) {
		a.Add(cell.Type(), cell.In(block.Data()))
		if cell.IsPlain() {
			a.cells[len(a.cells)-1] = a.cells[len(a.cells)-1].AsPlain()
		}
	}
}

// AddEncoded adds to the row all the cells that [AppendCell] wrote.
func (a *Assembler) AddEncoded(encoded []byte) {
	at := len(a.data)
	a.data = append(a.data, encoded...)
	for at < len(a.data) {
		head := a.data[at]
		length, size := binary.Uvarint(a.data[at+1:])
		at += 1 + size + int(length)
		cell := pins.Span(pins.Type(head&^plainFlag), at-int(length), at)
		if head&plainFlag != 0 {
			cell = cell.AsPlain()
		}
		a.cells = append(a.cells, cell)
	}
}

// Flush emits the rows so far, if there are any.
func (a *Assembler) Flush() error {
	if len(a.cells) == 0 {
		return nil
	}
	block := pins.View(a.schema, a.data, a.cells)
	a.data, a.cells = a.data[:a.sharedBytes], a.cells[:0]
	return a.Emit(&block)
}

// Empty returns a block with no rows, which lets writers give their output.
func Empty(schema *pins.Schema) *pins.Records { return new(pins.View(schema, nil, nil)) }
