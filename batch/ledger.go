package batch

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"iter"
	"log/slog"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/flowrun/flowrun/state"
	"github.com/flowrun/flowrun/store"
)

// Place is a store, with the name by which the journal can find it again without its credentials.
type Place struct {
	*store.Store
	// Ref is empty for the data folder.
	Ref string
}

// Digest downloads a file and returns the SHA-256 of its content, in hexadecimal.
func (p Place) Digest(ctx context.Context, path string, want store.Entry) (string, error) {
	hash := sha256.New()
	_, err := p.Download(ctx, path, want, hash)
	return hex.EncodeToString(hash.Sum(nil)), err
}

// Config is what a Ledger works with.
type Config struct {
	State   state.Backend
	Data    Place
	Staging string
	// Find opens a place by its Ref. It is called from several goroutines.
	Find func(ref string) (Place, error)
	// FindService is Find for a [Service].
	FindService func(ref string) (Service, error)
	// Steps makes an empty step of each kind, into which a journalled one is decoded.
	Steps map[string]func() Step
	// Nodes are the flow's nodes; see [Attempt.Nodes].
	Nodes  []any
	Redact func(string) string
	Log    *slog.Logger
	// Revision stands for the flow's settings. It is called from several goroutines, and seldom.
	Revision func() string
	// Record is the run as it began. The ledger counts into it the files that commit.
	Record state.Run
	// DryRun makes the ledger read the journal but change nothing.
	DryRun bool
	// Lease is the run's lease, on a cluster.
	Lease state.LeaseInfo
}

// Ledger is where nodes stage their effects during a run. An effect goes to the innermost open batch,
// and commits or rolls back with it. Only the run's goroutine may call a method, unless that says otherwise.
type Ledger struct {
	// Data is the data folder, and Staging the flow's private folder in it, as a relative path.
	Data    Place
	Staging string

	config    Config
	ctx       context.Context
	current   *Batch
	unwritten overlay
	notes     []*state.Change
	committer *committer
	staging   staging
	pending   pendingSteps
	memory    *semaphore.Weighted // see [Attempt.Reserve]
	// syncedAbove is the set of placedPaths that this run has synced for the sake of what lies below them.
	syncedAbove sync.Map
}

const lostLeaseTimeout = 2 * time.Second

// CleanUpAfterLostLease calls undo, and reports true, if a run on a cluster has been cut off. Undo removes
// what a paused worker may have written after its lease expired. It is safe for concurrent use.
func (l *Ledger) CleanUpAfterLostLease(undo func(context.Context)) bool {
	if l.config.Lease.Epoch == 0 || l.ctx.Err() == nil {
		return false
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(l.ctx), lostLeaseTimeout)
	defer cancel()
	undo(ctx)
	return true
}

// Flush waits until every commit so far is published and its source has been dealt with.
func (l *Ledger) Flush() error { return l.committer.flush() }

// Get reads state as it will be once everything staged so far has committed.
// It is safe for concurrent use.
func (l *Ledger) Get(table state.Table, key string) ([]byte, error) {
	if change := l.unwritten.change(table, key); change != nil {
		return change.Value, nil
	}
	return l.config.State.Get(table, key)
}

// Scan visits committed state, like [state.Reader]. It does not see what is staged.
func (l *Ledger) Scan(table state.Table, prefix string, visit func(key string, value []byte) bool) error {
	return l.config.State.Scan(table, prefix, visit)
}

// Preload implements [state.Preloader].
func (l *Ledger) Preload(table state.Table, keys iter.Seq[string]) error {
	return state.New(l.config.State).Preload(table, keys)
}

// WriteNow writes a node's own bookkeeping outside any commit, so no rollback takes it back. It is for
// what is true however the run ends, such as that a temporary file exists. It is safe for concurrent use.
func (l *Ledger) WriteNow(changes ...state.Change) error {
	for i, change := range changes {
		if change.Table.PerPartition() {
			return fmt.Errorf("the table %q is the engine's; a node needs one of its own", change.Table)
		}
		if l.config.DryRun { // the state drops the write, and Get still has to see it
			l.unwritten.addChange(new(changes[i]))
		}
	}
	return l.write(changes)
}

// InOwnUnit calls work in a unit that has no file, so that what it stages commits together.
func (l *Ledger) InOwnUnit(work func() error) error {
	return l.within(Unit, func(*Batch) error { return work() })
}

// CommitSeparately calls work in an outermost batch of its own, whatever batches are open, and waits for its
// commits. So its effects stay when those batches roll back.
func (l *Ledger) CommitSeparately(work func() error) error {
	outer := l.current
	defer func() { l.current = outer }()
	l.current = nil
	err := l.within(wholeRun, func(*Batch) error { return work() })
	return cmp.Or(err, l.Flush())
}

// Pending returns the steps about subject that are staged or journalled, and not yet done.
// It is safe for concurrent use.
func (l *Ledger) Pending(subject string) []Step { return l.unwritten.steps(subject) }

// Set stages a change of state.
func (l *Ledger) Set(change state.Change) {
	l.unwritten.addChange(&change)
	l.current.effects.changes = append(l.current.effects.changes, &change)
}

// Note has a change written when the run or its round ends, however that goes. A crash may lose it, so
// it is for what a run has observed, and costs no write of its own. Get sees it at once.
func (l *Ledger) Note(change state.Change) {
	i := slices.IndexFunc(l.notes, func(c *state.Change) bool { return c.Table == change.Table && c.Key == change.Key })
	if i >= 0 {
		l.unwritten.remove(l.notes[i:i+1], nil)
		l.notes = slices.Delete(l.notes, i, i+1)
	}
	l.unwritten.addChange(&change)
	l.notes = append(l.notes, &change)
}

// Add stages a step. The journal has it before it is carried out.
func (l *Ledger) Add(phase Phase, step Step) {
	e := &entry{step: step, Phase: phase}
	if on, ok := step.(OnReceipt); ok && on.ReceiptRef() != nil {
		e.Credit = &state.Credit{Run: on.ReceiptRef().Run, Seqs: []int{on.ReceiptRef().Seq}}
	}
	l.unwritten.addStep(e)
	staged := &l.current.effects
	staged.steps = append(staged.steps, e)
	if _, ok := step.(Output); ok && phase == Publish {
		staged.outputs = append(staged.outputs, e)
	}
}

// Sync has a file of the given size, and its folder, made durable before the commit is journalled.
func (l *Ledger) Sync(at Place, path string, size int64) {
	staged := &l.current.effects
	staged.syncs = append(staged.syncs, placedPath{at.Store, path})
	staged.bytes += size
}

// Await makes the commit wait for work in the background, such as an upload, and fail with it.
func (l *Ledger) Await(wait func() error) {
	l.current.effects.awaits = append(l.current.effects.awaits, wait)
}

// Undo calls undo, on the run's goroutine, if what is staged now is rolled back.
func (l *Ledger) Undo(undo func()) {
	l.current.effects.undos = append(l.current.effects.undos, undo)
}
