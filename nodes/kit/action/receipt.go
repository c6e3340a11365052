package action

import (
	"cmp"
	"time"

	"github.com/flowrun/flowrun/batch"
	"github.com/flowrun/flowrun/nodes/kit/memory"
	"github.com/flowrun/flowrun/state"
)

// end records on the file's receipt what has come of the step.
func (s *Step) end(a *batch.Attempt, removed bool) (err error) {
	s.ended = true
	var receipt *state.Receipt
	if s.Receipt != nil {
		if receipt, err = state.GetReceipt(a, *s.Receipt); err != nil {
			return err
		}
	}
	var results []string
	for _, t := range s.targets() {
		if t.Stage != named {
			continue
		}
		if t.CopiedKey != "" && !removed {
			a.Then(state.Change{Table: firstCopies, Key: t.CopiedKey, Value: s.Only.encode()})
		}
		if to, err := a.Find(t.At); err == nil && receipt != nil && s.At != "" && sameFolders(a.At, to) {
			a.Then(memory.ProductMark(receipt, to.FullPath(string(t.Path)), s.Only.Size))
		}
		results = append(results, a.Redact(t.String()))
	}
	if receipt == nil && s.History != nil && (len(results) > 0 || removed && s.At != "") {
		receipt = new(*s.History)
		receipt.Time = time.Now()
	}
	if receipt == nil {
		return nil
	}
	if s.History != nil { // a FileAction's copies are outputs
		receipt.Outputs = append(receipt.Outputs, results...)
	} else if len(results) > 0 {
		receipt.MovedTo = results[0]
	}
	if s.Only != nil {
		receipt.Digest = cmp.Or(receipt.Digest, s.Only.Digest)
	}
	switch {
	case s.At == "": // the step was on a scratch file
	case s.Dropped:
		receipt.Removal = cmp.Or(s.Outcome, state.RemovalReplaced)
	case removed:
		receipt.Removal = state.Removed
	case receipt.Removal == state.RemovalPending: // IfExists has kept the file where it is
		receipt.Removal = ""
	}
	a.Then(receipt.Change())
	return nil
}

// mayHaveRemoved reports whether an earlier attempt may have removed the file without our knowing.
func (s *Step) mayHaveRemoved(a *batch.Attempt) bool { return a.MayBeDone && s.Removes() }
