package engine

import (
	"errors"
	"slices"
	"time"

	"github.com/flowrun/flowrun/batch"
	"github.com/flowrun/flowrun/engine/host"
	"github.com/flowrun/flowrun/pins"
	"github.com/flowrun/flowrun/state"
)

// maxEntries bounds the names of an archive's entries that a receipt lists.
const maxEntries = 10_000

// Unit calls work with file as the current source file. Everything staged meanwhile commits together,
// with the file's receipt, or not at all. A source that may carry on after a failed file sets tolerant,
// and outer batches then lose exactly that file's part.
func (c *Call) Unit(file *pins.FileInfo, tolerant bool, work func() error) error {
	r, kind := c.run, batch.Unit
	if tolerant {
		kind = batch.TolerantUnit
	}
	outer, receipt := r.origin, c.NewReceipt(file)
	r.origin = origin{file: file, name: file.FileName, path: file.RelativePath, receipt: receipt}
	defer func() { r.origin = outer }()
	return c.node.blame(r.ledger.Within(kind, func(*batch.Batch) error {
		c.delayCommitForOuterConsumers()
		r.counts.Count(receipt)
		counted := receipt.Size // its source may correct that
		r.ledger.Undo(func() {
			r.counts.Files--
			r.counts.Bytes -= counted
			r.counts.Rows -= receipt.Rows
			r.counts.Rejected -= receipt.Rejected
		})
		r.ledger.AddReceipt(receipt)
		return work()
	}))
}

// Receipt returns the receipt of the current unit's file, for its source to complete, or nil.
func (c *Call) Receipt() *state.Receipt { return c.run.origin.receipt }

// NewReceipt returns a receipt in the node's name, for a file that has no unit. The caller stores it.
func (c *Call) NewReceipt(file *pins.FileInfo) *state.Receipt {
	c.run.receipts++
	return &state.Receipt{Run: c.RunID(), Seq: c.run.receipts, Node: c.node.id, URL: c.Redact(file.Url), Path: c.Redact(file.RelativePath),
		Size: file.Size, Modified: file.ModifiedDateTime, Time: time.Now()}
}

// FileFailed puts a file that failed into the run's history, once complete has added what the source
// knows of it. It returns err, naming the file.
func (c *Call) FileFailed(file *pins.FileInfo, err error, complete ...func(*state.Receipt)) error {
	if !errors.As(err, new(*Failure)) {
		err = &Failure{Node: c.node.id, File: file.RelativePath, Err: err}
	}
	receipt := c.NewReceipt(file)
	receipt.Error = c.Redact(err.Error())
	for _, add := range complete {
		add(receipt)
	}
	c.run.counts.FailedFiles++
	c.run.failures = append(c.run.failures, *receipt)
	return err
}

// FileSkipped counts a file that was left alone as a duplicate, and whether its content differs.
func (c *Call) FileSkipped(differs bool) {
	c.run.counts.Skipped++
	if differs {
		c.run.counts.Differing++
	}
}

// FileSetAside counts a file that was passed over, because it is set aside.
func (c *Call) FileSetAside() { c.run.counts.SetAside++ }

// FilesWaiting counts files that are left for a later run, because their upload may not have ended.
func (c *Call) FilesWaiting(files int) { c.run.counts.Waiting += int64(files) }

// NameWaiting says which files the node is not taking yet, in place of those that it has named before.
func (c *Call) NameWaiting(files []state.WaitingFile) {
	counts := &c.run.counts
	if len(files)+len(counts.WaitingFiles) == 0 {
		return
	}
	all := slices.DeleteFunc(slices.Clone(counts.WaitingFiles), func(w state.WaitingFile) bool { return w.Node == c.node.id })
	for _, file := range files {
		file.Node, file.URL = c.node.id, c.Redact(file.URL)
		all = append(all, file)
	}
	counts.WaitingFiles = all
	c.run.flow.notify(host.Event{Kind: host.RunWaits, Run: new(*counts)})
}

// countRows counts the rows that enter the flow at an outlet, or that are set aside there.
func (r *run) countRows(o *outlet, rows int64) {
	var taken, rejected int64
	if o.Name == "Rejected" {
		rejected = rows
	} else if o.countsRows() {
		taken = rows
	}
	r.counts.Rows += taken
	r.counts.Rejected += rejected
	if receipt := r.origin.receipt; receipt != nil {
		receipt.Rows += taken
		receipt.Rejected += rejected
	}
}

// noteEntry lists on the receipt a stream that a node has found inside the current file.
func (r *run) noteEntry(o *outlet, stream *pins.FileStream) {
	receipt := r.origin.receipt
	if receipt != nil && !o.node.kind.consumer && stream.Name != r.origin.name && len(receipt.Entries) < maxEntries {
		receipt.Entries = append(receipt.Entries, r.flow.Redact(stream.RelativePath))
	}
}

// saveFailures stores the receipts of the files that have failed so far, with other changes.
func (r *run) saveFailures(others ...state.Change) error {
	changes, err := r.flow.state.Failures(r.failures)
	if changes = append(changes, others...); err != nil || len(changes) == 0 {
		return err
	}
	r.failures = nil
	return r.flow.state.Write(changes)
}
