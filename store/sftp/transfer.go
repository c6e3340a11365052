package sftp

import (
	"context"
	"sync"
)

const (
	// channelWindow is what SSH lets one channel have under way, and so carry in one round trip.
	channelWindow = 2 << 20
	// maxInFlight bounds the memory of all of a driver's transfers together.
	maxInFlight = 32 << 20
	// ownShare is what a transfer may have in flight when others have taken all of that.
	ownShare = 8 << 10
	// topSpeed, in bytes a second, is the rate for which a large transfer gathers channels.
	topSpeed = 1 << 30
)

// transfer is one file's reads or writes in flight, over one handle or, for a large file, several.
type transfer struct {
	driver   *driver
	lanes    []*lane
	queue    []chunk // in the order of the file
	inFlight int64

	large  bool
	tried  []*session
	mu     sync.Mutex
	joined []*handle // opened in the background, and not yet lanes
	ended  bool
}

type lane struct {
	*handle
	inFlight int64
}

type chunk struct {
	lane           *lane
	offset, length int64
	answer         answer
}

func newTransfer(h *handle) *transfer {
	return &transfer{driver: h.driver, lanes: []*lane{{handle: h}}}
}

// reserve finds a lane for a request of up to length bytes. It returns nil when enough is in flight,
// which it never is with an empty queue.
func (t *transfer) reserve(length int64) (*lane, int64) {
	best := t.lanes[0]
	for _, l := range t.lanes[1:] {
		if l.inFlight < best.inFlight {
			best = l
		}
	}
	if best.inFlight >= channelWindow {
		return nil, 0
	}
	if t.driver.inFlight.Load()+length > maxInFlight && t.inFlight+length > ownShare {
		if t.inFlight > 0 {
			return nil, 0
		}
		length = ownShare
	}
	t.account(best, length)
	return best, length
}

func (t *transfer) account(l *lane, bytes int64) {
	l.inFlight += bytes
	t.inFlight += bytes
	t.driver.inFlight.Add(bytes)
}

// spread opens the file on as many more sessions as the distance and the bytes left make worthwhile.
// Open and accept run in the background, so that the transfer never waits for a lane.
func (t *transfer) spread(ctx context.Context, left int64, open func(*session) answer, accept func(*handle) bool) {
	d, first := t.driver, t.lanes[0]
	if left < 2*channelWindow {
		return
	}
	if !t.large {
		t.large, t.tried = true, []*session{first.session}
		d.large.Add(1)
	}
	t.mu.Lock()
	for _, h := range t.joined {
		t.lanes = append(t.lanes, &lane{handle: h})
	}
	t.joined = nil
	t.mu.Unlock()

	sharers := d.large.Load()
	sessions := first.conn.sessionsFor(left / 4 * sharers)
	for len(t.tried)*int(sharers) < sessions && d.slots.takeSpare() {
		l, ok := d.pool.acquireOther(t.tried, sessions)
		if !ok {
			d.slots.give()
			return
		}
		t.tried = append(t.tried, l.session)
		go func() {
			h := &handle{lease: l, driver: d}
			if h.await(ctx, open(l.session)) == nil && (!accept(h) || !t.join(h)) {
				h.close()
			}
		}()
	}
}

func (t *transfer) join(h *handle) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.ended {
		t.joined = append(t.joined, h)
	}
	return !t.ended
}

// next takes the oldest chunk off the queue. Its bytes count as in flight until they are accounted for.
func (t *transfer) next() chunk {
	c := t.queue[0]
	t.queue[0] = chunk{}
	t.queue = t.queue[1:]
	return c
}

// close closes every handle, and returns the answers for those that were used.
func (t *transfer) close() (answers []answer) {
	t.driver.inFlight.Add(-t.inFlight)
	if t.large {
		t.driver.large.Add(-1)
	}
	t.mu.Lock()
	t.ended = true
	t.mu.Unlock()
	for _, h := range t.joined {
		h.close()
	}
	for _, l := range t.lanes {
		answers = append(answers, l.close())
	}
	return answers
}
