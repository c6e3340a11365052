package state

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
)

// How much history a flow keeps.
const (
	KeepRuns     = 1000 // that took files, and as many that failed without taking any
	KeepIdleRuns = 100  // that did neither
	// KeepReceipts is in addition to those of the newest run, and to those that keep a file from being taken again.
	KeepReceipts = 1_000_000
)

type retention struct{ runs, idleRuns, receipts int }

const (
	retentionTable Table = "retention"
	// failuresTable leads from a file to the receipt of its latest failure.
	failuresTable Table = "receipt-failures"
)

// Ended runs wait for their removal in numbered queues, so that retention reads only what it removes.
const (
	queuesKey   = "ledger"
	busyQueue   = "busy"
	failedQueue = "failed"
	idleQueue   = "idle"
)

type queues struct {
	// Busy spans the runs that still have their own record.
	Busy, Failed, Idle span
	FilesFrom          int // the first place in the busy queue whose run still has its receipts
	Files              int // how many those runs have
}

// span holds the places from First up to, but without, Next.
type span struct{ First, Next int }

type queued struct {
	Run   string
	Files int
}

func queueKey(queue string, place int) string { return fmt.Sprintf("%s/%016x", queue, place) }

// EndRun writes a run's final record with any last changes and, in the same write, removes the history
// that is now too old. Earlier runs that never ended are recorded as Interrupted.
func (s *Store) EndRun(r Run, last ...Change) error { return s.recordEndedRuns(&r, last...) }

// Failures returns the changes that store the receipts of files that failed. One that has failed in
// the same way before takes the place of that receipt, and counts it.
func (s *Store) Failures(failed []Receipt) (changes []Change, err error) {
	for _, r := range failed {
		mark, err := s.Get(failuresTable, failureKey(r))
		if err != nil {
			return nil, err
		}
		earlier, err := GetReceipt(s, (&reader{rest: mark}).ref())
		if err != nil {
			return nil, err
		}
		if earlier != nil && !earlier.SetAside && earlier.Error == r.Error && earlier.Size == r.Size {
			r.Repeats, r.First = earlier.Repeats+1, earlier.First
			if r.First.IsZero() {
				r.First = earlier.Time
			}
			changes = append(changes, Change{Table: receiptsTable, Key: earlier.Ref().key()})
		}
		changes = append(changes, r.Change(), Change{failuresTable, failureKey(r), appendRef(nil, r.Ref())})
	}
	return changes, nil
}

func failureKey(r Receipt) string {
	sum := sha256.Sum256([]byte(r.Node + "\x00" + r.URL + r.Replays.Run))
	return string(sum[:16])
}

// recordEndedRuns queues the runs that crashes have left, and then the one that has ended, if any.
func (s *Store) recordEndedRuns(ended *Run, last ...Change) error {
	s.recordingEnds.Lock()
	defer s.recordingEnds.Unlock()
	var runs []Run
	err := scanJSON(s, runsTable, func(r storedRun) bool {
		if !r.Settled && (ended == nil || r.ID != ended.ID) {
			runs = append(runs, r.Run)
		}
		return !r.Settled
	})
	if err != nil {
		return err
	}
	slices.Reverse(runs)
	p := pruning{store: s, added: map[string]queued{}}
	if ended != nil {
		var earlier storedRun
		if _, err := getJSON(s, runsTable, runKey(ended.ID), &earlier); err != nil {
			return err
		}
		if earlier.Settled {
			p.record(*ended)
		} else {
			runs = append(runs, *ended)
		}
	}
	if len(runs) > 0 {
		p.admit(runs)
	}
	if p.err != nil || len(p.changes) == 0 {
		return p.err
	}
	return s.Write(append(p.changes, last...))
}

// pruning gathers the changes of one call of recordEndedRuns, and its faults.
type pruning struct {
	store *Store
	queues
	added   map[string]queued // not yet in the store
	changes []Change
	err     error
}

func (p *pruning) record(r Run) {
	p.changes = append(p.changes, putJSON(runsTable, runKey(r.ID), storedRun{r, true}))
}

func (p *pruning) admit(runs []Run) {
	if _, p.err = getJSON(p.store, retentionTable, queuesKey, &p.queues); p.err != nil {
		return
	}
	newest := 0
	for _, r := range runs {
		newest = p.enqueue(r)
	}
	keep, oldest := p.store.retention, min(p.Busy.First, p.FilesFrom)
	for ; p.Busy.Next-p.Busy.First > keep.runs; p.Busy.First++ {
		p.dropRun(p.entry(busyQueue, p.Busy.First).Run)
	}
	for ; p.FilesFrom < p.Busy.Next && p.Files-newest > keep.receipts; p.FilesFrom++ {
		run := p.entry(busyQueue, p.FilesFrom)
		p.Files -= run.Files
		p.eachReceipt(run.Run, p.dropReceipt)
	}
	for ; oldest < min(p.Busy.First, p.FilesFrom); oldest++ {
		p.remove(retentionTable, queueKey(busyQueue, oldest))
	}
	p.shorten(failedQueue, &p.Failed, keep.runs)
	p.shorten(idleQueue, &p.Idle, keep.idleRuns)
	p.changes = append(p.changes, putJSON(retentionTable, queuesKey, p.queues))
}

