package rows

import (
	"encoding/binary"
	"fmt"

	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/nodes/kit/scratch"
	"github.com/flowrun/flowrun/pins"
	"github.com/flowrun/flowrun/spill"
)

// Sorted keeps the rows of a batch, of any schemas, and gives them back in the order of their keys.
// Rows with equal keys keep their order. End it with Discard.
type Sorted struct {
	*spill.Sorter
	schemas []*pins.Schema
	numbers map[string]int // of the schemas, by their names and columns

	block   *pins.Records
	number  int // of its schema
	encoded []byte
}

// NewSorted returns a Sorted with no rows.
func NewSorted(c *engine.Call) *Sorted {
	return &Sorted{Sorter: spill.NewSorter(scratch.NewBuffer(c)), numbers: map[string]int{}}
}

// Bind makes block the one whose rows are added. Files with the same columns come to share one schema.
func (s *Sorted) Bind(block *pins.Records) {
	shape := fmt.Sprintf("%q %q %t", block.Schema.Name, block.Schema.Columns, block.Schema.Sparse)
	number, known := s.numbers[shape]
	if !known {
		number = len(s.schemas)
		s.numbers[shape], s.schemas = number, append(s.schemas, new(*block.Schema))
	}
	if s.schemas[number].PassedOver != block.Schema.PassedOver {
		s.schemas[number].PassedOver = nil // one file's titles must not pass for another's
	}
	s.block, s.number = block, number
}

// AddRow adds a row of the bound block.
func (s *Sorted) AddRow(key []byte, row int) error {
	s.encoded = binary.AppendUvarint(s.encoded[:0], uint64(s.number))
	for _, cell := range s.block.Row(row) {
		s.encoded = AppendCell(s.encoded, cell, s.block.Data())
	}
	return s.Add(key, s.encoded)
}

// Emit gives the rows in order, but for those at whose position, counted from 0, skip is true.
// A schema with no rows gets an empty block. Skip may be nil.
func (s *Sorted) Emit(emit func(*pins.Records) error, skip func(position int) bool) error {
	out, hasRows, position := Assembler{Emit: emit}, make([]bool, len(s.schemas)), -1
	err := s.Each(func(_, encoded []byte) error {
		position++
		if skip != nil && skip(position) {
			return nil
		}
		number, size := binary.Uvarint(encoded)
		hasRows[number] = true
		err := out.StartRow(s.schemas[number])
		out.AddEncoded(encoded[size:])
		return err
	})
	if err == nil {
		err = out.Flush()
	}
	for i := 0; err == nil && i < len(s.schemas); i++ {
		if !hasRows[i] {
			err = emit(Empty(s.schemas[i]))
		}
	}
	return err
}
