package batch

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/flowrun/flowrun/state"
	"github.com/flowrun/flowrun/store"
)

// The stages of a commit, in order: makeDurable, journal, publish, postProcess. The journal's write
// is the moment of commit. A crash before it leaves only staged files; after it, resume goes on from publish.

// makeDurable waits for the group's staged data and syncs it. It returns how many commits are ready.
func (l *Ledger) makeDurable(group []*effects) (ready int, err error) {
	var paths []placedPath
	for _, commit := range group {
		if err = Protect(func() error { return callEach(commit.awaits) }); err != nil {
			break
		}
		for _, file := range commit.syncs {
			paths = append(paths, file, placedPath{file.store, Path(file.path).Dir()})
		}
		ready++
	}
	if syncErr := cmp.Or(l.ctx.Err(), l.sync(paths)); syncErr != nil {
		return 0, syncErr
	}
	return ready, err
}

// journal writes the group's changes of state, its receipts and its steps, all or none.
func (l *Ledger) journal(group []*effects) error {
	var changes []state.Change
	run := l.config.Record
	for _, commit := range group {
		for _, change := range commit.changes {
			changes = append(changes, *change)
		}
		for _, file := range commit.files {
			l.listOutputs(file)
			changes = append(changes, file.Change())
			run.Count(file.Receipt)
		}
		for _, e := range commit.steps {
			change, err := l.encode(e)
			if err != nil {
				return err
			}
			changes = append(changes, change)
		}
	}
	if run.Files > l.config.Record.Files { // so that a run that is under way, or was killed, shows what it has committed
		changes = append(changes, run.Change())
	}
	if err := l.write(changes); err != nil {
		return err
	}
	l.config.Record = run
	for _, commit := range group {
		l.unwritten.remove(commit.changes, nil)
		*commit = effects{steps: commit.steps}
	}
	return nil
}

// publish makes the commits' outputs visible and records that. It returns the commits that are
// wholly published; the others stay in the journal, and go first next time.
func (l *Ledger) publish(commits []*effects) (published []*effects, failure error) {
	var changes []state.Change
	published = slices.Clone(commits)
	for _, phase := range []Phase{Publish, Announce} {
		steps := stepsOf(published, phase)
		results, err := l.carryOut(steps)
		if err != nil {
			return nil, err
		}
		changes = append(changes, results...)
		if i := slices.IndexFunc(steps, func(e *entry) bool { return e.err != nil }); i >= 0 && failure == nil {
			failure = fmt.Errorf("could not %s: %w; the output is kept, and the next run tries again first", steps[i].step, steps[i].err)
		}
		published = slices.DeleteFunc(published, func(commit *effects) bool {
			return slices.ContainsFunc(commit.steps, func(e *entry) bool { return e.Phase == phase && !e.done })
		})
	}
	renamed, renameErr := l.renameOutputs(stepsOf(commits, Publish))
	notDone, err := l.markNotDone(append(stepsOf(commits, Publish), stepsOf(commits, Announce)...))
	if err = cmp.Or(renameErr, err); err == nil {
		err = l.write(slices.Concat(changes, renamed, notDone))
	}
	if err != nil {
		return nil, err
	}
	return published, cmp.Or(l.ctx.Err(), failure)
}

// maxWarnings bounds the lines that one group's failed source steps write to the log.
const maxWarnings = 20

// postProcess deletes or renames the source files of published commits, and removes those steps from the journal.
func (l *Ledger) postProcess(published []*effects) error {
	steps := stepsOf(published, Source)
	for todo := slices.DeleteFunc(slices.Clone(steps), l.backsOff); len(todo) > 0; {
		changes, err := l.carryOut(todo)
		if err != nil {
			return err
		}
		refused, err := l.markNotDone(slices.DeleteFunc(slices.Clone(todo), func(e *entry) bool { return e.err == nil }))
		if err == nil {
			err = l.write(append(changes, refused...))
		}
		if err != nil {
			return err
		}
		todo = slices.DeleteFunc(slices.Clone(todo), func(e *entry) bool { return !e.advanced || e.err != nil })
	}
	var done []*entry
	warned := 0
	for _, e := range steps {
		if e.done {
			done = append(done, e)
			continue
		}
		l.pending.add(e)
		if e.err != nil && warned < maxWarnings && l.ctx.Err() == nil {
			warned++
			l.config.Log.Warn(fmt.Sprintf("could not %s; the file is not taken again, and later runs try again", e.step), "error", e.err)
		}
	}
	if left := len(steps) - len(done); left > warned {
		l.config.Log.Warn("more steps on source files wait for a later run; see `flowrun state pending`, and `flowrun state retry` for those that are backing off", "steps", left-warned)
	}
	l.unwritten.remove(nil, done)
	return l.ctx.Err()
}

