package engine

import (
	"github.com/flowrun/flowrun/batch"
	"github.com/flowrun/flowrun/pins"
)

// Sink is a consumer's work in one batch. It needs no undo for single files: when a source may carry
// on after a failed file, the engine buffers each file's values until that file has succeeded.
type Sink[In pins.Value] interface {
	// Add takes the next value. The node's settings are those for that value.
	Add(In) error
	// Finish is called when the batch succeeds. It stages the work, and may emit.
	Finish() error
	// Abort is called when the batch fails, or after a Finish that did.
	Abort()
}

// Vetter is a [Consumer] node that can refuse a value for its content, such as a column that the
// output lacks, while the value is buffered and its file can still fail alone.
type Vetter[In pins.Value] interface {
	// Vet is called once for each such file, with the batch's sink, or nil if that has not begun.
	// The function that it returns sees the file's values in turn, and must leave the sink as it is.
	Vet(*Call, Sink[In]) func(In) error
}

// Consumer declares a node that gathers the values of a batch: the innermost one, or the one that
// its [BatchScope] field names. Begin is called just before the batch's first value is added.
func Consumer[N any, In pins.Value](name, doc string, begin func(*N, *Call) (Sink[In], error)) *NodeType {
	t := define[N](name, doc, inletOf[In](pins.Input), func(impl any, n *node) handler {
		c := &consumer[In]{node: n, sinks: map[*batch.Batch]*participant[In]{}, buffers: map[spoolKey]*unitBuffer[In]{},
			begin: func(call *Call) (Sink[In], error) { return begin(impl.(*N), call) }}
		return c.receive
	})
	t.consumer = true
	return t
}

type consumer[In pins.Value] struct {
	*node
	begin   func(*Call) (Sink[In], error)
	sinks   map[*batch.Batch]*participant[In]
	buffers map[spoolKey]*unitBuffer[In]
}

type spoolKey struct{ unit, target *batch.Batch }

// unitBuffer is the values of one tolerant unit.
type unitBuffer[In pins.Value] struct {
	spool
	vet func(In) error // nil unless the node is a Vetter
}

func (c *consumer[In]) receive(call *Call, in pins.Value) error {
	target := call.run.ledger.Innermost()
	// A scope's node has returned only if it opened no batch, and the one that it was in is now ending.
	if c.scope != nil && c.scope.batch != nil {
		target = c.scope.batch
	} else if c.boundToRun {
		target = call.run.ledger.Outermost()
	}
	return c.deliver(target, in.(In))
}

func (c *consumer[In]) deliver(target *batch.Batch, in In) error {
	if err := c.evaluateSettings(in); err != nil {
		return err
	}
	if unit := c.call.run.ledger.Feed(target); unit != nil {
		return c.buffer(spoolKey{unit, target}, in)
	}
	p, err := c.join(target)
	if err == nil {
		p.mixed = p.mixed || p.first.stream != c.call.run.origin.stream
		err = p.sink.Add(in)
	}
	if err != nil {
		target.Fail(c.blame(err)) // the sink may hold half a value
	}
	return err
}

func (c *consumer[In]) join(target *batch.Batch) (*participant[In], error) {
	if p, ok := c.sinks[target]; ok {
		return p, nil
	}
	sink, err := c.begin(c.call)
	if err != nil {
		return nil, err
	}
	p := &participant[In]{consumer: c, target: target, sink: sink, first: c.call.run.origin}
	c.sinks[target] = p
	target.Join(c.rank, p)
	if c.done.wired() {
		target.After(func() error { return c.done.emit(pins.NoInputData{}) })
	}
	return p, nil
}

// buffer spools a value until the tolerant unit around it has succeeded.
func (c *consumer[In]) buffer(key spoolKey, in In) error {
	r := c.call.run
	buffered, ok := c.buffers[key]
	if !ok {
		buffered = &unitBuffer[In]{spool: newSpool(r)}
		if vetter, ok := c.impl.(Vetter[In]); ok {
			var sink Sink[In]
			if p := c.sinks[key.target]; p != nil {
				sink = p.sink
			}
			buffered.vet = vetter.Vet(c.call, sink)
		}
		c.buffers[key] = buffered
		release := func() {
			if c.buffers[key] == buffered {
				delete(c.buffers, key)
			}
			buffered.close()
		}
		r.ledger.Undo(release)
		key.unit.OnSuccess(func() error {
			defer release()
			c.arrived = arrival{}
			err := buffered.replay(func(value pins.Value) error {
				if block, ok := value.(*pins.Records); ok {
					c.arrived.add(r.origin, block) // for BadRow
				}
				return c.blame(batch.Protect(func() error { return c.deliver(key.target, value.(In)) }))
			})
			if err != nil {
				key.target.Fail(err) // the unit has ended, so it can no longer fail alone
			}
			return err
		})
	}
	if buffered.vet != nil {
		if err := buffered.vet(in); err != nil {
			return err
		}
	}
	return buffered.add(in)
}

// participant is a sink as its batch sees it.
type participant[In pins.Value] struct {
	consumer *consumer[In]
	target   *batch.Batch
	sink     Sink[In]
	first    origin // of the first value
	mixed    bool   // the values came from several streams
}

func (p *participant[In]) Finish() error {
	c, r := p.consumer, p.consumer.call.run
	delete(c.sinks, p.target)
	// The batch outlasts the stream that was unpacked or decrypted in it. Rows that were gathered from that stream keep its name.
	if c.takesRecords && c.scope == nil && !p.mixed && p.first.file == r.origin.file {
		defer func(outer origin) { r.origin = outer }(r.origin)
		r.origin.stream, r.origin.name, r.origin.path = p.first.stream, p.first.name, p.first.path
	}
	return c.blame(batch.Protect(p.sink.Finish))
}

func (p *participant[In]) Abort() {
	delete(p.consumer.sinks, p.target)
	p.sink.Abort()
}
