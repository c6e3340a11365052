package formats

import (
	"cmp"
	"context"
)

// blocksAhead, between two stages, is enough to ride out an uneven consumer, and few enough to stay in the CPU's caches.
const blocksAhead = 4

// leastAheadBytes is the size of block from which parsing ahead pays. Where the schema changes every
// few rows, handing a block to another goroutine costs more than parsing it.
const leastAheadBytes = 8 << 10

// eachBlock opens a reader and hands its blocks, in order, first to prepare and then to use. Only use is sure to
// run on the caller's goroutine: in a large file, the reader, prepare and use each work on a block of their own.
func eachBlock(ctx context.Context, open Opener, prepare, use func(*Block) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	reader, err := open(ctx)
	if err != nil {
		return err
	}
	next := parse(ctx, reader)
	for ; !next.final() && len(next.block.Data) < leastAheadBytes; next = parse(ctx, reader) {
		if err := next.then(prepare).deliver(use); err != nil {
			reader.Close()
			return err
		}
	}
	if next.final() { // a small file needs no goroutine
		if err := reader.Close(); next.err == nil {
			next.err = err
		}
		return next.then(prepare).deliver(use)
	}

	raw, queue := make(chan parsed, blocksAhead), make(chan parsed, blocksAhead)
	raw <- next
	go parseAhead(ctx, reader, raw)
	go prepareAhead(ctx, prepare, raw, queue)
	defer func() {
		cancel()
		for unused := range queue {
			blocks.Put(unused.block)
		}
	}()
	for next := range queue {
		if err := next.deliver(use); err != nil {
			return err
		}
	}
	return nil
}

// parseAhead sends blocks up to the last or an error, and closes the reader and the queue.
func parseAhead(ctx context.Context, reader Reader, queue chan<- parsed) {
	defer close(queue)
	next := parse(ctx, reader)
	for ; !next.final(); next = parse(ctx, reader) {
		queue <- next
	}
	// Some sources tell of a cut transfer only when they are closed.
	if err := reader.Close(); next.err == nil {
		next.err = err
	}
	queue <- next
}

// prepareAhead passes all blocks on, but prepares none after an error.
func prepareAhead(ctx context.Context, prepare func(*Block) error, raw <-chan parsed, queue chan<- parsed) {
	defer close(queue)
	var failed error
	for next := range raw {
		next.err = cmp.Or(failed, next.err, context.Cause(ctx))
		next = next.then(prepare)
		failed = next.err
		queue <- next
	}
}

type parsed struct {
	block *Block
	err   error
}

func parse(ctx context.Context, reader Reader) (p parsed) {
	defer Recover(&p.err)
	p.block = newBlock()
	if p.err = context.Cause(ctx); p.err == nil {
		p.err = reader.Next(p.block)
	}
	return p
}

func (p parsed) final() bool { return p.err != nil || p.block.Last }

// then applies a step to the block, unless there is an error already.
func (p parsed) then(step func(*Block) error) (result parsed) {
	defer Recover(&result.err)
	if result = p; p.err == nil {
		result.err = step(p.block)
	}
	return result
}

func (p parsed) deliver(use func(*Block) error) error {
	defer blocks.Put(p.block)
	if p.err != nil {
		return p.err
	}
	return use(p.block)
}
