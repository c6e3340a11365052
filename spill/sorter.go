package spill

import (
	"bytes"
	"io"
	"slices"
	"sync"
)

// chunkBytes is how much a sorter orders in memory at once. It holds about three times as much.
const chunkBytes = 16 << 20

// Sorter orders pairs of a key and a value by the keys' bytes. Pairs with equal keys keep their order.
// Its memory does not grow with their number: it writes sorted runs to a buffer, and merges those.
// End it with Discard.
type Sorter struct {
	buffer     *Buffer
	chunkBytes int
	size       int64 // of all the encoded pairs
	runs       []io.Reader
	filling    chunk

	// While one chunk fills, another core makes a run of the one before it. It owns these meanwhile.
	sorting sync.WaitGroup
	full    chunk
	spare   []entry
	run     []byte
}

// NewSorter returns a sorter that spills to an empty buffer, which it then owns.
func NewSorter(buffer *Buffer) *Sorter { return &Sorter{buffer: buffer, chunkBytes: chunkBytes} }

// Add copies a pair.
func (s *Sorter) Add(key, value []byte) error {
	s.filling.add(key, value)
	s.size += int64(headBytes + len(key) + len(value))
	if s.filling.size() < s.chunkBytes {
		return nil
	}
	if err := s.writeRun(); err != nil {
		return err
	}
	s.filling, s.full = s.full, s.filling
	s.sorting.Go(func() { s.makeRun(&s.full) })
	return nil
}

// makeRun moves a chunk's pairs to s.run, in order.
func (s *Sorter) makeRun(c *chunk) {
	s.spare = slices.Grow(s.spare[:0], len(c.entries))[:len(c.entries)]
	c.sort(c.entries, s.spare)
	s.run = c.appendTo(s.run[:0])
	*c = chunk{c.data[:0], c.entries[:0]}
}

// writeRun waits for s.run, and moves it to the buffer.
func (s *Sorter) writeRun() error {
	s.sorting.Wait()
	if len(s.run) == 0 {
		return nil
	}
	start := s.buffer.Size()
	_, err := s.buffer.Write(s.run)
	s.runs, s.run = append(s.runs, s.buffer.Section(start)), s.run[:0]
	return err
}

// Each visits the pairs in order, once all have been added. They are valid only during their visit.
// It can be called only once.
func (s *Sorter) Each(visit func(key, value []byte) error) error {
	if err := s.writeRun(); err != nil {
		return err
	}
	s.makeRun(&s.filling)
	s.filling, s.full, s.spare = chunk{}, chunk{}, nil
	if len(s.runs) > 0 {
		return merge(append(s.runs, bytes.NewReader(s.run)), visit)
	}
	for rest := s.run; len(rest) > 0; rest = rest[pairBytes(rest):] {
		if err := visit(splitPair(rest)); err != nil {
			return err
		}
	}
	return nil
}

// Discard frees the memory and removes the temporary file. It may be called again.
func (s *Sorter) Discard() {
	s.sorting.Wait()
	if s.buffer != nil {
		s.buffer.Discard()
	}
	*s = Sorter{}
}
