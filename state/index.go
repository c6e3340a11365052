package state

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"
)

// The index's files, in the flow's folder. They follow from the history and are never synced: what
// a crash leaves garbled is made again.
const (
	summaryFile = "index-summary"
	namesFile   = "index-names"
)

// indexedFailures is how many failed runs an index keeps.
const indexedFailures = 20

// Index answers questions about a flow's ended runs without opening its store. It belongs to the
// flow's owner, and is brought up to date between runs, so that it costs a commit nothing.
type Index struct {
	// Ended, unless nil, is shown each run that Update takes in.
	Ended func(Run)

	dir      string
	updating sync.Mutex
	mu       sync.RWMutex
	summary  summary
}

type summary struct {
	LastRun  *Run
	LastFile time.Time
	Failures []Run              // newest first
	Totals   map[string][]Total // by the name of a Range, oldest first, with gaps
	Names    extent
}

// Total sums up the runs that ended in one step of time.
type Total struct {
	Start                                             time.Time
	Runs, FailedRuns, Files, FailedFiles, Bytes, Rows int64
}

// Add adds another total's counts.
func (t *Total) Add(other Total) {
	t.Runs += other.Runs
	t.FailedRuns += other.FailedRuns
	t.Files += other.Files
	t.FailedFiles += other.FailedFiles
	t.Bytes += other.Bytes
	t.Rows += other.Rows
}

// Total returns the run's counts.
func (r Run) Total() Total {
	t := Total{Runs: 1, Files: r.Files, FailedFiles: r.FailedFiles, Bytes: r.Bytes, Rows: r.Rows}
	if r.HasFailed() {
		t.FailedRuns = 1
	}
	return t
}

// TotalWithCalled is Total with the files of the flows that the run has called.
func (r Run) TotalWithCalled() Total {
	t := r.Total()
	t.Add(Total{Files: r.Called.Files, FailedFiles: r.Called.FailedFiles, Bytes: r.Called.Bytes, Rows: r.Called.Rows})
	return t
}

// Range is a stretch of time up to the present, in steps.
type Range struct {
	Name  string
	Step  time.Duration
	Steps int
}

// Ranges lists those for which totals are kept. They outlast the runs themselves.
func Ranges() []Range {
	return []Range{{"hour", time.Minute, 60}, {"day", 30 * time.Minute, 48}, {"week", 3 * time.Hour, 56}, {"month", 24 * time.Hour, 30}}
}

// OpenIndex reads a flow's index as far as it has come.
func OpenIndex(dataDir, flow string) *Index {
	x := &Index{dir: Dir(dataDir, flow)}
	if text, err := os.ReadFile(filepath.Join(x.dir, summaryFile)); err != nil || json.Unmarshal(text, &x.summary) != nil {
		x.summary = summary{}
	}
	return x
}

// Latest returns the last run that has ended, or nil, and when a run last committed a file.
func (x *Index) Latest() (run *Run, file time.Time) {
	x.mu.RLock()
	defer x.mu.RUnlock()
	return x.summary.LastRun, x.summary.LastFile
}

// Failures returns the latest runs that have failed, newest first. The caller must not change them.
func (x *Index) Failures() []Run {
	x.mu.RLock()
	defer x.mu.RUnlock()
	return x.summary.Failures
}

// AddTotals adds the flow's totals to those steps of a range that have the same Start.
func (x *Index) AddTotals(r Range, steps []Total) {
	x.mu.RLock()
	defer x.mu.RUnlock()
	for _, total := range x.summary.Totals[r.Name] {
		if i := int(total.Start.Sub(steps[0].Start) / r.Step); 0 <= i && i < len(steps) {
			steps[i].Add(total)
		}
	}
}

// Update takes in the runs that have ended since the last time.
func (x *Index) Update(s *Store) error {
	x.updating.Lock()
	defer x.updating.Unlock()
	last, _ := x.Latest()
	ended, err := s.endedAfter(last)
	if err != nil || len(ended) == 0 {
		return err
	}
	names := x.summary.Names
	if names.Segments == 0 || names.overgrown() { // receipts outlast the records of their runs
		names, err = x.rebuildNames(s)
	} else {
		var busy []string
		for _, r := range ended {
			if r.Files+r.FailedFiles+r.Differing > 0 || r.Status != Succeeded {
				busy = append(busy, r.ID)
			}
		}
		names, err = appendNames(filepath.Join(x.dir, namesFile), names, s, busy...)
	}
	if err != nil {
		return err
	}
	x.mu.Lock()
	x.summary.Names = names
	for _, r := range ended {
		x.summary.count(r)
	}
	x.mu.Unlock()
	for i := 0; x.Ended != nil && i < len(ended); i++ {
		x.Ended(ended[i])
	}
	return x.save()
}

// endedAfter returns the runs that have ended, oldest first: those later than last, or all if that is nil.
// It leaves out those that began after a run that is still under way, as a flow's partitions may.
func (s *Store) endedAfter(last *Run) (runs []Run, err error) {
	active, err := s.activePartitions()
	if err != nil {
		return nil, err
	}
	followed := map[int]bool{}
	err = scanJSON(s, runsTable, func(r storedRun) bool {
		isNew := last == nil || r.ID > last.ID
		switch {
		case !isNew:
		case r.Settled:
			runs = append(runs, r.Run)
		case !followed[r.Partition] && (active[r.Partition] || time.Since(r.Start) < time.Minute): // or has begun since
			runs = nil
		default:
			r.Status = Interrupted
			runs = append(runs, r.Run)
		}
		followed[r.Partition] = true
		return isNew
	})
	slices.Reverse(runs)
	return runs, err
}

func (s *summary) count(r Run) {
	end := cmp.Or(r.End, r.Start)
	s.LastRun = &r
	if r.Files+r.Called.Files > 0 {
		s.LastFile = end
	}
	if r.HasFailed() {
		earlier := s.Failures[:min(len(s.Failures), indexedFailures-1)]
		if len(earlier) > 0 && r.Repeats > 0 && earlier[0].Error == r.Error { // r stands for it
			earlier = earlier[1:]
		}
		s.Failures = slices.Concat([]Run{r}, earlier)
	}
	if s.Totals == nil {
		s.Totals = map[string][]Total{}
	}
	for _, over := range Ranges() {
		totals, start := s.Totals[over.Name], end.UTC().Truncate(over.Step)
		if len(totals) == 0 || !totals[len(totals)-1].Start.Equal(start) {
			totals = append(slices.Delete(totals, 0, max(len(totals)+1-over.Steps, 0)), Total{Start: start})
		}
		totals[len(totals)-1].Add(r.Total())
		s.Totals[over.Name] = totals
	}
}

// save is for whoever holds x.updating.
func (x *Index) save() error {
	var text bytes.Buffer
	path := filepath.Join(x.dir, summaryFile)
	if err := errors.Join(json.NewEncoder(&text).Encode(x.summary), os.WriteFile(path+".new", text.Bytes(), 0o600)); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}
