package memory

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/flows"
	"github.com/flowrun/flowrun/pins"
	"github.com/flowrun/flowrun/state"
	"github.com/flowrun/flowrun/store"
)

// clockMargin allows for a server's clock being off, where a rough time is compared with ours.
const clockMargin = time.Hour

// mayHideChange reports whether a rough listing could look the same although the file was replaced
// after it was checked. That ends once the file's time is further in the past than the listing can be off.
func mayHideChange(checked time.Time, mark *state.Mark, listed store.Entry) bool {
	if listed.Size < 0 || listed.Modified.IsZero() {
		return true
	}
	return listed.Slack > 0 && checked.Before(mark.Modified.Add(2*listed.Slack+mark.Slack+clockMargin))
}

// NeedsExactTime reports whether a rough listing is not enough to skip a file.
func (r *Receipts) NeedsExactTime(listed store.Entry) bool {
	if r.Deduplicates() || r.Repeats {
		return r.Needs(ByVersion)
	}
	mark, _, _ := r.markOf(&File{Entry: listed}) // IsDone meets the same fault
	if mark == nil || !mayHideChange(mark.Checked, mark, listed) {
		return false
	}
	r.recheck[listed.Name] = !mayHideChange(time.Now(), mark, listed)
	return true
}

// IsDone reports whether the listing alone shows that a file is not to be taken, and counts it if so.
func (r *Receipts) IsDone(file *File) (bool, error) {
	mark, moved, err := r.markOf(file)
	if r.listed != nil {
		r.listed[r.place(file.Name).Key(state.Taken)] = true
	}
	unchanged := mark != nil && isVersion(mark, file.Entry)
	var receipt *state.Receipt
	if err == nil && unchanged && (mark.Acted || moved || r.Needs(ByContent)) {
		receipt, err = state.GetReceipt(r.ledger, mark.Receipt)
	}
	if err != nil {
		return false, err
	}
	if receipt != nil { // only the receipt tells whether this is still the file that was taken
		unchanged = stayed(receipt) && !receipt.Forgotten
	}
	var done, differs bool
	switch {
	case r.again[file.Name]:
	case !unchanged:
		if isProduct, err := r.IsProduct(file.Entry); isProduct || err != nil {
			return isProduct, err
		}
		done, differs, err = r.isKnownTwin(file)
	case receipt != nil && receipt.Removal != "": // it is still there, and its removal is pending or was given up
		done = true
	case r.Needs(ByContent):
		done = receipt == nil || receipt.Digest == ""
	case r.Deduplicates():
		done = true
	case !r.Repeats && !mayHideChange(mark.Checked, mark, file.Entry):
		removed, err := r.removedByAnother(file.Name, mark.Receipt)
		if err != nil {
			return false, err
		}
		done = !removed
	}
	if done && unchanged && (moved || r.recheck[file.Name]) {
		err = r.renewMark(file, mark.Receipt, mark.Acted)
	}
	if done {
		r.countSkipped(file, differs)
	}
	return done, err
}

// stayed reports whether a receipt's file was still in its place when flowrun last dealt with it.
func stayed(receipt *state.Receipt) bool {
	return receipt.Removal == "" || receipt.Removal == state.RemovalPending || receipt.Removal == state.RemovalGivenUp
}

// isKnownTwin reports whether DeduplicateBy skips a file whose content does not have to be compared (again).
func (r *Receipts) isKnownTwin(file *File) (known, differs bool, err error) {
	twin, _, err := r.twinOf(file)
	if twin == nil || err != nil {
		return false, false, err
	}
	if r.Needs(ByVersion) || r.Needs(ByPath) && isVersion(twin, file.Entry) {
		return true, false, nil
	}
	compared, err := state.GetMark(r.ledger, r.place(file.Name).Key(state.Compared))
	if compared == nil || !isVersion(compared, file.Entry) {
		return false, false, err
	}
	return true, compared.Receipt != state.ReceiptRef{}, nil
}

func (r *Receipts) renewMark(file *File, receipt state.ReceiptRef, acted bool) error {
	return r.commit(markFor(file.Entry, receipt, acted).Change(r.place(file.Name).Key(state.Taken)))
}

func (r *Receipts) countSkipped(file *File, differs bool) {
	r.call.FileSkipped(differs)
	if differs {
		r.call.Log().Warn("skipping a duplicate whose content has changed; `flowrun state forget` or DeduplicateBy Version would have it taken", "file", file.Name)
	}
	if r.DuplicateRaiseError {
		r.call.Log().Error("skipping a duplicate", "file", file.Name)
	}
}

// IsLatest reports whether a receipt is that of the file which this source last took in this place.
func (r *Receipts) IsLatest(file *File, receipt state.ReceiptRef) bool {
	mark, _, _ := r.markOf(file) // IsDone meets the same fault
	return mark != nil && mark.Receipt == receipt
}

// NeedsContent reports whether Judge can tell nothing of a prepared file without its Content.
func (r *Receipts) NeedsContent(file *File) bool {
	if r.Deduplicates() && r.DeduplicateBy >= ByContent || !r.Repeats && file.Earlier != nil && file.Earlier.Digest != "" {
		return true
	}
	_, _, isAside := r.asideMark(file.Name)
	return isAside || r.HasTwin(file)
}

