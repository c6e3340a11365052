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
	gone := make([][]state.Receipt, len(unlisted))
	err = batch.Each(len(unlisted), r.at.Concurrency(), func(i int) (err error) {
		gone[i], err = r.receiptsIfGone(ctx, unlisted[i])
		return err
	})
	if err != nil {
		return fmt.Errorf("ForgetWhenGone: %w", err)
	}
	changes, err := state.Forget(r.ledger, slices.Concat(gone...))
	if err != nil {
		return err
	}
	return r.commit(changes...)
}

// receiptsIfGone returns a receipt and those of the earlier files in its place, if nothing is there now.
func (r *Receipts) receiptsIfGone(ctx context.Context, latest state.ReceiptRef) (receipts []state.Receipt, err error) {
	receipt, err := state.GetReceipt(r.ledger, latest)
	if receipt == nil || receipt.Removal == state.RemovalPending || !r.call.Partition().Has(r.at.FullPath(receipt.Place.Path)) {
		return nil, err
	}
	if _, err := r.at.Stat(ctx, receipt.Place.Path); errors.Is(err, fs.ErrPermission) {
		return nil, nil
	} else if !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for err == nil && receipt != nil && !receipt.Forgotten {
		receipts = append(receipts, *receipt)
		receipt, err = state.GetReceipt(r.ledger, receipt.Previous)
	}
	return receipts, err
}
