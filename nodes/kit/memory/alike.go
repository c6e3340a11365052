package memory

import (
	"cmp"
	"fmt"
	"path"

	"github.com/flowrun/flowrun/state"
)

// indexChunk is how many marks updateIndex writes at once, which bounds its memory.
const indexChunk = 10_000

// alikeKey returns the key under which DeduplicateBy finds the file's twin.
func (r *Receipts) alikeKey(file *File) string {
	return r.alikeKeyOf(state.Receipt{Place: r.place(file.Name), Size: file.Size, Modified: file.Modified, Digest: file.Digest})
}

func (r *Receipts) alikeKeyOf(receipt state.Receipt) string {
	place := receipt.Place
	switch r.DeduplicateBy {
	case ByName:
		return state.AlikeKey(r.source, "name\x00"+path.Base(place.Path))
	case ByVersion:
		return state.AlikeKey(r.source, fmt.Sprint("version\x00", place.Key(state.Taken), receipt.Size, receipt.Modified.UnixMicro()))
	case ByNameAndContent:
		return state.AlikeKey(r.source, "content\x00"+receipt.Digest+place.Path)
	}
	return state.AlikeKey(r.source, "content\x00"+receipt.Digest)
}

// updateIndex gives all the source's receipts the marks that DeduplicateBy needs, when that has been edited.
func (r *Receipts) updateIndex() (err error) {
	var wanted Identity
	if r.Deduplicates() && r.DeduplicateBy != ByPath {
		wanted = r.DeduplicateBy
	}
	if wanted == r.profile.Indexed {
		return nil
	}
	var changes []state.Change
	flush := func() error {
		defer func() { changes = changes[:0] }()
		return r.ledger.WriteNow(changes...)
	}
	if wanted != 0 {
		scanErr := state.ScanReceipts(r.ledger, "", func(receipt state.Receipt) bool {
			if receipt.Place.Source == r.source && receipt.Remembered() && (receipt.Digest != "" || wanted < ByContent) {
				mark := state.Mark{Receipt: receipt.Ref(), Size: receipt.Size, Modified: receipt.Modified, Tag: receipt.Tag}
				changes = append(changes, mark.Change(r.alikeKeyOf(receipt)))
			}
			if len(changes) == indexChunk {
				err = flush()
			}
			return err == nil
		})
		if scanErr != nil || err != nil {
			return fmt.Errorf("cannot index the receipts for DeduplicateBy: %w", cmp.Or(scanErr, err))
		}
	}
	r.profile.Indexed = wanted
	changes = append(changes, r.profileChange())
	r.ledger.Note(r.profileChange()) // in place of any earlier note
	return flush()
}

// twinOf returns the mark of the file that makes this one a duplicate by DeduplicateBy, or nil. The
// receipt is nil if it has not been written yet.
func (r *Receipts) twinOf(file *File) (mark *state.Mark, receipt *state.Receipt, err error) {
	switch {
	case !r.Deduplicates(), r.DeduplicateBy >= ByContent && file.Digest == "":
		return nil, nil, nil
	case r.DeduplicateBy == ByPath:
		mark, _, err = r.markOf(file)
	default:
		mark, err = state.GetMark(r.ledger, r.alikeKey(file))
		if mark == nil && err == nil && r.DeduplicateBy == ByContent && file.checksum != "" { // it may be from before this setting
			mark, err = state.GetMark(r.ledger, r.alikeKeyOf(state.Receipt{Digest: file.checksum}))
		}
	}
	if mark == nil || err != nil {
		return nil, nil, err
	}
	if r.DeduplicateBy == ByVersion && mark.Tag != 0 && file.Tag != 0 && mark.Tag != file.Tag {
		return nil, nil, nil // an object's time has only whole seconds
	}
	if receipt, err = state.GetReceipt(r.ledger, mark.Receipt); receipt == nil {
		if mark.Receipt.Run != r.call.RunID() { // the history has dropped it, so it no longer counted as taken
			mark = nil
		}
		return mark, nil, err
	}
	// A file that took the place of one that was still to be removed is a new version, whatever its name.
	superseded := receipt.Removal == state.RemovalReplaced || receipt.Removal == state.RemovalUnknown ||
		receipt.Removal == state.RemovalPending && receipt.Place == r.place(file.Name) && !isVersion(mark, file.Entry)
	if receipt.Forgotten || superseded && r.DeduplicateBy < ByContent {
		return nil, nil, nil
	}
	return mark, receipt, nil
}
