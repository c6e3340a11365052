package formats

import (
	"fmt"
	"slices"

	"github.com/flowrun/flowrun/pins"
)

// maxKeys is the most columns that a file of [Keyed] rows may have.
const maxKeys = 10_000

// ErrTooManyKeys is what [Keyed.Column] returns past the limit.
var ErrTooManyKeys = fmt.Errorf("the records have more than %d different names in them, which is the limit", maxKeys)

// Keyed builds the rows of a format whose records name their own values, so that any record may
// bring a new column. A reader embeds it. [Settings.Decode] then reads a file of several blocks
// twice, so that the first block that it delivers has every column, with its type.
type Keyed struct {
	// Learned is whatever else a reader finds out about a file. The second reading starts with the first one's.
	Learned any
	// Ancestors is nil unless the rows have ParentFields.
	Ancestors Ancestors

	reread      bool
	header      *Header // nil after a change
	names, keys []string
	lists       []bool
	columns     map[string]int

	starts []int // where each row of the block starts in its cells
	known  int   // how many columns there were before the current row
	number int
}

func (k *Keyed) expect(h *Header) {
	k.header, k.names, k.keys, k.lists = h, slices.Clone(h.Names), slices.Clone(h.keys), slices.Clone(h.lists)
	k.Learned, k.columns = h.learned, map[string]int{}
	for i, key := range k.keys {
		k.columns[key] = i
	}
}

// StartRow adds a row of nulls to b.Cells, and returns where it starts. KeepRow or DropRow must follow.
func (k *Keyed) StartRow(b *Block) int {
	if k.Ancestors != nil && len(k.keys) == 0 {
		k.addParentColumns()
	}
	start := len(b.Cells)
	k.starts, k.known = append(k.starts, start), len(k.keys)
	b.Cells = append(b.Cells, make([]pins.Cell, len(k.keys))...)
	return start
}

// Column returns the position of a key in the current row. A new key gets a column with this name,
// unless that is another column's key; then it goes by its own key.
func (k *Keyed) Column(b *Block, key, name []byte) (int, error) {
	if column, ok := k.columns[string(key)]; ok {
		return column, nil
	}
	if len(k.keys) == maxKeys {
		return 0, ErrTooManyKeys
	}
	if k.columns == nil {
		k.columns = map[string]int{}
	}
	k.columns[string(key)] = len(k.keys)
	k.keys, k.names, k.lists = append(k.keys, string(key)), append(k.names, string(name)), append(k.lists, false)
	b.Cells = append(b.Cells, 0)
	return len(k.keys) - 1, nil
}

// MakeList promises that the reader makes all of a column's values JSON arrays.
func (k *Keyed) MakeList(column int) {
	if !k.lists[column] {
		k.lists[column], k.header = true, nil
	}
}

// Reread says that earlier rows would come out differently now, so that even a small file is read twice.
func (k *Keyed) Reread() { k.reread, k.header = true, nil }

// KeepRow ends the current row.
func (k *Keyed) KeepRow(b *Block, line, start, end int) {
	b.Rows = append(b.Rows, k.NextRow(line, start, end))
}

// NextRow counts a row, whose text is b.Data[start:end].
func (k *Keyed) NextRow(line, start, end int) Row {
	k.number++
	return Row{Line: line, Number: k.number, Text: pins.Span(pins.Text, start, end)}
}

// DropRow takes back the current row, and reports whether columns that it brought went with it.
func (k *Keyed) DropRow(b *Block) bool {
	last, brought := len(k.starts)-1, k.keys[k.known:]
	for _, key := range brought {
		delete(k.columns, key)
	}
	b.Cells, k.starts = b.Cells[:k.starts[last]], k.starts[:last]
	k.keys, k.names, k.lists = k.keys[:k.known], k.names[:k.known], k.lists[:k.known]
	return len(brought) > 0
}

// Cells returns how many cells the block has once it is finished.
func (k *Keyed) Cells() int { return len(k.starts) * len(k.keys) }

// Full reports whether the block should get no more rows.
func (k *Keyed) Full() bool { return k.Cells() >= BlockCells }

// Finish gives the block its header, and its early rows the columns that later ones brought.
func (k *Keyed) Finish(b *Block) {
	width := len(k.keys)
	if k.header == nil || len(k.header.keys) != width {
		k.header = &Header{Names: slices.Clone(k.names), keys: append([]string{}, k.keys...), lists: slices.Clone(k.lists), learned: k.Learned, reread: k.reread}
		for i, name := range k.names {
			if _, taken := k.columns[name]; taken {
				k.header.Names[i] = k.keys[i]
			}
		}
	}
	if len(b.Cells) != k.Cells() {
		cells := append(b.spare[:0], make([]pins.Cell, k.Cells())...)
		end := len(b.Cells)
		for row, start := range slices.Backward(k.starts) {
			copy(cells[row*width:], b.Cells[start:end])
			end = start
		}
		b.Cells, b.spare = cells, b.Cells[:0]
	}
	b.Header, k.starts = k.header, k.starts[:0]
}
