package batch

import (
	"context"
	"errors"
	"fmt"

	"golang.org/x/sync/semaphore"

	"github.com/flowrun/flowrun/state"
)

// Coordinator is the engine's side of a [Ledger]: it runs recovery, and opens and ends the batches.
type Coordinator struct{ *Ledger }

// NewCoordinator prepares a run. When ctx ends, whatever is not yet in the journal is rolled back.
func NewCoordinator(ctx context.Context, config Config) Coordinator {
	l := &Ledger{Data: config.Data, Staging: config.Staging, config: config, ctx: ctx, memory: semaphore.NewWeighted(StepMemory)}
	l.unwritten = overlay{changes: map[tableKey][]*state.Change{}, subjects: map[string][]*entry{}}
	l.staging.areas = map[areaRecord]*Area{}
	l.committer = newCommitter(l)
	return Coordinator{l}
}

// Within runs work inside a new batch. If work succeeds, the batch's participants finish and its
// effects are committed, or passed to the outer batch that commits them. Otherwise, all is rolled back.
func (c Coordinator) Within(kind Kind, work func(*Batch) error) error { return c.within(kind, work) }

// Run finishes what the journal holds, calls work in the outermost batch, and waits for all commits.
func (c Coordinator) Run(work func() error) error {
	if err := c.resume(); err != nil {
		return err
	}
	err := c.within(wholeRun, func(*Batch) error { return work() })
	if flushErr := c.Flush(); err == nil {
		err = flushErr
	} else if flushErr != nil && !errors.Is(err, flushErr) && c.ctx.Err() == nil {
		err = errors.Join(err, flushErr)
	}
	if err == nil {
		err = c.Undelivered()
	}
	if err == nil {
		c.releaseStaging()
	}
	return err
}

// Retry tries the pending steps on source files again, as the next run would. It is for a run that lasts.
func (c Coordinator) Retry() error {
	if err := c.Flush(); err != nil || len(c.pending.steps) == 0 {
		return err
	}
	steps := c.pending.steps
	c.pending.steps = nil
	for _, e := range steps {
		e.repeat, e.err = true, nil
	}
	if err := c.clearNotDone(steps); err != nil {
		return err
	}
	return c.postProcess([]*effects{{steps: steps}})
}

// InGroup reports whether a node has opened a batch.
func (c Coordinator) InGroup() bool { return c.innermost(Group) != nil }

// Feed announces that a participant of target is to take a value. If a tolerant unit lies in
// between, Feed returns it, and the value must wait for that unit's [Batch.OnSuccess].
func (c Coordinator) Feed(target *Batch) (tolerant *Batch) {
	c.CommitWith(target)
	boundary := c.current
	for boundary != target && boundary.kind != TolerantUnit {
		boundary = boundary.parent
	}
	c.current.fedDepth = min(c.current.fedDepth, boundary.depth)
	if boundary == target {
		return nil
	}
	return boundary
}

// TakeNotes returns the changes given to Note since the last call, which the caller now has to write.
func (c Coordinator) TakeNotes() (changes []state.Change) {
	for _, note := range c.notes {
		changes = append(changes, *note)
	}
	c.unwritten.remove(c.notes, nil)
	c.notes = nil
	return changes
}

// AddReceipt stages the receipt of the current unit's file, which will list the outputs staged for it.
func (c Coordinator) AddReceipt(file *state.Receipt) {
	c.current.effects.files = append(c.current.effects.files, &stagedReceipt{Receipt: file, inUnit: true})
}

// Undelivered returns an error if a [Delivery] is left for a later run. That fails this run, but unlike an
// output that cannot be published, it stops no other file. It is called after [Ledger.Flush].
func (c Coordinator) Undelivered() error {
	var first *entry
	count := 0
	for _, e := range c.pending.steps {
		if step, ok := e.step.(Delivery); ok && !step.IsDelivered() {
			count++
			if first == nil || first.err == nil && e.err != nil {
				first = e
			}
		}
	}
	if first == nil {
		return nil
	}
	cause, others := first.LastError, ""
	if cause == "" {
		cause = "an earlier step found the server down"
	}
	if count > 1 {
		others = fmt.Sprintf(" (and %d more)", count-1)
	}
	return fmt.Errorf("could not %s%s: %s; the file stays at its source, and later runs try again", first.step, others, cause)
}
