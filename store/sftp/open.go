package sftp

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/pkg/sftp"

	"github.com/flowrun/flowrun/store"
	"github.com/flowrun/flowrun/store/internal/pool"
)

// handle is an open file or folder. It counts against the limit, and keeps its lease, until the server has closed it.
type handle struct {
	*session
	driver   *driver
	lease    *pool.Lease[*session]
	file     *sftp.File
	folder   string
	inFlight int64 // the bytes that its transfer has under way on it
}

// opener opens a file or a folder on h's session, and notes it in h.
type opener func(h *handle) error

func fileOpener(name string, flags int) opener {
	return func(h *handle) (err error) {
		h.file, err = h.client.OpenFile(name, flags)
		return h.classify(err)
	}
}

// open gets a handle for a call that moves about size bytes. A server with too many files open says
// "failure" or "permission denied", as it does for a file that is at fault. So a refusal is tried again
// among ever fewer files, and is returned only if the file was refused when it was asked for alone.
func (d *driver) open(ctx context.Context, size int64, open opener) (*handle, error) {
	turn, err := d.openFiles.take(ctx, false)
	for err == nil {
		lease, leaseErr := d.lease(ctx, size)
		if leaseErr != nil {
			d.openFiles.give()
			return nil, leaseErr
		}
		h, alone := &handle{session: lease.Conn, driver: d, lease: lease}, false
		_, err = await(ctx, d.workers, func() (*handle, error) {
			err := h.open(open)
			if err != nil {
				alone = isRefusal(err) && d.openFiles.refused(turn)
				h.release()
			}
			return h, err
		}, (*handle).closeLater)
		if !isRefusal(err) || alone {
			return h, err
		}
		turn, err = d.takeAgain(ctx, err)
	}
	return nil, err
}

func (h *handle) open(open opener) error {
	d, start := h.driver, time.Now()
	if err := open(h); err != nil {
		return err
	}
	if took, shortest := int64(time.Since(start)), d.roundTrip.Load(); shortest == 0 || took < shortest {
		d.roundTrip.Store(took)
	}
	step := 3
	if h.openSSH { // it has only the system's limit
		step = 1000
	}
	// More open files than it takes to hide the distance cost only memory.
	d.openFiles.raise(step, 256+int(d.bytesPerRoundTrip()/(20<<10)))
	return nil
}

// takeAgain waits only while transfers move, since the open files may be waiting for the caller.
func (d *driver) takeAgain(ctx context.Context, refusal error) (ticket, error) {
	for {
		before := d.pieces.Load()
		bounded, cancel := context.WithTimeout(ctx, d.location.Timeout())
		turn, err := d.openFiles.take(bounded, true)
		cancel()
		if err == nil || ctx.Err() != nil {
			return turn, err
		} else if d.pieces.Load() == before {
			return turn, store.Transient(fmt.Errorf("%s while other files stayed open; ask its owner how many it allows", refusal.Error()))
		}
	}
}

func (h *handle) close() (err error) {
	defer h.release()
	if h.file != nil {
		return h.classify(h.file.Close())
	}
	_, err = h.stream.send(fxpClose, h.folder)(fxpStatus)
	return err
}

// closeLater is for a handle whose outcome is known.
func (h *handle) closeLater() { go func() { _ = h.close() }() }

func (h *handle) release() {
	h.lease.Release()
	h.driver.openFiles.give()
}

// firstOpenLimit is below the 20 that SFTPGo allows as it comes.
const firstOpenLimit = 16

// openLimit finds out how many files the server lets be open, and keeps to that. The limit grows with each
// file that opens, until a refusal halves it.
type openLimit struct {
	mu        sync.Mutex
	limit     int
	open      int // or being asked for
	admitted  int // so far
	halvings  int
	keepUntil time.Time // the limit does not grow before
	waiting   []chan ticket
}

// ticket records the state in which a call was admitted.
type ticket struct{ open, admitted, halvings int }

// take waits for room to open a file. An urgent call goes to the front.
func (l *openLimit) take(ctx context.Context, urgent bool) (ticket, error) {
	turn := make(chan ticket, 1)
	l.update(func() {
		if urgent {
			l.waiting = slices.Insert(l.waiting, 0, turn)
		} else {
			l.waiting = append(l.waiting, turn)
		}
	})
	select {
	case t := <-turn:
		return t, nil
	case <-ctx.Done():
	}
	l.update(func() {
		if i := slices.Index(l.waiting, turn); i >= 0 {
			l.waiting = slices.Delete(l.waiting, i, i+1)
		} else {
			l.open--
		}
	})
	return ticket{}, ctx.Err()
}

// takeSpare takes room for a file only if at least half of it stays free.
func (l *openLimit) takeSpare() (ok bool) {
	l.update(func() {
		ok = l.open < l.limit/2
		if ok {
			l.open, l.admitted = l.open+1, l.admitted+1
		}
	})
	return ok
}

func (l *openLimit) give() { l.update(func() { l.open-- }) }

func (l *openLimit) raise(by, ceiling int) {
	l.update(func() {
		if time.Now().After(l.keepUntil) {
			l.limit = min(l.limit+by, ceiling)
		}
	})
}

// refused notes a refusal, and reports whether no other file was open or asked for meanwhile.
func (l *openLimit) refused(t ticket) (alone bool) {
	l.update(func() {
		alone = t.open == 1 && t.admitted == l.admitted
		if alone {
			l.keepUntil = time.Time{} // the file was at fault, not the number
		} else if t.halvings == l.halvings { // refusals of one burst count once
			l.limit, l.keepUntil = max(1, min(l.limit, l.open)/2), time.Now().Add(limitMemory)
			l.halvings++
		}
	})
	return alone
}

// update makes a change, and admits the calls that there is room for.
func (l *openLimit) update(change func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	change()
	for len(l.waiting) > 0 && l.open < l.limit {
		l.open, l.admitted = l.open+1, l.admitted+1
		l.waiting[0] <- ticket{l.open, l.admitted, l.halvings}
		l.waiting = l.waiting[1:]
	}
}
