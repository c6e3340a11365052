package formats

import "context"

// blocksAhead is enough to ride out an uneven consumer, and few enough to stay in the CPU's caches.
const blocksAhead = 6

// leastAheadBytes is the size of block from which parsing ahead pays. Where the schema changes every
// few rows, handing a block to another goroutine costs more than parsing it.
const leastAheadBytes = 8 << 10

// eachBlock opens a reader and hands its blocks to use, in order and on the caller's goroutine.
func eachBlock(ctx context.Context, open Opener, use func(*Block) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	reader, err := open(ctx)
	if err != nil {
		return err
	}
	next := parse(ctx, reader)
	for ; !next.final() && len(next.block.Data) < leastAheadBytes; next = parse(ctx, reader) {
		if err := next.deliver(use); err != nil {
			reader.Close()
			return err
		}
	}
	if next.final() { // a small file needs no goroutine
		if err := reader.Close(); next.err == nil {
			next.err = err
		}
		return next.deliver(use)
	}

	queue := make(chan parsed, blocksAhead)
	queue <- next
	go parseAhead(ctx, reader, queue)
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

func (p parsed) deliver(use func(*Block) error) error {
	defer blocks.Put(p.block)
	if p.err != nil {
		return p.err
	}
	return use(p.block)
}
