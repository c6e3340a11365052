package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/flowrun/flowrun/flows"
	"github.com/flowrun/flowrun/state"
)

// turnPause is how often a child looks whether the flow whose state it borrows is free.
const turnPause = 20 * time.Millisecond

// CheckFlow returns what keeps [Call.RunFlow] from running a flow. It reads that flow's file.
func (c *Checker) CheckFlow(path string, params map[string]string) error {
	_, err := c.node.flow.child(path, params)
	return err
}

// RunFlow loads a flow from beside this one, and fires each of its [Scheduled] triggers once. That
// flow has its own state and commits. It stops, and is aborted, when this one is.
func (c *Call) RunFlow(path string, params map[string]string) error {
	child, err := c.run.flow.child(path, params)
	if err != nil {
		return err
	}
	child.stopping = c.run.start.Stop
	release, err := child.openAsChild(c)
	if err != nil {
		return err
	}
	for _, trigger := range child.timers() {
		if child.stopped() {
			err = ErrStopped
		} else if run := child.run(c, trigger); run.Status == state.Stopped {
			err = ErrStopped
		} else if run.Status != state.Succeeded {
			err = fmt.Errorf("the flow %s failed: %s", child.Name(), run.Error)
		}
		if err != nil {
			break
		}
	}
	return errors.Join(err, release())
}

func (f *Flow) timers() []*node {
	return slices.DeleteFunc(f.triggers(), func(n *node) bool {
		_, isTimer := n.impl.(Scheduled)
		return !isTimer
	})
}

func (f *Flow) child(path string, params map[string]string) (*Flow, error) {
	if !filepath.IsLocal(path) {
		return nil, errors.New("give the path of a flow file in this flow's folder or below it, such as load.json")
	}
	options := f.options
	options.Params, options.callers = params, append(slices.Clip(options.callers), f)
	file, problems := flows.Read(filepath.Join(filepath.Dir(f.file.File), path))
	if file != nil {
		if i := slices.IndexFunc(options.callers, func(caller *Flow) bool { return strings.EqualFold(caller.Name(), file.Name) }); i >= 0 {
			return nil, fmt.Errorf("this is a recursion (%s -> %s); a flow cannot run itself or another of its Name, so let a Timer repeat it",
				strings.Join(names(options.callers[i:], (*Flow).Name), " -> "), file.Name)
		}
	}
	child, problems := load(file, problems, options)
	if child == nil {
		first := problems[slices.IndexFunc(problems, func(p flows.Problem) bool { return !p.Warning })]
		return nil, fmt.Errorf("that flow cannot run: %s", first)
	}
	for _, name := range slices.Sorted(maps.Keys(params)) {
		if !child.UsesParam(name) {
			return nil, fmt.Errorf("%s has an %s", path, flows.Unknown("parameter", name, names(file.Params.Members, func(m flows.Member) string { return m.Key })))
		}
	}
	if len(child.timers()) == 0 {
		return nil, fmt.Errorf("%s has no Timer to fire; add one, with no schedule if only this flow is to run it", path)
	}
	for _, caller := range options.callers {
		for _, secret := range caller.secrets { // a parameter may carry one
			child.redactor.Add(secret)
		}
	}
	return child, nil
}

// openAsChild opens f on its own state or, if the process has a flow of its Name open, on that one's
// between two of its runs.
func (f *Flow) openAsChild(c *Call) (release func() error, err error) {
	var host *Flow
	if f.options.Opened != nil && !f.options.DryRun {
		host = f.options.Opened(f.Name())
	}
	if host != nil {
		if err := c.Interruptible(host.awaitTurn); err != nil {
			return nil, err
		}
		if host.state != nil && !host.closed {
			release = func() error {
				f.places.close()
				host.running.Unlock()
				return nil
			}
			if err = f.attach(host.state); err != nil {
				host.running.Unlock()
			}
			return release, err
		}
		host.running.Unlock()
	}
	return f.Close, f.Open()
}

func (f *Flow) awaitTurn(ctx context.Context) error {
	for !f.running.TryLock() {
		select {
		case <-time.After(turnPause):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}
