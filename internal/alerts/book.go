package alerts

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/flowrun/flowrun/state/datafile"
)

// ErrNotOpen says that no open alert has an id.
var ErrNotOpen = errors.New("no open alert has the id")

// Book is the alerts of a data folder. What it cannot write, as on a full disk, it keeps in memory until it can.
type Book struct {
	path string
	now  func() time.Time

	mu      sync.Mutex
	unsaved ledger    // the entries that differ from the file's; a zero one is to be removed
	saveErr error     // nil unless there are any
	stamped time.Time // see heldBack
}

// In returns the alerts of a data folder. It creates nothing until there is something to keep.
func In(dataDir string) *Book {
	return &Book{path: datafile.Path(dataDir, "alerts.json"), now: func() time.Time { return time.Now().UTC() }}
}

// List returns the open alerts, newest first, and if asked for those of the last week that have closed.
func (b *Book) List(closedToo bool) ([]Alert, error) {
	all, err := b.read()
	list := []Alert{}
	for _, r := range all.Alerts {
		if !r.Opened.After(b.now()) && (closedToo || r.isOpen()) {
			list = append(list, r.Alert)
		}
	}
	slices.SortFunc(list, func(a, b Alert) int { return cmp.Or(b.Opened.Compare(a.Opened), cmp.Compare(a.ID, b.ID)) })
	return list, err
}

// Acknowledge ends an alert's reminders. Its all-clear is still sent.
func (b *Book) Acknowledge(id, who string) (Alert, error) {
	return b.byHand(id, func(r *record) { r.Acknowledged, r.AcknowledgedBy, r.News = b.now(), who, false })
}

// Close ends an alert. It opens again if its trouble is seen again.
func (b *Book) Close(id, who string) (Alert, error) {
	return b.byHand(id, func(r *record) {
		r.Closed, r.Resolution = b.now(), "closed by "+who
		if r.Told == untold {
			r.Told = toldOver
		}
	})
}

func (b *Book) byHand(id string, change func(*record)) (Alert, error) {
	var r record
	saveErr := b.update(func(l *ledger) {
		if r = l.Alerts[strings.ToLower(id)]; !r.isOpen() {
			r = record{}
			return
		}
		change(&r)
		l.Alerts[r.ID] = r
	})
	if r.ID == "" {
		return Alert{}, fmt.Errorf("%w %q; `flowrun alerts` lists them", ErrNotOpen, id)
	}
	return r.Alert, saveErr
}

func (b *Book) read() (ledger, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	saved, err := datafile.Read[ledger](b.path)
	return saved.with(b.unsaved), err
}

// update calls change once or twice, and the last call counts. After an error, the change holds in this process only.
func (b *Book) update(change func(*ledger)) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	apply := func(saved ledger) ledger {
		edited := saved.with(b.unsaved)
		change(&edited)
		return edited
	}
	// Most calls change nothing, and so need neither the lock nor a write.
	saved, _ := datafile.Read[ledger](b.path) // Update meets the same error
	edited := apply(saved)
	var err error
	if changes := edited.since(saved); len(changes.Alerts)+len(changes.Deadlines) > 0 {
		err = datafile.Update(b.path, func(l *ledger) error {
			saved, edited = *l, apply(*l)
			*l = edited
			return nil
		})
	}
	b.unsaved, b.saveErr = ledger{}, err
	if err != nil {
		b.unsaved = edited.since(saved)
		return fmt.Errorf("cannot record the alerts: %w", err)
	}
	return nil
}

// heldBack reports whether another process has lately sent notices that it could not record, while
// this one cannot either. Without that, each start from cron would repeat them. The sign is the
// time of an empty file, which even a full disk can change.
func (b *Book) heldBack(period time.Duration) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	info, err := os.Stat(b.path + ".unrecorded")
	return b.saveErr != nil && err == nil && !info.ModTime().Equal(b.stamped) && b.now().Sub(info.ModTime()) < period
}

// noteSent gives the sign that heldBack looks for, if the alerts cannot be recorded.
func (b *Book) noteSent() {
	b.mu.Lock()
	defer b.mu.Unlock()
	stamp := b.path + ".unrecorded"
	if b.saveErr == nil {
		_ = os.Remove(stamp) // there seldom is one
		return
	}
	// If these fail, other processes repeat the notice, which is better than silence.
	_ = os.WriteFile(stamp, nil, 0o600)
	_ = os.Chtimes(stamp, b.now(), b.now())
	if info, err := os.Stat(stamp); err == nil {
		b.stamped = info.ModTime()
	}
}

// with returns a copy that has the changes, and no nil map.
func (l ledger) with(changes ledger) ledger {
	return ledger{overlay(l.Alerts, changes.Alerts), overlay(l.Deadlines, changes.Deadlines)}
}

// since returns the changes that lead from an earlier ledger to l.
func (l ledger) since(earlier ledger) ledger {
	return ledger{difference(l.Alerts, earlier.Alerts), difference(l.Deadlines, earlier.Deadlines)}
}

func overlay[V any](base, changes map[string]V) map[string]V {
	merged := make(map[string]V, len(base))
	maps.Copy(merged, base)
	for key, value := range changes {
		merged[key] = value
		if reflect.ValueOf(value).IsZero() {
			delete(merged, key)
		}
	}
	return merged
}

func difference[V any](now, earlier map[string]V) map[string]V {
	changes := map[string]V{}
	for key := range overlay(earlier, now) {
		if !reflect.DeepEqual(now[key], earlier[key]) {
			changes[key] = now[key]
		}
	}
	return changes
}
