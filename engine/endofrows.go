package engine

import (
	"github.com/flowrun/flowrun/batch"
	"github.com/flowrun/flowrun/pins"
)

// AtEndOfRows lets a [Processor] of rows do something after the last of them. Finish is called when
// the decoder of the current stream has succeeded or, for rows that do not come straight from a
// decoder, when their batch has. It may emit, and sees the file that is current now.
// Release is called last in any case.
func (c *Call) AtEndOfRows(finish func() error, release func()) {
	r := c.run
	end := &endOfRows{node: c.node, origin: r.origin, finish: finish, release: release}
	if reading := r.reading; reading != nil && reading.batch == r.ledger.Innermost() {
		reading.ends = append(reading.ends, end)
		return
	}
	r.ledger.Innermost().Join(c.node.rank, end)
}

// endOfRows is one call of AtEndOfRows, in the form of a batch's participant.
type endOfRows struct {
	node    *node
	origin  origin
	finish  func() error
	release func()
}

func (e *endOfRows) Finish() error {
	r := e.node.call.run
	outer := r.origin
	defer func() { r.origin = outer }()
	r.origin = e.origin
	if err := batch.Protect(e.finish); err != nil {
		return e.node.blame(err)
	}
	e.Abort()
	return nil
}

func (e *endOfRows) Abort() {
	if e.release != nil {
		e.release()
		e.release = nil
	}
}

// streamReading is a node's call on a stream, and what waits for its end.
type streamReading struct {
	batch *batch.Batch
	ends  []*endOfRows
}

// readStream hands the node a stream, and then finishes what waits for the end of its rows.
func (n *node) readStream(stream *pins.FileStream) error {
	r := n.call.run
	outer, reading := r.reading, &streamReading{batch: r.ledger.Innermost()}
	r.reading = reading
	defer func() {
		r.reading = outer
		for _, end := range reading.ends {
			end.Abort()
		}
	}()
	err := n.handle(n.call, stream)
	for i := 0; err == nil && i < len(reading.ends); i++ { // what one emits can add more
		err = reading.ends[i].Finish()
	}
	return err
}
