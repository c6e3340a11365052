package store

import (
	"context"
	"slices"
	"sync"
	"time"
)

// maxRampWait is the longest that a call is held back, so that a slow call ahead of it costs little.
const maxRampWait = 2 * time.Second

// ramp spreads out calls that failed together. If they all began again at once they would advance in
// step, and a connection that breaks early could end them all again before any has finished. So one goes
// first, each that gets through makes room for one more, and a failure starts over.
type ramp struct {
	mu      sync.Mutex
	running int
	extra   int // calls that may run beside the first
	waiting []chan struct{}
}

func (r *ramp) run(ctx context.Context, try func() error) error {
	turn := make(chan struct{})
	r.mu.Lock()
	r.waiting = append(r.waiting, turn)
	r.admit(1 + r.extra)
	r.mu.Unlock()

	select {
	case <-turn:
	case <-time.After(maxRampWait):
		r.admitNow(turn)
	case <-ctx.Done():
		r.admitNow(turn)
	}
	r.mu.Lock()
	alone := r.running == 1
	r.mu.Unlock()
	err := try()
	r.leave(err, alone)
	return err
}

func (r *ramp) admit(limit int) {
	for ; len(r.waiting) > 0 && r.running < limit; r.running++ {
		close(r.waiting[0])
		r.waiting = r.waiting[1:]
	}
}

// admitNow counts a call as running whether or not its turn has come.
func (r *ramp) admitNow(turn chan struct{}) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if i := slices.Index(r.waiting, turn); i >= 0 {
		r.waiting = slices.Delete(r.waiting, i, i+1)
		r.running++
	}
}

func (r *ramp) leave(err error, alone bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.running--
	r.extra++
	if err != nil || r.running+len(r.waiting) == 0 {
		r.extra = 0
	}
	if err != nil && alone {
		// The server may be down. Together the rest share one login; in turn each would knock.
		r.admit(r.running + len(r.waiting))
	}
	r.admit(1 + r.extra)
}
