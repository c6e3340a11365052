package memory

import (
	"cmp"
	"path"
	"slices"

	"github.com/flowrun/flowrun/state"
	"github.com/flowrun/flowrun/store"
)

// Failure returns what completes the receipt of a file that has failed, so that it can be set aside.
// IsPart says that it came with other files, for an output that needs whole deliveries.
func (r *Receipts) Failure(file *File, isPart bool) func(*state.Receipt) {
	return func(receipt *state.Receipt) {
		r.describe(receipt, file)
		receipt.Place = r.place(file.Name)
		if isPart {
			receipt.Delivery = receipt.Seq
		}
	}
}

// readSetAside reads all of the source's marks at once, since they are few and most files have none.
func (r *Receipts) readSetAside() error {
	r.aside = map[string]state.Mark{}
	return state.ScanMarks(r.ledger, r.place("/").Prefix(state.Aside), func(key string, mark state.Mark) { r.aside[key] = mark })
}

func (r *Receipts) asideMark(name string) (key string, mark state.Mark, found bool) {
	if len(r.aside) == 0 {
		return "", mark, false
	}
	key = r.place(name).Key(state.Aside)
	mark, found = r.aside[key]
	return key, mark, found
}

// WithoutSetAside drops the files which the listing alone shows to be set aside, and whose originals are kept.
func (r *Receipts) WithoutSetAside(files []store.Entry) (_ []store.Entry, err error) {
	files = slices.DeleteFunc(files, func(e store.Entry) bool {
		_, mark, found := r.asideMark(e.Name)
		if !found || !isVersion(&mark, e) || mayHideChange(mark.Checked, &mark, e) {
			return false
		}
		receipt, getErr := state.GetReceipt(r.ledger, mark.Receipt)
		err = cmp.Or(err, getErr)
		if receipt == nil || receipt.Original == "" {
			return false
		}
		r.countSetAside(e.Name)
		return true
	})
	return files, err
}

// SetAsideAs returns the receipt under which a file is set aside, or nil. The content decides, where it is known.
func (r *Receipts) SetAsideAs(file *File) (*state.Receipt, error) {
	_, mark, found := r.asideMark(file.Name)
	if !found {
		return nil, nil
	}
	receipt, err := state.GetReceipt(r.ledger, mark.Receipt)
	if receipt == nil || err != nil {
		return nil, err
	}
	same := isVersion(&mark, file.Entry)
	if receipt.Digest != "" && file.Digest != "" {
		same = file.has(receipt.Digest)
	}
	if !same {
		return nil, nil
	}
	return receipt, nil
}

// PassOver counts a file that [Receipts.SetAsideAs] has known, and spares later runs from reading it again.
func (r *Receipts) PassOver(file *File, receipt *state.Receipt) error {
	r.countSetAside(file.Name)
	if receipt.Digest == "" {
		receipt.Digest, receipt.Ending = file.Digest, file.Ending
	}
	key, _, _ := r.asideMark(file.Name)
	if still, err := r.ledger.Get(state.Marks, key); still == nil || err != nil { // someone has just taken it back
		return err
	}
	return r.commit(receipt.Change(), markFor(file.Entry, receipt.Ref(), false).Change(key))
}

func (r *Receipts) countSetAside(name string) {
	r.call.FileSetAside()
	r.call.Log().Debug("passing over a file that is set aside", "file", path.Base(name))
}
