package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/flowrun/flowrun/batch"
	"github.com/flowrun/flowrun/engine/host"
	"github.com/flowrun/flowrun/engine/internal/identity"
	"github.com/flowrun/flowrun/expr"
	"github.com/flowrun/flowrun/pins"
	"github.com/flowrun/flowrun/state"
)

// run is one run of a flow.
type run struct {
	flow    *flow
	start   host.Start
	lease   state.LeaseInfo // zero on a single machine
	ctx     context.Context
	aborted <-chan struct{}
	ledger  batch.Coordinator
	origin  origin
	shared  []any
	// roundStart is the time that name templates give: that of the run, or of its round.
	roundStart time.Time

	services   services
	identities map[*node]*identity.Node

	counts    state.Run
	receipts  int // how many have been numbered
	failures  []state.Receipt
	tolerated error

	firing      *firing // nil unless the value on the wires comes from a Failed pin
	failedFired bool

	reading *streamReading // the innermost call on a stream, or nil
}

// origin says where the value on the wires came from.
type origin struct {
	file       *pins.FileInfo
	stream     *pins.FileStream
	name, path string // of the current stream
	schema     string
	receipt    *state.Receipt   // of the current unit
	old        *oldRows         // nil unless the file has grown
	replayed   *host.ReplayFile // nil unless the file is replayed
}

func (f *flow) Run(ctx context.Context, saved *state.Store, start host.Start) state.Run {
	trigger := find(f.triggers(), start.Trigger, nodeID)
	f.state = saved
	secretsErr := f.refreshSecrets(f.connections.Close)
	f.connections.BeginRun(saved)
	defer f.connections.EndRun()

	r := &run{flow: f, start: start, ctx: ctx, aborted: ctx.Done()}
	r.counts = state.Run{ID: f.newRunID(), Trigger: "recovery", Start: f.now(), Status: state.Running}
	config, err := r.ledgerConfig()
	r.counts.Worker, r.counts.Partition = config.Lease.Holder, config.Lease.Number
	r.roundStart = r.counts.Start
	if trigger != nil {
		r.counts.Trigger = trigger.id
	} else if start.Replay != nil {
		r.counts.Trigger = state.ReplayTrigger
	}
	for _, n := range f.nodes {
		config.Nodes = append(config.Nodes, n.impl)
	}
	config.Record = r.counts
	r.ledger = batch.NewCoordinator(ctx, config)
	for _, n := range f.nodes {
		n.call = &Call{Context: ctx, node: n, run: r, log: f.log.With("node", n.id)}
	}
	f.warnings.Store(0)
	f.notify(host.Event{Kind: host.RunStarted, Run: new(r.counts)})

	var nodesErr error
	err = cmp.Or(f.state.Write([]state.Change{r.counts.Change()}), err, secretsErr)
	if err == nil {
		err = r.ledger.Run(func() error {
			if start.Replay != nil {
				return r.replay()
			} else if trigger == nil {
				return nil
			}
			if err := r.assignStateIDs(); err != nil {
				return err
			}
			nodesErr = trigger.receive(pins.NoInputData{})
			return nodesErr
		})
	}
	if err != nil && nodesErr == nil {
		r.fireFailedLate(trigger, err)
	}
	r.services.close()
	r.end(err)
	r.forgetNotices()
	for _, n := range f.nodes {
		n.call = nil
	}
	f.notify(host.Event{Kind: host.RunEnded, Run: new(r.counts)})
	return r.counts
}

func (r *run) ledgerConfig() (batch.Config, error) {
	f := r.flow
	data, err := f.connections.Find("")
	config := batch.Config{
		State: f.state, Data: data, Staging: filepath.ToSlash(filepath.Join(f.ownDir("."), "staging")),
		Find: f.connections.Find, FindService: r.findService, Steps: f.registry.stepKinds(),
		Revision: sync.OnceValue(f.revision), Redact: f.Redact, Log: f.log, DryRun: f.sandbox.DropCommits,
	}
	if lease := r.start.Lease; lease != nil {
		r.lease, config.Lease = lease.Info(), lease.Info()
		err = errors.Join(err, os.MkdirAll(f.ownDir(f.options.DataDir), 0o777))
	}
	return config, err
}

// end works out how the run went, and records it.
func (r *run) end(err error) {
	f := r.flow
	stopped, aborted := errors.Is(err, ErrStopped), err != nil && r.ctx.Err() != nil
	switch {
	case aborted:
		err = ErrAborted
	case stopped:
		err = r.ledger.Flush() // nothing is left to wait for, but a failed commit counts
	}
	if err == nil && r.tolerated != nil {
		err = r.tolerated
		if r.counts.FailedFiles > 1 {
			err = fmt.Errorf("%d files failed; the first: %w", r.counts.FailedFiles, err)
		}
	}
	r.counts.End, r.counts.Warnings = time.Now(), f.warnings.Load()
	r.setStatus(err, stopped)
	if aborted && r.isAskedToStop() { // whoever stops a run at once has not made it fail
		r.counts.Status = state.Stopped
	}
	recordErr := cmp.Or(r.saveFailures(), f.state.EndRun(r.counts, r.ledger.TakeNotes()...))
	if err == nil && recordErr != nil {
		r.setStatus(recordErr, stopped)
	}
}

func (r *run) isAskedToStop() bool {
	var byLease <-chan struct{}
	if r.start.Lease != nil {
		byLease = r.start.Lease.Stopping()
	}
	select {
	case <-r.start.Stop:
		return true
	case <-byLease:
		return true
	default:
		return false
	}
}

func (r *run) setStatus(err error, stopped bool) {
	switch {
	case err != nil:
		r.counts.Status, r.counts.Error = state.Failed, r.flow.redactor.String(err.Error())
	case stopped:
		r.counts.Status = state.Stopped
	default:
		r.counts.Status = state.Succeeded
	}
}

func (r *run) env(in pins.Value) *expr.Env {
	env := r.flow.constants()
	env.Input, env.File, env.SideBySide = in, r.origin.file, sideBySide
	env.Run = expr.Run{ID: r.counts.ID, Start: r.counts.Start, Files: r.counts.Files, Bytes: r.counts.Bytes, Rows: r.counts.Rows}
	return env
}