// enqueue returns the number of the run's receipts, without those of failures.
func (p *pruning) enqueue(r Run) int {
	if r.Status == Running {
		r.Status = Interrupted
	}
	entry := queued{Run: r.ID, Files: int(r.Files)}
	if entry.Files == 0 { // it may have skipped files, or have moved those that failed
		p.eachReceipt(r.ID, func(receipt Receipt) {
			if receipt.Error == "" {
				entry.Files++
			}
		})
	}
	queue, places := idleQueue, &p.Idle
	switch {
	case entry.Files > 0 || r.Called.Files > 0:
		queue, places = busyQueue, &p.Busy
	case r.FailedFiles > 0 || r.HasFailed():
		queue, places = failedQueue, &p.Failed
		p.replaceSameFailure(&r)
	}
	p.record(r)
	p.Files += entry.Files
	key := queueKey(queue, places.Next)
	places.Next++
	p.added[key] = entry
	p.changes = append(p.changes, putJSON(retentionTable, key, entry))
	return entry.Files
}

// replaceSameFailure lets r take the place of the latest failed run, if that had the same error.
func (p *pruning) replaceSameFailure(r *Run) {
	if p.Failed.Next == p.Failed.First || r.Error == "" {
		return
	}
	var latest Run
	_, err := getJSON(p.store, runsTable, runKey(p.entry(failedQueue, p.Failed.Next-1).Run), &latest)
	if p.err = errors.Join(p.err, err); latest.Error != r.Error {
		return
	}
	r.Repeats, r.First = latest.Repeats+1, cmp.Or(latest.First, latest.Start)
	p.dropRun(latest.ID)
	p.Failed.Next--
}

func (p *pruning) shorten(queue string, places *span, keep int) {
	for ; places.Next-places.First > keep; places.First++ {
		p.dropRun(p.entry(queue, places.First).Run)
		p.remove(retentionTable, queueKey(queue, places.First))
	}
}

// dropRun removes a run's record, and the receipts of its failures, but for those that are set aside.
func (p *pruning) dropRun(id string) {
	var r Run
	_, err := getJSON(p.store, runsTable, runKey(id), &r)
	p.err = errors.Join(p.err, err)
	p.remove(runsTable, runKey(id))
	if r.FailedFiles == 0 {
		return
	}
	p.eachReceipt(id, func(receipt Receipt) {
		if receipt.Error == "" || receipt.SetAside {
			return
		}
		p.remove(receiptsTable, receipt.Ref().key())
		mark, err := p.store.Get(failuresTable, failureKey(receipt))
		if p.err = errors.Join(p.err, err); (&reader{rest: mark}).ref() == receipt.Ref() {
			p.remove(failuresTable, failureKey(receipt))
		}
	})
}

// dropReceipt removes a receipt, unless it keeps a file from being taken again.
func (p *pruning) dropReceipt(r Receipt) {
	if r.Error != "" || r.Lasting && r.CountsAsTaken() {
		return
	}
	if r.Remembered() {
		unmark, err := unmarking(p.store, r)
		if p.err = errors.Join(p.err, err); len(unmark) > 0 && r.CountsAsTaken() {
			return
		}
		p.changes = append(p.changes, unmark...)
	}
	p.remove(receiptsTable, r.Ref().key())
}

// Release returns the changes that unmark receipts whose files are gone. Those that the history has
// kept only for their marks go too. The others are stored as they are given.
func Release(from Getter, receipts []Receipt) (changes []Change, err error) {
	var q queues
	var oldest queued // the first run that still has its receipts, if any have been dropped
	if _, err = getJSON(from, retentionTable, queuesKey, &q); err == nil && q.FilesFrom > 0 {
		_, err = getJSON(from, retentionTable, queueKey(busyQueue, q.FilesFrom), &oldest)
	}
	if err != nil {
		return nil, err
	}
	for _, r := range receipts {
		unmark, err := unmarking(from, r)
		if err != nil {
			return nil, err
		}
		change := r.Change()
		if r.Run < oldest.Run {
			change.Value = nil
		}
		changes = append(append(changes, change), unmark...)
	}
	return changes, nil
}

func (p *pruning) entry(queue string, place int) queued {
	entry, ok := p.added[queueKey(queue, place)]
	if !ok && p.err == nil {
		_, p.err = getJSON(p.store, retentionTable, queueKey(queue, place), &entry)
	}
	return entry
}

func (p *pruning) eachReceipt(runID string, visit func(Receipt)) {
	if runID == "" { // its entry could not be read
		return
	}
	err := ScanReceipts(p.store, runID, func(r Receipt) bool {
		visit(r)
		return true
	})
	p.err = errors.Join(p.err, err)
}

func (p *pruning) remove(table Table, key string) {
	p.changes = append(p.changes, Change{Table: table, Key: key})
}
