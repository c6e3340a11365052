package state

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/options"
)

// The first byte of a key in Badger says what it is for.
const (
	// Receipts come before all else. Otherwise a table of Badger's with the newest receipts and a key
	// before them would span all the older ones, and each merge of it would map and rewrite those.
	receiptPrefix = "a" // + the key
	commitKey     = "c" // present while staged chunks are committed but not yet all applied
	latestKey     = "l" // set by every transaction, so that merging never drops the newest version
	piecePrefix   = "p" // + the key + an index: a part of a large value
	tablePrefix   = "t" // + the table + NUL + the key
)

const (
	// Badger lets a transaction fill 15% of a memtable, which makes 943,718 bytes or 9,830 keys.
	memtableSize = 6 << 20
	chunkSize    = 900_000
	chunkKeys    = 9000
	// Level 0 gains a table with every process that writes, and is merged down when it has this many.
	level0Tables = 5
)

var errClosed = errors.New("the state is closed")

// disk is the Backend on Badger.
type disk struct {
	dir       string
	db        *badger.DB
	freeSpace func(dir string) (uint64, error)

	// gate is held exclusively while a write of several transactions is applied, and to set unusable.
	gate     sync.RWMutex
	unusable error
	scans    sync.WaitGroup
	scanning atomic.Int64 // how many are under way

	writing  sync.Mutex
	seal     *os.File
	pieces   map[string]int // how many each large value has, by its key in Badger
	written  int            // the bytes since Badger was opened
	listedAt time.Time      // the time of Badger's folder when it was last synced
}

func badgerOptions(dir string) badger.Options {
	opts := badger.DefaultOptions(filepath.Join(dir, badgerFolder)).
		WithSyncWrites(true).
		WithLogger(nil).WithMetricsEnabled(false).WithDetectConflicts(false).
		WithMemTableSize(memtableSize).WithNumMemtables(1).
		// Compressed or larger tables take several times the memory to build, and longer to verify.
		WithCompression(options.None).WithBlockCacheSize(0).WithBaseTableSize(1 << 20).
		WithNumCompactors(2).WithNumLevelZeroTables(level0Tables).
		// No value reaches the value log, whose space only a long-lived process would win back.
		WithValueThreshold(pieceSize + 1).WithValueLogFileSize(1 << 20)
	opts.TableSizeMultiplier = 1
	return opts
}

// openDisk opens the store in a flow's folder, whose lock the caller holds.
func openDisk(dir string) (*disk, error) {
	sealed, err := readSeal(dir)
	if err != nil {
		return nil, err
	}
	if err := checkSpace(freeSpace, dir, spaceReserve); err != nil {
		return nil, err
	}
	opts := badgerOptions(dir)
	level0, err := prepare(opts, sealed)
	if err != nil {
		return nil, unreadable(dir, err)
	}
	d := &disk{dir: dir, freeSpace: freeSpace, pieces: map[string]int{}}
	if d.seal, err = os.OpenFile(filepath.Join(dir, sealFile), os.O_WRONLY, 0); err != nil {
		return nil, unreadable(dir, err)
	}
	// Badger's own merging starts up to a second late, which a short process never sees.
	if d.db, err = badger.Open(opts.WithCompactL0OnClose(level0 >= level0Tables-1)); err != nil {
		d.seal.Close()
		return nil, fmt.Errorf("cannot open the state in %s: %w; check the folder's permissions, or else %s", dir, err, damageRemedy)
	}
	if d.db.MaxVersion() < sealed.committed {
		err = damaged(dir, errors.New("its latest writes are missing"))
	} else {
		err = d.resume()
	}
	if err == nil {
		err = d.migrate(sealed)
	}
	if err != nil {
		return nil, errors.Join(err, d.db.Close(), d.seal.Close())
	}
	return d, nil
}

// resume finishes or drops a large write that a crash cut short, and finds the large values.
func (d *disk) resume() error {
	if err := d.finishStaged(); err != nil {
		return err
	}
	return d.eachKey(piecePrefix, func(key []byte) { d.pieces[string(key[len(piecePrefix):len(key)-indexSize])]++ })
}

// unmovedReceipts stands for the receipts where format 1 had them, among the other tables.
const unmovedReceipts = receiptsTable + "\x00"

func appendKey(b []byte, table Table, key string) []byte {
	switch table {
	case receiptsTable:
		return append(append(b, receiptPrefix...), key...)
	case unmovedReceipts:
		table = receiptsTable
	}
	b = append(append(b, tablePrefix...), table...)
	return append(append(b, 0), key...)
}

const indexSize = 4

func indexedKey(prefix string, index int) []byte {
	return binary.BigEndian.AppendUint32([]byte(prefix), uint32(index))
}

func (d *disk) Get(table Table, key string) ([]byte, error) {
	d.gate.RLock()
	defer d.gate.RUnlock()
	if d.unusable != nil {
		return nil, d.unusable
	}
	txn := d.db.NewTransaction(false)
	defer txn.Discard()
	item, err := txn.Get(appendKey(make([]byte, 0, len(table)+len(key)+2), table, key))
	if errors.Is(err, badger.ErrKeyNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, damaged(d.dir, err)
	}
	return d.appendValue([]byte{}, txn, item)
}

// appendValue appends an item's value, which it puts together if it is in pieces.
func (d *disk) appendValue(b []byte, txn *badger.Txn, item *badger.Item) ([]byte, error) {
	pieces := 0
	err := item.Value(func(value []byte) error {
		if item.UserMeta() == opSetPieces {
			pieces = int(binary.BigEndian.Uint32(value))
		} else {
			b = append(b, value...)
		}
		return nil
	})
	for i := 0; i < pieces && err == nil; i++ {
		var piece *badger.Item
		if piece, err = txn.Get(indexedKey(piecePrefix+string(item.Key()), i)); err == nil {
			b, err = d.appendValue(b, txn, piece)
		}
	}
	if err != nil {
		return nil, damaged(d.dir, err)
	}
	return b, nil
}

