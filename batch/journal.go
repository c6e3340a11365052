package batch

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/flowrun/flowrun/state"
)

// The journal is the set of steps that are committed and not yet done. Its keys are
// "commit/number", so they sort in the order in which the steps were committed.
const journalTable = state.Journal

// entry is a step in the journal.
type entry struct {
	Kind      string
	Phase     Phase
	Summary   string
	Data      json.RawMessage `json:",omitempty"`
	Attempts  int             `json:",omitempty"`
	LastError string          `json:",omitempty"`
	// NotDone says that the step is certainly not done. It is cleared before the next attempt.
	NotDone bool `json:"Waiting,omitempty"`
	// Refusals counts the attempts that the source's server has refused, and NotBefore is when the next
	// is due, unless the flow no longer has this Revision.
	Refusals  int           `json:",omitempty"`
	NotBefore time.Time     `json:",omitzero"`
	Revision  string        `json:",omitempty"`
	Credit    *state.Credit `json:",omitempty"`

	key       string
	step      Step
	repeat    bool
	mayBeDone bool
	done      bool
	advanced  bool // the last attempt has reached a checkpoint
	err       error
	// What the attempt that succeeded has left to sync and to write.
	changed []placedPath
	then    []state.Change
}

func journalKey(commit int64, number int) string { return fmt.Sprintf("%019d/%08d", commit, number) }

func commitOf(key string) string {
	commit, _, _ := strings.Cut(key, "/")
	return commit
}

func (l *Ledger) encode(e *entry) (state.Change, error) {
	stored := *e
	stored.Kind, stored.Summary = e.step.Kind(), l.config.Redact(e.step.String())
	if l.config.Steps[stored.Kind] == nil {
		return state.Change{}, fmt.Errorf("a step of the kind %q could not be read back after a crash; the node's author has to declare it with WithSteps", stored.Kind)
	}
	var err error
	if stored.Data, err = json.Marshal(e.step); err != nil {
		return state.Change{}, fmt.Errorf("journal the step %q: %w", stored.Summary, err)
	}
	value, err := json.Marshal(&stored)
	return state.Change{Table: journalTable, Key: e.key, Value: value}, err
}

func readJournal(backend state.Backend) (entries []*entry, err error) {
	scanErr := backend.Scan(journalTable, "", func(key string, value []byte) bool {
		e := &entry{key: key, repeat: true}
		if err = json.Unmarshal(value, e); err != nil {
			err = fmt.Errorf("the journal's step %s is damaged (%w); restore the flow's state from a backup", key, err)
		}
		entries = append(entries, e)
		return err == nil
	})
	if scanErr != nil {
		return nil, scanErr
	}
	return entries, err
}

// resume finishes the commits that earlier runs left, and clears the staged files that none of them needs.
func (l *Ledger) resume() error {
	entries, err := readJournal(l.config.State)
	if err != nil {
		return err
	}
	var commits []*effects
	for i, e := range entries {
		if err := l.decode(e); err != nil {
			return err
		}
		l.unwritten.addStep(e)
		if i == 0 || commitOf(e.key) != commitOf(entries[i-1].key) {
			commits = append(commits, &effects{})
			number, _ := strconv.ParseInt(commitOf(e.key), 10, 64)
			l.committer.last = max(l.committer.last, number)
		}
		last := commits[len(commits)-1]
		last.steps = append(last.steps, e)
	}
	if l.config.DryRun {
		return nil
	}
	if len(entries) > 0 {
		l.config.Log.Info("finishing the steps that an earlier run committed", "steps", len(entries))
	}
	if err := l.clearNotDone(entries); err != nil {
		return err
	}
	published, err := l.publish(commits)
	if sourceErr := l.postProcess(published); err == nil {
		err = sourceErr
	}
	if err != nil {
		return err
	}
	return l.clearStaging(entries)
}

// markNotDone returns the journal's update for the steps that are left and are certainly not done.
// They may wait for days, and a staged file that goes meanwhile must not pass for a published one.
func (l *Ledger) markNotDone(steps []*entry) (changes []state.Change, err error) {
	for _, e := range steps {
		if e.done || e.mayBeDone || e.err != nil && (IsOutage(e.err) || l.ctx.Err() != nil) {
			continue
		}
		e.NotDone = true
		change, err := l.encode(e)
		if err != nil {
			return nil, err
		}
		changes = append(changes, change)
	}
	return changes, nil
}

// clearNotDone takes that mark off the steps that are about to be tried, since a crash would make it untrue.
func (l *Ledger) clearNotDone(entries []*entry) error {
	var changes []state.Change
	for _, e := range entries {
		e.mayBeDone = !e.NotDone
		if e.NotDone && !l.backsOff(e) {
			e.NotDone = false
			change, err := l.encode(e)
			if err != nil {
				return err
			}
			changes = append(changes, change)
		}
	}
	return l.write(changes)
}

func (l *Ledger) decode(e *entry) error {
	newStep, ok := l.config.Steps[e.Kind]
	if !ok {
		return fmt.Errorf("the journal holds a step (%s) of the kind %q, which this program does not know; "+
			"run the flow once with the program that wrote it", e.Summary, e.Kind)
	}
	e.step = newStep()
	if err := json.Unmarshal(e.Data, e.step); err != nil {
		return fmt.Errorf("the journal's step %q is damaged (%w); restore the flow's state from a backup", e.Summary, err)
	}
	e.Data = nil
	return nil
}
