package encode

import (
	"context"
	"io"

	"github.com/flowrun/flowrun/spill"
)

// Content is the bytes of one file, in a buffer that it shares with others.
type Content struct {
	buffer *spill.Buffer
	pieces []piece
	size   int64
}

type piece struct{ start, end int64 }

func (c *Content) Write(p []byte) (int, error) {
	start := c.buffer.Size()
	n, err := c.buffer.Write(p)
	if len(c.pieces) == 0 || c.pieces[len(c.pieces)-1].end != start {
		c.pieces = append(c.pieces, piece{start, start})
	}
	c.pieces[len(c.pieces)-1].end += int64(n)
	c.size += int64(n)
	return n, err
}

// Size returns how many bytes have been written.
func (c *Content) Size() int64 { return c.size }

// Reader returns a reader of what has been written.
func (c *Content) Reader() io.Reader {
	readers := make([]io.Reader, len(c.pieces))
	for i, p := range c.pieces {
		readers[i] = io.NewSectionReader(c.buffer, p.start, p.end-p.start)
	}
	return io.MultiReader(readers...)
}

// Open is a pins.Opener for the content.
func (c *Content) Open(context.Context) (io.ReadCloser, error) { return io.NopCloser(c.Reader()), nil }