func (d *disk) Scan(table Table, prefix string, visit func(key string, value []byte) bool) error {
	return d.scanFrom(table, prefix, prefix, visit)
}

// scanFrom is Scan without the keys before from.
func (d *disk) scanFrom(table Table, prefix, from string, visit func(key string, value []byte) bool) error {
	return d.view(func(txn *badger.Txn) error { return d.scanIn(txn, table, prefix, from, visit) })
}

func (d *disk) scanIn(txn *badger.Txn, table Table, prefix, from string, visit func(key string, value []byte) bool) (err error) {
	it := txn.NewIterator(badger.IteratorOptions{Prefix: appendKey(nil, table, prefix)})
	defer it.Close()
	keyStart, value := len(appendKey(nil, table, "")), []byte{}
	for it.Seek(appendKey(nil, table, from)); it.Valid(); it.Next() {
		if value, err = d.appendValue(value[:0], txn, it.Item()); err != nil {
			return err
		}
		if !visit(string(it.Item().Key()[keyStart:]), value) {
			break
		}
	}
	return nil
}

func (d *disk) Snapshot(visit func(Change) bool) error {
	return d.view(func(txn *badger.Txn) error {
		more := true
		for _, table := range tablesIn(txn) {
			err := d.scanIn(txn, table, "", "", func(key string, value []byte) bool {
				more = visit(Change{table, key, value})
				return more
			})
			if err != nil || !more {
				return err
			}
		}
		return nil
	})
}

func (d *disk) Tables() (tables []Table, err error) {
	err = d.view(func(txn *badger.Txn) error {
		tables = tablesIn(txn)
		return nil
	})
	return tables, err
}

func tablesIn(txn *badger.Txn) (tables []Table) {
	it := txn.NewIterator(badger.IteratorOptions{})
	defer it.Close()
	if it.Seek([]byte(receiptPrefix)); it.ValidForPrefix([]byte(receiptPrefix)) {
		tables = append(tables, receiptsTable)
	}
	for it.Seek([]byte(tablePrefix)); it.ValidForPrefix([]byte(tablePrefix)); {
		table, _, _ := strings.Cut(string(it.Item().Key()[len(tablePrefix):]), "\x00")
		tables = append(tables, Table(table))
		it.Seek([]byte(tablePrefix + table + "\x01"))
	}
	slices.Sort(tables)
	return tables
}

// view runs a scan, which holds no lock so that its visits can write.
func (d *disk) view(scan func(*badger.Txn) error) error {
	d.gate.RLock()
	if d.unusable != nil {
		defer d.gate.RUnlock()
		return d.unusable
	}
	d.scans.Add(1)
	defer d.scans.Done()
	d.scanning.Add(1)
	defer d.scanning.Add(-1)
	txn := d.db.NewTransaction(false)
	defer txn.Discard()
	d.gate.RUnlock()
	return scan(txn)
}

// reopenAfter is how many bytes may be written before Badger is opened anew.
var reopenAfter = 24 << 20

// reopenIfDue gives back memory during a long run. Badger writes its tables through mappings and keeps
// those until it closes, so the process would grow by all that it stores. The caller holds d.writing.
func (d *disk) reopenIfDue() {
	if d.written < reopenAfter {
		return
	}
	d.gate.Lock()
	defer d.gate.Unlock()
	if d.scanning.Load() > 0 {
		return
	}
	d.written = 0
	err := d.db.Close()
	if err == nil {
		var reopened *badger.DB
		if reopened, err = badger.Open(badgerOptions(d.dir)); err == nil {
			d.db = reopened
		}
	}
	if err != nil { // every write so far is durable
		d.unusable = fmt.Errorf("cannot open the state in %s again: %w; check the disk, then start flowrun again", d.dir, err)
	}
}

func (d *disk) eachKey(prefix string, visit func(key []byte)) error {
	return d.db.View(func(txn *badger.Txn) error {
		it := txn.NewIterator(badger.IteratorOptions{Prefix: []byte(prefix)})
		defer it.Close()
		for it.Rewind(); it.Valid(); it.Next() {
			visit(it.Item().Key())
		}
		return nil
	})
}

func (d *disk) Close() error {
	d.writing.Lock()
	d.gate.Lock()
	d.unusable = errClosed
	d.gate.Unlock()
	d.writing.Unlock()
	d.scans.Wait()

	defer d.seal.Close()
	if d.db.IsClosed() {
		return nil
	}
	// Closing writes tables. Without room for them Badger stays open until the process ends, and its
	// log keeps every write.
	if err := checkSpace(d.freeSpace, d.dir, spaceReserve/2); err != nil {
		return err
	}
	version := d.db.MaxVersion()
	if err := errors.Join(d.mergeOverfullLevels(), d.db.Close()); err != nil {
		return fmt.Errorf("cannot close the state in %s: %w", d.dir, err)
	}
	_, err := d.seal.WriteAt(seal{committed: version, flushed: version}.encode(), 0)
	return err
}

// mergeOverfullLevels does for a large store that only short processes use what Badger does in the
// background. It is rare, as a level holds at least 10 MiB.
func (d *disk) mergeOverfullLevels() error {
	var size int64
	overfull := false
	levels := d.db.Levels()
	for i, level := range levels {
		size += level.Size
		overfull = overfull || 0 < i && i < len(levels)-1 && level.Size > 2*level.TargetSize
	}
	if !overfull || checkSpace(d.freeSpace, d.dir, spaceReserve+uint64(size)) != nil {
		return nil
	}
	return d.db.Flatten(1)
}
