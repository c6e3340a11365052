package bookmark

import (
	"github.com/flowrun/flowrun/batch"
	"github.com/flowrun/flowrun/engine"
)

// tally counts what becomes of one file's rows, so that none is dropped in silence.
type tally struct {
	batch *batch.Batch
	file  string

	passed, seen, below int // seen: at the bookmark, and passed before
}

// tallyOf returns the tally of the file in hand. It is logged once the file has gone through.
func (n *node) tallyOf(c *engine.Call, bookmark string) *tally {
	within, file := c.Ledger().Innermost(), c.Names().File
	if n.tally != nil && n.tally.batch == within && n.tally.file == file {
		return n.tally
	}
	t, log := &tally{batch: within, file: file}, c.Log()
	within.After(func() error {
		counts := []any{"file", file, "bookmark", bookmark, "dropped", t.below + t.seen, "passed", t.passed}
		switch {
		case t.below > 0 && t.passed+t.seen == 0:
			log.Warn("every row is below the bookmark, and is dropped; if the file is late or has failed before, "+
				"load it with a flow that has no Bookmark", counts...)
		case t.below+t.seen > 0:
			log.Info("dropped the rows that are not new", counts...)
		}
		return nil
	})
	n.tally = t
	return t
}
