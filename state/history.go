package state

import "time"

const runsTable Table = "runs"

// Status says how a run stands.
type Status string

// The statuses of a run.
const (
	Running     Status = "running"
	Succeeded   Status = "succeeded"
	Failed      Status = "failed"
	Stopped     Status = "stopped"
	Interrupted Status = "interrupted" // its process ended before it did
)

// ReplayTrigger is the Trigger of a run that takes kept originals, and visits no source.
const ReplayTrigger = "replay"

// Run is the history's record of one run.
type Run struct {
	ID                                                 string // a UUIDv7, so that ids sort by time
	Trigger                                            string
	Start                                              time.Time
	End                                                time.Time `json:",omitzero"`
	Status                                             Status
	Error                                              string `json:",omitempty"`
	Files, FailedFiles, Skipped, Bytes, Rows, Warnings int64
	// Rejected counts the rows that left a node by its Rejected pin.
	Rejected int64 `json:",omitempty"`
	// Differing counts the files that were skipped as duplicates, although their content is new.
	Differing int64 `json:",omitempty"`
	// Waiting counts the files that were left for a later run, because their upload may not have ended.
	Waiting int64 `json:",omitempty"`
	// SetAside counts the files that were passed over, because they are set aside.
	SetAside int64 `json:",omitempty"`
	// Called sums up the files of the flows that it ran with RunFlow, which have their own history.
	Called Called `json:",omitzero"`
	// WaitingFiles names some of those and, during the run, the files that it waits for.
	WaitingFiles []WaitingFile `json:",omitempty"`
	// Repeats counts the runs since First that failed in the same way, and whose place this one has taken.
	Repeats int       `json:",omitempty"`
	First   time.Time `json:",omitzero"`
	// On a cluster: the process that ran it, and the number of its partition if it had one.
	Worker    string `json:",omitempty"`
	Partition int    `json:",omitempty"`
}

// Called is the counts of the runs that another run has started.
type Called struct{ Files, FailedFiles, Bytes, Rows int64 }

// Add adds a run, and those that it has started in turn.
func (c *Called) Add(r Run) {
	all := r.TotalWithCalled()
	*c = Called{c.Files + all.Files, c.FailedFiles + all.FailedFiles, c.Bytes + all.Bytes, c.Rows + all.Rows}
}

// WaitingFile is a file that a source has seen, and has not taken yet.
type WaitingFile struct {
	Node, URL string
	Cause     string    // completes "it waits because"
	Until     time.Time `json:",omitzero"` // zero if no time can be told
}

// HasFailed reports whether the run failed, or its process ended before it did.
func (r Run) HasFailed() bool { return r.Status == Failed || r.Status == Interrupted }

// Count adds a file that has committed.
func (r *Run) Count(file *Receipt) {
	r.Files++
	r.Bytes += file.Size
	r.Rows += file.Rows
	r.Rejected += file.Rejected
}

// storedRun is a Run in its table.
type storedRun struct {
	Run
	Settled bool `json:",omitempty"` // it has ended, and retention knows of it
}

// runKey inverts an id, so that a scan meets the newest run first.
func runKey(id string) string {
	key := []byte(id)
	for i := range key {
		key[i] = ^key[i]
	}
	return string(key)
}

// Change returns the change that records a run under way. [Store.EndRun] records its end.
func (r Run) Change() Change { return putJSON(runsTable, runKey(r.ID), storedRun{Run: r}) }

// Runs returns the latest runs, newest first; all of them when limit is not above 0.
func (s *Store) Runs(limit int) ([]Run, error) {
	var runs []Run
	err := scanJSON(s, runsTable, func(r storedRun) bool {
		runs = append(runs, r.Run)
		return len(runs) != limit
	})
	if err != nil {
		return nil, err
	}
	// A run is interrupted only if it is recorded as running both before and after its partition is seen to be idle.
	active, err := s.activePartitions()
	for i := 0; i < len(runs) && err == nil; i++ {
		r := &runs[i]
		if r.Status == Running && !active[r.Partition] {
			if _, err = getJSON(s, runsTable, runKey(r.ID), r); r.Status == Running {
				r.Status = Interrupted
			}
		}
		delete(active, r.Partition) // only its newest run can be under way
	}
	return runs, err
}

// OldestRun returns the id of the first run that the history still has, or "".
func OldestRun(from Reader) (id string, err error) {
	err = from.Scan(runsTable, "", func(key string, _ []byte) bool {
		id = runKey(key)
		return true
	})
	return id, err
}
