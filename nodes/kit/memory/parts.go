package memory

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/flowrun/flowrun/pins"
	"github.com/flowrun/flowrun/state"
	"github.com/flowrun/flowrun/store"
)

// part is a listed file that an earlier run has taken.
type part struct {
	name    string
	receipt state.ReceiptRef
	// touched says that it has another time, and changed that it may have another content.
	touched, changed bool
}

// deliveryID is the receipt of a delivery's first part.
type deliveryID = state.ReceiptRef

// KeepPartsTogether is for an output that needs whole deliveries, and files that stay where they are.
// When one part of a delivery has changed, it has the other parts taken again too. Inspect reads a file for its Content.
func (r *Receipts) KeepPartsTogether(files []store.Entry, inspect func(*File) error) error {
	if r.Deduplicates() || r.Repeats {
		return nil
	}
	var parts []part
	fresh := map[string]bool{}
	for _, e := range files {
		mark, _, err := r.markOf(&File{Entry: e})
		switch {
		case err != nil:
			return err
		case mark == nil || mark.Acted && !r.hasStayed(mark):
			fresh[e.Name] = true
		default:
			parts = append(parts, part{e.Name, mark.Receipt, !isVersion(mark, e), r.mayDiffer(e, mark, inspect)})
		}
	}
	if len(parts) == 0 || len(fresh) == 0 && !slices.ContainsFunc(parts, func(p part) bool { return p.changed }) {
		return nil
	}
	again, err := r.partsToRepeat(parts, fresh)
	if len(again)+len(fresh) > 1 { // a single file is judged like any other
		r.again = again
	}
	return err
}

// mayDiffer reports whether a listed file may have another content than when it was taken.
func (r *Receipts) mayDiffer(e store.Entry, mark *state.Mark, inspect func(*File) error) bool {
	if isVersion(mark, e) && !mayHideChange(mark.Checked, mark, e) {
		return false
	}
	if e.Size >= 0 && mark.Size >= 0 && e.Size != mark.Size || r.at.Location().SequentialReads {
		return !isVersion(mark, e)
	}
	file := &File{Entry: e}
	// Its download meets any fault again.
	return r.Prepare(file) != nil || file.Earlier == nil || inspect(file) != nil || !sameContent(file.Earlier, file)
}

// partsToRepeat returns the parts of each delivery in which one has changed. The latest delivery also
// goes with new files if a part of it has been sent again as it was, or has been forgotten.
func (r *Receipts) partsToRepeat(parts []part, fresh map[string]bool) (map[string]bool, error) {
	slices.SortFunc(parts, func(a, b part) int { // the latest first
		return cmp.Or(cmp.Compare(b.receipt.Run, a.receipt.Run), cmp.Compare(b.receipt.Seq, a.receipt.Seq))
	})
	runs := map[string]bool{parts[0].receipt.Run: true} // those whose receipts have to be read
	for _, p := range parts {
		runs[p.receipt.Run] = runs[p.receipt.Run] || p.changed
	}
	var latest deliveryID
	deliveries, repeated := map[string]deliveryID{}, map[deliveryID]bool{}
	for i, p := range parts {
		if !runs[p.receipt.Run] {
			continue
		}
		receipt, err := state.GetReceipt(r.ledger, p.receipt)
		if err != nil {
			return nil, err
		}
		id := deliveryID{Run: p.receipt.Run}
		if receipt != nil {
			id.Seq = receipt.Delivery
		}
		if i == 0 {
			latest = id
		}
		deliveries[p.name], repeated[id] = id, repeated[id] || p.changed || p.touched && id == latest
	}
	err := state.ScanReceipts(r.ledger, latest.Run, func(receipt state.Receipt) bool {
		if name := receipt.Place.Path; receipt.Forgotten && receipt.Delivery == latest.Seq && fresh[name] && receipt.Place == r.place(name) {
			repeated[latest] = true
		}
		return !repeated[latest]
	})
	again := map[string]bool{}
	for name, id := range deliveries {
		if repeated[id] {
			again[name] = true
		}
	}
	return again, err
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
