package runner

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/engine/host"
	"github.com/flowrun/flowrun/flows"
	"github.com/flowrun/flowrun/state"
)

const (
	// How often a child looks whether its state is free, if this process has it open, and if another has.
	turnPollInterval  = 20 * time.Millisecond
	ownerPollInterval = 100 * time.Millisecond
	// ownerIdleTimeout is how long another process may keep that state without running the flow.
	ownerIdleTimeout = 3 * time.Second
)

// subflows implements [host.Subflows] for one flow.
type subflows struct {
	options Options
	file    string
	callers []string // the names of that flow and of those that run it, outermost first
}

func (s subflows) Check(path string, params map[string]string) error {
	_, err := s.load(host.Caller{}, path, params)
	return err
}

func (s subflows) Run(ctx context.Context, caller host.Caller, path string, params map[string]string) error {
	child, err := s.load(caller, path, params)
	if err != nil {
		return err
	}
	endTurn, err := child.awaitTurn(ctx, caller.Stop)
	if err != nil {
		return err
	}
	defer endTurn()
	release, err := child.openAsChild(ctx, caller)
	if err != nil {
		return err
	}
	defer release()
	return errors.Join(child.fireTimers(ctx, caller), child.Close())
}

func (f *Flow) fireTimers(ctx context.Context, caller host.Caller) error {
	for _, timer := range f.timers() {
		select {
		case <-caller.Stop:
			return engine.ErrStopped
		default:
		}
		run := f.Fire(ctx, host.Start{Trigger: timer.ID, Stop: caller.Stop})
		caller.Ended(run)
		if run.Status == state.Stopped {
			return engine.ErrStopped
		} else if run.Status != state.Succeeded {
			return fmt.Errorf("the flow %s failed: %s", f.Name(), run.Error)
		}
	}
	return nil
}

func (s subflows) load(caller host.Caller, path string, params map[string]string) (*Flow, error) {
	if !filepath.IsLocal(path) {
		return nil, errors.New("give the path of a flow file in this flow's folder or below it, such as load.json")
	}
	s.options.Params, s.options.Starts = params, nil // the caller has had a slot
	relative, instance := flows.CutInstance(path)
	s.options.Instance = instance
	file, problems := flows.Read(filepath.Join(filepath.Dir(s.file), relative))
	if err := s.refuseRecursion(file); err != nil {
		return nil, err
	}
	child, problems := load(file, problems, s.options, slices.Clip(s.callers), caller)
	if i := slices.IndexFunc(problems, func(p flows.Problem) bool { return !p.Warning }); i >= 0 {
		return nil, fmt.Errorf("that flow cannot run: %s", problems[i])
	}
	var declared []string
	for _, param := range child.File().Params.Members {
		declared = append(declared, param.Key)
	}
	for _, name := range slices.Sorted(maps.Keys(params)) {
		if !child.UsesParam(name) {
			return nil, fmt.Errorf("%s has an %s", path, flows.Unknown("parameter", name, declared))
		}
	}
	if len(child.timers()) == 0 {
		return nil, fmt.Errorf("%s has no Timer to fire; add one, with no schedule if only this flow is to run it", path)
	}
	return child, nil
}

// refuseRecursion leaves a file that cannot be read, or lacks the instance, for load to report.
func (s subflows) refuseRecursion(file *flows.Flow) error {
	if file != nil {
		file, _ = file.Choose(s.options.Instance)
	}
	if file == nil {
		return nil
	}
	if i := slices.IndexFunc(s.callers, func(name string) bool { return strings.EqualFold(name, file.Name) }); i >= 0 {
		return fmt.Errorf("this is a recursion (%s -> %s); a flow cannot run itself or another of its Name, so let a Timer repeat it",
			strings.Join(s.callers[i:], " -> "), file.Name)
	}
	return nil
}

// openAsChild waits until f's state is free. It gives up on a process that keeps the state between runs.
func (f *Flow) openAsChild(ctx context.Context, caller host.Caller) (release func(), err error) {
	var idle time.Duration
	announced := false
	err = retryWhileRunning(ctx, caller.Stop, ownerPollInterval, func() (err error) {
		release, err = f.openOrBorrow(ctx, caller.Stop)
		if !errors.Is(err, state.ErrRunning) {
			return err
		}
		if !f.runsElsewhere() {
			idle += ownerPollInterval
		}
		if idle > ownerIdleTimeout {
			return fmt.Errorf("another process keeps the flow %s, and is not running it now; run both flows in one process: %s", f.Name(), err.Error())
		}
		if !announced {
			caller.Log.Info("waiting for the other flow's run to end", "other", f.Name())
		}
		announced = true
		return err
	})
	return release, err
}

func (f *Flow) runsElsewhere() bool {
	visited, err := state.Visit(f.options.DataDir, f.Name())
	if err != nil {
		return false
	}
	defer visited.Close()
	runs, _ := visited.Runs(1)
	return len(runs) > 0 && runs[0].Status == state.Running
}

// openOrBorrow opens f on its own state or, if the process has a flow of its Name open, on that one's
// between two of its runs.
func (f *Flow) openOrBorrow(ctx context.Context, stop <-chan struct{}) (release func(), err error) {
	var tried *Flow
	for f.options.Opened != nil && f.options.Sandbox == nil {
		owner := f.options.Opened(f.Name())
		if owner == nil || owner == tried {
			break
		}
		if err := owner.lockUnless(ctx, stop); err != nil {
			return nil, err
		}
		if owner.state != nil {
			f.state, f.runs = owner.state, owner.runs
			return owner.running.Unlock, nil
		}
		owner.running.Unlock()
		tried = owner // it has closed, and a newer version may have taken its place
	}
	return func() {}, f.Open()
}
