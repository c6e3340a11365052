package sftp

import (
	"context"
	"math"

	"github.com/flowrun/flowrun/store"
)

// handle is an open file or folder. It holds a slot and a lease until the server has closed it.
type handle struct {
	lease
	driver *driver
	id     string
}

// open sends an OPEN or an OPENDIR. A server with too many handles open fails it like any other, so
// such a failure is tried again among ever fewer, and is the file's own fault only if it happens alone.
func (d *driver) open(ctx context.Context, size int64, request func(*session) answer) (*handle, error) {
	var refusal error
	for limit := math.MaxInt; ; {
		alone, err := d.takeSlot(ctx, refusal)
		if err != nil {
			return nil, err
		}
		l, err := d.pool.acquire(ctx, size)
		if err != nil {
			d.slots.give()
			return nil, err
		}
		h := &handle{lease: l, driver: d}
		switch refusal = h.await(ctx, request(l.session)); {
		case refusal == nil:
			return h, nil
		case !unexplained(refusal):
			return nil, refusal
		case alone:
			d.slots.setLimit(0)
			return nil, refusal
		}
		limit = max(1, min(int(d.slots.granted.Load()), limit/2))
		d.slots.setLimit(limit)
	}
}

// takeSlot bounds the wait after a refusal, since the open handles may be the caller's own.
func (d *driver) takeSlot(ctx context.Context, refusal error) (alone bool, err error) {
	if refusal == nil {
		return d.slots.take(ctx, false)
	}
	ctx, cancel := context.WithTimeout(ctx, d.pool.location.Timeout())
	defer cancel()
	if alone, err = d.slots.take(ctx, true); err != nil {
		return false, store.Transient(refusal)
	}
	return alone, nil
}

// await takes the handle's id from the answer. After an error there is nothing to close.
func (h *handle) await(ctx context.Context, a answer) error {
	select {
	case r := <-a:
		return h.accept(r)
	case <-ctx.Done():
		go func() {
			if h.accept(<-a) == nil {
				h.close()
			}
		}()
		return ctx.Err()
	}
}

func (h *handle) accept(r reply) error {
	if err := r.decode(fxpHandle, func(d *decoder) { h.id = string(d.bytes()) }); err != nil {
		h.free()
		return err
	}
	h.driver.slots.granted.Add(1)
	return nil
}

// close does not wait for the server.
func (h *handle) close() answer {
	a := make(answer, 1)
	h.send(func(r reply) {
		h.driver.slots.granted.Add(-1)
		h.free()
		a <- r
	}, fxpClose, h.id)
	return a
}

func (h *handle) free() {
	h.driver.pool.release(h.lease)
	h.driver.slots.give()
}
