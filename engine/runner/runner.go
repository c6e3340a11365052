// Package runner loads flow files and runs them. It gives the engine what a run needs from outside: the
// flow's state, its timers, a lease on a cluster, and the flows that it calls.
package runner

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/engine/host"
	"github.com/flowrun/flowrun/flows"
	"github.com/flowrun/flowrun/state"
)

// RunsPerRenewal keeps the state of a flow that never stops as small as that of one started by cron.
const RunsPerRenewal = 100

// Options says how a flow is loaded and run.
type Options struct {
	Registry engine.Registry
	host.Options
	// Instance chooses one of the file's Instances. A file that has them cannot be loaded without it; see [LoadAll].
	Instance string
	// Opened, unless nil, returns the flow of a name that this process has open, or nil. A flow that
	// another one runs shares that flow's state, and takes turns with it.
	Opened func(name string) *Flow
	// Pool and Starts bound the memory of a process with many flows. Without the first, a flow keeps its
	// state open between runs; without the second, [Flow.Fire] waits for no other flow.
	Pool   *state.Pool
	Starts *StartLimiter
	// AfterRun, unless nil, is told of each real run, before the flow's next one can begin.
	AfterRun func(Ended)

	folders []string // of the flows that run this one, innermost first
}

// Flow is a loaded flow. Open it, run it with [Flow.RunOnce], [Flow.Serve] or [Flow.Fire], and close it.
type Flow struct {
	host.Flow
	options  Options
	called   bool // by another flow
	stopping context.Context
	stop     func()
	lease    atomic.Pointer[state.Lease] // that of the current run, on a cluster

	lastRun      atomic.Pointer[state.Run]
	watchStarted atomic.Pointer[time.Time] // nil until Watch is called

	running sync.Mutex
	state   *state.Store  // nil unless the flow is open
	owned   state.Backend // what Close has to close, if anything
	runs    *int          // on that state
}

// LoadFile reads a flow file and loads it. A path such as orders.json@north chooses an instance.
func LoadFile(path string, options Options) (*Flow, flows.Problems) {
	path, instance := flows.CutInstance(path)
	options.Instance = cmp.Or(instance, options.Instance)
	file, problems := flows.Read(path)
	return ifValid(load(file, problems, options, nil, host.Caller{}))
}

// Load checks a flow file's content, with what its folder shares, and returns every problem. It touches
// neither the network nor the state. The flow is nil if any of them is an error.
func Load(name string, content []byte, options Options) (*Flow, flows.Problems) {
	return ifValid(Inspect(name, content, options))
}

// Inspect is [Load] for an editor. The flow is nil only if the content is no flow at all, or lacks the instance.
func Inspect(name string, content []byte, options Options) (*Flow, flows.Problems) {
	file, problems := flows.Parse(name, content)
	return load(file, problems, options, nil, host.Caller{})
}

func ifValid(f *Flow, problems flows.Problems) (*Flow, flows.Problems) {
	if problems.HasErrors() {
		return nil, problems
	}
	return f, problems
}

// load takes the names of the flows that run this one, outermost first, and the node that does.
func load(file *flows.Flow, problems flows.Problems, options Options, callers []string, caller host.Caller) (*Flow, flows.Problems) {
	if file == nil {
		return nil, problems
	}
	file, own := file.Choose(options.Instance)
	problems = append(problems, own...)
	if file == nil {
		return nil, problems
	}
	options.folders = slices.Compact(append([]string{filepath.Dir(file.File)}, options.folders...))
	file.AddSharedConnections(options.folders...)
	if s := options.Sandbox; s != nil && s.Edit != nil {
		s.Edit(file)
	}
	f := &Flow{options: options, called: len(callers) > 0, runs: new(int)}
	f.stopping, f.stop = context.WithCancel(context.Background())
	children := subflows{options, file.File, append(callers, file.Name)}
	options.Observe = f.observe
	f.Flow, problems = options.Registry.Load(file, problems, options.Options, children, caller)
	return f, problems
}

func (f *Flow) observe(event host.Event) {
	if event.Kind == host.RunEnded {
		f.lastRun.Store(event.Run)
	}
	if lease := f.lease.Load(); lease != nil && event.Node != "" {
		(*lease).Show(event.Node, event) // to whoever watches the cluster
	}
	if f.options.Observe != nil {
		f.options.Observe(event)
	}
}

