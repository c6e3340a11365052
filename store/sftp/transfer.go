package sftp

import (
	"cmp"
	"context"
	"math/bits"
	"slices"
	"sync"
	"time"

	"github.com/pkg/sftp"
)

const (
	// channelWindow is what one channel carries in a round trip: SSH's window of 2 MiB, less the 96 KiB that may
	// stay unacknowledged. A piece beyond that would take a second round trip, and hold up all behind it.
	channelWindow = 8 * largePacket
	// minSpread is the least that is worth opening a file on further channels for.
	minSpread = 2 * channelWindow
	// All of a driver's transfers together have between these two under way, as the distance demands.
	minBudget, maxBudget = 32 << 20, 64 << 20
	// ownShare is what a transfer may have in flight when others have taken all of that.
	ownShare = 8 << 10
	// topSpeed, in bytes a second, is the rate for which a large transfer gathers channels.
	topSpeed = 1 << 30
)

// transfer is one file's reads or writes in flight, over one handle or, for a large file, several.
type transfer struct {
	*driver
	handles  []*handle
	queue    []*piece // in the order of the file
	reserved int64

	tried     []*session   // nil until the transfer spreads
	joined    chan *handle // that were opened in the background
	ended     chan struct{}
	wantsMore bool
}

// piece is one read or write. N and err are set when done is closed.
type piece struct {
	handle   *handle
	data     []byte
	reserved int64
	n        int
	err      error
	done     chan struct{}
}

// buffers holds free buffers, by the power of two that is their capacity.
var buffers [20]sync.Pool

func newTransfer(h *handle) *transfer { return &transfer{driver: h.driver, handles: []*handle{h}} }

// reserve returns a piece of up to length bytes on the least busy handle. It returns nil when enough
// is in flight, which it never is with an empty queue.
func (t *transfer) reserve(length int64) *piece {
	h := slices.MinFunc(t.handles, func(a, b *handle) int { return cmp.Compare(a.inFlight, b.inFlight) })
	if h.inFlight+length > channelWindow {
		return nil
	}
	if t.inFlight.Load()+length > max(minBudget, t.bytesPerRoundTrip()) && t.reserved+length > ownShare {
		if t.reserved > 0 {
			return nil
		}
		length = ownShare
	}
	t.account(h, length)
	class := bits.Len64(uint64(length - 1))
	p, ok := buffers[class].Get().(*piece)
	if !ok {
		p = &piece{data: make([]byte, 1<<class)}
	}
	*p = piece{handle: h, data: p.data[:length], reserved: length, done: make(chan struct{})}
	return p
}

func (t *transfer) free(p *piece) {
	t.account(p.handle, -p.reserved)
	p.handle = nil
	buffers[bits.Len64(uint64(p.reserved-1))].Put(p)
}

func (t *transfer) account(h *handle, bytes int64) {
	h.inFlight += bytes
	t.reserved += bytes
	t.inFlight.Add(bytes)
}

// start has a piece read or written in the background. If inOrder, it returns only when no later request can overtake this one.
func (t *transfer) start(ctx context.Context, p *piece, move func(*sftp.File, []byte, int64) (int, error), offset int64, inOrder bool) {
	t.queue = append(t.queue, p)
	var placed <-chan struct{}
	if inOrder {
		placed = p.handle.stream.watch(position{p.handle.id, uint64(offset)})
	}
	t.workers.run(func() {
		p.n, p.err = move(p.handle.file, p.data, offset)
		close(p.done)
	})
	if inOrder {
		select {
		case <-placed:
		case <-p.done:
		case <-ctx.Done():
		}
	}
}

// next waits for the oldest piece, and takes it off the queue. While the transfer wants more channels, it returns
// nil after a moment, so that a new one need not wait a round trip for its first request.
func (t *transfer) next(ctx context.Context) (*piece, error) {
	var lookAgain <-chan time.Time
	if t.wantsMore {
		lookAgain = time.After(3 * time.Millisecond)
	}
	p := t.queue[0]
	select {
	case <-p.done:
	case <-ctx.Done():
	case <-lookAgain:
		return nil, nil
	}
	t.queue = t.queue[1:]
	t.pieces.Add(1)
	return p, ctx.Err()
}

// spread opens the file on as many more sessions as the distance and the bytes left make worthwhile.
// That happens in the background, so that the transfer never waits for it.
func (t *transfer) spread(left int64, open opener) {
	t.wantsMore = false
	if left < minSpread {
		return
	}
	if t.tried == nil {
		t.tried, t.joined, t.ended = []*session{t.handles[0].session}, make(chan *handle), make(chan struct{})
		t.large.Add(1)
	}
	for waiting := true; waiting; {
		select {
		case h := <-t.joined:
			t.handles = append(t.handles, h)
		default:
			waiting = false
		}
	}
	sharers := t.large.Load()
	sessions := t.sessionsFor(left / 4 * sharers)
	t.wantsMore = len(t.handles)*int(sharers) < sessions
	for len(t.tried)*int(sharers) < sessions && t.openFiles.takeSpare() {
		lease := t.pool.GetOther(t.tried, channelWindow)
		if lease == nil {
			t.openFiles.give()
			t.pool.Grow(sessions)
			return
		}
		t.tried = append(t.tried, lease.Conn)
		go t.join(t.newHandle(lease), open)
	}
}

func (t *transfer) join(h *handle, open opener) {
	if h.open(open) != nil {
		h.release()
		return
	}
	select {
	case t.joined <- h:
	case <-t.ended:
		_ = h.close() // it carried nothing
	}
}

// confirmOldest is next for a write.
func (t *transfer) confirmOldest(ctx context.Context) error {
	p, err := t.next(ctx)
	if err != nil || p == nil {
		return err
	}
	defer t.free(p)
	return p.handle.classify(p.err)
}

func (t *transfer) confirmAll(ctx context.Context) (err error) {
	for err == nil && len(t.queue) > 0 {
		err = t.confirmOldest(ctx)
	}
	return err
}

// end closes every handle and, if asked to wait, returns the first error of that or of the pieces in flight.
func (t *transfer) end(ctx context.Context, wait bool) (err error) {
	defer func() { t.inFlight.Add(-t.reserved) }()
	if t.tried != nil {
		t.large.Add(-1)
		close(t.ended)
	}
	closed := make(chan error, len(t.handles))
	for _, h := range t.handles {
		t.workers.run(func() { closed <- h.close() })
	}
	if !wait {
		return nil
	}
	err = t.confirmAll(ctx)
	for i := 0; err == nil && i < len(t.handles); i++ {
		select {
		case err = <-closed:
		case <-ctx.Done():
			err = ctx.Err()
		}
	}
	return err
}
