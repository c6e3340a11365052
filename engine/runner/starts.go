package runner

import (
	"sync"
	"time"

	"github.com/flowrun/flowrun/state"
)

// An open store takes about 8 MiB. These bound how many are open when many timers fire together.
const (
	// IdleStores is a good Size for the Pool of a process that runs many flows.
	IdleStores   = 4
	startingRuns = 8
	// slowRun is how long a run can delay others, since it may be waiting for a host that never answers.
	slowRun = time.Second
)

// Stalled reports whether a run, which may be nil, took long to fail and got no file through, as one does
// that meets a silent host. The flow's next run is likely to do the same.
func Stalled(run *state.Run) bool {
	return run != nil && run.Status == state.Failed && run.Files+run.Called.Files == 0 && run.End.Sub(run.Start) >= slowRun
}

// StartLimiter limits how many runs start together. Flows whose last run [Stalled] have slots of their
// own, so that however many they are, they delay only each other.
type StartLimiter struct{ healthy, stalled chan struct{} }

// NewStartLimiter returns one for all the flows of a process.
func NewStartLimiter() *StartLimiter {
	return &StartLimiter{make(chan struct{}, startingRuns), make(chan struct{}, startingRuns)}
}

// Take waits for a slot for the run that follows last, unless cancel closes first. The slot is free
// again on release, or after a second.
func (l *StartLimiter) Take(cancel <-chan struct{}, last *state.Run) (release func(), ok bool) {
	slots := l.healthy
	if Stalled(last) {
		slots = l.stalled
	}
	select {
	case slots <- struct{}{}:
	case <-cancel:
		return func() {}, false
	}
	free := sync.OnceFunc(func() { <-slots })
	timer := time.AfterFunc(slowRun, free)
	return func() {
		timer.Stop()
		free()
	}, true
}
