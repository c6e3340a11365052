package spill

import (
	"bytes"
	"encoding/binary"
	"slices"
	"sort"
)

// pageBytes is about how much an index reads from its buffer to find one key.
const pageBytes = 4 << 10

// Index finds values by their keys. A small one is a map. A large one is sorted pages in a buffer,
// with only the first key of each in memory. End it with Discard.
type Index struct {
	small map[string][]byte

	buffer  *Buffer
	pages   []page
	content []byte // of one page
	loaded  int    // which page that is, counted from 1
}

type page struct {
	firstKey string
	start    int64
}

// NewIndex takes the pairs of a sorter, and an empty buffer, which it then owns. A key that occurs
// more than once gets an empty value.
func NewIndex(sorted *Sorter, buffer *Buffer) (*Index, error) {
	x := &Index{buffer: buffer}
	if !sorted.Spills() {
		x.small = make(map[string][]byte, len(sorted.filling.entries))
	}
	var key, value []byte // the last pair, which waits to see whether its key comes again
	waiting := false
	err := sorted.Each(func(nextKey, nextValue []byte) (err error) {
		if waiting && bytes.Equal(key, nextKey) {
			value = value[:0]
			return nil
		}
		if waiting {
			err = x.put(key, value)
		}
		key, value, waiting = append(key[:0], nextKey...), append(value[:0], nextValue...), true
		return err
	})
	if err == nil && waiting {
		err = x.put(key, value)
	}
	if err != nil {
		x.Discard()
		return nil, err
	}
	return x, nil
}

func (x *Index) put(key, value []byte) error {
	if x.small != nil {
		x.small[string(key)] = bytes.Clone(value)
		return nil
	}
	if size := x.buffer.Size(); len(x.pages) == 0 || size-x.pages[len(x.pages)-1].start >= pageBytes {
		x.pages = append(x.pages, page{string(key), size})
	}
	x.content = binary.LittleEndian.AppendUint64(x.content[:0], uint64(len(key))|uint64(len(value))<<32)
	x.content = append(append(x.content, key...), value...)
	_, err := x.buffer.Write(x.content)
	return err
}

// Find returns a key's value, which is valid until the next call.
func (x *Index) Find(key []byte) (value []byte, found bool, err error) {
	if x.small != nil {
		value, found = x.small[string(key)]
		return value, found, nil
	}
	number := sort.Search(len(x.pages), func(i int) bool { return x.pages[i].firstKey > string(key) })
	if number == 0 {
		return nil, false, nil
	}
	if err := x.load(number); err != nil {
		return nil, false, err
	}
	for rest := x.content; len(rest) > 0; rest = rest[pairBytes(rest):] {
		if other, value := splitPair(rest[:pairBytes(rest)]); bytes.Equal(other, key) {
			return value, true, nil
		}
	}
	return nil, false, nil
}

func (x *Index) load(number int) error {
	if x.loaded == number {
		return nil
	}
	start, end := x.pages[number-1].start, x.buffer.Size()
	if number < len(x.pages) {
		end = x.pages[number].start
	}
	x.loaded, x.content = 0, slices.Grow(x.content[:0], int(end-start))[:end-start]
	if n, err := x.buffer.ReadAt(x.content, start); n < len(x.content) {
		return err
	}
	x.loaded = number
	return nil
}

// Discard removes the temporary file.
func (x *Index) Discard() { x.buffer.Discard() }
