package unzip

import (
	"math"
	"slices"

	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/state"
)

// replacer is a node that may need every part of a delivery; see engine.Reach.
type replacer interface{ NeedsWholeDelivery() bool }

// gaveNothing deals with an archive of which no entry was passed on. Before a table that is replaced,
// that is an export which failed, unless another Unzip finds its own entries in the same file.
func (a *archive) gaveNothing() error {
	c := a.call
	if slices.ContainsFunc(engine.Downstream[replacer](c), replacer.NeedsWholeDelivery) {
		const consequence = "so the table would be replaced without it; have it sent again, or remove it"
		if a.files == 0 || c.Receipt() == nil {
			return a.fault("holds no file to load, " + consequence)
		}
		fault := a.fault("holds no file that matches EntryPattern, " + consequence + ", or leave it out with the source's ExcludePattern")
		c.Ledger().Unit().Join(math.MinInt, needsEntry{c.Receipt(), c.Blame(fault)})
	}
	c.Log().Warn("the archive holds no file that matches EntryPattern", "file", a.stream.Name)
	return nil
}

// needsEntry fails a file at the end of its unit, unless some node has found an entry in it. All have
// one rank, since the first of a unit answers for the others.
type needsEntry struct {
	receipt *state.Receipt
	fault   error
}

func (n needsEntry) Finish() error {
	if len(n.receipt.Entries) > 0 {
		return nil
	}
	return n.fault
}

func (needsEntry) Abort() {}
