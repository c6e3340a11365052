package scheduler

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/flowrun/flowrun/engine/host"
	"github.com/flowrun/flowrun/engine/runner"
	"github.com/flowrun/flowrun/internal/document"
	"github.com/flowrun/flowrun/state"
)

// Flow is a file of the folder, or one of that file's Instances, with the version of it that is in use.
type Flow struct {
	// ID is File, which is the id of the file, or else File@Instance.
	ID, File, Instance string
	source             *flowFile
	scheduler          *Scheduler
	// runLock is held for a run, and to change the version in use. It is a channel so that a wait can be cancelled.
	runLock     chan struct{}
	exists      context.Context // ends when the flow is removed
	markRemoved func()
	// swapLock is held while one version has closed, or is closing, and the next is not yet in use.
	swapLock sync.Mutex

	fingerprint fingerprint // guarded by the scheduler's folderLock

	mu             sync.Mutex
	name, revision string
	problems       []document.Problem
	retryAt        time.Time // zero unless the file could not be loaded or started
	current, next  *version
	changing       bool // a version has left next, and is not yet current
	paused         bool
	offered        *version // the last one that has become next
	saved          lastSave // until RunSaved has been told
	stopTimers     context.CancelFunc
	live
}

// version is a loaded flow.
type version struct {
	flow       *runner.Flow
	logic      string // a digest of the file without its comments and layout
	timetables func() []host.Timetable
	*History
}

// History is a flow's state. Its versions share it as long as they have the same Name.
type History struct {
	*state.Store
	Index *state.Index
	lazy  *state.LazyStore // nil on a cluster
}

func (f *Flow) inUse() *version {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.current
}

// History returns the state of the version in use. A flow that cannot start still has its past, without an Index.
func (f *Flow) History() *History {
	if v := f.inUse(); v != nil {
		return v.History
	}
	f.mu.Lock()
	name, s := f.name, f.scheduler
	f.mu.Unlock()
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.named[name] != nil && s.named[name] != f: // the state is another flow's
		return &History{Store: state.New(state.Memory())}
	case s.options.Shared != nil:
		return &History{Store: s.options.Shared.Visit(name)}
	}
	return &History{Store: state.Visitor(s.options.DataDir, name)}
}

// change calls edit under the flow's lock, and announces a new status.
func (f *Flow) change(edit func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	edit()
	f.changed = f.scheduler.changes.Add(1)
}

func (f *Flow) retryDue() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return !f.retryAt.IsZero() && time.Now().After(f.retryAt)
}

// offer has a version used from the next run on, unless it is nil or the same as the current one. The
// caller holds folderLock.
func (f *Flow) offer(next *version, name, revision string, problems []document.Problem) {
	name = cmp.Or(name, f.ID)
	if next != nil {
		f.updatePause(fingerprint{name, next.logic})
	}
	var locked, runByParent bool
	f.change(func() {
		f.retryAt = time.Time{}
		if next == nil {
			f.retryAt = time.Now().Add(retryInterval) // the fault may lie in a flow that this one runs
		} else if f.current != nil && !f.changing && f.current.logic == next.logic {
			next = nil // moving a node must not restart the timers
		}
		f.name, f.revision, f.problems, f.next, f.offered = name, revision, problems, next, cmp.Or(next, f.offered)
		locked, runByParent = next != nil && f.tryLock(), f.run != nil
		f.changing = f.changing || locked
	})
	if locked && runByParent {
		go f.unlock() // another flow is running this one, and the folder must not wait for that
	} else if locked {
		f.unlock()
	}
}

func (f *Flow) tryLock() bool {
	select {
	case f.runLock <- struct{}{}:
		return true
	default:
		return false
	}
}

// unlock puts a version that is waiting into use, and releases the run lock.
func (f *Flow) unlock() {
	for {
		f.mu.Lock()
		next, was := f.next, f.changing
		f.next, f.changing = nil, next != nil && !f.isRemoved()
		if !f.changing {
			if was {
				f.changed = f.scheduler.changes.Add(1)
			}
			<-f.runLock
			f.mu.Unlock()
			return
		}
		f.mu.Unlock()
		if err := f.use(next); err != nil {
			f.change(func() {
				f.problems = append(f.problems[:len(f.problems):len(f.problems)], document.Problem{Message: err.Error()})
				f.retryAt = time.Now().Add(retryInterval)
			})
			if f.startError != err.Error() {
				f.scheduler.options.Log.Error("a flow cannot start", "file", fileOf(f.File), "flow", next.flow.Name(), "error", err)
			}
			f.startError = err.Error()
		}
	}
}

// use opens a version and closes the one before it. The caller holds the run lock.
func (f *Flow) use(next *version) (err error) {
	old := f.inUse()
	if old != nil && old.flow.Name() == next.flow.Name() {
		next.History = old.History
	} else if next.History, err = f.scheduler.claimName(f, next.flow.Name()); err != nil {
		return err
	}
	if f.scheduler.clustered() {
		err = next.flow.Open()
	} else {
		err = next.flow.OpenWith(next.lazy)
	}
	if err != nil {
		f.scheduler.release(next, old)
		return err
	}
	// The old one closes first, which waits for a run that another flow has started on its state.
	f.swapLock.Lock()
	defer f.swapLock.Unlock()
	f.scheduler.release(old, next)
	f.change(func() {
		f.current = next
		if old == nil || old.History != next.History {
			f.lastRun = nil
		}
		f.restartTimers()
	})
	return nil
}

// claimName opens the state of a Name for f, unless another file has that Name.
func (s *Scheduler) claimName(f *Flow, name string) (*History, error) {
	who, taken := s.otherOwner(f, name)
	s.mu.Lock()
	if other := s.named[name]; other != nil {
		who, taken = owner{other.ID, other.File}, true
	} else if !taken {
		s.named[name] = f
	}
	s.mu.Unlock()
	if taken {
		return nil, fmt.Errorf("the flow in %s also has the Name %q, so they would share their state; give each its own", fileOf(who.File)+strings.TrimPrefix(who.ID, who.File), name)
	}
	s.owners.set(name, owner{f.ID, f.File})
	h, err := s.history(f, name)
	if err != nil {
		s.releaseName(name)
	}
	return h, err
}

func (s *Scheduler) history(f *Flow, name string) (*History, error) {
	if s.clustered() {
		return s.sharedHistory(f, name)
	}
	lazy, err := s.pool.Own(s.options.DataDir, name)
	if err != nil {
		return nil, err
	}
	return &History{state.New(lazy), state.OpenIndex(s.options.DataDir, name), lazy}, nil
}

func (s *Scheduler) releaseName(name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.named, name)
}

// release closes a version, and its state unless the one that stays has it too. Either may be nil.
func (s *Scheduler) release(v, stays *version) {
	if v == nil {
		return
	}
	err := v.flow.Close()
	if stays == nil || stays.History != v.History {
		err = errors.Join(err, v.Store.Close())
		s.releaseName(v.flow.Name())
	}
	if err != nil {
		s.options.Log.Error("a flow did not close cleanly", "flow", v.flow.Name(), "error", err)
	}
}

func (f *Flow) isRemoved() bool { return f.exists.Err() != nil }

// shutDown ends the flow for good, once the current file has committed.
func (f *Flow) shutDown() {
	f.change(func() {
		f.markRemoved()
		f.restartTimers()
	})
	_ = f.stopLocally(false) // closing waits for another flow's run
	f.runLock <- struct{}{}
	if !f.scheduler.closing() {
		f.inUse().forgetMissedTimes() // if its file comes back, it is a new flow
	}
	f.scheduler.release(f.inUse(), nil)
}
