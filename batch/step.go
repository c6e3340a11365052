package batch

import (
	"context"
	"log/slog"
	"os"
	"strconv"
	"strings"

	"github.com/flowrun/flowrun/state"
)

// Phase says when a commit's step is carried out. A phase starts once the earlier ones are durable.
type Phase int

// The phases of a commit.
const (
	Publish  Phase = iota + 1 // make an output visible; a failure fails the run
	Announce                  // likewise, for a marker that says that the outputs are there
	Source                    // touch the source file; a failure is a warning
)

// Step is one visible change. It is a pointer to a struct, and is journalled as JSON, so it holds no
// credentials and all its names are fixed. A step that fails is stored again as it then is, and tried
// again by later runs.
type Step interface {
	// Kind names the step's format and its version, as in "publish/1".
	Kind() string
	// Place is the Ref of the place where the step acts.
	Place() string
	// String says what the step does, as in "delete a.csv".
	String() string
	// Do carries the step out. Doing it twice has the effect of doing it once.
	Do(ctx context.Context, attempt *Attempt) error
}

// Attempt is what a step works with, and where it leaves its results.
type Attempt struct {
	// At is the step's place.
	At  Place
	Log *slog.Logger
	// Repeat is set when an earlier run may have done the step, in whole or in part.
	Repeat bool
	// MayBeDone is Repeat, except for a step whose earlier attempts all ended in a plain refusal.
	MayBeDone bool

	ledger *Ledger
	entry  *entry
}

// Changed has files or folders synced before the step counts as done.
func (a *Attempt) Changed(at Place, paths ...string) {
	for _, path := range paths {
		a.entry.changed = append(a.entry.changed, placedPath{at.Store, path})
	}
}

// Checkpoint says that a step on a source file has come part of the way. When Do returns, what it has
// changed is synced and the step is journalled as it then is. Unless Do failed, it is called again.
func (a *Attempt) Checkpoint() { a.entry.advanced = true }

// StepMemory is how many bytes a run's steps may hold at once.
const StepMemory = 64 << 20

// Reserve waits for a share of StepMemory.
func (a *Attempt) Reserve(ctx context.Context, bytes int64) (release func(), err error) {
	return func() { a.ledger.memory.Release(bytes) }, a.ledger.memory.Acquire(ctx, bytes)
}

// Epoch is that of the run's lease, or 0 on a single machine.
func (a *Attempt) Epoch() int64 { return a.ledger.config.Lease.Epoch }

// CleanUpAfterLostLease is [Ledger.CleanUpAfterLostLease].
func (a *Attempt) CleanUpAfterLostLease(undo func(context.Context)) bool {
	return a.ledger.CleanUpAfterLostLease(undo)
}

// Redact removes secrets from a text that is to be stored.
func (a *Attempt) Redact(text string) string { return a.ledger.config.Redact(text) }

// Then has a change of state written together with the step's end.
func (a *Attempt) Then(change state.Change) { a.entry.then = append(a.entry.then, change) }

// Get reads committed state.
func (a *Attempt) Get(table state.Table, key string) ([]byte, error) {
	return a.ledger.config.State.Get(table, key)
}

// Find opens another place by its Ref.
func (a *Attempt) Find(ref string) (Place, error) { return a.ledger.config.Find(ref) }

// Nodes returns the flow's nodes, for a step that a changed setting can finish. Only a Repeat gets them,
// since no node is running then.
func (a *Attempt) Nodes() []any {
	if !a.Repeat {
		return nil
	}
	return a.ledger.config.Nodes
}

// Scratch is [Ledger.Scratch].
func (a *Attempt) Scratch() (*os.File, string, error) { return a.ledger.Scratch() }

// Output is a Step that delivers something, for the run's history.
type Output interface {
	// Output names what is delivered.
	Output() string
}

// OnReceipt is a Step on a source file, whose receipt has to tell if the step is given up.
type OnReceipt interface {
	// ReceiptRef returns nil if the file has no receipt.
	ReceiptRef() *state.ReceiptRef
}

// Delivery is a Step on a source file that also puts the file somewhere.
type Delivery interface {
	// IsDelivered reports whether nothing is left to put anywhere.
	IsDelivered() bool
}

// MultiPlace is a Step that also acts at other places than its own.
type MultiPlace interface {
	// OtherPlaces returns their Refs.
	OtherPlaces() []string
}

// Subject is a Step that nodes can look up with [Ledger.Pending].
type Subject interface {
	Subject() string
}

// Staged is a Step that needs staged files, which must not be cleared away while it is pending.
type Staged interface {
	// Staged returns the file's path.
	Staged() string
}

// Path is a file's path that survives JSON even when its bytes are not UTF-8.
type Path string

// MarshalText writes the path as the inside of a Go string literal.
func (p Path) MarshalText() ([]byte, error) {
	quoted := strconv.AppendQuote(make([]byte, 0, len(p)+2), string(p))
	return quoted[1 : len(quoted)-1], nil
}

// UnmarshalText reverses MarshalText.
func (p *Path) UnmarshalText(text []byte) error {
	path, err := strconv.Unquote(`"` + string(text) + `"`)
	*p = Path(path)
	return err
}

// Dir returns the path's folder, which is empty for a bare name.
func (p Path) Dir() string {
	slash := strings.LastIndexByte(string(p), '/')
	if slash == 0 {
		return "/"
	}
	return string(p[:max(slash, 0)])
}
