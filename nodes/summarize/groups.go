package summarize

import (
	"bytes"
	"encoding/binary"
	"fmt"

	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/expr"
	"github.com/flowrun/flowrun/nodes/kit/rows"
	"github.com/flowrun/flowrun/nodes/kit/scratch"
	"github.com/flowrun/flowrun/pins"
	"github.com/flowrun/flowrun/spill"
)

// maxBytes is about how much memory the groups take before they are spilled.
var maxBytes = 48 << 20

// accumulatorBytes is about what an accumulator takes in memory, beside its text.
const accumulatorBytes = 72

// sink gathers groups in memory. Whenever they fill it, and at the end, it moves them to a sorter,
// from which the parts of each group come back side by side.
type sink struct {
	*node
	call    *engine.Call
	schema  *pins.Schema
	hasRows bool
	offsets []int // where the tally of each of Set starts among a group's accumulators, and where the last ends
	sorter  *spill.Sorter

	numbers      spill.Map  // of the groups, by their keys
	heads        []byte     // each group's sort key and its cells of By, both with their lengths
	accumulators expr.Tally // group after group
	textBytes    int        // held by the accumulators when they were last measured
	unmeasured   int        // bytes of rows since then

	keys       spill.Keys // of the current block
	groupOfRow []int
	key, cells []byte
}

func (n *node) begin(c *engine.Call) (engine.Sink[*pins.Records], error) {
	s := &sink{node: n, call: c, offsets: []int{0}, sorter: spill.NewSorter(scratch.NewBuffer(c))}
	for _, set := range n.Set {
		s.offsets = append(s.offsets, s.width()+len(set.Arguments()))
	}
	if len(n.By) == 0 {
		s.addGroup(nil, nil, 0, nil)
	}
	return s, nil
}

func (s *sink) width() int { return s.offsets[len(s.offsets)-1] }

func (s *sink) tally(group, set int) expr.Tally {
	return s.accumulators[group*s.width():][s.offsets[set]:s.offsets[set+1]]
}

func (s *sink) Add(block *pins.Records) error {
	by, err := s.bind(s.call, block)
	if err != nil {
		return err
	}
	if !s.hasRows { // an empty file says little about the columns
		s.schema = s.outputSchema(nil, block, by)
	} else if block.Len() > 0 {
		s.schema = s.outputSchema(s.schema, block, by)
	}
	s.hasRows = s.hasRows || block.Len() > 0
	s.findGroups(block, by)
	for first := 0; first < block.Len(); first += rowsAtOnce {
		if err := s.addRows(first, min(first+rowsAtOnce, block.Len())); err != nil {
			return err
		}
	}
	if s.isFull(len(block.Data())) {
		return s.spill()
	}
	return nil
}

// rowsAtOnce is how many rows wait together for their groups to arrive from memory.
const rowsAtOnce = 64

