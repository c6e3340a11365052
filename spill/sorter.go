package spill

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"
	"sync"
)

// chunkBytes is how much a sorter orders in memory at once. It holds two such chunks.
const chunkBytes = 16 << 20

// Sorter orders pairs of a key and a value by the keys' bytes. Pairs with equal keys keep their order.
// Its memory does not grow with their number: it writes sorted runs to a buffer, and merges those.
// End it with Discard.
type Sorter struct {
	buffer     *Buffer
	chunkBytes int
	runs       []*File

	// While one chunk fills, the one before it is sorted on another core.
	filling, full chunk
	sorting       sync.WaitGroup
}

// NewSorter returns a sorter that spills to an empty buffer, which it then owns.
func NewSorter(buffer *Buffer) *Sorter { return &Sorter{buffer: buffer, chunkBytes: chunkBytes} }

// Add copies a pair.
func (s *Sorter) Add(key, value []byte) error {
	s.filling.add(key, value)
	if len(s.filling.data)+entryBytes*len(s.filling.entries) < s.chunkBytes {
		return nil
	}
	return s.swap()
}

// Spills reports whether the pairs have outgrown one chunk.
func (s *Sorter) Spills() bool { return len(s.runs) > 0 || len(s.full.entries) > 0 }

func (s *Sorter) swap() error {
	if err := s.writeFull(); err != nil {
		return err
	}
	s.filling, s.full = s.full, s.filling
	s.sorting.Go(s.full.sort)
	return nil
}

// writeFull makes a run of the full chunk, once that is sorted, and empties it.
func (s *Sorter) writeFull() error {
	s.sorting.Wait()
	if len(s.full.entries) == 0 {
		return nil
	}
	start, gathered := s.buffer.Size(), make([]byte, 0, 2*writeBytes)
	for i, e := range s.full.entries {
		gathered = append(gathered, s.full.encoded(e)...)
		if len(gathered) > writeBytes || i == len(s.full.entries)-1 {
			if _, err := s.buffer.Write(gathered); err != nil {
				return err
			}
			gathered = gathered[:0]
		}
	}
	s.runs = append(s.runs, s.buffer.Section(start))
	s.full = chunk{s.full.data[:0], s.full.entries[:0]}
	return nil
}

// Each visits the pairs in order, once all have been added. They are valid only during their visit.
func (s *Sorter) Each(visit func(key, value []byte) error) error {
	if s.Spills() {
		if err := s.swap(); err != nil {
			return err
		}
		if err := s.writeFull(); err != nil {
			return err
		}
		s.filling, s.full = chunk{}, chunk{}
		return merge(s.runs, visit)
	}
	s.filling.sort()
	for _, e := range s.filling.entries {
		if err := visit(splitPair(s.filling.encoded(e))); err != nil {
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
	s.buffer, s.runs, s.filling, s.full = nil, nil, chunk{}, chunk{}
}

// chunk is pairs in memory. Each is encoded as the lengths of its key and its value, and then those.
type chunk struct {
	data    []byte
	entries []entry
}

// entry is a pair's place in its chunk. It holds the key's start, so that most comparisons need no more.
type entry struct {
	high, low    uint64
	at, keyBytes uint32
}

const (
	entryBytes  = 24
	prefixBytes = 16
	headBytes   = 8 // of an encoded pair
)

func (c *chunk) add(key, value []byte) {
	var prefix [prefixBytes]byte
	copy(prefix[:], key)
	c.entries = append(c.entries, entry{binary.BigEndian.Uint64(prefix[:]), binary.BigEndian.Uint64(prefix[8:]), uint32(len(c.data)), uint32(len(key))})
	c.data = binary.LittleEndian.AppendUint64(c.data, uint64(len(key))|uint64(len(value))<<32)
	c.data = append(append(c.data, key...), value...)
}

func (c *chunk) encoded(e entry) []byte { return c.data[e.at:][:pairBytes(c.data[e.at:])] }

func (c *chunk) key(e entry) []byte { return c.data[e.at+headBytes:][:e.keyBytes] }

func (c *chunk) sort() {
	slices.SortFunc(c.entries, func(a, b entry) int {
		switch {
		case a.high != b.high:
			return cmp.Compare(a.high, b.high)
		case a.low != b.low:
			return cmp.Compare(a.low, b.low)
		case max(a.keyBytes, b.keyBytes) <= prefixBytes:
			return cmp.Or(cmp.Compare(a.keyBytes, b.keyBytes), cmp.Compare(a.at, b.at))
		}
		return cmp.Or(bytes.Compare(c.key(a), c.key(b)), cmp.Compare(a.at, b.at))
	})
}

// pairBytes returns the size of the encoded pair that starts with head.
func pairBytes(head []byte) int {
	return headBytes + int(binary.LittleEndian.Uint32(head)) + int(binary.LittleEndian.Uint32(head[4:]))
}

func splitPair(encoded []byte) (key, value []byte) {
	end := headBytes + binary.LittleEndian.Uint32(encoded)
	return encoded[headBytes:end], encoded[end:]
}
