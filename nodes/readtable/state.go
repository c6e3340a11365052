package readtable

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/flowrun/flowrun/batch"
	"github.com/flowrun/flowrun/pins"
	"github.com/flowrun/flowrun/state"
)

// A watermark's fingerprints are kept in numbered chunks, so that new rows rewrite only the last.
const (
	watermarkTable state.Table = "watermarks"
	chunkTable     state.Table = "watermark-rows"

	fingerprintSize = 16
	rowsPerChunk    = 2048
)

var errDamaged = errors.New("a watermark is damaged; restore the flow's state from a backup")

// Watermark is how far a node has read.
type Watermark struct {
	Node, Column  string
	Highest       string
	RowsAtHighest int
	Moved         time.Time

	// Floor is the lowest value that is read again. The chunks have a fingerprint of each row from there on.
	Floor     string    `json:",omitempty"`
	FloorType pins.Type `json:",omitempty"`
	Chunks    int
	// Identity is the columns that the fingerprints cover.
	Identity []string
	// HasTies is set once two rows have shared a value.
	HasTies     bool `json:",omitempty"`
	Checkpoints []checkpoint
	// Source is a digest of the database and the query.
	Source string
}

func (w *Watermark) key() string { return strings.ToLower(w.Node + "\x00" + w.Column) }

func (w *Watermark) chunkKey(i int) string { return w.key() + "\x00" + strconv.Itoa(i) }

// load returns a watermark with everything that is staged so far. Its Highest is empty if there is none.
func load(ledger *batch.Ledger, node, column string) (*Watermark, error) {
	w := &Watermark{Node: node, Column: column}
	record, err := ledger.Get(watermarkTable, w.key())
	if record != nil && json.Unmarshal(record, w) != nil {
		return w, errDamaged
	}
	w.Column = column // it may be in another letter case now
	return w, err
}

func (w *Watermark) eachFingerprint(ledger *batch.Ledger, visit func(fingerprint)) error {
	for i := range w.Chunks {
		chunk, err := ledger.Get(chunkTable, w.chunkKey(i))
		if err != nil {
			return err
		} else if len(chunk) == 0 || len(chunk)%fingerprintSize != 0 {
			return errDamaged
		}
		for one := range slices.Chunk(chunk, fingerprintSize) {
			visit(fingerprint{binary.BigEndian.Uint64(one), binary.BigEndian.Uint64(one[8:])})
		}
	}
	return nil
}

// stage stages the watermark with these fingerprints, as far as that differs from what is stored.
func (w *Watermark) stage(ledger *batch.Ledger, kept []fingerprint) error {
	var changes []state.Change
	for some := range slices.Chunk(kept, rowsPerChunk) {
		chunk := make([]byte, 0, len(some)*fingerprintSize)
		for _, one := range some {
			chunk = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(chunk, one.value), one.row)
		}
		changes = append(changes, state.Change{Table: chunkTable, Key: w.chunkKey(len(changes)), Value: chunk})
	}
	oldChunks := w.Chunks
	w.Chunks = len(changes)
	for i := w.Chunks; i < oldChunks; i++ {
		changes = append(changes, state.Change{Table: chunkTable, Key: w.chunkKey(i)})
	}
	record, _ := json.Marshal(w) // text, numbers and present times
	for _, change := range append(changes, state.Change{Table: watermarkTable, Key: w.key(), Value: record}) {
		stored, err := ledger.Get(change.Table, change.Key)
		if err != nil {
			return err
		}
		if !bytes.Equal(stored, change.Value) {
			ledger.Set(change)
		}
	}
	return nil
}

// List returns a flow's watermarks, by node.
func List(backend state.Backend) ([]Watermark, error) {
	return state.ListJSON[Watermark](backend, watermarkTable, errDamaged)
}

// Forget drops a node's watermarks, so that it gives every row again, and returns how many they were.
func Forget(backend state.Backend, node string) (int, error) {
	return state.ForgetNode(backend, node, watermarkTable, chunkTable)
}
