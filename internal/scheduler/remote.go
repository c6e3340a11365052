package scheduler

import (
	"context"
	"encoding/json"
	"errors"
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
			f.change(func() { f.totals.Add(run.Total()) })
		}
	}
	return h, nil
}

// mirror keeps the flows' status in step with the workers' leases.
func (s *Scheduler) mirror() {
	const overlap = 5 * time.Second
	ticker := time.NewTicker(scanInterval / 2)
	defer ticker.Stop()
	seen := map[*History]string{}
	var looked time.Time
	for failing := false; ; {
		now := time.Now()
		leases, err := s.remote.Leases(s.ctx, min(now.Sub(looked), 365*24*time.Hour)+overlap)
		if err == nil {
			seen, err = s.reflect(leases, seen)
		}
		if err == nil {
			looked = now
		} else if !failing {
			s.options.Log.Error("the flows' status may be out of date", "error", err)
		}
		failing = err != nil
		select {
		case <-s.quit:
			return
		case <-ticker.C:
		}
	}
}

// reflect updates each flow whose leases differ from those that were seen.
func (s *Scheduler) reflect(leases map[string][]postgres.Leased, seen map[*History]string) (map[*History]string, error) {
	now := make(map[*History]string, len(seen))
	for _, f := range s.Flows() {
		v := f.inUse()
		if v == nil || s.closing() {
			continue
		}
		own := leases[v.flow.Name()]
		was, known := seen[v.History]
		if now[v.History] = fmt.Sprint(own); known && (own == nil || was == now[v.History]) {
			continue
		}
		if err := f.reflect(v, own); err != nil {
			return seen, err
		}
	}
	return now, nil
}

func (f *Flow) reflect(v *version, leases []postgres.Leased) error {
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

// runRemotely is Run on a cluster. It is for whoever has the turn.
func (f *Flow) runRemotely(ctx context.Context, v *version) (<-chan []state.Run, error) {
	defer f.endTurn()
	before, err := v.Runs(1)
	if err != nil {
		return nil, err
	}
	plan, _ := f.Plan()
	wait, err := f.scheduler.remote.Start(ctx, f.ID, plan)
	if err != nil {
		return nil, err
	}
	ended := make(chan []state.Run, 1)
	go func() {
		wait(ctx)
		runs, _ := v.Runs(0) // the history tells the rest
		runs = slices.DeleteFunc(runs, func(r state.Run) bool { return len(before) > 0 && r.ID <= before[0].ID || r.Status == state.Running })
		slices.Reverse(runs)
		ended <- runs
	}()
	return ended, nil
}

// leased is Between on a cluster.
func (f *Flow) leased(ctx context.Context, v *version, work func(state.Backend) error) error {
	lease, err := f.scheduler.options.Shared.Take(ctx, v.flow.Name(), state.Partition{})
	if errors.Is(err, state.ErrRunning) {
		return conflictf("%v", err)
	} else if err != nil {
		return err
	}
	defer lease.Close()
	return work(lease)
}
