package sftp

import (
	"cmp"
	"context"
	"math/bits"
	"slices"
	"sync"

	"github.com/pkg/sftp"
	"golang.org/x/sync/errgroup"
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
	use      func(*piece) error // gets each piece that is done, in the order of the file
	queue    []*piece
	reserved int64

	reopen opener
	spares int64        // the further handles that it has asked for
	joined chan *handle // nil until the transfer spreads
	cancel context.CancelFunc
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

// newTransfer returns a context that ends with the transfer.
func (h *handle) newTransfer(ctx context.Context, reopen opener, use func(*piece) error) (context.Context, *transfer) {
	ctx, cancel := context.WithCancel(ctx)
	return ctx, &transfer{driver: h.driver, handles: []*handle{h}, use: use, reopen: reopen, cancel: cancel}
}

// reserve returns a piece of up to length bytes on the least busy handle. It returns nil when enough
// is in flight, which it never is with an empty queue.
func (t *transfer) reserve(length int64) *piece {
	h := slices.MinFunc(t.handles, func(a, b *handle) int { return cmp.Compare(a.inFlight, b.inFlight) })
	if t.inFlight.Load()+length > max(minBudget, t.bytesPerRoundTrip()) && t.reserved+length > ownShare {
		if t.reserved > 0 {
			return nil
		}
		length = ownShare
	}
	if h.inFlight+length > channelWindow {
		return nil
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
	go func() {
		p.n, p.err = move(p.handle.file, p.data, offset)
		close(p.done)
	}()
	if inOrder {
		select {
		case <-placed:
		case <-p.done:
		case <-ctx.Done():
		}
	}
}

// makeRoom waits for a further handle, or for the oldest piece, which it uses and frees.
func (t *transfer) makeRoom(ctx context.Context) (err error) {
	select {
	case <-ctx.Done():
	case h := <-t.joined:
		if slices.ContainsFunc(t.handles, func(other *handle) bool { return other.session == h.session }) {
			h.closeLater() // the server allows no more sessions
		} else {
			t.handles = append(t.handles, h)
		}
	case <-t.queue[0].done:
		p := t.queue[0]
		t.queue, err = t.queue[1:], t.use(p)
		t.account(p.handle, -p.reserved)
		p.handle = nil
		buffers[bits.Len64(uint64(p.reserved-1))].Put(p)
	}
	return cmp.Or(err, ctx.Err())
}

func (t *transfer) drain(ctx context.Context) (err error) {
	for err == nil && len(t.queue) > 0 {
		err = t.makeRoom(ctx)
	}
	return err
}

// spread opens the file as many more times as the distance and the bytes left make worthwhile. Each time counts
// as a full load, so the pool finds it a session of its own. The transfer never waits for that.
func (t *transfer) spread(ctx context.Context, left int64) {
	if left < minSpread {
		return
	}
	if t.joined == nil {
		t.joined = make(chan *handle)
		t.large.Add(1)
	}
	for sharers := t.large.Load(); (1+t.spares)*sharers < int64(t.sessionsFor(left/4*sharers)) && t.openFiles.takeSpare(); t.spares++ {
		go func() {
			if h, err := t.openOnce(ctx, minSpread, t.reopen); err == nil {
				select {
				case t.joined <- h:
				case <-ctx.Done():
					_ = h.close() // it carried nothing
				}
			}
		}()
	}
}

// end closes every handle and, if asked to wait, returns the first error of that or of the pieces in flight.
func (t *transfer) end(ctx context.Context, wait bool) (err error) {
	defer t.cancel()
	defer func() { t.inFlight.Add(-t.reserved) }()
	if t.joined != nil {
		t.large.Add(-1)
	}
	var closing errgroup.Group
	for _, h := range t.handles {
		closing.Go(h.close)
	}
	if !wait {
		return nil
	}
	if err = t.drain(ctx); err == nil {
		_, err = await(ctx, func() (any, error) { return nil, closing.Wait() }, nil)
	}
	return err
}
