package bookmark

import (
	"encoding/binary"
	"fmt"
	"path"

	"github.com/flowrun/flowrun/batch"
	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/pins"
)

// fileRows is what has become of the rows of one file, or of one entry of an archive.
type fileRows struct {
	name   string
	source *pins.FileInfo // nil if the rows come from no file
	floor  *floor
	number int32 // among the floor's files

	passed, repeated, below int

	sum      digest   // of all rows, in any order
	newRows  []digest // those that passed
	outliers outliers
}

func (f *fileRows) add(row digest) {
	for _, half := range [...]int{0, digestSize / 2} {
		binary.LittleEndian.PutUint64(f.sum[half:], binary.LittleEndian.Uint64(f.sum[half:])+binary.LittleEndian.Uint64(row[half:]))
	}
}

// identities returns the two digests by which the file is known again: that of its rows, for a copy,
// and that of its place and version, for the same file after an edit of the flow has changed its rows.
func (f *fileRows) identities() []digest {
	if f.source == nil {
		return []digest{f.sum}
	}
	return []digest{f.sum, digestOf(fmt.Appendf(nil, "%q %q %d %d", f.source.Url, f.name, f.source.Size, f.source.ModifiedDateTime.UnixNano()))}
}

// finish remembers the file and logs its counts. It fails a file that is new and yet had no effect.
func (f *fileRows) finish(c *engine.Call) error {
	if f.passed+f.repeated+f.below == 0 {
		return nil
	}
	known, err := f.floor.rememberFile(c.Ledger(), f.identities())
	if err != nil {
		return err
	}
	isLate := !known && f.passed+f.repeated == 0
	if isLate && f.source != nil && f.source.ModifiedDateTime.Before(f.floor.UntrackedUntil) {
		if known, err = isInHistory(c); err != nil {
			return err
		}
		isLate = !known
	}
	counts := []any{"file", f.name, "bookmark", f.floor.Value, "dropped", f.below + f.repeated, "passed", f.passed}
	switch {
	case isLate:
		return c.Blame(pins.BadFile(fmt.Errorf("%s has not been seen before, but all its rows are below the bookmark, %s, and would be dropped; "+
			"if it is an old export, remove it; if its rows are new, run `flowrun state forget-bookmark %s %s`, "+
			"after which the next run passes every row of the files that it takes", f.name, f.floor.Value, c.FlowName(), f.floor.Node)))
	case f.below+f.repeated > 0:
		c.Log().Info("dropped the rows that are not new", counts...)
	}
	if f.outliers.highestIsFar(c.Now()) {
		c.Log().Warn("the bookmark has moved to a value far beyond the others, and later rows will be below it; if that value is a placeholder or a mistake, "+
			"drop such rows with a Filter before this node, and run `flowrun state forget-bookmark`", "file", f.name, "value", f.outliers.text)
	}
	return nil
}

// unitRows follows the files of one unit, and finishes the last while the unit can still fail.
type unitRows struct {
	call    *engine.Call
	unit    *batch.Batch
	current *fileRows
}

func (u *unitRows) Finish() error { return u.current.finish(u.call) }
func (*unitRows) Abort()          {}

// lastRank counts down, since each participant of a batch needs a rank that no other has.
type lastRank int

// currentFile returns the record of the file whose rows are arriving, and finishes the one before it.
func (n *node) currentFile(c *engine.Call, before *floor) (*fileRows, error) {
	names, unit := c.Names(), c.Ledger().Unit()
	name := path.Join(names.RelDir, names.File)
	switch {
	case n.unit == nil || n.unit.unit != unit:
		n.unit = &unitRows{call: c, unit: unit}
		rank := engine.PerRun[lastRank](c)
		*rank--
		unit.Join(int(*rank), n.unit)
	case n.unit.current.name == name && n.unit.current.floor == before:
		return n.unit.current, nil
	default:
		if err := n.unit.Finish(); err != nil {
			return nil, err
		}
	}
	file := &fileRows{name: name, source: c.File(), floor: before}
	if before.Value != "" {
		file.outliers.add(before.at, nil)
	}
	before.begin(c.Ledger(), file)
	n.unit.current = file
	return file, nil
}
