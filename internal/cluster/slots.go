package cluster

import (
	"golang.org/x/sync/semaphore"

	"github.com/flowrun/flowrun/internal/scheduler"
)

// stalledRuns keeps half of a worker's run slots from the flows whose last run stalled. A silent host
// holds a slot for minutes, and its next run is due as soon as that one has failed.
type stalledRuns struct{ slots *semaphore.Weighted }

func newStalledRuns(maxRuns int) stalledRuns {
	return stalledRuns{semaphore.NewWeighted(int64(max(maxRuns/2, 1)))}
}

// admit calls run, or fails with [scheduler.ErrBusy] if the flow has to wait for one of those slots.
func (s stalledRuns) admit(f *scheduler.Flow, run func() error) error {
	if f.Stalled() {
		if !s.slots.TryAcquire(1) {
			return scheduler.ErrBusy
		}
		defer s.slots.Release(1)
	}
	return run()
}
