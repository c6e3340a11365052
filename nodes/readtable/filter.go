package readtable

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/flowrun/flowrun/batch"
	"github.com/flowrun/flowrun/expr"
	"github.com/flowrun/flowrun/nodes/kit/rows"
	"github.com/flowrun/flowrun/pins"
)

// These bound the fingerprints in memory and in the state. Rows that share a value are never parted.
const (
	// recentRows is how many settled rows, at least, LateSeconds applies to.
	recentRows = 100_000
	// maxUnsettled is how many rows may be taken above the settled value.
	maxUnsettled = 1_000_000
)

var errTooManyUnsettled = errors.New("too many rows are above an open transaction")

// fingerprint stands for a row: the hashes of its watermark and of its identifying columns.
type fingerprint struct{ value, row uint64 }

// filter passes on the new ones among rows that arrive in the watermark's order, and raises the floor behind them.
type filter struct {
	watermark *Watermark
	emit      func(*pins.Records) error
	// The results of settle.
	settled, final value

	schema *pins.Schema
	column int
	hasKey bool
	// The identifying columns: as they are now, and as the stored fingerprints have them.
	identity, storedIdentity []int
	// The stored fingerprints that no row has matched yet, and the hashes of all stored values.
	seen       map[fingerprint]int
	seenValues map[uint64]bool

	kept      []fingerprint // of the rows from the floor on
	nextFloor floorCandidate
	unsettled int
	highest   value // of earlier runs

	// The rows with the latest value.
	current   []byte
	currentAt expr.Position
	tied      int
	// changed holds a row whose number is known and whose content is not. It is an old row that was
	// updated, unless the next row has the same number.
	changed pins.Builder

	fresh  rows.Picked
	gave   bool
	buffer []byte
}

// floorCandidate is a settled value, and the position in kept of its first row.
type floorCandidate struct {
	position int
	t        pins.Type
	text     string
}

func (f *filter) findColumns(schema *pins.Schema, keys []string) (err error) {
	f.schema, f.hasKey = schema, len(keys) > 0
	if f.column, err = findColumn(schema, "Watermark", f.watermark.Column); err != nil {
		return err
	}
	if !f.hasKey {
		keys = schema.Names()
	}
	for _, name := range keys {
		position, err := findColumn(schema, "KeyColumns", name)
		if err != nil {
			return err
		}
		f.identity = append(f.identity, position)
	}
	for _, name := range f.watermark.Identity {
		f.storedIdentity = append(f.storedIdentity, expr.FindColumn(schema.Columns, name))
	}
	if slices.Contains(f.storedIdentity, -1) { // a column is gone, so stored rows can be told only by their values
		f.storedIdentity = nil
	}
	f.watermark.Identity = keys
	return nil
}

func (f *filter) loadSeen(ledger *batch.Ledger) error {
	f.seen, f.seenValues, f.highest = map[fingerprint]int{}, map[uint64]bool{}, parseStored(f.watermark.Highest)
	return f.watermark.eachFingerprint(ledger, func(stored fingerprint) {
		if f.storedIdentity == nil {
			stored.row = xxhash.Sum64(nil)
		}
		f.seen[stored]++
		f.seenValues[stored.value] = true
	})
}

// pass emits the new rows of a block.
func (f *filter) pass(block *pins.Records) error {
	if !slices.Equal(block.Schema.Names(), f.schema.Names()) {
		return errors.New("the columns of Query have just changed; run the flow again")
	}
	f.fresh.Reset(block)
	var err error
	for row := 0; row < block.Len() && err == nil; row++ {
		err = f.judge(block, row)
	}
	if err != nil && !errors.Is(err, errTooManyUnsettled) {
		return err
	}
	if emitErr := f.give(f.fresh.Records()); emitErr != nil {
		return emitErr
	}
	return err
}

func (f *filter) give(block *pins.Records) error {
	if block.Len() == 0 {
		return nil
	}
	f.gave = true
	return f.emit(block)
}

