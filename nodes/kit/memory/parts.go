package memory

import (
	"fmt"

	"github.com/flowrun/flowrun/pins"
	"github.com/flowrun/flowrun/state"
	"github.com/flowrun/flowrun/store"
)

// KeepPartsTogether is for an output that needs whole deliveries, and files that stay where they are.
// When one part of a delivery has changed, it has the other parts taken again too.
func (r *Receipts) KeepPartsTogether(files []store.Entry) error {
	if r.Deduplicates() || r.Repeats {
		return nil
	}
	parts, changed, fresh := map[string][]string{}, map[string]bool{}, 0
	for _, e := range files {
		mark, _, err := r.markOf(&File{Entry: e})
		switch {
		case err != nil:
			return err
		case mark == nil || mark.Acted && !r.hasStayed(mark):
			fresh++
			continue
		case !isVersion(mark, e):
			changed[mark.Receipt.Run] = true
		}
		parts[mark.Receipt.Run] = append(parts[mark.Receipt.Run], e.Name)
	}
	r.again = map[string]bool{}
	for run := range changed {
		for _, name := range parts[run] {
			r.again[name] = true
		}
	}
	if len(r.again)+fresh == 1 { // a single file that was only touched can still be skipped
		r.again = nil
	}
	return nil
}

// judgePart decides on a file that KeepPartsTogether wants again.
func (r *Receipts) judgePart(file *File, earlier *state.Receipt) Verdict {
	if appender := r.call.Reach().Appender; appender != "" && (sameContent(earlier, file) || file.Extends) {
		return Verdict{Refusal: pins.BadFile(fmt.Errorf("this part has to be loaded again with the rest of its delivery, and %s would get its rows a second time; "+
			"have RemotePostProc remove the files, or move that node to a flow of its own", appender))}
	}
	return Verdict{}
}

func (r *Receipts) hasStayed(mark *state.Mark) bool {
	receipt, _ := state.GetReceipt(r.ledger, mark.Receipt) // IsDone meets the same fault
	return receipt != nil && receipt.Removal == ""
}
