package source

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/flowrun/flowrun/batch"
	"github.com/flowrun/flowrun/nodes/kit/action"
	"github.com/flowrun/flowrun/nodes/kit/memory"
	"github.com/flowrun/flowrun/pins"
	"github.com/flowrun/flowrun/state"
	"github.com/flowrun/flowrun/store"
)

// aheadBytes bounds what is fetched and not yet taken. The next file always fits.
const aheadBytes = 256 << 20

// largeListing is the number of files from which their list is worth shrinking during the run.
const largeListing = 50_000

// takeAll takes the files in order, and returns how many it left because of MaxFiles or a stop.
func (s *Scan) takeAll(files []store.Entry, taker Taker) (left int, stopped bool, err error) {
	ctx, cancel := context.WithCancel(s.Call)
	var ahead []*File
	var bytes int64
	idle := make(chan *File)
	defer func() {
		cancel()
		close(idle)
		for _, file := range ahead {
			<-file.fetched //nolint:errcheck // a later run meets any fault again
			taker.Drop(file)
		}
	}()
	stopping, unfetched := s.Call.Stopping(), 0
	if s.rules.Any(action.First) {
		if ahead, unfetched, err = s.actFirst(files, taker); err != nil {
			return 0, false, err
		}
		files = nil
		if s.rules.Removes(action.First) {
			stopping = nil // no later run could take them
		}
	}
	var runBatch *batch.Batch
	if s.OnFileError == Stop && s.rules.Any(action.OnSuccess, action.OnFailure) {
		runBatch = s.Call.Ledger().Innermost()
	}
	window := s.At.Concurrency() * 2 // so that the store stays busy while the first file is slow
	if s.SequentialReads {
		window = 1 // a file that is fetched and then dropped may be gone for good
	}
	fits := func(next store.Entry) bool {
		return len(ahead) < window && (len(ahead) == 0 || bytes+next.Size <= aheadBytes) &&
			(s.MaxFiles == 0 || s.taken+len(ahead) < s.MaxFiles)
	}
	s.Call.Progress(s.progress)
	for allocated := len(files); ; {
		if len(files) < allocated*3/4 && allocated > largeListing { // what has been taken need not stay in memory
			files, allocated = slices.Clone(files), len(files)
		}
		select {
		case <-stopping:
			left = len(files) + len(ahead)
			return left, left > 0, nil
		default:
		}
		for ; len(files) > 0 && fits(files[0]); files = files[1:] {
			file := s.newFile(files[0])
			ahead, bytes = append(ahead, file), bytes+file.listedSize
			select {
			case idle <- file:
			default:
				go s.fetchEach(ctx, taker, file, idle)
			}
		}
		if len(ahead) == 0 {
			return len(files) + unfetched, false, nil
		}
		file := ahead[0]
		ahead[0], ahead, bytes = nil, ahead[1:], bytes-file.listedSize
		if err := s.takeNext(file, taker, runBatch); err != nil {
			return 0, false, err
		}
		s.progress.Done++
		s.progress.Bytes += file.listedSize
		s.Call.Progress(s.progress)
	}
}

// takeNext returns an error only if the run cannot go on. The file commits with runBatch, if there is one.
func (s *Scan) takeNext(file *File, taker Taker, runBatch *batch.Batch) error {
	defer taker.Drop(file)
	err := <-file.fetched
	if file.passedOver {
		return nil
	}
	item := s.itemFor(file, taker)
	if pins.IsBadFile(err) { // it cannot be read, and may have been set aside for that
		if isAside, asideErr := s.intake.passOverIfSetAside(item); isAside || asideErr != nil {
			s.countLateDuplicate(file)
			return asideErr
		}
	}
	if err == nil {
		verdict, admitted, admitErr := s.admit(file, item)
		if !admitted {
			return admitErr
		}
		item.Around = func(emit func() error) error {
			if runBatch != nil {
				s.Call.Ledger().CommitWith(runBatch)
			}
			return s.stage(file, item.Info, taker, emit)
		}
		err = s.intake.Take(item, verdict)
	}
	s.Seen.add(file.Entry)
	if err != nil {
		return s.fail(file, item.Info, taker, err)
	}
	s.settling.Taken(file.Name)
	s.taken++
	if s.Files.Wired() {
		s.takenFiles.Files = append(s.takenFiles.Files, item.Info)
	}
	return nil
}

