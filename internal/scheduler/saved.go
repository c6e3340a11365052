package scheduler

import (
	"context"
	"slices"
	"time"

	"github.com/flowrun/flowrun/state"
)

// lastSave is what Save has last made of a flow's file.
type lastSave struct {
	revision string
	began    time.Time // before any worker could see the file
	// replaced is the version that was the newest, and still is if the save has changed no logic.
	replaced *version
}

// noteSave is called before content is written. The caller holds folderLock.
func (file *flowFile) noteSave(content []byte) {
	revision := file.scheduler.Revision(content)
	for _, f := range file.flows {
		f.mu.Lock()
		f.saved = lastSave{revision, time.Now(), f.offered}
		f.mu.Unlock()
	}
}

// RunSaved is Run for a revision that has just been saved. Timers that run on start because of that save are
// not fired a second time, and the other triggers wait for their turn.
func (f *Flow) RunSaved(ctx context.Context, revision string) (<-chan []state.Run, error) {
	f.mu.Lock()
	v, saved, paused := f.offered, f.saved, f.paused
	f.saved = lastSave{}
	f.mu.Unlock()
	if revision == "" || revision != saved.revision || v == nil || paused {
		return f.Run(ctx)
	}
	started, err := f.startedBy(ctx, saved, v)
	if err != nil {
		return nil, err
	} else if len(started) == 0 {
		return f.Run(ctx)
	}
	all, _ := v.flow.Triggers()
	rest := slices.DeleteFunc(slices.Clone(all), func(trigger string) bool { return slices.Contains(started, trigger) })
	ended := make(chan []state.Run, 1)
	if len(rest) == 0 {
		ended <- nil // on a cluster, even an empty request is refused while an earlier one is under way
		return ended, nil
	}
	if f.scheduler.remote != nil {
		if err := f.lock(ctx); err != nil {
			return nil, err
		}
		return f.runRemotely(ctx, rest)
	}
	go func() {
		var runs []state.Run
		if f.lock(f.exists) == nil {
			if f.inUse() == v {
				runs = f.fireEach(v, rest)
			}
			f.unlock()
		}
		ended <- runs
	}()
	return ended, nil
}

// startedBy returns the timers of v that run on start because of a save. A single machine starts all timers
// anew for a new version, and a cluster only those that have had no schedule.
func (f *Flow) startedBy(ctx context.Context, saved lastSave, v *version) (triggers []string, err error) {
	for _, table := range v.timetables() {
		if !table.RunOnStart {
			continue
		}
		goesOn := v == saved.replaced
		if remote := f.scheduler.remote; remote != nil {
			if goesOn, err = remote.WasScheduled(ctx, f.ID, table.Trigger, saved.began); err != nil {
				return nil, err
			}
		}
		if !goesOn {
			triggers = append(triggers, table.Trigger)
		}
	}
	return triggers, nil
}
