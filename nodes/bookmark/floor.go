package bookmark

import (
	"slices"

	"github.com/flowrun/flowrun/batch"
	"github.com/flowrun/flowrun/engine"
)

// floor is a bookmark as it was before the run, and the rows that have passed it since. All files of
// a run are judged against the same value, so that their order does not matter.
type floor struct {
	mark
	seen []digest // the rows at the bookmark's value, sorted

	passed     map[digest]int32 // the new rows of the run's earlier files, with the file's number
	rolledBack []bool           // by the file's number
	latest     *fileRows        // its rows are not yet in passed
}

// floorOf returns the bookmark as this run first found it.
func floorOf(c *engine.Call, stored mark) (*floor, error) {
	floors := engine.PerRunMap[map[string]*floor](c)
	if found, ok := floors[stored.key()]; ok {
		return found, nil
	}
	seen, err := stored.seenRows(c.Ledger())
	if err != nil {
		return nil, err
	}
	floors[stored.key()] = &floor{mark: stored, seen: seen, passed: map[digest]int32{}}
	return floors[stored.key()], nil
}

// begin starts the next file. Only now do the rows of the one before count as passed, since equal
// rows within one file are all new.
func (f *floor) begin(ledger *batch.Ledger, file *fileRows) {
	if f.latest != nil {
		for _, row := range f.latest.newRows {
			f.passed[row] = f.latest.number
		}
		f.latest.newRows = nil
	}
	number := int32(len(f.rolledBack))
	f.latest, f.rolledBack, file.number = file, append(f.rolledBack, false), number
	ledger.Undo(func() { f.rolledBack[number] = true })
}

// hasPassed reports whether an earlier run, or an earlier file of this one, has passed the row on.
func (f *floor) hasPassed(row digest, atBookmark bool) bool {
	if file, ok := f.passed[row]; ok && !f.rolledBack[file] {
		return true
	}
	if !atBookmark {
		return false
	}
	_, seen := slices.BinarySearchFunc(f.seen, row, digest.compare)
	return seen
}
