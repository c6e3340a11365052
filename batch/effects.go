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
	files   []*fileRecord
	outputs []*entry // the steps that no file has been credited with yet
	undos   []func()
}

type placedPath struct {
	store *store.Store
	path  string
}

// fileRecord is a file's receipt, with the steps of the outputs that it will list.
type fileRecord struct {
	*state.Receipt
	unit    bool // its unit is still open
	outputs []*entry
}

// maxCredits bounds the outputs that the history lists for one file.
const maxCredits = 20

func (e *effects) absorb(inner *effects) {
	inner.credit(false)
	e.awaits = append(e.awaits, inner.awaits...)
	e.syncs = append(e.syncs, inner.syncs...)
	e.bytes += inner.bytes
	e.changes = append(e.changes, inner.changes...)
	e.steps = append(e.steps, inner.steps...)
	e.files = append(e.files, inner.files...)
	e.outputs = append(e.outputs, inner.outputs...)
	e.undos = append(e.undos, inner.undos...)
}

// credit gives the open outputs to the file whose unit ends, or at the commit to all its files.
func (e *effects) credit(all bool) {
	credited := false
	for _, file := range e.files {
		if all || file.unit {
			room := maxCredits - len(file.outputs)
			file.outputs = append(file.outputs, e.outputs[:min(room, len(e.outputs))]...)
			file.unit, credited = false, true
		}
	}
	if credited {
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
	appendAt(&o.changes, tableKey{change.Table, change.Key}, change)
}

func (o *overlay) addStep(e *entry) {
	if about, ok := e.step.(Subject); ok {
		o.mu.Lock()
		defer o.mu.Unlock()
		appendAt(&o.subjects, about.Subject(), e)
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

func appendAt[K, V comparable](lists *map[K][]V, key K, value V) {
	if *lists == nil {
		*lists = map[K][]V{}
	}
	(*lists)[key] = append((*lists)[key], value)
}

func removeAt[K, V comparable](lists map[K][]V, key K, value V) {
	if rest := slices.DeleteFunc(lists[key], func(v V) bool { return v == value }); len(rest) > 0 {
		lists[key] = rest
	} else {
		delete(lists, key)
	}
}