func (f *filter) judge(block *pins.Records, row int) (err error) {
	t, text := block.Value(row, f.column)
	if f.tied > 0 && bytes.Equal(text, f.current) {
		err = f.addTie(block)
	} else {
		err = f.beginValue(t, text)
	}
	if err != nil {
		return err
	}
	own := fingerprint{xxhash.Sum64(text), f.hash(block, row, f.identity)}
	f.kept = append(f.kept, own)
	if !f.settled.covers(f.currentAt) {
		f.unsettled++
	}
	if !f.seenValues[own.value] {
		f.fresh.Add(row)
		return nil
	}
	_, isTime := f.currentAt.Time()
	switch stored := (fingerprint{own.value, f.hash(block, row, f.storedIdentity)}); {
	case f.seen[stored] > 0:
		f.seen[stored]--
	case isTime || f.hasKey || f.watermark.HasTies:
		f.fresh.Add(row)
	default:
		f.changed.Reset(block.Schema)
		f.changed.AddRow()
		for column := range block.Schema.Columns {
			t, text := block.Value(row, column)
			f.changed.Set(column, t, text)
		}
	}
	return nil
}

// addTie notes that a row has the same value as the one before.
func (f *filter) addTie(block *pins.Records) error {
	f.tied++
	f.watermark.HasTies = true
	if f.changed.Records().Len() == 0 {
		return nil
	}
	for _, before := range []*pins.Records{f.fresh.Records(), f.changed.Records()} {
		if err := f.give(before); err != nil {
			return err
		}
	}
	f.fresh.Reset(block)
	f.changed.Reset(block.Schema)
	return nil
}

// beginValue moves on to a value, and raises the floor as far as is safe now that all lower rows have been read.
func (f *filter) beginValue(t pins.Type, text []byte) error {
	w := f.watermark
	at, err := parseCell(w.Column, t, text)
	if err != nil {
		return err
	}
	order, comparable := at.Compare(f.currentAt)
	switch isFirst := f.tied == 0; {
	case !isFirst && (!comparable || order < 0):
		return fmt.Errorf("Watermark: the database sorts %s after %s, so the values of %s are not all in one form; convert them in Query", text, f.current, w.Column)
	case !isFirst && order == 0: // the same value in another spelling, as 1.0 after 1
	case f.unsettled >= maxUnsettled && !f.highest.covers(at):
		f.noteHighest()
		return errTooManyUnsettled
	case f.final.covers(at):
		f.raiseFloor(floorCandidate{len(f.kept), t, string(text)})
	case f.settled.covers(at) && len(f.kept)-f.nextFloor.position >= recentRows:
		f.raiseFloor(f.nextFloor)
		f.nextFloor = floorCandidate{len(f.kept), t, string(text)}
	}
	f.current, f.currentAt, f.tied = append(f.current[:0], text...), at, 1
	f.changed.Reset(f.schema)
	return nil
}

func (f *filter) raiseFloor(to floorCandidate) {
	if to.text != "" {
		f.watermark.Floor, f.watermark.FloorType = to.text, to.t
		f.kept, f.nextFloor = slices.Delete(f.kept, 0, to.position), floorCandidate{}
	}
}

func (f *filter) hash(block *pins.Records, row int, columns []int) uint64 {
	f.buffer = f.buffer[:0]
	for _, column := range columns {
		t, text := block.Value(row, column)
		length := len(text)
		if t == pins.Null {
			length = -1
		}
		f.buffer = append(binary.AppendVarint(f.buffer, int64(length)), text...)
	}
	return xxhash.Sum64(f.buffer)
}

func (f *filter) noteHighest() {
	if f.tied > 0 && (!f.highest.covers(f.currentAt) || f.highest.text == string(f.current)) {
		f.watermark.Highest, f.watermark.RowsAtHighest = string(f.current), f.tied
	}
}

// stage stages the watermark as the rows have left it.
func (f *filter) stage(ledger *batch.Ledger, now time.Time) error {
	f.noteHighest()
	if f.watermark.Highest == "" {
		return nil
	}
	if f.gave {
		f.watermark.Moved = now
	}
	return f.watermark.stage(ledger, f.kept)
}
