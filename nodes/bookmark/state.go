package bookmark

import (
	"encoding/hex"
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/flowrun/flowrun/batch"
	"github.com/flowrun/flowrun/expr"
	"github.com/flowrun/flowrun/state"
)

// The digests of the rows at a bookmark's value are kept in numbered chunks. A block only adds
// chunks, so its cost does not depend on how many there are. The same table has a key for each file seen.
const (
	bookmarkTable state.Table = "bookmarks"
	chunkTable    state.Table = "bookmark-rows"

	rowsPerChunk = 2048
)

var errDamaged = errors.New("a bookmark is damaged; restore the flow's state from a backup")

// Bookmark is how far a node has come.
type Bookmark struct {
	Node, Field string
	Value       string // the highest, as its cell had it
	Rows        int    // how many were seen with that value
	Chunks      int
	Moved       time.Time
	// TracksFiles is unset in a bookmark that was stored without a record of the files seen. For such a
	// one, UntrackedUntil is when it last moved: an older file has been seen if the history lists it.
	TracksFiles    bool      `json:",omitempty"`
	UntrackedUntil time.Time `json:",omitzero"`
}

func (b *Bookmark) key() string { return strings.ToLower(b.Node + "\x00" + b.Field) }

func (b *Bookmark) chunkKey(i int) string { return b.key() + "\x00" + strconv.Itoa(i) }

func (b *Bookmark) filePrefix() string { return b.key() + "\x00file\x00" }

// rememberFile stages a file's identities, and reports whether one of them was known.
func (b *Bookmark) rememberFile(ledger *batch.Ledger, identities []digest) (known bool, err error) {
	for _, identity := range identities {
		key := b.filePrefix() + hex.EncodeToString(identity[:])
		found, err := ledger.Get(chunkTable, key)
		if err != nil {
			return false, err
		}
		if found == nil {
			ledger.Set(state.Change{Table: chunkTable, Key: key, Value: []byte{1}})
		}
		known = known || found != nil
	}
	return known, nil
}

// load returns the bookmark with everything that is staged so far. Its Value is empty if there is none.
func load(ledger *batch.Ledger, node, field string) (mark, error) {
	m := mark{Bookmark: Bookmark{Node: node, Field: field}}
	record, err := ledger.Get(bookmarkTable, m.key())
	if err != nil || record == nil {
		m.TracksFiles = true
		return m, err
	}
	var ok bool
	if json.Unmarshal(record, &m.Bookmark) == nil {
		m.at, ok = expr.ParsePosition([]byte(m.Value))
	}
	if !ok {
		return m, errDamaged
	}
	if !m.TracksFiles {
		m.TracksFiles, m.UntrackedUntil = true, m.Moved
	}
	return m, nil
}

func (b *Bookmark) seenRows(ledger *batch.Ledger) ([]digest, error) {
	var seen []digest
	for i := range b.Chunks {
		chunk, err := ledger.Get(chunkTable, b.chunkKey(i))
		if err != nil {
			return nil, err
		}
		for ; len(chunk) >= digestSize; chunk = chunk[digestSize:] {
			seen = append(seen, digest(chunk))
		}
	}
	slices.SortFunc(seen, digest.compare)
	return seen, nil
}

// stage sets the bookmark, and adds to its rows or, if its value has moved, replaces them.
func (b *Bookmark) stage(ledger *batch.Ledger, moved bool, seen []digest) {
	oldChunks := b.Chunks
	if moved {
		b.Rows, b.Chunks = 0, 0
	}
	for rows := range slices.Chunk(seen, rowsPerChunk) {
		chunk := make([]byte, 0, len(rows)*digestSize)
		for _, row := range rows {
			chunk = append(chunk, row[:]...)
		}
		ledger.Set(state.Change{Table: chunkTable, Key: b.chunkKey(b.Chunks), Value: chunk})
		b.Rows, b.Chunks = b.Rows+len(rows), b.Chunks+1
	}
	for i := b.Chunks; i < oldChunks; i++ {
		ledger.Set(state.Change{Table: chunkTable, Key: b.chunkKey(i)})
	}
	record, _ := json.Marshal(b) // text, numbers and the present time
	ledger.Set(state.Change{Table: bookmarkTable, Key: b.key(), Value: record})
}

// List returns a flow's bookmarks, by node.
func List(backend state.Backend) ([]Bookmark, error) {
	return state.ListJSON[Bookmark](backend, bookmarkTable, errDamaged)
}

// Forget drops a node's bookmarks, so that it passes every row again, and returns how many they were.
func Forget(backend state.Backend, node string) (int, error) {
	return state.ForgetNode(backend, node, bookmarkTable, chunkTable)
}