// HasTwin reports whether DeduplicateBy makes the file a duplicate, as far as its Content is known.
func (r *Receipts) HasTwin(file *File) bool {
	twin, _, _ := r.twinOf(file) // Judge meets the same fault
	return twin != nil
}

// Verdict is what is to become of a file that has been read.
type Verdict struct {
	// Skip says that it is not to be taken, and Differs that its content is new all the same.
	Skip, Differs bool
	// OldBytes is the size of its start whose rows have been delivered before.
	OldBytes int64
	// Refusal, unless nil, fails the file.
	Refusal error

	touched  bool // it is the Earlier file, with another time
	compared bool // its content has been compared with its twin's
}

// Judge decides on a prepared file, and changes nothing.
func (r *Receipts) Judge(file *File) (Verdict, error) {
	twin, receipt, err := r.twinOf(file)
	earlier := file.Earlier
	switch {
	case err != nil:
		return Verdict{}, err
	case twin != nil && (receipt == nil || r.DeduplicateBy >= ByVersion):
		return Verdict{Skip: true}, nil
	case twin != nil && receipt.Digest != "" && file.Digest != "":
		return Verdict{Skip: true, Differs: !file.has(receipt.Digest), compared: true}, nil
	case twin != nil:
		return Verdict{Skip: true, Differs: !isVersion(twin, file.Entry), compared: true}, nil
	case earlier == nil, r.Repeats && (earlier.Removal == "" || !stayed(earlier)):
		return Verdict{}, nil
	case r.again[file.Name] && earlier.Removal != state.Removed:
		return r.judgePart(file, earlier), nil
	case stayed(earlier) && !r.Needs(ByVersion) && sameContent(earlier, file):
		return Verdict{Skip: true, touched: true}, nil
	case file.Extends && r.call.Reach().Output && (len(earlier.GivenUp) == 0 || len(earlier.Outputs) > 0):
		return r.judgeLonger(file), nil
	}
	return Verdict{}, nil
}

// sameContent trusts an object's tag where the content has not been read.
func sameContent(earlier *state.Receipt, file *File) bool {
	if earlier.Digest != "" && file.Digest != "" {
		return file.has(earlier.Digest)
	}
	return earlier.Tag != 0 && earlier.Tag == file.Tag && earlier.Size == file.Size
}

// judgeLonger decides on a file that begins with all of the earlier one.
func (r *Receipts) judgeLonger(file *File) Verdict {
	earlier, reach := file.Earlier, r.call.Reach()
	inPlace := stayed(earlier) || earlier.Removal == state.RemovalReplaced
	// A last line without a line end was whole if one follows it now, in a file that grows or that ends likewise.
	wholeLines := earlier.Ending == state.EndsWithLine ||
		earlier.Ending == state.EndsMidLine && file.AtLineEnd && (inPlace || file.Ending == state.EndsMidLine)
	forget := fmt.Sprintf("`flowrun state forget %s %s`", flows.ShellQuote(r.call.FlowName()), flows.ShellQuote(r.call.Redact(file.Name)))
	switch {
	case reach.WholeDelivery && reach.Appender == "": // the load replaces all that the earlier file gave
	case !wholeLines:
		if len(engine.Downstream[bookmark](r.call)) > 0 {
			forget += ". Run `flowrun state forget-bookmark` too, or the Bookmark drops the rows that you took back"
		}
		return Verdict{Refusal: pins.BadFile(fmt.Errorf("this file begins with all %d bytes of the one that was taken under its name at %s, "+
			"so that one was cut off. It has delivered %d rows, to %s. Take those back, and have the whole file taken with %s",
			earlier.Size, earlier.Time.Local().Format(time.DateTime), earlier.Rows, cmp.Or(strings.Join(earlier.Outputs, ", "), "no output"), forget))}
	case !inPlace, reach.Appender == "":
	case reach.Replacer != "":
		return Verdict{Refusal: pins.BadFile(fmt.Errorf("this file has grown since it was taken, and %s would get its old rows again, while %s may need them. "+
			"Take its %[4]d rows back from %[1]s. Then put a Bookmark before that node, which also serves when it grows again, or have it taken once with %[3]s",
			reach.Appender, reach.Replacer, forget, earlier.Rows))}
	default:
		return Verdict{OldBytes: earlier.Size}
	}
	return Verdict{}
}

// bookmark is a node that remembers which rows it has passed on.
type bookmark interface {
	engine.Rememberer
	DropsRepeatedRows() bool
}

// Skip counts a file that Judge has skipped, and spares later runs from reading it again. Receipt is
// for a file whose content differs, and puts it into the history.
func (r *Receipts) Skip(file *File, verdict Verdict, receipt *state.Receipt) error {
	r.countSkipped(file, verdict.Differs)
	key := r.place(file.Name).Key(state.Compared)
	switch {
	case verdict.touched:
		return r.renewMark(file, file.Earlier.Ref(), file.Earlier.Removal != "")
	case verdict.Differs:
		r.describe(receipt, file)
		receipt.Skipped = true
		return r.commit(receipt.Change(), markFor(file.Entry, receipt.Ref(), false).Change(key))
	case verdict.compared:
		return r.commit(markFor(file.Entry, state.ReceiptRef{}, false).Change(key))
	}
	return nil
}
