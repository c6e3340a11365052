package memory

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/state"
)

// A RemotePath with a date in it leaves a folder behind every day, whose files no listing shows again.
// Their marks may only go once the files have, since an expression can always lead back there.

const (
	// SightingsTable holds what the latest listing of each folder has shown, by [Receipts.FolderKey].
	SightingsTable state.Table = "source-sightings"
	// visitsTable holds a visit for each folder that an expression has picked, by its source and its digest.
	visitsTable state.Table = "source-folders"

	// idleAfter is longer than a quarter, so that folders which a flow reads in turn are left alone.
	idleAfter     = 100 * 24 * time.Hour
	sweepInterval = 24 * time.Hour
)

// visit is when a source last read a folder, or asked for its files. Ref is that of its batch.Place.
type visit struct {
	Path, Ref string
	Time      time.Time
}

func (v visit) change(key string) state.Change {
	value, _ := json.Marshal(v) // plain data
	return state.Change{Table: visitsTable, Key: key, Value: value}
}

// SweepIdleFolders unmarks, once a day, the files that are gone from the folders which the source has
// long left. A fault only puts that off, so it is logged.
func (r *Receipts) SweepIdleFolders() {
	now := r.call.Now()
	if r.fixed || r.call.Partition().Number > 1 || now.Sub(r.profile.Swept).Abs() < sweepInterval {
		return
	}
	r.profile.Swept = now
	r.ledger.Note(r.profileChange())
	err := r.call.Interruptible(func(ctx context.Context) error {
		keys, err := r.keysOf(visitsTable, r.source)
		for i := 0; i < len(keys) && ctx.Err() == nil; i++ {
			if fault := r.sweepIfIdle(ctx, keys[i]); err == nil {
				err = fault
			}
		}
		return err
	})
	if err != nil && !errors.Is(err, engine.ErrStopped) {
		r.call.Log().Warn("cannot tell which files are gone from an earlier folder, so they stay remembered for now", "error", err)
	}
}

func (r *Receipts) sweepIfIdle(ctx context.Context, key string) error {
	stored, err := r.ledger.Get(visitsTable, key) // unlike a scan, this sees the visits of this run
	var last visit
	if stored != nil && err == nil {
		err = json.Unmarshal(stored, &last)
	}
	if stored == nil || err != nil || r.call.Now().Sub(last.Time) < idleAfter {
		return err
	}
	last.Time = r.call.Now()
	changes := []state.Change{last.change(key)}
	kept, err := r.releaseFolder(ctx, key, last)
	if kept == 0 && err == nil {
		changes[0].Value = nil
	}
	sightings, scanErr := r.keysOf(SightingsTable, key)
	for _, key := range sightings {
		changes = append(changes, state.Change{Table: SightingsTable, Key: key})
	}
	return errors.Join(err, scanErr, r.commit(changes...))
}

// releaseFolder returns how many of a folder's files stay marked.
func (r *Receipts) releaseFolder(ctx context.Context, key string, last visit) (kept int, err error) {
	prefix := state.Place{Source: r.source, Folder: key[len(r.source):]}.Prefix(state.Taken)
	var marked []state.ReceiptRef
	if err := state.ScanMarks(r.ledger, prefix, func(_ string, mark state.Mark) { marked = append(marked, mark.Receipt) }); err != nil {
		return 0, err
	}
	location := engine.Location{Location: r.at.Location()}
	location.RemotePath = last.Path
	at, err := r.call.Open(&location)
	if err != nil || at.Ref != last.Ref { // another server or account, or a path whose secret is masked, proves nothing
		return len(marked), err
	}
	return r.releaseGone(ctx, at, marked, func(receipt *state.Receipt) bool {
		// DeduplicateFiles also counts the files that are gone.
		return receipt.Place.Prefix(state.Taken) == prefix && (r.ForgetWhenGone || !receipt.Lasting && !r.Deduplicates())
	})
}

func (r *Receipts) keysOf(table state.Table, prefix string) (keys []string, err error) {
	err = r.ledger.Scan(table, prefix, func(key string, _ []byte) bool {
		keys = append(keys, key)
		return true
	})
	return keys, err
}
