package source

import (
	"context"
	"fmt"
	"slices"

	"github.com/flowrun/flowrun/nodes/kit/action"
	"github.com/flowrun/flowrun/nodes/kit/memory"
	"github.com/flowrun/flowrun/nodes/kit/selection"
	"github.com/flowrun/flowrun/state"
	"github.com/flowrun/flowrun/store"
)

// choose returns, in order, the files that are wanted, new and complete.
func (s *Scan) choose(ctx context.Context) ([]store.Entry, error) {
	stored, err := s.Call.Ledger().Get(memory.SightingsTable, s.Receipts.FolderKey())
	if err != nil {
		return nil, err
	}
	sightings := selection.ReadSightings(stored)
	listing, err := s.list(ctx)
	if err != nil {
		return nil, err
	}
	s.settling = &selection.Settling{Selection: &s.Selection, Sightings: sightings, At: s.At.Store, Log: s.Call.Log(), Show: s.Call.NameWaiting,
		Vouched: listing.Vouched, InParts: s.Call.Reach().WholeDelivery && !s.takesNewestOnly(), Impatient: s.Polls && !s.Call.Once()}
	s.beginDelivery(listing)
	files, err := s.wanted(ctx, listing.Files)
	if err == nil {
		s.leaveYoungerParts(files)
		err = s.claimFolder(ctx, files)
	}
	if err == nil && !s.Call.Trial() {
		files, err = s.settling.Settle(ctx, files)
	}
	if err == nil {
		files, err = s.Sort(ctx, s.At.Store, files)
	}
	s.progress.Total = s.progress.Done + len(files)
	for _, e := range files {
		s.progress.TotalBytes += max(e.Size, 0)
	}
	return files, err
}

// list returns the partition's share of the folder.
func (s *Scan) list(ctx context.Context) (selection.Listing, error) {
	own, err := s.own(ctx)
	if err != nil {
		return selection.Listing{}, err
	}
	own.Collect = s.Receipts.IsFirstRun
	own.Folder = either(own.Folder, func(dir string) bool {
		isProduct, _ := s.Receipts.IsProduct(store.Entry{Name: dir, Size: -1}) // its files meet the same fault
		return isProduct
	})
	listing, err := s.List(ctx, s.At.Store, own, s.Call.Names(), s.Call.Log())
	if err != nil {
		return listing, err
	}
	listing.Files = s.share(listing.Files)
	return listing, s.Receipts.AdoptProducts(listing.Own)
}

// wanted keeps the files that are old enough and have not been taken.
func (s *Scan) wanted(ctx context.Context, files []store.Entry) ([]store.Entry, error) {
	files, err := s.ByAge(ctx, s.At.Store, files, s.Call.Now())
	if err == nil && s.takesNewestOnly() {
		files, err = s.Sort(ctx, s.At.Store, files)
		files = files[:min(len(files), 1)]
	}
	if err == nil {
		listed := len(files)
		files, err = s.Receipts.WithoutSetAside(files)
		s.setAside = listed - len(files)
	}
	if err == nil && s.Seen != nil {
		files = s.unseen(files)
	}
	if err == nil {
		err = s.Receipts.Preload(files)
	}
	if err == nil {
		files, err = selection.Sharpen(ctx, s.At.Store, files, s.Receipts.NeedsExactTime)
	}
	if err == nil && s.Call.Reach().WholeDelivery {
		err = s.Receipts.KeepPartsTogether(files, func(file *memory.File) error { return s.inspect(ctx, file) })
	}
	if err != nil {
		return nil, err
	}
	listed, file := len(files), &memory.File{}
	files = slices.DeleteFunc(files, func(e store.Entry) (done bool) {
		file.Entry = e
		if err == nil {
			done, err = s.isDone(file)
		}
		return done
	})
	s.progress.Done = listed - len(files)
	return files, err
}

// isDone reports whether the listing shows that a file has been dealt with.
func (s *Scan) isDone(file *memory.File) (done bool, err error) {
	// A step that belongs to no receipt, such as the move of a failed file, keeps the file from every source.
	done = action.IsPending(s.Call.Ledger(), s.At, file.Entry, func(receipt *state.ReceiptRef) bool {
		return receipt == nil || s.Receipts.IsLatest(file, *receipt)
	})
	if done {
		s.Call.FileSkipped(false)
	} else {
		done, err = s.Receipts.IsDone(file)
	}
	if done {
		s.duplicates++
		s.Seen.add(file.Entry)
	}
	return done, err
}

// saveSightings has the listing remembered, however the run ends.
func (s *Scan) saveSightings() {
	if s.settling != nil {
		s.Call.FilesWaiting(s.settling.Left)
		s.settling.ShowWaiting(nil)
		s.Call.Ledger().Note(state.Change{Table: memory.SightingsTable, Key: s.Receipts.FolderKey(), Value: s.settling.Encode()})
	}
}

// TooFew is the error for fewer files than MinFiles.
type TooFew struct{ error }

// enough applies MinFiles.
func (s *Scan) enough(ready int) error {
	if ready >= s.MinFiles || s.Call.Sampling().Limit != nil {
		return nil
	}
	remedy := "check that the delivery has come"
	if s.duplicates > 0 {
		remedy += fmt.Sprintf(", and is no repeat (skipped as taken before: %d)", s.duplicates)
	}
	if s.setAside > 0 {
		remedy += fmt.Sprintf(", and is not the file that failed (set aside: %d)", s.setAside)
	}
	if s.settling.Left > 0 {
		remedy += fmt.Sprintf(", and that its upload has ended (left for a later run: %d)", s.settling.Left)
	}
	return TooFew{fmt.Errorf("%d new files are ready in %s, and MinFiles asks for %d; %s", ready, s.At.URL(""), s.MinFiles, remedy)}
}
