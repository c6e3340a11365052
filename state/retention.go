package state

import (
	"errors"
	"fmt"
	"slices"
)

// How much history a flow keeps.
const (
	KeepRuns     = 1000      // that took files or failed
	KeepIdleRuns = 100       // that did neither
	KeepFiles    = 1_000_000 // besides those of the newest run; a run keeps all its files or none
)

type retention struct{ busyRuns, idleRuns, files int }

const retentionTable Table = "retention"

// Ended runs wait for their removal in two numbered queues, whose ends are in the ledger, so that
// retention reads only what it removes.
const (
	ledgerKey = "ledger"
	busyQueue = "busy"
	idleQueue = "idle"
)

type ledger struct {
	Busy, Idle span
	FilesFrom  int // the first place in the busy queue whose run still has its files
	Files      int // how many those runs have
}

// span holds the places from First up to, but without, Next.
type span struct{ First, Next int }

type queued struct {
	Run   string
	Files int
}

func queueKey(queue string, place int) string { return fmt.Sprintf("%s/%016x", queue, place) }

// EndRun writes a run's final record and, in the same write, removes the history that is now too
// old. Earlier runs that never ended are recorded as Interrupted.
func (s *Store) EndRun(r Run) error { return s.settle(&r) }

// settle queues the runs that crashes have left, and then the one that has ended, if any.
func (s *Store) settle(ended *Run) error {
	s.settling.Lock()
	defer s.settling.Unlock()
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
		if _, err := s.getJSON(runsTable, runKey(ended.ID), &earlier); err != nil {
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
	return s.Write(p.changes)
}

// pruning gathers the changes of one settle, and its faults.
type pruning struct {
	store *Store
	ledger
	added   map[string]queued // not yet in the store
	changes []Change
	err     error
}

func (p *pruning) record(r Run) {
	p.changes = append(p.changes, putJSON(runsTable, runKey(r.ID), storedRun{r, true}))
}

func (p *pruning) admit(runs []Run) {
	if _, p.err = p.store.getJSON(retentionTable, ledgerKey, &p.ledger); p.err != nil {
		return
	}
	newestFiles := 0
	for _, r := range runs {
		newestFiles = p.enqueue(r)
	}
	keep := p.store.retention
	for ; p.FilesFrom < p.Busy.Next && (p.Busy.Next-p.FilesFrom > keep.busyRuns || p.Files-newestFiles > keep.files); p.FilesFrom++ {
		if oldest := p.entry(busyQueue, p.FilesFrom); oldest.Files > 0 {
			p.Files -= oldest.Files
			p.eachFile(oldest.Run, func(key string) { p.remove(filesTable, key) })
		}
	}
	p.shorten(busyQueue, &p.Busy, keep.busyRuns)
	p.shorten(idleQueue, &p.Idle, keep.idleRuns)
	p.changes = append(p.changes, putJSON(retentionTable, ledgerKey, p.ledger))
}

// enqueue returns the number of the run's file records.
func (p *pruning) enqueue(r Run) int {
	if r.Status == Running {
		r.Status = Interrupted
	}
	p.record(r)
	entry := queued{Run: r.ID}
	p.eachFile(r.ID, func(string) { entry.Files++ })
	p.Files += entry.Files
	queue, places := idleQueue, &p.Idle
	if entry.Files > 0 || r.Files+r.FailedFiles > 0 || r.Status == Failed || r.Status == Interrupted {
		queue, places = busyQueue, &p.Busy
	}
	key := queueKey(queue, places.Next)
	places.Next++
	p.added[key] = entry
	p.changes = append(p.changes, putJSON(retentionTable, key, entry))
	return entry.Files
}

func (p *pruning) shorten(queue string, places *span, keep int) {
	for ; places.Next-places.First > keep; places.First++ {
		p.remove(runsTable, runKey(p.entry(queue, places.First).Run))
		p.remove(retentionTable, queueKey(queue, places.First))
	}
}

func (p *pruning) entry(queue string, place int) queued {
	entry, ok := p.added[queueKey(queue, place)]
	if !ok && p.err == nil {
		_, p.err = p.store.getJSON(retentionTable, queueKey(queue, place), &entry)
	}
	return entry
}

func (p *pruning) eachFile(runID string, visit func(key string)) {
	p.err = errors.Join(p.err, p.store.Scan(filesTable, filesPrefix(runID), func(key string, _ []byte) bool {
		visit(key)
		return true
	}))
}

func (p *pruning) remove(table Table, key string) {
	p.changes = append(p.changes, Change{Table: table, Key: key})
}
