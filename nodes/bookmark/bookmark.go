// Package bookmark is the Bookmark node, and the state that it keeps.
package bookmark

import (
	"fmt"
	"time"

	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/expr"
	"github.com/flowrun/flowrun/nodes/kit/rows"
	"github.com/flowrun/flowrun/pins"
)

// Type declares the node.
var Type = engine.Processor("Bookmark", `Passes on only the rows that are new since the last run.
Those are the rows whose Field is beyond the highest value that was committed before the run, and the rows at that value that were not seen before it.
The bookmark moves when a file commits, and rolls back with it. A row that is in several files of a run passes once. A file that has not been seen before, and whose rows are all below the bookmark, fails. The log counts each file's dropped rows, and warns of a value far beyond the others, such as 9999-12-31.`, (*node).pass)

type node struct {
	Output engine.Output[*pins.Records] `doc:"The new rows. If there are none, writers still give their output."`

	Field string `required:"true" columns:"Input" doc:"The column that grows: a number, or a date or a time that is typed or in ISO form. A time without an offset counts as UTC. Any other value, or none, fails the file."`

	fresh   rows.Picked
	digests digester
	unit    *unitRows
}

// mark is a Bookmark with its value read.
type mark struct {
	Bookmark
	at expr.Position
}

// Remembers implements engine.Rememberer.
func (*node) Remembers(engine.Reach) engine.Memory {
	return engine.Memory{Kind: string(bookmarkTable), Series: "Field", Exists: bookmarkTable.HasKeys,
		Afresh: "drop that flow's bookmarks with `flowrun state forget-bookmark`"}
}

// DropsRepeatedRows tells the source that a file which has grown can be read from its start.
func (*node) DropsRepeatedRows() bool { return true }

// PlanReplay implements engine.ReplayPlanner. A replay has to pass every row, or it would do nothing.
func (*node) PlanReplay(_ *engine.Call, plan *engine.ReplayPlan) error {
	plan.Ask("passes every row of the file, also any that other files have delivered; the bookmark does not move back")
	return nil
}

func (n *node) Check(c *engine.Checker) {
	c.RefuseInPartitions("", true, "a bookmark that one partition has moved would drop the rows of another")
}

func (n *node) pass(c *engine.Call, block *pins.Records) error {
	column, err := c.Column(block, n.Field)
	if err != nil {
		return fmt.Errorf("Field: %w", err)
	}
	stored, err := load(c.Ledger(), c.StateID(), n.Field)
	if err != nil {
		return err
	}
	before, err := floorOf(c, stored)
	if err != nil {
		return err
	}
	file, err := n.currentFile(c, before)
	if err != nil {
		return err
	}
	highest, moved := stored, false
	var atHighest []digest
	n.fresh.Reset(block)
	for row := range block.Len() {
		_, text := block.Value(row, column)
		at, ok := expr.ParsePosition(text)
		if !ok {
			return c.BadRow(row, fmt.Errorf("%.80q in column %s is neither a number nor a date in ISO form; "+
				"give the column its Type and Format in the decoder's Columns, or filter such rows out", text, n.Field))
		}
		order, ok := highest.compare(at)
		if !ok {
			return c.BadRow(row, fmt.Errorf("%.80q in column %s cannot be compared with the bookmark, %s; "+
				"correct it, or start afresh with `flowrun state forget-bookmark`", text, n.Field, highest.Value))
		}
		rowDigest := n.digests.of(block, row)
		file.add(rowDigest)
		switch since, _ := before.compare(at); {
		case c.IsReplay():
		case since < 0:
			file.below++
			continue
		case before.hasPassed(rowDigest, since == 0):
			file.repeated++
			continue
		}
		file.passed++
		file.newRows = append(file.newRows, rowDigest)
		file.outliers.add(at, text)
		n.fresh.Add(row)
		if order > 0 {
			highest.at, highest.Value, moved, atHighest = at, string(text), true, atHighest[:0]
		}
		if order > 0 || order == 0 && (!c.IsReplay() || !before.hasPassed(rowDigest, true)) {
			atHighest = append(atHighest, rowDigest)
		}
	}
	if len(atHighest) > 0 {
		highest.Moved = time.Now()
		highest.stage(c.Ledger(), moved, atHighest)
	}
	return n.Output.Emit(n.fresh.Records())
}

// compare says whether a position is below, at or beyond the mark. Everything is beyond no mark.
func (m *mark) compare(at expr.Position) (order int, ok bool) {
	if m.Value == "" {
		return 1, true
	}
	return at.Compare(m.at)
}
