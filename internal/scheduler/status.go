package scheduler

import (
	"cmp"
	"maps"
	"sync/atomic"
	"time"

	"github.com/flowrun/flowrun/batch"
	"github.com/flowrun/flowrun/engine/host"
	"github.com/flowrun/flowrun/internal/alerts"
	"github.com/flowrun/flowrun/internal/document"
	"github.com/flowrun/flowrun/state"
)

// Status is how a flow stands. The API's description explains its fields.
type Status struct {
	ID                                 string `json:"Id"`
	File                               string
	Instance                           string `json:",omitzero"`
	Name, Revision, State              string
	Paused, Stale, Stopping, Scheduled bool
	Uploads                            []string
	Problems                           []document.Problem
	LastFile, NextRun                  time.Time  `json:",omitzero"`
	Run, LastRun, LastFailure          *state.Run `json:",omitzero"`
	PendingSteps                       int
	Deadline                           alerts.Standing `json:",omitzero"`
	Nodes                              map[string]NodeLive

	// Totals covers the runs since the process started, with the files of the flows that they called.
	Totals state.Total `json:"-"`
}

// NodeLive is what to show under a node.
type NodeLive struct {
	Text     string         `json:",omitzero"`
	Progress *host.Progress `json:",omitzero"`
}

// live is what a flow's runs change.
type live struct {
	changed      uint64 // the scheduler's count of changes at this flow's latest
	run, lastRun *state.Run
	nodes        map[string]NodeLive
	totals       state.Total
	pending      int
	deadline     alerts.Standing
	stuck        int    // those of the pending steps that are shown during a run
	stop, abort  func() // nil between runs
	stopping     bool
	stoppedAt    time.Time    // when the last run that was asked to stop ended; guarded by the run lock
	stops        atomic.Int64 // how often it was asked to stop
	startError   string       // why it last could not start; guarded by the run lock
}

// Changed returns what [Scheduler.Changes] was after this flow's latest change.
func (f *Flow) Changed() uint64 {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.changed
}

// Status returns how the flow stands.
func (f *Flow) Status() Status {
	f.mu.Lock()
	defer f.mu.Unlock()
	s := Status{ID: f.ID, File: f.File, Instance: f.Instance, Name: f.name, Revision: f.revision, State: "invalid", Paused: f.paused, Stopping: f.stopping,
		Problems: f.problems, Run: f.run, PendingSteps: f.pending, Deadline: f.deadline, Nodes: maps.Clone(f.nodes), Totals: f.totals}
	v := f.current
	if v == nil {
		return s
	}
	switch {
	case f.run != nil:
		s.State, s.PendingSteps = "running", f.stuck
	case f.paused:
		s.State = "paused"
	default:
		s.State = "idle"
	}
	s.Stale, s.Scheduled = f.next != nil || f.changing || document.HasErrors(f.problems), v.flow.Repeats()
	s.NextRun = f.nextRun(v)
	_, s.Uploads = v.flow.Triggers()
	// A run that could not write to the state is in no index.
	s.LastRun, s.LastFile = v.Index.Latest()
	s.LastRun = cmp.Or(f.lastRun, s.LastRun)
	if failures := v.Index.Failures(); len(failures) > 0 {
		s.LastFailure = &failures[0]
	}
	if s.LastFailure != nil && s.LastFailure.ID == s.LastRun.ID {
		s.LastRun = s.LastFailure // only the history counts its repeats
	}
	return s
}

// observe also sees the runs that another flow starts on this one's state.
func (f *Flow) observe(event host.Event) {
	switch event.Kind {
	case host.NodeProgress:
		progress := event.Progress
		f.change(func() { f.nodes[event.Node] = NodeLive{Progress: &progress} })
	case host.NodeStatus:
		f.change(func() { f.nodes[event.Node] = NodeLive{Text: event.Text} })
	case host.RunStarted, host.RunWaits:
		f.change(func() { f.run = event.Run })
	case host.RunEnded:
		if v := f.inUse(); v != nil {
			f.catchUp(v.History)
		}
		f.change(func() {
			maps.DeleteFunc(f.nodes, func(_ string, n NodeLive) bool { return n.Progress != nil })
			f.totals.Add(event.Run.TotalWithCalled())
			f.run, f.lastRun = nil, event.Run
		})
	}
}

// catchUp updates the index, and counts the pending steps.
func (f *Flow) catchUp(h *History) int {
	steps, err := batch.PendingSteps(h)
	if err == nil {
		err = h.Index.Update(h.Store)
	}
	if err != nil {
		f.scheduler.options.Log.Error("cannot read the flow's history", "flow", f.ID, "error", err)
	}
	f.change(func() { f.pending, f.stuck = len(steps), len(batch.Stuck(steps)) })
	return len(steps)
}

// Search returns the newest files, at most limit from the current run and as many from earlier ones,
// whose names hold part.
func (f *Flow) Search(part string, limit int) (found []state.ReceiptRef, err error) {
	f.mu.Lock()
	v, run := f.current, f.run
	f.mu.Unlock()
	if v == nil {
		return f.History().Search("", part, limit)
	}
	if run != nil {
		if found, err = v.Index.SearchNewer(v.Store, part, limit); err != nil {
			return nil, err
		}
	}
	earlier, err := v.Index.Search(v.Store, part, limit)
	return append(found, earlier...), err
}
