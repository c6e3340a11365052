package sftp

import (
	"context"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/flowrun/flowrun/store"
)

// slots keeps the number of open handles within what the server has been seen to allow.
type slots struct {
	mu        sync.Mutex
	held      int
	limit     int // 0 until the server shows one
	limitedAt time.Time
	waiting   []chan int
}

func (s *slots) hasRoom() bool {
	if s.limit > 0 && time.Since(s.limitedAt) > limitMemory {
		s.limit = 0
	}
	return s.limit == 0 || s.held < s.limit
}

// take waits for a slot, and returns how many are held with it, or 0 if no other can be while it is.
func (s *slots) take(ctx context.Context) (place int, err error) {
	turn := make(chan int, 1)
	s.mu.Lock()
	s.waiting = append(s.waiting, turn)
	s.admit()
	s.mu.Unlock()
	select {
	case place = <-turn:
		return place, nil
	case <-ctx.Done():
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if i := slices.Index(s.waiting, turn); i >= 0 {
		s.waiting = slices.Delete(s.waiting, i, i+1)
		return 0, ctx.Err()
	}
	return <-turn, nil
}

// takeSpare takes a slot unless they are scarce.
func (s *slots) takeSpare() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.hasRoom() || s.limit > 0 {
		return false
	}
	s.held++
	return true
}

func (s *slots) admit() {
	for len(s.waiting) > 0 && s.hasRoom() {
		s.held++
		if s.limit == 1 {
			s.waiting[0] <- 0
		} else {
			s.waiting[0] <- s.held
		}
		s.waiting = s.waiting[1:]
	}
}

func (s *slots) give() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.held--
	s.admit()
}

// restrict lowers the limit, or with 0 lifts it.
func (s *slots) restrict(limit int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.limit == 0 || limit < s.limit {
		s.limit, s.limitedAt = limit, time.Now()
	}
	s.admit()
}

// handle is an open file or folder. It holds a slot and a lease until the server has closed it.
type handle struct {
	*session
	driver *driver
	id     string
}

// open sends an OPEN or an OPENDIR. A server with too many handles open fails it like any other, so
// such a failure is tried again among ever fewer, and is the file's own fault only if it happens alone.
func (d *driver) open(ctx context.Context, request func(*session) answer) (*handle, error) {
	var refusal error
	for company := math.MaxInt; ; {
		place, err := d.takeSlot(ctx, refusal)
		if err != nil {
			return nil, err
		}
		s, err := d.pool.acquire(ctx)
		if err != nil {
			d.slots.give()
			return nil, err
		}
		h := &handle{session: s, driver: d}
		err = h.await(ctx, request(s), func(err error) {
			if company = max(1, min(place-1, company/2)); unexplained(err) {
				if place == 0 {
					company = 0
				}
				d.slots.restrict(company)
			}
		})
		if err == nil {
			return h, nil
		}
		if refusal = err; !unexplained(err) || place == 0 {
			return nil, err
		}
	}
}

// takeSlot bounds the wait after a refusal, since the open handles may be the caller's own.
func (d *driver) takeSlot(ctx context.Context, refusal error) (int, error) {
	if refusal == nil {
		return d.slots.take(ctx)
	}
	ctx, cancel := context.WithTimeout(ctx, d.pool.location.Timeout())
	defer cancel()
	place, err := d.slots.take(ctx)
	if err != nil {
		return 0, store.Transient(refusal)
	}
	return place, nil
}

// await takes the handle's id from the answer. If there is none, it tells failed and then frees the slot.
func (h *handle) await(ctx context.Context, a answer, failed func(error)) error {
	accept := func(r reply) error {
		return r.decode(fxpHandle, func(d *decoder) { h.id = string(d.bytes()) })
	}
	select {
	case r := <-a:
		err := accept(r)
		if err != nil {
			failed(err)
			h.free()
		}
		return err
	case <-ctx.Done():
		go func() {
			if accept(<-a) == nil {
				h.close()
			} else {
				h.free()
			}
		}()
		return ctx.Err()
	}
}

// close does not wait for the server.
func (h *handle) close() answer {
	a := make(answer, 1)
	h.send(func(r reply) {
		h.free()
		a <- r
	}, fxpClose, h.id)
	return a
}

func (h *handle) free() {
	h.driver.pool.release(h.session)
	h.driver.slots.give()
}
