package batch

import (
	"slices"
	"sync"

	"github.com/flowrun/flowrun/state"
	"github.com/flowrun/flowrun/store"
)

// effects is everything that one commit does.
type effects struct {
	awaits  []func() error
	syncs   []placedPath
	bytes   int64
	changes []*state.Change
	steps   []*entry
	files   []*stagedReceipt
	outputs []*entry // the steps that no file has been credited with yet
	undos   []func()
	// counters has the last number that was taken of each; see [Ledger.Next].
	counters map[tableKey]int64
}

type placedPath struct {
	store *store.Store
	path  string
}

// stagedReceipt is a file's receipt, with the steps of the outputs that it will list.
type stagedReceipt struct {
	*state.Receipt
	inUnit  bool // its unit is still open
	outputs []*entry
}

// maxListedOutputs bounds the outputs that the history lists for one file.
const maxListedOutputs = 20

func (e *effects) absorb(inner *effects) {
	inner.assignOutputs(false)
	e.awaits = append(e.awaits, inner.awaits...)
	e.syncs = append(e.syncs, inner.syncs...)
	e.bytes += inner.bytes
	e.changes = append(e.changes, inner.changes...)
	e.steps = append(e.steps, inner.steps...)
	e.files = append(e.files, inner.files...)
	e.outputs = append(e.outputs, inner.outputs...)
	e.undos = append(e.undos, inner.undos...)
	for counter, last := range inner.counters {
		e.setCounter(counter, last)
	}
}

// assignOutputs gives the outputs that have no file yet to the one whose unit ends, or at the commit to all its files.
func (e *effects) assignOutputs(all bool) {
	assigned := false
	for _, file := range e.files {
		if all || file.inUnit {
			room := maxListedOutputs - len(file.outputs)
			file.outputs = append(file.outputs, e.outputs[:min(room, len(e.outputs))]...)
			file.inUnit, assigned = false, true
		}
	}
	if assigned {
		e.outputs = nil
	}
}

func (e *effects) empty() bool {
	return len(e.awaits)+len(e.syncs)+len(e.changes)+len(e.steps)+len(e.files) == 0
}

// drop rolls effects back, latest first.
func (l *Ledger) drop(e *effects) {
	l.unwritten.remove(e.changes, e.steps)
	for _, undo := range slices.Backward(e.undos) {
		undo()
	}
}

// overlay holds the changes that state does not have yet and the steps that are not done, so that a
// lookup gives the same answer however far the committer has come.
type overlay struct {
	mu       sync.Mutex
	changes  map[tableKey][]*state.Change
	subjects map[string][]*entry
}

type tableKey struct {
	table state.Table
	key   string
}

func (o *overlay) addChange(change *state.Change) {
	o.mu.Lock()
	defer o.mu.Unlock()
	key := tableKey{change.Table, change.Key}
	o.changes[key] = append(o.changes[key], change)
}

func (o *overlay) addStep(e *entry) {
	if about, ok := e.step.(Subject); ok {
		o.mu.Lock()
		defer o.mu.Unlock()
		subject := about.Subject()
		o.subjects[subject] = append(o.subjects[subject], e)
	}
}

func (o *overlay) remove(changes []*state.Change, steps []*entry) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, change := range changes {
		removeAt(o.changes, tableKey{change.Table, change.Key}, change)
	}
	for _, e := range steps {
		if about, ok := e.step.(Subject); ok {
			removeAt(o.subjects, about.Subject(), e)
		}
	}
}

func (o *overlay) change(table state.Table, key string) *state.Change {
	o.mu.Lock()
	defer o.mu.Unlock()
	if changes := o.changes[tableKey{table, key}]; len(changes) > 0 {
		return changes[len(changes)-1]
	}
	return nil
}

func (o *overlay) steps(subject string) (steps []Step) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, e := range o.subjects[subject] {
		steps = append(steps, e.step)
	}
	return steps
}

func removeAt[K, V comparable](lists map[K][]V, key K, value V) {
	if rest := slices.DeleteFunc(lists[key], func(v V) bool { return v == value }); len(rest) > 0 {
		lists[key] = rest
	} else {
		delete(lists, key)
	}
}
