package source

import (
	"context"
	"path"

	"github.com/flowrun/flowrun/batch"
	"github.com/flowrun/flowrun/nodes/kit/action"
	"github.com/flowrun/flowrun/nodes/kit/memory"
	"github.com/flowrun/flowrun/nodes/kit/selection"
	"github.com/flowrun/flowrun/pins"
	"github.com/flowrun/flowrun/store"
)

// Origin implements action.Source, for a source that leaves its files where they are.
func (s *Source) Origin() action.Origin {
	return action.Origin{Rules: action.RulesOn(s.Files), InPlace: true, Read: s.Output.Wired()}
}

// Acts reports whether a FileAction may act on the files, which then need their exact versions.
func (s *Scan) Acts() bool { return s.rules.Any(action.OnSuccess, action.OnFailure, action.First) }

// Removes reports whether a FileAction takes away the files that commit.
func (s *Scan) Removes() bool { return s.rules.Removes(action.OnSuccess, action.First) }

// own tells the products of the node, of its actions and of its writers.
func (s *Scan) own(ctx context.Context) (selection.Own, error) {
	outputs, err := s.outputs(ctx)
	isFile, isFolder := s.rules.Products()
	return selection.Own{File: either(either(s.Own.File, isFile), outputs.File), Folder: either(either(s.Own.Folder, isFolder), outputs.Folder)}, err
}

// judge lets the actions refuse the whole list.
func (s *Scan) judge(ctx context.Context, files []store.Entry) error {
	if s.MaxFiles > 0 {
		files = files[:min(len(files), s.MaxFiles)]
	}
	return s.rules.Precheck(ctx, files, func(file store.Entry) (bool, error) {
		if !s.Needs(memory.ByContent) || s.SequentialReads {
			return false, nil
		}
		digest, err := s.At.Digest(ctx, file.Name, file)
		if err != nil {
			return false, err
		}
		return s.marks.IsDuplicate(file, digest)
	})
}

// stepFor returns what the node's own settings and its actions do to a file at one moment, or nil.
func (s *Scan) stepFor(when action.When, file *File, info *pins.FileInfo, taker Taker) (*action.Step, error) {
	step := &action.Step{At: s.At.Ref, Path: batch.Path(file.Name), Only: action.VersionOf(file.Entry), Download: batch.Path(file.Local)}
	step.Only.Digest = file.Digest
	taker.Direct(when, file, step)
	if err := s.rules.Add(when, step, file.Entry, info); err != nil || step.IsEmpty() {
		return nil, err
	}
	return step, nil
}

// setAside deals with a file that has failed for its own fault. If the run ends with it, that must
// outlive the rollback.
func (s *Scan) setAside(file *File, info *pins.FileInfo, taker Taker, goesOn bool) error {
	step, err := s.stepFor(action.OnFailure, file, info, taker)
	switch ledger := s.Call.Ledger(); {
	case step == nil:
		return err
	case goesOn:
		return ledger.Within(batch.Unit, func(*batch.Batch) error {
			ledger.Add(batch.Source, step)
			return nil
		})
	}
	return s.rules.Commit(step)
}

// actFirst fetches all the files that the run will take, and carries out the First actions on them.
// It returns them also with an error, to be dropped, and how many of the list it has not come to.
func (s *Scan) actFirst(files []store.Entry, taker Taker) (fetched []*File, left int, err error) {
	var steps []*action.Step
	met := map[string]bool{}
	for len(files) > 0 && (s.MaxFiles == 0 || len(steps) < s.MaxFiles) {
		n := len(files)
		if s.MaxFiles > 0 {
			n = min(n, s.MaxFiles-len(steps))
		}
		wave, faults, err := s.fetchAll(files[:n], taker)
		if fetched, files = append(fetched, wave...), files[n:]; err != nil {
			return fetched, 0, err
		}
		for i, file := range wave {
			if faults[i] != nil { // it fails, or is passed over, in its turn
				continue
			}
			if file.twin, err = s.isTwin(file, met); err != nil {
				return fetched, 0, err
			} else if file.twin {
				continue
			}
			step, err := s.stepFor(action.First, file, s.describe(file), taker)
			if err != nil {
				return fetched, 0, err
			}
			steps = append(steps, step)
		}
	}
	return fetched, len(files), s.rules.Commit(steps...)
}

// isTwin reports whether a fetched file is a duplicate of one that has been taken, or that this run has met.
func (s *Scan) isTwin(file *File, met map[string]bool) (bool, error) {
	identity := file.Digest
	if s.Needs(memory.ByName) {
		identity = path.Base(file.Name)
	} else if !s.Needs(memory.ByContent) {
		return false, nil
	}
	if met[identity] {
		s.Call.FileSkipped()
		return true, nil
	}
	met[identity] = true
	return s.isDone(file.Entry, file.Digest)
}

// fetchAll returns each file's own fault, and fails for any other.
func (s *Scan) fetchAll(entries []store.Entry, taker Taker) (files []*File, faults []error, err error) {
	for _, e := range entries {
		files = append(files, newFile(e))
	}
	faults = make([]error, len(files))
	err = s.Call.Interruptible(func(ctx context.Context) error {
		return batch.Each(len(files), s.At.Concurrency(), func(i int) error {
			if faults[i] = taker.Fetch(ctx, files[i]); pins.IsBadFile(faults[i]) || files[i].eluded(faults[i]) {
				return nil
			}
			return faults[i]
		})
	})
	for i, file := range files {
		file.fetched <- faults[i]
	}
	return files, faults, err
}

// planFor says what would happen to a file.
func (s *Scan) planFor(e store.Entry, taker Taker) string {
	file := &File{Entry: e}
	plan := func(when action.When, before, after string) string {
		step, err := s.stepFor(when, file, s.describe(file), taker)
		switch {
		case err != nil:
			return before + "fail: " + err.Error() + after
		case step == nil:
			return ""
		}
		return before + step.String() + after
	}
	return plan(action.First, "", ", then ") + taker.Plan(file) + plan(action.OnSuccess, ", then ", "") + plan(action.OnFailure, "; if it fails, ", "")
}
