package batch

import (
	"context"
	"slices"
	"strings"

	"github.com/flowrun/flowrun/state"
)

// Service is a place that is no store, such as a database. A step whose Place names a service gets it
// from [Attempt.Service]. The steps of one service are carried out in order, one at a time.
type Service interface {
	// Close ends its connections, when the run and all its commits have ended.
	Close()
}

// LeaseAware is a [Service] in which the runs of paused or dead workers may still hold locks.
type LeaseAware interface {
	// SetLease is called before its first use.
	SetLease(state.LeaseInfo)
}

// NodeService is the [Service] that stands for a node itself. Node is its struct.
type NodeService struct{ Node any }

// Close implements Service.
func (NodeService) Close() {}

// NodeRef returns the name of the [NodeService] of the node with this id.
func NodeRef(id string) string { return "node:" + strings.ToLower(id) }

// Joint is a Step on a [Service] that can be done in bulk, for little more than the cost of one.
type Joint interface {
	// DoAll is called on the first of the steps, and must carry out all of them, in order. If it fails,
	// each is tried again with Do. The attempt's Repeat and MayBeDone are set if they are for any step.
	DoAll(ctx context.Context, attempt *Attempt, steps []Step) error
}

// Service returns the run's service of this name, with the settings that the flow has now.
func (a *Attempt) Service(ref string) (Service, error) { return a.ledger.config.FindService(ref) }

func (l *Ledger) actsOnService(step Step) bool {
	if _, ok := step.(Joint); ok || strings.HasPrefix(step.Place(), NodeRef("")) {
		return true // even if the flow has lost that service, as the step will then report
	}
	if l.config.FindService == nil {
		return false
	}
	_, err := l.config.FindService(step.Place())
	return err == nil
}

// attemptOnService tries the steps of one service. No step overtakes one that has failed. The engine
// cannot tell a service's refusal from a lost reply, so a step that has been tried may always be done.
func (l *Ledger) attemptOnService(entries []*entry) {
	if joint, ok := entries[0].step.(Joint); ok && len(entries) > 1 {
		attempt := &Attempt{Log: l.config.Log, ledger: l, entry: entries[0]}
		attempt.Repeat = slices.ContainsFunc(entries, func(e *entry) bool { return e.repeat })
		attempt.MayBeDone = slices.ContainsFunc(entries, func(e *entry) bool { return e.mayBeDone })
		steps := make([]Step, len(entries))
		for i, e := range entries {
			steps[i] = e.step
		}
		err := Protect(func() error { return joint.DoAll(l.ctx, attempt, steps) })
		for _, e := range entries {
			e.done, e.repeat, e.mayBeDone = err == nil, true, true
		}
		if err == nil {
			return
		}
	}
	for _, e := range entries {
		l.attempt(Place{}, e)
		e.mayBeDone = true
		if !e.done {
			return
		}
	}
}
