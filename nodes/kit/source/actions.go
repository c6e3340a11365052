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

// acts reports whether a FileAction may act on the files, which then need their exact versions.
func (s *Scan) acts() bool { return s.rules.Any(action.OnSuccess, action.OnFailure, action.First) }

// removesTaken reports whether the node or a FileAction takes away the files that commit.
func (s *Scan) removesTaken() bool {
	return s.Removes || s.rules.Removes(action.OnSuccess, action.First)
}

// own tells the products of the node, of its actions and of its writers.
func (s *Scan) own(ctx context.Context) (selection.Own, error) {
	outputs, err := s.outputs(ctx)
	isFile, isFolder := s.rules.Products()
	return selection.Own{File: either(either(s.Own.File, isFile), outputs.File), Folder: either(either(s.Own.Folder, isFolder), outputs.Folder)}, err
}

// precheck lets the actions refuse the whole list.
func (s *Scan) precheck(ctx context.Context, files []store.Entry) error {
	if s.MaxFiles > 0 {
		files = files[:min(len(files), s.MaxFiles)]
	}
	return s.rules.Precheck(ctx, files, func(e store.Entry) (bool, error) {
		file := &memory.File{Entry: e}
		err := s.Receipts.Prepare(file)
		if err == nil && s.Receipts.NeedsContent(file) && !s.SequentialReads {
			err = s.inspect(ctx, file)
		}
		if err != nil {
			return false, err
		}
		verdict, err := s.Receipts.Judge(file)
		return verdict.Skip, err
	})
}

// stepFor returns what the node's own settings and its actions do to a file at one moment, or nil.
func (s *Scan) stepFor(when action.When, file *File, info *pins.FileInfo, taker Taker) (*action.Step, error) {
	step := &action.Step{At: s.At.Ref, Path: batch.Path(file.Name), Only: action.VersionOf(file.Entry), Download: batch.Path(file.Local)}
	step.Only.Digest = file.Digest
	taker.AddOwnActions(when, file, step)
	if err := s.rules.Add(when, step, file.Entry, info); err != nil || step.IsEmpty() {
		return nil, err
	}
	return step, nil
}

// actOnFailure deals with a file that has failed for its own fault. If the run ends with it, that must
// outlive the rollback.
func (s *Scan) actOnFailure(file *File, info *pins.FileInfo, taker Taker, goesOn bool) error {
	step, err := s.stepFor(action.OnFailure, file, info, taker)
	switch ledger := s.Call.Ledger(); {
	case step == nil:
		return err
	case goesOn:
		return ledger.InOwnUnit(func() error {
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
			admitted, err := s.admitEarly(file, taker, met)
			if err != nil {
				return fetched, 0, err
			}
			file.passedOver = !admitted
			if file.passedOver {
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

// admitEarly is admit before the run's earlier files have their receipts. Met stands in for those.
func (s *Scan) admitEarly(file *File, taker Taker, met map[string]bool) (bool, error) {
	identity := file.Digest
	if s.Needs(memory.ByName) {
		identity = path.Base(file.Name)
	}
	if met[identity] && (s.Needs(memory.ByName) || s.Needs(memory.ByContent)) {
		s.Call.FileSkipped(false)
		s.lateDuplicates++
		return false, nil
	}
	met[identity] = true
	_, admitted, err := s.admit(file, s.itemFor(file, taker))
	return admitted, err
}

// fetchAll returns each file's own fault, and fails for any other.
func (s *Scan) fetchAll(entries []store.Entry, taker Taker) (files []*File, faults []error, err error) {
	for _, e := range entries {
		files = append(files, s.newFile(e))
	}
	faults = make([]error, len(files))
	err = s.Call.Interruptible(func(ctx context.Context) error {
		return batch.Each(len(files), s.At.Concurrency(), func(i int) error {
			faults[i] = s.fetch(ctx, taker, files[i])
			if pins.IsBadFile(faults[i]) || files[i].hasChanged(faults[i]) {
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
	file := &File{File: memory.File{Entry: e}}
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
