package state

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"errors"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"
)

// Format 1 had two records of a file: one in the history, which is now its receipt, and a mark in this table.
const oldMarksTable Table = "marks"

// migrationChunk is how many marks are converted in one write, which bounds the memory.
const migrationChunk = 10_000

// Migrate converts what format 1 has left in a flow's state. It can be repeated after a crash at any
// point. Nothing else may use the state meanwhile.
func Migrate(b Backend) error {
	var history oldHistory
	for {
		marks, err := readOldMarks(b)
		if err != nil {
			return err
		} else if len(marks) == 0 {
			return migrateJournal(b)
		}
		if history == nil {
			if history, err = readOldHistory(b); err != nil {
				return err
			}
		}
		if err := convertMarks(b, marks, history); err != nil {
			return err
		}
	}
}

type oldMark struct {
	key, node string
	place     Place
	Mark
}

// readOldMarks returns the next chunk. A mark's key is its source's 8 bytes and a digest of what made it
// a duplicate. Its value is four little-endian numbers, and its node, folder and path with NULs between them.
func readOldMarks(b Backend) (marks []oldMark, err error) {
	const numbers, sourceBytes = 4 * 8, 8
	scanErr := b.Scan(oldMarksTable, "", func(key string, value []byte) bool {
		texts := strings.SplitN(string(value[min(numbers, len(value)):]), "\x00", 3)
		if len(texts) != 3 || len(key) < sourceBytes {
			err = badRecord(oldMarksTable, errors.New("it ends too early"))
			return false
		}
		number := func(i int) int64 { return int64(binary.LittleEndian.Uint64(value[8*i:])) }
		marks = append(marks, oldMark{key, texts[0], Place{key[:sourceBytes], texts[1], texts[2]},
			Mark{Size: number(0), Modified: time.UnixMicro(number(1)), Slack: time.Duration(number(2)), Checked: time.Unix(0, number(3))}})
		return len(marks) < migrationChunk
	})
	return marks, errors.Join(scanErr, err)
}

// oldHistory has the history's records by a digest of their node and file name, oldest first.
type oldHistory map[[8]byte][]oldRecord

type oldRecord struct {
	ref  ReceiptRef
	time int64
}

func oldHistoryKey(node, name string) [8]byte {
	sum := sha256.Sum256([]byte(node + "\x00" + name))
	return [8]byte(sum[:])
}

func readOldHistory(b Backend) (oldHistory, error) {
	history, run := oldHistory{}, ""
	return history, ScanReceipts(b, "", func(r Receipt) bool {
		if r.Run != run {
			run = strings.Clone(r.Run) // one for all its records
		}
		if key := oldHistoryKey(r.Node, r.Name()); r.Error == "" {
			history[key] = append(history[key], oldRecord{ReceiptRef{run, r.Seq}, r.Time.UnixNano()})
		}
		return true
	})
}

// receiptFor returns the record that was made just before the mark was set. Where the history has
// dropped that, it returns a new receipt, in a run that is made up from the mark's time.
func (h oldHistory) receiptFor(b Backend, m oldMark) (*Receipt, error) {
	records := h[oldHistoryKey(m.node, path.Base(m.place.Path))]
	after, _ := slices.BinarySearchFunc(records, m.Checked.UnixNano()+1, func(r oldRecord, t int64) int { return cmp.Compare(r.time, t) })
	if after > 0 {
		r, err := GetReceipt(b, records[after-1].ref)
		if err != nil || r != nil && r.Place == (Place{}) {
			return r, err
		}
	}
	var run uuid.UUID
	binary.BigEndian.PutUint64(run[:], uint64(m.Checked.UnixMilli())<<16|0x7000)
	copy(run[8:], m.key[len(m.key)-8:])
	return &Receipt{Run: run.String(), Seq: 1, Node: m.node, URL: (&url.URL{Path: m.place.Path}).EscapedPath(), Time: m.Checked}, nil
}

func convertMarks(b Backend, marks []oldMark, history oldHistory) error {
	var changes []Change
	latest := map[string]*Mark{}
	for _, m := range marks {
		r, err := history.receiptFor(b, m)
		if err != nil {
			return err
		}
		r.Place, r.Size, r.Modified, r.Lasting, m.Receipt = m.place, m.Size, m.Modified, true, r.Ref()
		// Only the old key has a content's digest. It is an AlikeKey but for its first byte.
		changes = append(changes, r.Change(), m.Change(string(Alike)+m.key), Change{Table: oldMarksTable, Key: m.key})
		key := m.place.Key(Taken)
		if latest[key] == nil {
			if latest[key], err = GetMark(b, key); err != nil {
				return err
			}
		}
		if other := latest[key]; other == nil || other.Checked.Before(m.Checked) {
			latest[key] = &m.Mark
			changes = append(changes, m.Change(key))
		}
	}
	return b.Write(changes)
}

// migrateJournal makes the pending steps on source files refer to receipts, where they referred to marks.
func migrateJournal(b Backend) (err error) {
	var changes []Change
	scanErr := b.Scan(Journal, "", func(key string, value []byte) bool {
		if bytes.Contains(value, []byte(`"Mark":{"Key":`)) {
			var converted []Change
			converted, err = convertStep(b, key, value)
			changes = append(changes, converted...)
		}
		return err == nil
	})
	if err = errors.Join(scanErr, err); err != nil || len(changes) == 0 {
		return err
	}
	return b.Write(changes)
}

func convertStep(b Backend, key string, value []byte) ([]Change, error) {
	var entry, data map[string]json.RawMessage
	var old struct{ Key []byte }
	if err := json.Unmarshal(value, &entry); err != nil || string(entry["Kind"]) != `"action/1"` {
		return nil, badRecord(Journal, err)
	}
	if err := json.Unmarshal(entry["Data"], &data); err != nil {
		return nil, badRecord(Journal, err)
	}
	if err := json.Unmarshal(data["Mark"], &old); err != nil {
		return nil, badRecord(Journal, err)
	}
	delete(data, "Mark")
	mark, err := GetMark(b, string(Alike)+string(old.Key))
	if err != nil {
		return nil, err
	}
	edits := ReceiptEdits{From: b}
	var changes []Change
	if mark != nil {
		// References and credits are plain data, which always encodes.
		data["Receipt"], _ = json.Marshal(mark.Receipt)
		entry["Credit"], _ = json.Marshal(Credit{Run: mark.Receipt.Run, Seqs: []int{mark.Receipt.Seq}})
		mark.Acted = true
		edits.Edit(mark.Receipt, func(r *Receipt) {
			r.Removal = RemovalPending
			changes = append(changes, mark.Change(r.Place.Key(Taken)))
		})
	}
	entry["Data"], _ = json.Marshal(data)
	edited, err := edits.Changes()
	return slices.Concat(changes, edited, []Change{putJSON(Journal, key, entry)}), err
}