func (s *Scan) itemFor(file *File, taker Taker) Item {
	return Item{File: &file.File, Info: s.describe(file), KeepSkipped: func() (string, error) { return taker.KeepSkipped(file) }}
}

// admit reports whether a fetched file is to be taken: it is no duplicate, and does not look unfinished.
func (s *Scan) admit(file *File, item Item) (verdict memory.Verdict, admitted bool, err error) {
	if file.Ending == state.EndsMidLine && time.Now().Before(file.MidLineUntil) && s.Receipts.ExpectsLineEnds() {
		s.settling.Leave(file.Name, "it stops in mid-line, unlike this source's other files", file.MidLineUntil)
		return verdict, false, s.checkWhole(0)
	}
	if verdict, admitted, err = s.intake.Admit(item); !admitted {
		s.countLateDuplicate(file)
	}
	return verdict, admitted, err
}

func (s *Scan) countLateDuplicate(file *File) {
	s.lateDuplicates++
	s.duplicates++
	s.Seen.add(file.Entry)
	s.settling.Taken(file.Name)
}

// stage is the work of a file's unit.
func (s *Scan) stage(file *File, info *pins.FileInfo, taker Taker, emit func() error) error {
	if err := taker.Take(file, info, emit); err != nil {
		return err
	}
	if s.rules.Removes(action.First) {
		file.Removal = state.Removed
	}
	step, err := s.stepFor(action.OnSuccess, file, info, taker)
	if step != nil {
		step.Receipt, file.HasStep = new(s.Call.Receipt().Ref()), true
		if step.Removes() {
			file.Removal = state.RemovalPending
		}
		s.Call.Ledger().Add(batch.Source, step)
	}
	return err
}

// maxChangedRuns is in how many runs in a row a file may change as it is read, before that counts as a failure.
const maxChangedRuns = 5

// fail deals with a file that was not taken, and returns an error if the run cannot go on.
func (s *Scan) fail(file *File, info *pins.FileInfo, taker Taker, err error) error {
	c := s.Call
	if c.Err() != nil || errors.As(err, new(*batch.CommitError)) {
		return err
	}
	if file.hasChanged(err) {
		runs := s.settling.ChangedWhileRead(file.Name)
		if runs < maxChangedRuns && (c.Ledger().Err() == nil || s.parts != nil) {
			s.settling.Leave(file.Name, "it was changed or removed since it was listed", time.Time{})
			return s.checkWhole(0)
		} else if runs >= maxChangedRuns { // it is not moved away, since it may be an upload after all
			err = c.FileFailed(info, fmt.Errorf("in %d runs in a row, this file was not as the listing showed it: %w; "+
				"if it is written all the time, leave it out with ExcludePattern, and otherwise ask the server's owner why its listing is off", runs, err))
			s.failed++
			if s.parts != nil || c.Ledger().Err() != nil {
				return err
			}
			c.Tolerate(err)
			return nil
		}
	}
	isPart := s.parts != nil && s.progress.Total-s.duplicates > 1
	err = c.FileFailed(info, err, s.Receipts.Failure(&file.File, isPart))
	s.failed++
	switch {
	case !pins.IsBadFile(err):
		return err
	case s.intake.Tolerant && s.parts == nil && c.Ledger().Err() == nil:
		c.Tolerate(err)
		return s.actOnFailure(file, info, taker, true)
	case isPart: // without it, the next run would take the other parts for the whole
		return err
	case s.rules.Any(action.OnFailure) || s.intake.Tolerant && s.parts != nil:
		if actErr := s.actOnFailure(file, info, taker, false); actErr != nil {
			c.Log().Warn("could not act on the file that failed", "file", file.Name, "error", actErr)
		}
	}
	return err
}
