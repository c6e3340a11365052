package spill

import (
	"bufio"
	"bytes"
	"container/heap"
	"errors"
	"io"
	"slices"
)

// cursor is a run's next pair.
type cursor struct {
	run        int
	in         *bufio.Reader
	encoded    []byte
	key, value []byte
}

// advance returns io.EOF at the end of the run.
func (c *cursor) advance() error {
	head, err := c.in.Peek(headBytes)
	if err != nil {
		return err
	}
	size := pairBytes(head)
	c.encoded = slices.Grow(c.encoded[:0], size)[:size]
	_, err = io.ReadFull(c.in, c.encoded)
	c.key, c.value = splitPair(c.encoded)
	return err
}

// cursors is a heap with the least key on top. Of equal keys, that of the earlier run is less.
type cursors []*cursor

func (h cursors) Len() int      { return len(h) }
func (h cursors) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h *cursors) Push(c any)   { *h = append(*h, c.(*cursor)) }

func (h cursors) Less(i, j int) bool {
	order := bytes.Compare(h[i].key, h[j].key)
	return order < 0 || order == 0 && h[i].run < h[j].run
}

func (h *cursors) Pop() any {
	*h = (*h)[:len(*h)-1]
	return nil
}

// merge visits the pairs of runs, none of which is empty, in order.
func merge(runs []*File, visit func(key, value []byte) error) error {
	next := &cursors{}
	readBytes := min(max(chunkBytes/len(runs), 4<<10), 128<<10)
	for i, run := range runs {
		c := &cursor{run: i, in: bufio.NewReaderSize(run.Reader(), readBytes)}
		if err := c.advance(); err != nil {
			return err
		}
		heap.Push(next, c)
	}
	for len(*next) > 0 {
		least := (*next)[0]
		if err := visit(least.key, least.value); err != nil {
			return err
		}
		switch err := least.advance(); {
		case err == nil:
			heap.Fix(next, 0)
		case errors.Is(err, io.EOF):
			heap.Pop(next)
		default:
			return err
		}
	}
	return nil
}
