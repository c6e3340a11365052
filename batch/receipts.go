package batch

import (
	"slices"

	"github.com/flowrun/flowrun/state"
)

// Rejects is an [Output] that can tell whether it holds the rows that a node has rejected.
type Rejects interface{ HoldsRejects() bool }

// listOutputs puts a file's outputs on its receipt, and the receipt on their steps.
func (l *Ledger) listOutputs(file *stagedReceipt) {
	for _, e := range file.outputs {
		if e.Credit == nil {
			e.Credit = &state.Credit{Run: file.Run, Output: l.config.Redact(e.step.(Output).Output())}
		}
		e.Credit.Seqs = append(e.Credit.Seqs, file.Seq)
		file.Outputs = append(file.Outputs, e.Credit.Output)
		if output, ok := e.step.(Rejects); ok && output.HoldsRejects() {
			file.Rejects = append(file.Rejects, e.Credit.Output)
		}
	}
}

// renameOutputs returns the changes to the receipts whose outputs were published under another name
// than they list, as when that was taken.
func (l *Ledger) renameOutputs(steps []*entry) ([]state.Change, error) {
	edits := state.ReceiptEdits{From: l.config.State}
	for _, e := range steps {
		output, ok := e.step.(Output)
		if !ok || !e.done || e.Credit == nil {
			continue
		}
		name := l.config.Redact(output.Output())
		if name == e.Credit.Output {
			continue
		}
		for _, ref := range e.Credit.Refs() {
			edits.Edit(ref, func(r *state.Receipt) {
				for _, names := range [][]string{r.Outputs, r.Rejects} {
					if i := slices.Index(names, e.Credit.Output); i >= 0 {
						names[i] = name
					}
				}
			})
		}
	}
	return edits.Changes()
}

// giveUp notes on a step's receipts that it will never be done.
func giveUp(e *entry, edits *state.ReceiptEdits) {
	for _, ref := range e.Credit.Refs() {
		edits.Edit(ref, func(r *state.Receipt) {
			if e.Phase != Source {
				r.MoveOutput(e.Credit.Output, &r.GivenUp)
			} else if r.Removal == state.RemovalPending {
				r.Removal = state.RemovalGivenUp
			} else {
				r.GivenUp = append(r.GivenUp, e.Summary)
			}
		})
	}
}
