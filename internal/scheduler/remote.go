package scheduler

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/flowrun/flowrun/engine/host"
	"github.com/flowrun/flowrun/state"
	"github.com/flowrun/flowrun/state/postgres"
)

// Remote is the cluster whose workers run the flows that a server shows.
type Remote interface {
	// Start has each of a flow's triggers fired once. Wait returns when those runs have ended.
	Start(ctx context.Context, id string, plan Plan) (wait func(context.Context), err error)
	Stop(name string, abort bool) error
	// NextTick returns when a timer with an Interval is next due after t.
	NextTick(id string, table host.Timetable, t time.Time) time.Time
	// WasScheduled reports whether a timer has had its schedule since before t.
	WasScheduled(ctx context.Context, id, trigger string, t time.Time) (bool, error)
	Leases(ctx context.Context, within time.Duration) (map[string][]postgres.Leased, error)
}

// sharedHistory opens a flow's state on a cluster. A server makes its own index of it.
func (s *Scheduler) sharedHistory(f *Flow, name string) (*History, error) {
	h := &History{Store: s.options.Shared.Visit(name), Index: &state.Index{}}
	if s.remote == nil {
		return h, nil
	}
	if err := os.MkdirAll(state.Dir(s.indexes, name), 0o700); err != nil {
		return nil, fmt.Errorf("cannot index the flow's history: %w", err)
	}
	h.Index = state.OpenIndex(s.indexes, name)
	h.Index.Ended = func(run state.Run) {
		if run.Start.After(s.since) {
			f.change(func() { f.totals.Add(run.TotalWithCalled()) })
		}
	}
	return h, nil
}

// leaseWatcher derives the flows' status from the workers' leases.
type leaseWatcher struct {
	*Scheduler
	seen    map[*History]string // each flow's leases, as text
	updated time.Time
}

// update refreshes each flow whose leases have changed.
func (w *leaseWatcher) update() error {
	const overlap = 5 * time.Second
	now := time.Now()
	leases, err := w.remote.Leases(w.ctx, min(now.Sub(w.updated), 365*24*time.Hour)+overlap)
	if err != nil {
		return err
	}
	seen := map[*History]string{}
	for _, f := range w.Flows() {
		v := f.inUse()
		if v == nil || w.closing() {
			continue
		}
		own := leases[v.flow.Name()]
		seen[v.History] = fmt.Sprint(own)
		if was, known := w.seen[v.History]; known && (own == nil || was == seen[v.History]) {
			continue
		}
		if err := f.showLeases(v, own); err != nil {
			return err
		}
	}
	w.seen, w.updated = seen, now
	return nil
}

func (f *Flow) showLeases(v *version, leases []postgres.Leased) error {
	runs, err := v.Runs(2 * (len(leases) + 1))
	if err != nil {
		return err
	}
	f.catchUp(v.History)
	nodes, stopping := map[string]NodeLive{}, false
	for _, lease := range leases {
		var events map[string]host.Event
		_ = json.Unmarshal([]byte(lease.Nodes), &events) // it is only for show
		stopping = stopping || lease.Held && lease.Stopping
		for id, event := range events {
			nodes[id] = nodes[id].with(event, lease.Held)
		}
	}
	f.change(func() {
		f.run, f.stopping, f.nodes = nil, stopping, nodes
		if i := slices.IndexFunc(runs, func(r state.Run) bool { return r.Status == state.Running }); i >= 0 {
			f.run = &runs[i]
		}
	})
	return nil
}

// with adds what one partition has shown.
func (n NodeLive) with(event host.Event, running bool) NodeLive {
	if event.Kind == host.NodeStatus {
		n.Text = strings.TrimPrefix(n.Text+"; "+event.Text, "; ")
	} else if sum := event.Progress; running {
		if p := n.Progress; p != nil {
			sum = host.Progress{Done: sum.Done + p.Done, Total: sum.Total + p.Total, Bytes: sum.Bytes + p.Bytes, TotalBytes: sum.TotalBytes + p.TotalBytes}
		}
		n.Progress = &sum
	}
	return n
}

// isRunning asks the leases on a cluster, where the status lags behind a run's end.
func (f *Flow) isRunning(ctx context.Context) (bool, error) {
	v := f.inUse()
	if v == nil || f.scheduler.remote == nil {
		return f.Status().Run != nil, nil
	}
	held, err := f.scheduler.remote.Leases(ctx, 0)
	return len(held[v.flow.Name()]) > 0, err
}

// runRemotely has the workers fire triggers. It releases the run lock.
func (f *Flow) runRemotely(ctx context.Context, triggers []string) (<-chan []state.Run, error) {
	defer f.unlock()
	history := f.History()
	before, err := history.Runs(1)
	if err != nil {
		return nil, err
	}
	plan, _ := f.Plan()
	plan.Triggers = triggers
	wait, err := f.scheduler.remote.Start(ctx, f.ID, plan)
	if err != nil {
		return nil, err
	}
	ended := make(chan []state.Run, 1)
	go func() {
		wait(ctx)
		runs, _ := history.Runs(0) // the history tells the rest
		runs = slices.DeleteFunc(runs, func(r state.Run) bool { return len(before) > 0 && r.ID <= before[0].ID || r.Status == state.Running })
		slices.Reverse(runs)
		ended <- runs
	}()
	return ended, nil
}
