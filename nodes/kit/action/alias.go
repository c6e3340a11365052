package action

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/unicode/norm"

	"github.com/flowrun/flowrun/batch"
	"github.com/flowrun/flowrun/nodes/kit/output"
	"github.com/flowrun/flowrun/nodes/kit/placement"
	"github.com/flowrun/flowrun/store"
)

// One folder can have many addresses: host names, links, accounts, even protocols. So what a step takes
// for a copy of its file may be the file itself, and removing that would leave none. No comparison of
// addresses can tell. A file that is written at one address and shows at the other can.

// timeGrain is the most by which a server rounds a time.
const timeGrain = 2 * time.Second

// possibleAliases returns the copies and the outputs for which the step might take the file itself.
func (s *Step) possibleAliases(a *batch.Attempt) (all []placedTarget) {
	for _, t := range slices.Concat(s.targets(), s.Outputs) {
		to, err := a.Find(t.At)
		if err != nil { // a target fails for that later, and an output's writer has left the flow
			continue
		}
		// Fail and KeepBoth never accept a file that is there.
		accepts := t.IfExists != placement.Fail && t.IfExists != placement.KeepBoth
		mayBeLast := t == s.Move || s.Delete || s.Early // after a First copy, another step may delete the file
		if t.Stage == wanted && (accepts && mayBeLast || t.Direct) && !t.output.IsNew() && mayBeOneName(s.Path, t.Path) {
			all = append(all, placedTarget{t, to})
		}
	}
	return all
}

// mayBeOneName reports whether some file system takes the last names of two paths for the same.
func mayBeOneName(a, b batch.Path) bool {
	plain := func(p batch.Path) string { return norm.NFC.String(strings.TrimRight(path.Base(string(p)), ". ")) }
	return strings.EqualFold(plain(a), plain(b))
}

// mayOverwriteItself reports whether a Direct write could empty the file as it starts. A server that hides
// its files, or calls them missing, gives checkAliases nothing to go by. Objects are replaced only when whole.
func (s *Step) mayOverwriteItself(t placedTarget) bool {
	return mayBeOneName(s.Path, t.Path) && !t.at.IsObjectStore() && t.at.Location().TransferProtocol != store.Local
}

// checkAliases fails if a target or an output is the file itself. Unless it sets noAlias, the step has to be
// journalled and this called again.
func (s *Step) checkAliases(ctx context.Context, a *batch.Attempt) (err error) {
	for _, t := range s.possibleAliases(a) {
		if s.Probing {
			err = s.probe(ctx, a, t)
		} else {
			s.Probing, err = s.looksAlike(ctx, a, t)
			if s.Probing {
				return nil
			}
		}
		if err != nil {
			return err
		}
	}
	s.noAlias = true
	return nil
}

// looksAlike reports whether the target's name is taken by what could be the file itself.
func (s *Step) looksAlike(ctx context.Context, a *batch.Attempt, t placedTarget) (bool, error) {
	there, err := t.at.Stat(ctx, string(t.Path))
	switch {
	case errors.Is(err, fs.ErrPermission):
		t.writeOnly = true
		if t.Direct || t.at.HasTwoPhaseUpload() && a.At.IsObjectStore() { // so that the time shows it if the file replaces itself
			time.Sleep(min(time.Until(s.Only.Modified)+2*timeGrain, 2*timeGrain))
		}
		return false, nil
	case batch.IsOutage(err):
		return false, err
	case err != nil, t.IfExists == placement.Fail, t.IfExists == placement.KeepBoth:
		return false, ctx.Err()
	}
	here, err := a.At.Stat(ctx, string(s.Path))
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	if a.At.Location().TransferProtocol != t.at.Location().TransferProtocol {
		there.Tag = 0
	}
	if !here.Modified.IsZero() && !there.Modified.IsZero() && !a.At.IsObjectStore() && !t.at.IsObjectStore() { // a server may be off by its zone
		there.Modified = there.Modified.Add(here.Modified.Sub(there.Modified).Round(15 * time.Minute))
	}
	there.Slack += timeGrain
	return err == nil && here.Same(there), err
}

// probe writes an empty file beside the target, and looks for it beside the file.
func (s *Step) probe(ctx context.Context, a *batch.Attempt, t placedTarget) error {
	name := s.temporary(t.Target)
	err := t.at.Upload(ctx, name, placement.NoContent, 0)
	if err != nil {
		return fmt.Errorf("cannot tell whether %s is the file itself: %w", t.at.URL(string(t.Path)), err)
	}
	err = s.checkUnseen(ctx, a, t)
	if err == nil {
		_, err = t.at.Stat(ctx, name)
		if errors.Is(err, fs.ErrNotExist) { // then its absence has proved nothing
			return fmt.Errorf("someone else removed %s; have readers of that folder pass over hidden files", t.at.URL(name))
		}
	}
	a.Changed(t.at, t.Path.Dir())
	t.NeedsCopy = true // the file may be a link to the target, which a rename would turn into a link to itself
	return errors.Join(err, t.at.Remove(ctx, name))
}

// checkUnseen fails if the target's temporary file shows in the file's own folder.
func (s *Step) checkUnseen(ctx context.Context, a *batch.Attempt, t placedTarget) error {
	_, err := a.At.Stat(ctx, path.Join(s.Path.Dir(), path.Base(s.temporary(t.Target))))
	switch {
	case err == nil:
		return fmt.Errorf("%s is the file itself, so no copy of it would be left; choose a destination other than the folder %s, "+
			"and give this step up with flowrun state abandon", t.at.URL(string(t.Path)), a.At.URL(s.Path.Dir()))
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, fs.ErrPermission):
		return nil
	}
	return err
}

// keepOutputs has a step that removes its file look out for outputs of the same name and size.
func (s *Step) keepOutputs(outputs []output.Staged, file store.Entry) {
	if !s.Delete || s.Only == nil {
		return
	}
	// A Direct output that lands on the file changes its time, which keeps it from being removed. That needs no probe.
	timeTells := !s.Only.Drifts && !file.Modified.IsZero() && time.Since(file.Modified) > file.Slack+2*timeGrain
	for _, o := range outputs {
		if timeTells && o.IsDirect() {
			s.Only.TimeCounts = s.Only.TimeCounts || o.Size == file.Size
			continue
		}
		if o.Size == file.Size && mayBeOneName(s.Path, o.Path) {
			s.Outputs = append(s.Outputs, &Target{Target: placement.Target{At: o.At, Path: o.Path, IfExists: placement.Replace}, output: o})
		}
	}
}