// WithRecovery makes a temporary change to a source. It journals the steps that undo it, calls change,
// and then carries the steps out, so the change is undone even after a crash.
func (l *Ledger) WithRecovery(steps []Step, change func()) error {
	if err := l.Flush(); err != nil {
		return err
	}
	l.committer.last++
	commit := &effects{}
	for i, step := range steps {
		commit.steps = append(commit.steps, &entry{step: step, Phase: Source, key: journalKey(l.committer.last, i)})
	}
	if err := l.journal([]*effects{commit}); err != nil {
		return err
	}
	change()
	return l.postProcess([]*effects{commit})
}

func stepsOf(commits []*effects, phase Phase) (steps []*entry) {
	for _, commit := range commits {
		for _, e := range commit.steps {
			if e.Phase == phase {
				steps = append(steps, e)
			}
		}
	}
	return steps
}

// carryOut tries the steps, syncs what they changed, and returns the journal's update.
func (l *Ledger) carryOut(steps []*entry) ([]state.Change, error) {
	byPlace := map[string][]*entry{}
	for _, e := range steps {
		e.advanced = false
		byPlace[e.step.Place()] = append(byPlace[e.step.Place()], e)
	}
	var places sync.WaitGroup
	for ref, steps := range byPlace {
		places.Go(func() { l.attemptAt(ref, steps) })
	}
	places.Wait()

	var changed []placedPath
	var changes []state.Change
	for _, e := range steps {
		if e.done || e.advanced {
			changed = append(changed, e.changed...)
		}
		if e.err != nil {
			e.Attempts++
			e.LastError = l.config.Redact(e.err.Error())
			if e.Phase == Source && !IsOutage(e.err) && l.ctx.Err() == nil {
				l.backOff(e)
			}
		}
		switch {
		case e.done:
			changes = append(append(changes, state.Change{Table: journalTable, Key: e.key}), e.then...)
		case e.err != nil, e.advanced:
			change, err := l.encode(e)
			if err != nil {
				return nil, err
			}
			changes = append(changes, change)
		}
		e.changed, e.then = nil, nil
	}
	return changes, l.sync(changed)
}

// attemptAt tries the steps of one place: many at once on a server, where each costs round trips,
// and outputs on this machine strictly in order.
func (l *Ledger) attemptAt(ref string, steps []*entry) {
	if l.actsOnService(steps[0].step) {
		l.attemptOnService(steps)
		return
	}
	at, err := l.config.Find(ref)
	if err != nil {
		steps[0].err = err
		return
	}
	// Each step holds its own error. One returned here only keeps the rest from being started.
	_ = Each(len(steps), l.concurrency(steps), func(i int) error {
		e := steps[i]
		l.attempt(at, e)
		if e.Phase != Source || IsOutage(e.err) {
			return e.err // later outputs must not overtake this one, and a server that is down refuses all
		}
		return l.ctx.Err()
	})
}

// concurrency is how many of these steps are worth trying at once, by the server that allows most.
func (l *Ledger) concurrency(steps []*entry) int {
	refs := map[string]bool{steps[0].step.Place(): true}
	for _, e := range steps {
		if step, ok := e.step.(MultiPlace); ok {
			for _, ref := range step.OtherPlaces() {
				refs[ref] = true
			}
		}
	}
	concurrency := 1
	for ref := range refs {
		if at, err := l.config.Find(ref); err == nil && at.Location().TransferProtocol != store.Local {
			concurrency = max(concurrency, at.Concurrency())
		}
	}
	return concurrency
}

// IsOutage reports whether err is the lack of an answer, rather than a refusal.
func IsOutage(err error) bool {
	return store.IsTransient(err) || errors.As(err, new(*store.ConnectError))
}

func (l *Ledger) attempt(at Place, e *entry) {
	attempt := Attempt{At: at, Log: l.config.Log, Repeat: e.repeat, MayBeDone: e.mayBeDone, ledger: l, entry: e}
	e.err = Protect(func() error { return e.step.Do(l.ctx, &attempt) })
	e.done = e.err == nil && !e.advanced
}

func (l *Ledger) write(changes []state.Change) error {
	if len(changes) == 0 {
		return nil
	}
	return l.config.State.Write(changes)
}
