package ftp

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
)

// errandsPerTrip is how many errands share a round trip. More would save little, and leave other
// connections idle while the server works through them.
const errandsPerTrip = 16

// errand is an operation that as a rule needs only the control connection. The errands that wait for a
// connection at the same time get one together, and the commands that begin each step go out as one batch.
type errand struct {
	ctx   context.Context
	steps []step
	done  chan error
}

// step is a part of an errand. Run starts by asking commands, and finds the replies there already.
type step struct {
	commands func(*conn) []string
	run      func(*conn) error
}

// alone carries the errand out with round trips of its own.
func (e *errand) alone(c *conn) error {
	for _, s := range e.steps {
		if err := s.run(c); err != nil {
			return err
		}
	}
	return nil
}

// errands is a queue of them, with a runner waiting for a connection for each trip's worth.
type errands struct {
	*driver
	urgent bool // goes ahead of the transfers that wait

	mu      sync.Mutex
	queue   []*errand
	runners int
}

func (q *errands) perTrip() int {
	if q.server.lockstep.Load() || q.server.lostBatch.Load() {
		return 1
	}
	return errandsPerTrip
}

// do returns when the steps are done, or one has failed. If ctx ends, a step may still be running.
func (q *errands) do(ctx context.Context, steps ...step) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	e := &errand{ctx, steps, make(chan error, 1)}
	q.mu.Lock()
	q.queue = append(q.queue, e)
	q.hire()
	q.mu.Unlock()
	select {
	case err := <-e.done:
		if err == nil || ctx.Err() == nil {
			return err
		}
	case <-ctx.Done():
	}
	return ctx.Err()
}

// hire starts the runners that the queue lacks. The lock is held.
func (q *errands) hire() {
	for ; q.runners*q.perTrip() < len(q.queue); q.runners++ {
		go q.run()
	}
}

// next takes a trip's worth off the queue, and calls abandon once nobody waits for any of it.
func (q *errands) next(abandon func()) (trip []*errand, release func()) {
	q.mu.Lock()
	defer q.mu.Unlock()
	n := min(len(q.queue), q.perTrip())
	trip, q.queue = slices.Clone(q.queue[:n]), slices.Delete(q.queue, 0, n)
	q.runners--
	q.hire()

	var gone atomic.Int32
	var stops []func() bool
	trip = slices.DeleteFunc(trip, func(e *errand) bool { return e.ctx.Err() != nil })
	size := int32(len(trip))
	for _, e := range trip {
		stops = append(stops, context.AfterFunc(e.ctx, func() {
			if gone.Add(1) == size {
				abandon()
			}
		}))
	}
	return trip, func() {
		for _, stop := range stops {
			stop()
		}
	}
}

func (q *errands) run() {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	var trip []*errand
	var release func()
	var results []error
	err := q.withConn(ctx, q.urgent, func(c *conn) (err error) {
		if release == nil {
			trip, release = q.next(cancel)
		}
		results, err = c.runTogether(trip)
		return err
	})
	if release == nil { // there is no connection to be had
		trip, release = q.next(cancel)
	} else if err != nil && len(trip) > 1 && ctx.Err() == nil {
		q.server.lostBatch.Store(true)
	}
	release()
	for i, e := range trip {
		if results == nil {
			e.done <- err
		} else {
			e.done <- results[i]
		}
	}
}

// runTogether returns each errand's result, and the fault that ended the connection, if any.
func (c *conn) runTogether(trip []*errand) (results []error, fault error) {
	results = make([]error, len(trip))
	for n := 0; ; n++ {
		var batch []string
		asked := make([][]string, len(trip))
		for i, e := range trip {
			if results[i] != nil || n >= len(e.steps) {
				continue
			}
			if results[i] = e.ctx.Err(); results[i] == nil {
				asked[i] = e.steps[n].commands(c)
				batch = append(batch, asked[i]...)
			}
		}
		if len(batch) == 0 {
			break
		}
		var replies []reply
		replies, fault = c.ask(batch...)
		for i, commands := range asked {
			if commands != nil && fault != nil {
				results[i] = fault
			} else if commands != nil {
				c.early, replies = answers{commands, replies[:len(commands)]}, replies[len(commands):]
				results[i], c.early = trip[i].steps[n].run(c), answers{}
			}
		}
	}
	for i, e := range trip { // for the reason that withConn gives
		if errors.Is(results[i], fs.ErrPermission) && !c.closed() && e.ctx.Err() == nil {
			results[i] = e.alone(c)
		}
	}
	return results, fault
}

// answers is the replies to commands that were sent before ask was called for them.
type answers struct {
	commands []string
	replies  []reply
}

// reserve keeps this driver's other renames away from a name, since two could both find it free.
func (d *driver) reserve(ctx context.Context, name string) (release func(), err error) {
	key, released := strings.ToLower(name), make(chan struct{})
	for {
		other, taken := d.reserved.LoadOrStore(key, released)
		if !taken {
			return func() {
				d.reserved.Delete(key)
				close(released)
			}, nil
		}
		select {
		case <-other.(chan struct{}):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}
