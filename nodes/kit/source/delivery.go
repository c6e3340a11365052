package source

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/nodes/kit/selection"
	"github.com/flowrun/flowrun/store"
)

// An output such as a table that is replaced needs all the files of a delivery in one commit. Whatever
// would leave one of them out therefore keeps the run from taking any.

var errIncomplete = errors.New("a part of the delivery is still being uploaded, so nothing is loaded yet; a later run takes all of it")

func (s *Source) checkDelivery(c *engine.Checker, removes bool) {
	if reach := c.Reach(); reach.WholeDelivery && !reach.Rebuilds && !removes && s.DeduplicateFiles == nil && c.Known("DeduplicateFiles") {
		c.Warnf("DeduplicateFiles", "each run replaces the table with the new files only; set this to true if that is meant, or to false to load all the files in every run")
	}
}

// takesNewestOnly reports whether the delivery is just the first file, as when a folder keeps a snapshot of each day.
func (s *Scan) takesNewestOnly() bool {
	return s.Call.Reach().WholeDelivery && s.MaxFiles == 1 && s.Descending && !s.removesTaken()
}

// beginDelivery notes what a listing shows of a delivery that has to be whole.
func (s *Scan) beginDelivery(listing selection.Listing) {
	if !s.Call.Reach().WholeDelivery {
		return
	}
	s.parts = map[string]store.Entry{}
	for _, e := range listing.Files {
		s.parts[e.Name] = e
	}
	for _, name := range listing.Unfinished {
		s.settling.Leave(name, "it has no DoneFile yet, or has the name of an unfinished upload", time.Time{})
	}
}

// checkWhole refuses to begin with a delivery of which only some files would be taken.
func (s *Scan) checkWhole(ready int) error {
	switch {
	case s.parts == nil || s.Call.Sampling().Limit != nil:
	case s.settling.Left > 0:
		return errIncomplete
	case s.MaxFiles > 0 && ready > s.MaxFiles:
		return fmt.Errorf("%d files are ready and MaxFiles allows %d, so the table would be replaced by a part of the delivery; raise MaxFiles, or remove it", ready, s.MaxFiles)
	}
	return nil
}

// checkStillWhole lists the folder once more before the commit, for a part whose upload has begun since.
func (s *Scan) checkStillWhole(ctx context.Context) error {
	if s.parts == nil || s.taken == 0 || s.Call.Trial() {
		return nil
	}
	s.Receipts.IsFirstRun = false
	listing, err := s.list(ctx)
	isNew := func(e store.Entry) bool {
		before, listed := s.parts[e.Name]
		return !listed || !before.Same(e)
	}
	if err == nil && (len(listing.Unfinished) > 0 || slices.ContainsFunc(listing.Files, isNew)) {
		return errIncomplete
	}
	return err
}

// awaitRest ends a run that has met an incomplete delivery. That is no failure, unless the files of
// other sources would go into the table without it.
func (s *Scan) awaitRest(err error) error {
	if !errors.Is(err, errIncomplete) || s.Call.Reach().Shared {
		return err
	}
	s.Call.Log().Info(errIncomplete.Error())
	s.taken = 0
	clear(s.Seen)
	return nil
}
