package batch

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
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
	State state.Backend
	// Data is the data folder, and Staging the flow's private folder in it, as a relative path.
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
	// Tenure is the run's lease, on a cluster.
	Tenure state.Tenure
}

// Ledger holds one run's open batches and the effects staged in them. Its methods belong to the
// run's goroutine unless they say otherwise; effects go to the innermost open batch.
type Ledger struct {
	Config
	ctx       context.Context
	current   *Batch
	unwritten overlay
	notes     []*state.Change
	committer *committer
	staging   staging
	left      leftovers
	memory    *semaphore.Weighted // see [Attempt.Reserve]
	// syncedAbove is the set of placedPaths that this run has synced for the sake of what lies below them.
	syncedAbove sync.Map
}

// NewLedger prepares a run. When ctx ends, whatever is not yet in the journal is rolled back.
func NewLedger(ctx context.Context, config Config) *Ledger {
	l := &Ledger{Config: config, ctx: ctx, memory: semaphore.NewWeighted(StepMemory)}
	if l.Revision == nil {
		l.Revision = func() string { return "" }
	}
	l.committer = newCommitter(l)
	return l
}

// Run finishes what the journal holds, calls work in the outermost batch, and waits for all commits.
func (l *Ledger) Run(work func() error) error {
	if err := l.resume(); err != nil {
		return err
	}
	err := l.Within(0, func(*Batch) error { return work() })
	if flushErr := l.Flush(); err == nil {
		err = flushErr
	} else if flushErr != nil && !errors.Is(err, flushErr) && l.ctx.Err() == nil {
		err = errors.Join(err, flushErr)
	}
	if err == nil {
		err = l.Undelivered()
	}
	if err == nil {
		l.releaseStaging()
	}
	return err
}

// partingTime bounds what a run does after its end.
const partingTime = 2 * time.Second

// Parting calls undo, and reports true, if a run on a cluster has been cut off. It is for taking back a
// request that a thawed worker may have sent after its successor had tidied up. It is safe for concurrent use.
func (l *Ledger) Parting(undo func(context.Context)) bool {
	if l.Tenure.Epoch == 0 || l.ctx.Err() == nil {
		return false
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(l.ctx), partingTime)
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
	return l.State.Get(table, key)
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

// TakeNotes returns the changes given to Note since the last call, which the caller now has to write.
func (l *Ledger) TakeNotes() (changes []state.Change) {
	for _, note := range l.notes {
		changes = append(changes, *note)
	}
	l.unwritten.remove(l.notes, nil)
	l.notes = nil
	return changes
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

// AddReceipt stages the receipt of the current unit's file, which will list the outputs staged for it.
func (l *Ledger) AddReceipt(file *state.Receipt) {
	l.current.effects.files = append(l.current.effects.files, &fileRecord{Receipt: file, unit: true})
}
