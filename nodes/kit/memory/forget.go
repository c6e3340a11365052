package memory

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/flowrun/flowrun/batch"
	"github.com/flowrun/flowrun/state"
)

// ForgetGone forgets the files that the server says are gone, if the settings ask for that.
func (r *Receipts) ForgetGone(ctx context.Context) error {
	if r.listed == nil {
		return nil
	}
	var unlisted []state.ReceiptRef
	err := state.ScanMarks(r.ledger, r.place("").Prefix(state.Taken), func(key string, mark state.Mark) {
		if !r.listed[key] {
			unlisted = append(unlisted, mark.Receipt)
		}
	})
	if err != nil {
		return err
	}
	_, err = r.releaseGone(ctx, r.at, unlisted, func(receipt *state.Receipt) bool {
		return r.call.Partition().Has(r.at.FullPath(receipt.Place.Path))
	})
	if err != nil {
		return fmt.Errorf("ForgetWhenGone: %w", err)
	}
	return nil
}

// releaseGone asks a folder for the files of the chosen receipts, unmarks those that are gone, and returns how many are not.
func (r *Receipts) releaseGone(ctx context.Context, at batch.Place, latest []state.ReceiptRef, chosen func(*state.Receipt) bool) (kept int, err error) {
	gone := make([][]state.Receipt, len(latest))
	err = batch.Each(len(latest), at.Concurrency(), func(i int) error {
		receipt, err := state.GetReceipt(r.ledger, latest[i])
		if err == nil && receipt != nil && receipt.Removal != state.RemovalPending && chosen(receipt) {
			gone[i], err = r.receiptsIfGone(ctx, at, receipt)
		}
		return err
	})
	if err != nil {
		return 0, err
	}
	gone = slices.DeleteFunc(gone, func(receipts []state.Receipt) bool { return receipts == nil })
	changes, err := state.Release(r.ledger, slices.Concat(gone...))
	if err != nil {
		return 0, err
	}
	return len(latest) - len(gone), r.commit(changes...)
}

// receiptsIfGone returns a receipt if nothing is in its place now. With ForgetWhenGone it is forgotten,
// and so are those of the earlier files in that place.
func (r *Receipts) receiptsIfGone(ctx context.Context, at batch.Place, receipt *state.Receipt) (receipts []state.Receipt, err error) {
	if _, err := at.Stat(ctx, receipt.Place.Path); errors.Is(err, fs.ErrPermission) {
		return nil, nil
	} else if !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if !r.ForgetWhenGone { // what was renamed or copied from the file stays the source's own
		return []state.Receipt{*receipt}, nil
	}
	for err == nil && receipt != nil && !receipt.Forgotten {
		receipt.Forgotten = true
		receipts = append(receipts, *receipt)
		receipt, err = state.GetReceipt(r.ledger, receipt.Previous)
	}
	return receipts, err
}
