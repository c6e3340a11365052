// Package batch makes every source file take effect exactly once.
//
// It has two ideas. Batches group: they nest, and a consumer collects values until its batch
// ends. Units commit: all effects of one source file reach the journal in one write, and only then
// become visible. Nodes stage those effects in the run's [Ledger], which the engine drives as a [Coordinator].
package batch

import (
	"cmp"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
)

// Kind says what a Batch is for.
type Kind int

// The kinds of batch.
const (
	wholeRun     Kind = iota // the outermost batch
	Group                    // opened by a node's BatchMode
	Unit                     // the work on one source file
	TolerantUnit             // a unit whose source carries on if it fails
)

// Participant is a consumer's work in one batch. Exactly one of its methods is called, except that
// Abort follows a Finish that failed.
type Participant interface {
	// Finish completes the work and stages it. It may emit, and so bring in more participants.
	Finish() error
	// Abort drops the work.
	Abort()
}

// Batch is one level of the nesting: a group, a unit, or the run itself.
type Batch struct {
	parent *Batch
	kind   Kind
	depth  int
	// commitsAt is the depth of the batch whose end commits this one's effects.
	commitsAt int
	// fedDepth is the depth of the outermost batch whose participants took a value during this one.
	fedDepth int
	ending   bool
	err      error

	members   []member
	effects   effects
	onSuccess []func() error
	after     []func() error
}

type member struct {
	Participant
	rank int
}

func (l *Ledger) within(kind Kind, work func(*Batch) error) error {
	b := &Batch{parent: l.current, kind: kind}
	if outer := b.parent; outer != nil {
		b.depth = outer.depth + 1
		b.commitsAt = b.depth
		if outer.ending || l.InUnit() {
			b.commitsAt = outer.depth
		}
	}
	b.fedDepth = b.depth
	l.current = b
	err := Protect(func() error { return work(b) })
	if err == nil {
		err = b.finish()
	}
	l.current = b.parent
	if err != nil {
		l.rollBack(b, err)
		return err
	}
	if err = l.commitOrPassUp(b); err != nil && kind != Group && b.parent != nil {
		b.parent.Fail(err) // the unit has ended, so its file can no longer fail alone
	}
	return err
}

// finish ends the participants, upstream ones first, since those may still feed the others.
func (b *Batch) finish() error {
	b.ending = true
	for len(b.members) > 0 && b.err == nil {
		next := slices.MinFunc(b.members, func(x, y member) int { return cmp.Compare(x.rank, y.rank) })
		if err := Protect(next.Finish); err != nil {
			return err
		}
		finished := slices.IndexFunc(b.members, func(m member) bool { return m.rank == next.rank }) // others may share its rank
		b.members = slices.Delete(b.members, finished, finished+1)
	}
	return b.err
}

func (l *Ledger) rollBack(b *Batch, cause error) {
	for _, m := range b.members {
		if err := Protect(func() error { m.Abort(); return nil }); err != nil {
			l.config.Log.Error("a node could not roll back", "error", err)
		}
	}
	l.drop(&b.effects)
	// An outer participant cannot give back what it took, so its batch must not commit either.
	for outer := b.parent; outer != nil && outer.depth >= b.fedDepth; outer = outer.parent {
		outer.Fail(cause)
	}
}

// commitOrPassUp commits the effects of a batch that has succeeded, or leaves that to the batch around it.
func (l *Ledger) commitOrPassUp(b *Batch) error {
	outer := b.parent
	if b.commitsAt == b.depth {
		l.stageCounters(&b.effects)
		if err := l.committer.submit(b.effects); err != nil || len(b.after) == 0 {
			return err
		}
		if err := l.Flush(); err != nil {
			return err
		}
		if outer == nil { // what comes after the run's own batch needs one too
			return l.within(wholeRun, func(*Batch) error { return callEach(b.after) })
		}
		return callEach(b.after)
	}
	outer.effects.absorb(&b.effects)
	outer.commitsAt = min(outer.commitsAt, b.commitsAt)
	outer.fedDepth = min(outer.fedDepth, b.fedDepth)
	if err := callEach(b.onSuccess); err != nil {
		return err
	}
	if b.kind != Group || l.InUnit() {
		return callEach(b.after)
	}
	outer.after = append(outer.after, b.after...)
	return nil
}

func callEach(calls []func() error) error {
	for _, call := range calls {
		if err := call(); err != nil {
			return err
		}
	}
	return nil
}

// Join adds a participant. Each has its own rank, and lower ranks finish first.
func (b *Batch) Join(rank int, p Participant) { b.members = append(b.members, member{p, rank}) }

// After calls next once b has succeeded: when its work is staged if b lies in a unit, and
// otherwise when its work is published.
func (b *Batch) After(next func() error) { b.after = append(b.after, next) }

// OnSuccess calls pass as soon as the tolerant unit b has succeeded, inside the batch around it.
func (b *Batch) OnSuccess(pass func() error) { b.onSuccess = append(b.onSuccess, pass) }

// Fail makes b roll back when it ends, even if the node that opened it ignores the cause.
func (b *Batch) Fail(cause error) {
	if b.err == nil {
		// The cause is not wrapped: whichever file was to blame, it is the batch that fails now.
		b.err = errors.New(cause.Error())
	}
}

// Err returns the reason why an open batch can no longer commit, or nil.
func (l *Ledger) Err() error {
	for b := l.current; b != nil; b = b.parent {
		if b.err != nil {
			return b.err
		}
	}
	return nil
}

// InUnit reports whether a source file is being worked on.
func (l *Ledger) InUnit() bool { return l.innermost(Unit, TolerantUnit) != nil }

// Innermost returns the batch of a consumer that names none: the innermost group, or where there
// is none the innermost unit, or the run.
func (l *Ledger) Innermost() *Batch {
	return cmp.Or(l.innermost(Group), l.Unit())
}

// Unit returns the innermost unit, or where there is none the batch of the run.
func (l *Ledger) Unit() *Batch { return l.innermost(Unit, TolerantUnit, wholeRun) }

// Outermost returns the batch of the run itself.
func (l *Ledger) Outermost() *Batch { return l.innermost(wholeRun) }

func (l *Ledger) innermost(kinds ...Kind) *Batch {
	b := l.current
	for b != nil && !slices.Contains(kinds, b.kind) {
		b = b.parent
	}
	return b
}

// CommitWith delays the current batch's commit until outer ends.
func (l *Ledger) CommitWith(outer *Batch) {
	l.current.commitsAt = min(l.current.commitsAt, outer.depth)
}

// Protect calls work and turns its panic into an error, so that a bug fails a run, not the process.
func Protect(work func() error) (err error) {
	defer Recover(&err)
	return work()
}

// Recover turns a panic into *err. It must be deferred.
func Recover(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("panic, which is a bug in the node: %v\n%s", cause, debug.Stack())
	}
}
