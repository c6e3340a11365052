package state

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/dgraph-io/badger/v4"
)

// The operations in a chunk. Each is followed by a key and a value.
const (
	opSet byte = iota
	opSetPieces
	opDelete
)

// pieceSize is the most of a value that goes under one key.
const pieceSize = 256 << 10

// chunker packs operations into chunks that each fit one Badger transaction.
type chunker struct {
	full       func(chunk []byte) error // takes every chunk but the last
	err        error                    // the first from full
	chunk      []byte
	size, keys int // as Badger counts them
}

func (c *chunker) add(op byte, key, value []byte) {
	const overhead = 12
	size := len(key) + len(value) + overhead
	if c.size+size > chunkSize || c.keys == chunkKeys {
		if c.err == nil {
			c.err = c.full(c.chunk)
		}
		c.chunk, c.size, c.keys = c.chunk[:0], 0, 0
	}
	c.chunk = appendField(appendField(append(c.chunk, op), key), value)
	c.size += size
	c.keys++
}

func (d *disk) Write(changes []Change) error {
	if err := CheckKeys(changes); err != nil {
		return err
	}
	d.writing.Lock()
	defer d.writing.Unlock()
	if d.unusable == nil {
		d.reopenIfDue()
	}
	if d.unusable != nil || len(changes) == 0 {
		return d.unusable
	}
	size := 0
	for _, c := range changes {
		size += len(c.Table) + len(c.Key) + len(c.Value) + 16
	}
	d.written += size
	// A large write is there three times at worst: staged, applied, and in a table being merged.
	if err := checkSpace(d.freeSpace, d.dir, spaceReserve+3*uint64(size)); err != nil {
		return err
	}

	staged := stagedWrite{dir: d.dir}
	chunks := chunker{chunk: make([]byte, 0, min(size, chunkSize)), full: staged.add}
	var key []byte
	for _, c := range changes {
		key = appendKey(key[:0], c.Table, c.Key)
		d.addChange(&chunks, key, c.Value)
	}
	var err error
	if staged.count == 0 && chunks.err == nil {
		if err = d.apply(chunks.chunk); err == nil {
			return nil
		}
	} else if err = cmp.Or(chunks.err, staged.add(chunks.chunk), staged.close()); err == nil {
		err = d.commitStaged(staged.count)
	}

	d.gate.Lock() // readers see none of a large write, or all
	defer d.gate.Unlock()
	if err == nil {
		err = d.finishStaged()
	}
	if err != nil {
		// Only the next open can tell whether the write took effect.
		d.unusable = fmt.Errorf("cannot write the state in %s: %w; check the disk, then start flowrun again", d.dir, err)
	}
	return d.unusable
}

// addChange splits a large value into pieces, and deletes those left over from an earlier one.
func (d *disk) addChange(chunks *chunker, key, value []byte) {
	pieces := 0
	switch {
	case value == nil:
		chunks.add(opDelete, key, nil)
	case len(value) <= pieceSize:
		chunks.add(opSet, key, value)
	default:
		for piece := range slices.Chunk(value, pieceSize) {
			chunks.add(opSet, indexedKey(piecePrefix+string(key), pieces), piece)
			pieces++
		}
		chunks.add(opSetPieces, key, binary.BigEndian.AppendUint32(nil, uint32(pieces)))
	}
	earlier := d.pieces[string(key)]
	for i := pieces; i < earlier; i++ {
		chunks.add(opDelete, indexedKey(piecePrefix+string(key), i), nil)
	}
	if pieces > 0 {
		d.pieces[string(key)] = pieces
	} else if earlier > 0 {
		delete(d.pieces, string(key))
	}
}

func (d *disk) apply(chunk []byte) error {
	return d.commit(func(txn *badger.Txn) (err error) {
		r := reader{rest: chunk}
		for len(r.rest) > 0 && err == nil {
			if op, key, value := byte(r.unsigned()), r.field(), r.field(); op == opDelete {
				err = txn.Delete(key)
			} else {
				err = txn.SetEntry(badger.NewEntry(key, value).WithMeta(op))
			}
		}
		return errors.Join(r.err, err)
	})
}

// commit makes one transaction durable, and moves the seal up to it.
func (d *disk) commit(fill func(*badger.Txn) error) error {
	err := d.db.Update(func(txn *badger.Txn) error {
		return errors.Join(fill(txn), txn.Set([]byte(latestKey), nil))
	})
	if err != nil {
		return err
	}
	// Badger does not sync its folder when it starts a new log.
	folder := filepath.Join(d.dir, badgerFolder)
	info, err := os.Stat(folder)
	if err != nil {
		return err
	}
	if !info.ModTime().Equal(d.listedAt) {
		if err := SyncDir(folder); err != nil {
			return err
		}
		d.listedAt = info.ModTime()
	}
	sealed := seal{committed: d.db.MaxVersion()}
	for _, table := range d.db.Tables() {
		sealed.flushed = max(sealed.flushed, table.MaxVersion)
	}
	_, err = d.seal.WriteAt(sealed.encode(), 0)
	return err
}