func (s *sink) addRows(first, end int) error {
	width := s.width()
	for _, group := range s.groupOfRow[first:end] {
		s.accumulators[group*width:][:width].Prefetch()
	}
	for row := first; row < end; row++ {
		for i := range s.Set {
			tally := s.tally(s.groupOfRow[row], i)
			for term := range tally {
				if err := s.Set[i].AddRow(tally, term, row); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (s *sink) findGroups(block *pins.Records, by []int) {
	s.groupOfRow = s.groupOfRow[:0]
	rows.FillKeys(&s.keys, block, by)
	for row, number := range s.numbers.Find(&s.keys) {
		if number == nil {
			s.groupOfRow = append(s.groupOfRow, s.addGroup(s.keys.At(row), block, row, by))
		} else {
			s.groupOfRow = append(s.groupOfRow, int(binary.LittleEndian.Uint32(number)))
		}
	}
}

// addGroup starts the group of a row with this key, and returns its number.
func (s *sink) addGroup(key []byte, block *pins.Records, row int, by []int) int {
	group := s.numbers.Len()
	s.numbers.Add(key, binary.LittleEndian.AppendUint32(s.cells[:0], uint32(group)))
	s.key, s.cells = s.key[:0], s.cells[:0]
	for _, column := range by {
		cell := block.Row(row)[column]
		s.key = expr.AppendOrderKey(s.key, cell.Type(), cell.In(block.Data()))
		s.cells = rows.AppendCell(s.cells, cell, block.Data())
	}
	s.key = append(s.key, key...) // 7 and 007 have one place in the order, and are two groups
	s.heads = appendSized(appendSized(s.heads, s.key), s.cells)
	s.accumulators = append(s.accumulators, make(expr.Tally, s.width())...)
	return group
}

func (s *sink) isFull(addedBytes int) bool {
	s.unmeasured += addedBytes
	if s.unmeasured > maxBytes/4 {
		s.textBytes, s.unmeasured = s.accumulators.TextBytes(), 0
	}
	return s.numbers.Size()+len(s.heads)+len(s.accumulators)*accumulatorBytes+s.textBytes > maxBytes
}

func (s *sink) spill() error {
	var encoded []byte
	heads := s.heads
	for group := range s.numbers.Len() {
		var key, cells []byte
		key, heads = cutSized(heads)
		cells, heads = cutSized(heads)
		encoded = appendSized(encoded[:0], cells)
		for i := range s.Set {
			encoded = s.Set[i].Program().AppendTally(encoded, s.tally(group, i))
		}
		if err := s.sorter.Add(key, encoded); err != nil {
			return err
		}
	}
	clear(s.accumulators)
	s.numbers, s.heads, s.accumulators, s.textBytes = spill.Map{}, s.heads[:0], s.accumulators[:0], 0
	return nil
}

func (s *sink) Finish() error {
	defer s.Abort()
	if err := s.spill(); err != nil {
		return err
	}
	s.heads, s.accumulators = nil, make(expr.Tally, s.width())
	for i := range s.Set {
		s.Set[i].BindResult(s.call, nil)
	}
	out, started := &rows.Assembler{Emit: s.Output.Emit}, false
	err := s.sorter.Each(func(key, encoded []byte) error {
		cells, tallies := cutSized(encoded)
		if !started || !bytes.Equal(key, s.key) {
			if started {
				if err := s.endGroup(out); err != nil {
					return err
				}
			}
			s.key, s.cells, started = append(s.key[:0], key...), append(s.cells[:0], cells...), true
		}
		return s.merge(tallies)
	})
	switch {
	case err != nil:
		return err
	case !started:
		return s.Output.Emit(rows.Empty(s.schema))
	}
	if err := s.endGroup(out); err != nil {
		return err
	}
	return out.Flush()
}

// merge adds a part of a group to the one group that is in memory at the end.
func (s *sink) merge(tallies []byte) (err error) {
	for i := range s.Set {
		if tallies, err = s.Set[i].Program().Merge(s.tally(0, i), tallies); err != nil {
			return pins.BadFile(fmt.Errorf("Set.%s: %w", s.Set[i].Name, err))
		}
	}
	return nil
}

func (s *sink) endGroup(out *rows.Assembler) error {
	if err := out.StartRow(s.schema); err != nil {
		return err
	}
	out.AddEncoded(s.cells)
	for i := range s.Set {
		kind, text, err := s.Set[i].Value(s.tally(0, i))
		if err != nil {
			return err
		}
		out.Add(kind, text)
	}
	s.accumulators.Reset()
	return nil
}

func (s *sink) Abort() { s.sorter.Discard() }

func appendSized(out, text []byte) []byte {
	return append(binary.AppendUvarint(out, uint64(len(text))), text...)
}

func cutSized(encoded []byte) (text, rest []byte) {
	length, size := binary.Uvarint(encoded)
	return encoded[size:][:length], encoded[size:][length:]
}
