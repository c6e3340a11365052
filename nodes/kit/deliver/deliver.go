// Package deliver makes a node that sends data to a service exactly once, provided that the service
// ignores a request whose key it has seen. The node needs one method; see [Node].
//
// The data is staged on disk and journalled with its keys before anything is sent, so a repeat after
// a crash has the same keys and the same bytes. A file's data is sent when all other work on the file
// has succeeded, and before the file commits. So a refusal can still fail that file alone.
//
// Data that belongs to no one file, such as a zip of a whole run, is sent as a step of its commit. A
// refusal then leaves the step pending, like any output that cannot be published.
package deliver

import (
	"context"
	"io"
	"log/slog"

	"github.com/flowrun/flowrun/batch"
	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/expr"
	"github.com/flowrun/flowrun/formats"
	"github.com/flowrun/flowrun/pins"
)

// Deliverer is the node's struct. If it is also a [fmt.Stringer], that names the receiver in the
// history, and must hold no secret.
type Deliverer interface {
	// Deliver sends one delivery, and returns nil once the receiver has it for good. It must pass the
	// Key on, since it can be called again for the same delivery. Calls come one at a time, in order.
	//
	// An error wrapped in [pins.BadFile] says that the receiver has refused the content and kept none
	// of it; that fails the file. After any other error the run fails, and the next one tries again first.
	Deliver(ctx context.Context, d *Delivery) error
}

// Delivery is one stream, or some rows. It is valid until Deliver returns.
type Delivery struct {
	// Key is a UUID, which is the same on each repeat of this delivery and on no other.
	Key string
	// Body is the stream's content, or the rows as JSON Lines unless the node is a [RowFormat].
	Body *io.SectionReader
	// Rows is the number of rows, or 0 for a stream.
	Rows int
	// Names says where the data came from, and expands the node's templates.
	Names expr.Names
	// MayBeDone is set when the receiver may have it already.
	MayBeDone bool
	Log       *slog.Logger
}

// RowFormat is a [Deliverer] that decides how rows are sent.
type RowFormat interface {
	// RowsPerDelivery is the most rows in one delivery. With 0, each table of a file is one delivery.
	RowsPerDelivery() int
	// NewEncoder returns the encoder of one delivery's body.
	NewEncoder(io.Writer) formats.Encoder
}

// Node declares a node whose struct N has the method Deliver. In decides which wires fit:
// *pins.FileStream, *pins.Records, or an interface that both implement.
//
// A repeat may come before any file is read, so the node's settings can use Params and Secrets, but
// not File or Input. An [expr.Template] setting can be expanded with [Delivery.Names].
func Node[N any, In pins.Value, P interface {
	*N
	Deliverer
}](name, doc string) *engine.NodeType {
	begin := func(n *N, c *engine.Call) (engine.Sink[In], error) {
		s, err := newStage(c, P(n))
		return sink[In]{s}, err
	}
	return engine.Consumer(name, doc, begin).AsService().
		WithSteps(func() batch.Step { return &send{} }, func() batch.Step { return &cleanUp{} })
}

type sink[In pins.Value] struct{ *stage }

func (s sink[In]) Add(value In) error { return s.add(value) }
