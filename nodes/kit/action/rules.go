package action

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"

	"github.com/flowrun/flowrun/batch"
	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/expr"
	"github.com/flowrun/flowrun/nodes/kit/output"
	"github.com/flowrun/flowrun/nodes/kit/paths"
	"github.com/flowrun/flowrun/nodes/kit/placement"
	"github.com/flowrun/flowrun/pins"
	"github.com/flowrun/flowrun/state"
	"github.com/flowrun/flowrun/store"
)

// firstCopies remembers the copies that First has made of files that have not committed yet, so that
// the next run neither repeats them nor clashes with them.
const firstCopies state.Table = "first-copies"

// Rules is the rules on a source's Files pin, during one call of the source.
type Rules struct {
	call  *engine.Call
	from  batch.Place
	rules []*openRule
}

// openRule is a rule whose destination is open.
type openRule struct {
	Rule
	call  *engine.Call
	to    batch.Place
	below expr.Template
	// The real paths of the source's folder and the destination's, if they are in one tree.
	fromRoot, toRoot string
}

// OpenRules asks the nodes on a source's Files pin what they want done to the files in from.
func OpenRules(c *engine.Call, files Files, from batch.Place) (*Rules, error) {
	all := &Rules{call: c, from: from}
	return all, engine.Consult(files, &pins.FileList{}, func(actor Actor, call *engine.Call) (err error) {
		r := &openRule{Rule: *actor.rule(), call: call}
		all.rules = append(all.rules, r)
		if r.Action == Delete {
			return nil
		}
		r.below = r.Destination.Below()
		r.to, err = call.Open(&r.Destination.Location)
		if err != nil || from.Ref == "" || !sameFolders(from, r.to) {
			return err
		}
		return r.findRoots(from)
	})
}

// Any reports whether there is a rule for one of these moments.
func (all *Rules) Any(moments ...When) bool {
	return slices.ContainsFunc(all.rules, func(r *openRule) bool { return slices.Contains(moments, r.When) })
}

// Removes reports whether a rule for one of these moments takes files away.
func (all *Rules) Removes(moments ...When) bool {
	return slices.ContainsFunc(all.rules, func(r *openRule) bool { return r.Removes() && slices.Contains(moments, r.When) })
}

// pathOf returns where a file goes in the destination.
func (r *openRule) pathOf(name string) (string, error) {
	names := r.call.Names()
	names.File, names.Source, names.RelDir = path.Base(name), path.Base(name), paths.Dir(name)
	folder, base := r.below.Expand(names), r.FileName.Expand(names)
	if !r.below.Has("RELDIR") {
		folder += "/" + names.RelDir
	}
	target, err := paths.Clean(folder + "/" + base)
	switch {
	case err != nil:
		return "", err
	case base == "":
		return "", fmt.Errorf("FileName gives %s no name; add a fixed part to it", name)
	case r.toRoot != "" && path.Join(r.toRoot, target) == path.Join(r.fromRoot, name):
		return "", fmt.Errorf("%s would be put where it is; choose another Destination or FileName", name)
	case r.to.Location().TransferProtocol == store.Local:
		return paths.ForThisSystem(target), nil
	}
	return target, nil
}

func (all *Rules) copiedKey(r *openRule, file store.Entry) string {
	return r.call.Node() + " " + paths.Digest(all.from.Ref+r.to.Ref) + " " + file.Name
}

// isCopied reports whether an earlier run has done the copying of a First rule.
func (all *Rules) isCopied(r *openRule, file store.Entry) (bool, error) {
	if r.When != First {
		return false, nil
	}
	copied, err := r.call.Ledger().Get(firstCopies, all.copiedKey(r, file))
	return copied != nil && isEncodedVersionOf(copied, file), err
}

// Add puts into a file's step what the rules for a moment ask. The file's Name is its path below the
// source's folder. OnSuccess belongs in the file's unit.
func (all *Rules) Add(when When, step *Step, file store.Entry, info *pins.FileInfo) error {
	for _, r := range all.rules {
		if r.When == First && when == OnSuccess {
			r.call.Ledger().Set(state.Change{Table: firstCopies, Key: all.copiedKey(r, file)})
		}
		if r.When != when {
			continue
		}
		if err := all.add(r, step, file); err != nil {
			return r.call.Blame(err)
		}
		step.Early = when == First
		if step.History == nil {
			step.History = r.call.NewReceipt(info)
		}
	}
	if when == OnSuccess {
		step.keepOutputs(output.StagedFrom(all.call, info), file)
	}
	return nil
}

func (all *Rules) add(r *openRule, step *Step, file store.Entry) error {
	if copied, err := all.isCopied(r, file); copied || err != nil || r.Action == Delete {
		step.Delete = step.Delete || r.Removes()
		return err
	}
	name, err := r.pathOf(file.Name)
	if err != nil {
		return err
	}
	t := &Target{Target: placement.Target{Path: batch.Path(name), IfExists: r.IfExists, Direct: r.Direct}, Folder: r.call.Redact(r.to.URL(""))}
	if r.When == First {
		t.CopiedKey = all.copiedKey(r, file)
	}
	isWanted, _, err := t.Claim(r.call, r.to)
	if err != nil && r.When == OnFailure { // Precheck could not foresee this clash, and the bad file must still go
		t.IfExists = placement.KeepBoth
		isWanted, _, err = t.Claim(r.call, r.to)
	}
	if !isWanted {
		return err
	}
	if r.Action == Move {
		step.Move = t
	} else {
		step.Copies = append(step.Copies, t)
	}
	return nil
}

// Commit carries out steps now, outside the open batches. It fails if a First step could not act.
func (all *Rules) Commit(steps ...*Step) error {
	ledger := all.call.Ledger()
	steps = slices.DeleteFunc(steps, func(s *Step) bool { return s == nil || s.IsEmpty() })
	err := ledger.CommitSeparately(func() error {
		for _, step := range steps {
			ledger.Add(batch.Source, step)
		}
		return nil
	})
	i := slices.IndexFunc(steps, func(s *Step) bool { return s.Early && s.failure != nil })
	if i < 0 && !all.call.Trial() { // one that is not even tried waits behind one that failed, or for its place
		i = slices.IndexFunc(steps, func(s *Step) bool { return s.Early && !s.ended })
	}
	if err != nil || i < 0 {
		return err
	}
	cause := cmp.Or(steps[i].failure, errors.New("see the warning above"))
	return &engine.Failure{Node: steps[i].History.Node, Err: fmt.Errorf("could not %s: %w", steps[i], cause)}
}