// Open opens the flow's state. One process at a time can have that in a data folder. A sandbox only
// reads it, and creates nothing.
func (f *Flow) Open() error {
	switch o := f.options; {
	case o.CheckOnly:
		return errors.New("the flow was loaded only to be checked")
	case o.Sandbox != nil && o.Sandbox.State != nil:
		return f.OpenWith(o.Sandbox.State(f.Name()))
	case o.Sandbox != nil:
		visited, err := state.Visit(o.DataDir, f.Name())
		if errors.Is(err, state.ErrNoState) {
			return f.OpenWith(state.Memory())
		} else if err != nil {
			return err
		}
		f.owned = visited
	case o.Shared != nil:
		f.owned = o.Shared.Visit(f.Name()) // for use between runs; each run has its lease
	default:
		lazy, err := cmp.Or(o.Pool, &state.Pool{Size: 1}).Own(o.DataDir, f.Name())
		if err != nil {
			return err
		}
		if err := lazy.Renew(); err != nil {
			return errors.Join(err, lazy.Close())
		}
		f.owned = lazy
	}
	return f.OpenWith(f.owned)
}

// OpenWith is Open with state that the caller has opened, and closes after the flow.
func (f *Flow) OpenWith(opened state.Backend) error {
	if s := f.options.Sandbox; s != nil && s.DropCommits {
		opened = ignoreWrites{opened}
	}
	f.state = state.New(opened)
	if owned, ok := opened.(*state.LazyStore); ok {
		f.answerRequests(owned)
	}
	return nil
}

type ignoreWrites struct{ state.Backend }

func (ignoreWrites) Write([]state.Change) error { return nil }

// Close waits for the current run, drops the flow's connections and releases its state.
func (f *Flow) Close() error {
	f.running.Lock()
	defer f.running.Unlock()
	f.Disconnect()
	f.state = nil
	if f.owned == nil {
		return nil
	}
	return f.owned.Close()
}

// Stop lets the current file commit, and starts no further file or run. To roll back at once
// instead, end the context that the flow runs in.
func (f *Flow) Stop() { f.stop() }

// Fire carries out one run, after any that is under way. To roll it back at once, end ctx.
func (f *Flow) Fire(ctx context.Context, start host.Start) state.Run {
	if starts := f.options.Starts; starts != nil {
		release, ok := starts.Take(start.Stop, f.lastRun.Load())
		if !ok {
			return state.Run{Status: state.Stopped}
		}
		defer release()
	}
	f.running.Lock()
	defer f.running.Unlock()
	return f.fire(ctx, start)
}

// lockUnless waits for the end of any run that is under way, unless ctx ends or stop closes first.
func (f *Flow) lockUnless(ctx context.Context, stop <-chan struct{}) error {
	return retryWhileRunning(ctx, stop, turnPollInterval, func() error {
		if !f.running.TryLock() {
			return state.ErrRunning
		}
		return nil
	})
}

// fire is Fire for a caller that holds f.running.
func (f *Flow) fire(ctx context.Context, start host.Start) state.Run {
	if f.options.Shared != nil {
		return f.afterRun(f.runLeased(ctx, start))
	}
	lazy, isLazy := f.state.Backend.(*state.LazyStore)
	if !isLazy {
		return f.afterRun(f.Run(ctx, f.state, start))
	}
	release, _ := lazy.KeepOpen() // the run's first write meets the same error
	run := f.afterRun(f.Run(ctx, f.state, start))
	release()
	*f.runs++
	if *f.runs%RunsPerRenewal == 0 {
		_ = lazy.Renew() // the next run opens it again, and reports a lasting fault
	}
	return run
}

// RunOnce fires each trigger once, and returns the runs.
func (f *Flow) RunOnce(ctx context.Context) (runs []state.Run) {
	for _, trigger := range f.TriggerNodes() {
		if f.stopping.Err() == nil && ctx.Err() == nil {
			runs = append(runs, f.Fire(ctx, host.Start{Trigger: trigger.ID, Stop: f.stopping.Done()}))
		}
	}
	return runs
}

// TryConnections is [host.Flow.Probe] on the flow's state.
func (f *Flow) TryConnections(ctx context.Context) []host.ConnectionCheck {
	return f.Probe(ctx, f.state)
}

// Triggers returns the ids of the triggers: those that need nothing to fire, and those that are an [engine.Receiver].
func (f *Flow) Triggers() (plain, receivers []string) {
	for _, trigger := range f.TriggerNodes() {
		if _, receives := trigger.Node.(engine.Receiver); receives {
			receivers = append(receivers, trigger.ID)
		} else {
			plain = append(plain, trigger.ID)
		}
	}
	return plain, receivers
}
