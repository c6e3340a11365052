package batch

import (
	"encoding/json"
	"slices"
	"sync"
	"time"

	"github.com/flowrun/flowrun/state"
)

// A step on a source file that keeps being refused is tried less and less often, since each repeat
// may download the file to compare it. An edit of the flow ends the wait, as it may be the remedy.
const (
	firstBackoff   = time.Minute
	longestBackoff = 6 * time.Hour
	// Someone waits for a copy, so that starts to back off later, and not as far.
	removalAttempts, deliveryAttempts = 3, 5
	longestDeliveryBackoff            = 10 * time.Minute
)

func (l *Ledger) backOff(e *entry) {
	attempts, longest := removalAttempts, longestBackoff
	if step, ok := e.step.(Delivery); ok && !step.IsDelivered() {
		attempts, longest = deliveryAttempts, longestDeliveryBackoff
	}
	e.Refusals++
	if doublings := e.Refusals - attempts; doublings >= 0 {
		e.NotBefore, e.Revision = time.Now().Add(min(firstBackoff<<min(doublings, 10), longest)), l.config.Revision()
	}
}

// backsOff reports whether a step is not due yet. A clock that was put back does not prolong the wait.
func (l *Ledger) backsOff(e *entry) bool {
	wait := time.Until(e.NotBefore)
	return 0 < wait && wait <= longestBackoff && e.Revision == l.config.Revision()
}

// pendingSteps are the steps on source files that this run has not got done.
type pendingSteps struct {
	mu    sync.Mutex
	steps []*entry
}

func (p *pendingSteps) add(e *entry) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.steps = append(p.steps, e)
}

// PendingStep describes a step that is committed and not yet done.
type PendingStep struct {
	Commit    string
	Summary   string
	Attempts  int
	LastError string `json:",omitempty"`
	// NotBefore is zero if the next run tries the step.
	NotBefore time.Time `json:",omitzero"`
}

// PendingSteps lists a flow's journal, oldest first.
func PendingSteps(backend state.Backend) ([]PendingStep, error) {
	entries, err := readJournal(backend)
	steps := make([]PendingStep, len(entries))
	for i, e := range entries {
		steps[i] = PendingStep{commitOf(e.key), e.Summary, e.Attempts, e.LastError, e.NotBefore}
	}
	return steps, err
}

// Stuck returns the steps of the commits in which one has been tried in vain. During a run, the others are only on their way.
func Stuck(steps []PendingStep) []PendingStep {
	tried := map[string]bool{}
	for _, s := range steps {
		tried[s.Commit] = tried[s.Commit] || s.Attempts > 0 || s.LastError != ""
	}
	return slices.DeleteFunc(slices.Clone(steps), func(s PendingStep) bool { return !tried[s.Commit] })
}

// RetryNow has the next run try the steps that are backing off, and returns their number.
func RetryNow(backend state.Backend) (int, error) {
	entries, err := readJournal(backend)
	var changes []state.Change
	for _, e := range entries {
		if time.Now().Before(e.NotBefore) {
			e.Refusals, e.NotBefore = 0, time.Time{}
			value, _ := json.Marshal(e) // it has just been decoded
			changes = append(changes, state.Change{Table: journalTable, Key: e.key, Value: value})
		}
	}
	if err != nil || len(changes) == 0 {
		return 0, err
	}
	return len(changes), backend.Write(changes)
}

// Abandon gives up all that is left of a commit, and returns the number of its steps. An output that
// is not yet published is then lost. The source file stays where it is, and still counts as taken.
func Abandon(backend state.Backend, commit string) (int, error) {
	entries, err := readJournal(backend)
	if err != nil {
		return 0, err
	}
	var changes []state.Change
	edits := state.ReceiptEdits{From: backend}
	for _, e := range entries {
		if commitOf(e.key) == commit {
			changes = append(changes, state.Change{Table: journalTable, Key: e.key})
			giveUp(e, &edits)
		}
	}
	receipts, err := edits.Changes()
	if err != nil || len(changes) == 0 {
		return 0, err
	}
	return len(changes), backend.Write(append(receipts, changes...))
}
