package memory

import (
	"github.com/flowrun/flowrun/state"
	"github.com/flowrun/flowrun/store"
)

// A product is a file that flowrun has put into a source's own tree, by renaming, moving or copying
// one that it took. Its mark keeps the source from taking it, whatever the settings say later.

// ProductMark returns the change that marks the file at a full path as made from a receipt's file.
func ProductMark(receipt *state.Receipt, fullPath string, size int64) state.Change {
	return state.Mark{Receipt: receipt.Ref(), Size: size}.Change(productKey(receipt.Place.Source, fullPath))
}

func productKey(source, fullPath string) string {
	return state.Place{Source: source, Path: "/" + fullPath}.Key(state.Produced)
}

func (r *Receipts) productKey(name string) string { return productKey(r.source, r.at.FullPath(name)) }

// IsProduct reports whether a file or a folder is the source's own. It is safe for concurrent use.
func (r *Receipts) IsProduct(e store.Entry) (bool, error) {
	mark, err := state.GetMark(r.ledger, r.productKey(e.Name))
	if mark == nil || err != nil || mark.Size >= 0 && e.Size >= 0 && mark.Size != e.Size {
		return false, err
	}
	receipt, err := state.GetReceipt(r.ledger, mark.Receipt)
	return receipt == nil || !receipt.Forgotten, err
}

// AdoptProducts marks files and folders that the settings tell as products, and that were made before
// the source had receipts.
func (r *Receipts) AdoptProducts(names []string) error {
	var changes []state.Change
	for _, name := range names {
		changes = append(changes, state.Mark{Size: -1}.Change(r.productKey(name)))
	}
	return r.commit(changes...)
}
