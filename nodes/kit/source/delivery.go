package source

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/nodes/kit/action"
	"github.com/flowrun/flowrun/nodes/kit/selection"
	"github.com/flowrun/flowrun/store"
)

// An output such as a table that is replaced needs all the files of a delivery in one commit. Whatever
// would leave one of them out therefore keeps the run from taking any.

var errIncomplete = errors.New("a part of the delivery is still being uploaded, so nothing is loaded yet; a later run takes all of it")

func (s *Source) checkDelivery(c *engine.Checker, removes bool) {
	if s.ReplacesWithNewFiles(c, removes) && !c.Reach().Shared {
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

// unseen returns the files that a poll has to consider. When one part of a delivery has changed, that is all of them.
func (s *Scan) unseen(listed []store.Entry) []store.Entry {
	changed := s.Seen.changed(listed)
	if s.parts != nil && !s.Deduplicates() && len(changed) > 0 {
		return listed
	}
	return changed
}

// partGap is how soon after a delivery's newest part a file has to be written, to count as its next part.
const partGap = 5 * time.Minute

// leaveYoungerParts notes the parts that OlderThanHrs keeps from the delivery of the ready files.
func (s *Scan) leaveYoungerParts(ready []store.Entry) {
	if s.parts == nil || s.OlderThanHrs == 0 || len(ready) == 0 || s.takesNewestOnly() {
		return
	}
	age := time.Duration(s.OlderThanHrs * float64(time.Hour))
	newest := slices.MaxFunc(ready, func(a, b store.Entry) int { return a.Modified.Compare(b.Modified) }).Modified
	for _, e := range s.parts {
		if due := e.Modified.Add(e.Slack + age); due.After(s.Call.Now()) && e.Modified.Sub(newest) < partGap {
			s.settling.Leave(e.Name, "it is younger than OlderThanHrs, and was written along with older files", due)
		}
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
	switch {
	case err != nil || len(listing.Unfinished) == 0 && !slices.ContainsFunc(listing.Files, isNew):
		return err
	case s.rules.Removes(action.First):
		return errors.New("another part of the delivery has arrived, so nothing is loaded, but a FileAction has moved the first parts already; " +
			"put them back before the next run, and set its When to OnSuccess")
	}
	return errIncomplete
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
