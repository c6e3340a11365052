package selection

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"time"

	"github.com/flowrun/flowrun/state"
	"github.com/flowrun/flowrun/store"
)

const (
	// oldAge is the age beyond which a file is taken at once, whatever the server's clock is like.
	oldAge = 24 * time.Hour
	// shortQuiet is enough where something else says that an upload has ended.
	shortQuiet = 2 * time.Second
	// longQuiet is for a file that looks unfinished: an empty one, or text that stops in mid-line.
	longQuiet = 15 * time.Minute
	// longestWait is how long a run holds its other files back for one that is not yet quiet.
	longestWait = 5 * time.Minute
	// maxNamed bounds the files that a run names in its log as waiting.
	maxNamed = 10
	// maxShown bounds those that it names in the history.
	maxShown = 100
)

// Settling is one run's wait for uploads to end.
type Settling struct {
	*Selection
	*Sightings
	At  *store.Store
	Log *slog.Logger
	// Vouched has the files whose DoneFile is at least as new as they are.
	Vouched map[string]bool
	// InParts says that the files are parts of a whole, so that a young one means that more may follow.
	InParts bool
	// Impatient leaves files for a later run where it would have waited for them.
	Impatient bool
	// Left counts the files that are left for a later run.
	Left int
	// Show is told which files are not being taken yet, whenever the run starts or ends a wait for some.
	Show func([]state.WaitingFile)

	left []state.WaitingFile
}

// Settle returns the files whose uploads have ended. It waits, once for all, for those that are
// unchanged and only too young, so that the files keep their order.
func (s *Settling) Settle(ctx context.Context, files []store.Entry) ([]store.Entry, error) {
	if s.ConfirmComplete != ConfirmSize && s.ConfirmComplete != ConfirmSizeAndRename || s.SettleSeconds == 0 {
		return files, nil
	}
	isRecent := changedWithin(oldAge)
	// An object appears whole, except that Azure can show an open upload as an empty blob.
	isYoung := func(e store.Entry) bool { return isRecent(e) && (!s.At.IsObjectStore() || e.Size == 0 || s.InParts) }
	files, err := Sharpen(ctx, s.At, files, isYoung)
	if err != nil {
		return nil, err
	}
	due := map[string]time.Time{}
	files = slices.DeleteFunc(files, func(e store.Entry) bool { return isYoung(e) && !s.admit(e, due) })
	defer s.ShowWaiting(nil)
	return s.wait(ctx, files, due)
}

// admit reports whether this run is to take a young file. If it has to wait first, due says until when.
func (s *Settling) admit(e store.Entry, due map[string]time.Time) bool {
	quiet := time.Duration(s.SettleSeconds * float64(time.Second))
	short := min(quiet, shortQuiet)
	since, seenSince := s.note(e)
	isOpen, isKnown := s.At.HasWriter(e.Name)
	switch {
	case isOpen:
		s.Leave(e.Name, "a program has it open for writing", time.Time{})
		return false
	case s.Vouched[e.Name]:
		quiet = short
	case e.Size == 0:
		if !isKnown {
			quiet = max(quiet, longQuiet)
		}
		if until := since.Add(quiet); time.Now().Before(until) {
			s.Leave(e.Name, "it is empty, and its upload may have only begun", until)
			return false
		}
	case isKnown:
		quiet = short
	}
	until := since.Add(quiet)
	if !isKnown && until.Before(seenSince.Add(short)) { // only the server's clock says that it is old
		// The second look goes beside the download, where the server allows questions after that.
		if time.Now().After(until) && !s.At.Location().SequentialReads {
			s.edit(e.Name, func(seen *sighting) { seen.lookAgain = seenSince.Add(short).UnixMilli() })
		} else {
			until = seenSince.Add(short)
		}
	}
	switch wait := time.Until(until); {
	case wait > longestWait, wait > short && s.Impatient:
		s.Leave(e.Name, fmt.Sprintf("it has to stay unchanged for %s", quiet), until)
		return false
	case wait > 0:
		due[e.Name] = until
	}
	return true
}

// wait looks at the files that are not yet quiet, less and less often, and drops those that change.
func (s *Settling) wait(ctx context.Context, files []store.Entry, due map[string]time.Time) (_ []store.Entry, err error) {
	const longestPause = 16 * time.Second
	for pause := shortQuiet; len(due) > 0 && err == nil; pause = min(2*pause, longestPause) {
		var last string
		for name, until := range due {
			if last == "" || until.After(due[last]) {
				last = name
			}
		}
		if pause == shortQuiet {
			s.ShowWaiting(due)
			s.Log.Info("waiting for uploads to stay unchanged; SettleSeconds says how long", "files", len(due), "youngest", last,
				"wait", time.Until(due[last]).Round(100*time.Millisecond))
		}
		if err := store.Sleep(ctx, min(pause, time.Until(due[last]))); err != nil {
			return nil, err
		}
		looked, waiting := time.Now(), due
		due = map[string]time.Time{}
		files, err = lookAgain(ctx, s.At, files, func(e store.Entry) bool { return !waiting[e.Name].IsZero() }, func(before, now store.Entry) bool {
			if !before.Same(now) {
				s.changed(now)
				s.Leave(now.Name, "it is still being written", time.Time{})
			} else if waiting[now.Name].After(looked) {
				due[now.Name] = waiting[now.Name]
			}
			return before.Same(now)
		})
	}
	return files, err
}

// Leave counts a file that is left for a later run, and says why.
func (s *Settling) Leave(name, cause string, until time.Time) {
	if s.Left++; len(s.left) < maxShown {
		s.left = append(s.left, state.WaitingFile{URL: s.At.URL(name), Cause: cause, Until: until})
	}
	switch {
	case s.Left > maxNamed:
	case until.IsZero():
		s.Log.Info("leaving a file for a later run, because "+cause, "file", name)
	default:
		s.Log.Info("leaving a file for a later run, because "+cause, "file", name, "wait", time.Until(until).Round(time.Second))
	}
}

// ShowWaiting shows the files that are left for a later run, and those that are due in this one.
func (s *Settling) ShowWaiting(due map[string]time.Time) {
	files := slices.Clone(s.left)
	names := slices.Sorted(maps.Keys(due))
	for _, name := range names[:min(len(names), maxShown-len(files))] {
		files = append(files, state.WaitingFile{URL: s.At.URL(name), Cause: "its upload may not have ended", Until: due[name]})
	}
	s.Show(files)
}
