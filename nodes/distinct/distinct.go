// Package distinct is the Distinct node.
package distinct

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"
	"strings"

	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/expr"
	"github.com/flowrun/flowrun/nodes/kit/rows"
	"github.com/flowrun/flowrun/nodes/kit/scratch"
	"github.com/flowrun/flowrun/pins"
	"github.com/flowrun/flowrun/spill"
)

// Type declares the node.
var Type = engine.Consumer("Distinct", `Drops the rows of a batch that repeat an earlier one.
The first row wins, and the rows keep their order. Text is compared exactly, and typed numbers and times by their values. What does not fit in memory waits on disk.`, (*node).begin)

type node struct {
	Output engine.Output[*pins.Records] `doc:"The first of each kind of row, when the batch ends."`

	By         []string `fixed:"true" columns:"Input" doc:"The columns in which a repeat is equal. By default, all but _file and _row."`
	BatchScope engine.BatchScope
}

// Vet implements engine.Vetter.
func (n *node) Vet(c *engine.Call, _ engine.Sink[*pins.Records]) func(*pins.Records) error {
	return func(block *pins.Records) error {
		_, err := rows.Columns(c, block, "By", n.By)
		return err
	}
}

const maxSeenBytes = 16 << 20

// sink drops the repeats of the first keys as they come. Once those fill their memory, it keeps all
// other rows, and finds the repeats among them at the end by sorting their keys.
type sink struct {
	*node
	call *engine.Call

	rows  *rows.Sorted // under no key, and so in their order
	kept  uint64
	keys  spill.Keys // of the current block
	seen  spill.Map
	later *spill.Sorter // each further key, with its row's position

	nameNumbers map[string]uint64
}

func (n *node) begin(c *engine.Call) (engine.Sink[*pins.Records], error) {
	return &sink{node: n, call: c, rows: rows.NewSorted(c),
		later: spill.NewSorter(scratch.NewBuffer(c)), nameNumbers: map[string]uint64{}}, nil
}

func (s *sink) Add(block *pins.Records) error {
	appendKey, err := s.keyOf(block)
	if err != nil {
		return err
	}
	s.rows.Bind(block)
	s.keys.Fill(block.Len(), appendKey)
	var position []byte
	for row, earlier := range s.seen.Find(&s.keys) {
		if earlier != nil {
			continue
		}
		if key := s.keys.At(row); s.seen.Size() < maxSeenBytes {
			s.seen.Add(key, nil)
		} else {
			position = binary.AppendUvarint(position[:0], s.kept)
			if err := s.later.Add(key, position); err != nil {
				return err
			}
		}
		s.kept++
		if err := s.rows.AddRow(nil, row); err != nil {
			return err
		}
	}
	return nil
}

// keyOf returns the function that appends the key of a block's row.
func (s *sink) keyOf(block *pins.Records) (func(out []byte, row int) []byte, error) {
	if len(s.By) == 0 {
		return s.wholeRowKey(block), nil
	}
	columns, err := rows.Columns(s.call, block, "By", s.By)
	return func(out []byte, row int) []byte { return rows.AppendKey(out, block, row, columns) }, err
}

// wholeRowKey goes by the columns' names and leaves out empty cells, since files may have their
// columns in another order, or lack those that have no values.
func (s *sink) wholeRowKey(block *pins.Records) func(out []byte, row int) []byte {
	type numbered struct {
		number   uint64
		position int
	}
	var columns []numbered
	for position, column := range block.Schema.Columns {
		name := strings.ToLower(column.Name)
		if s.nameNumbers[name] == 0 {
			s.nameNumbers[name] = uint64(len(s.nameNumbers) + 1)
		}
		if name != "_file" && name != "_row" {
			columns = append(columns, numbered{s.nameNumbers[name], position})
		}
	}
	slices.SortStableFunc(columns, func(a, b numbered) int { return cmp.Compare(a.number, b.number) })
	return func(out []byte, row int) []byte {
		for i, column := range columns {
			kind, text := block.Value(row, column.position)
			hasTwin := i+1 < len(columns) && columns[i+1].number == column.number // as id and ID are
			if hasTwin || len(bytes.TrimSpace(text)) > 0 {
				out = expr.AppendKey(binary.AppendUvarint(out, column.number), kind, text)
			}
		}
		return out
	}
}

func (s *sink) Finish() error {
	defer s.Abort()
	s.seen = spill.Map{}
	repeats := make([]byte, s.kept/8+1) // a bit for each row
	var last []byte
	isFirst := true
	err := s.later.Each(func(key, encoded []byte) error {
		if !isFirst && bytes.Equal(key, last) {
			position, _ := binary.Uvarint(encoded)
			repeats[position/8] |= 1 << (position % 8)
		}
		last, isFirst = append(last[:0], key...), false
		return nil
	})
	if err != nil {
		return err
	}
	s.later.Discard()
	return s.rows.Emit(s.Output.Emit, func(position int) bool { return repeats[position/8]&(1<<(position%8)) != 0 })
}

func (s *sink) Abort() {
	s.later.Discard()
	s.rows.Discard()
}
