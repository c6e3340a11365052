package spill

import (
	"bytes"
	"slices"
	"sort"
)

// pageBytes is about how much an index reads from its buffer to find one key.
const pageBytes = 4 << 10

// smallIndexChunks is how many of its sorter's chunks an index may keep in memory.
const smallIndexChunks = 2

// Index finds values by their keys. A small one is a [Map]. A large one is sorted pages in a buffer,
// with only the first key of each in memory. End it with Discard.
type Index struct {
	small *Map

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
	if sorted.size <= smallIndexChunks*int64(sorted.chunkBytes) {
		x.small = &Map{pairs: make([]byte, 0, sorted.size)}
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
		x.small.Add(key, value)
		return nil
	}
	if size := x.buffer.Size(); len(x.pages) == 0 || size-x.pages[len(x.pages)-1].start >= pageBytes {
		x.pages = append(x.pages, page{string(key), size})
	}
	x.content = appendPair(x.content[:0], key, value)
	_, err := x.buffer.Write(x.content)
	return err
}

// Find visits each key's position in the list, with its value or, only if there is none, nil.
// The value is valid only during its visit.
func (x *Index) Find(keys *Keys, visit func(i int, value []byte) error) error {
	if x.small != nil {
		for i, value := range x.small.Find(keys) {
			if err := visit(i, value); err != nil {
				return err
			}
		}
		return nil
	}
	for i := range keys.Len() {
		value, err := x.findInPages(keys.At(i))
		if err == nil {
			err = visit(i, value)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (x *Index) findInPages(key []byte) ([]byte, error) {
	number := sort.Search(len(x.pages), func(i int) bool { return x.pages[i].firstKey > string(key) })
	if number == 0 {
		return nil, nil
	}
	if err := x.load(number); err != nil {
		return nil, err
	}
	for rest := x.content; len(rest) > 0; rest = rest[pairBytes(rest):] {
		if other, value := splitPair(rest); bytes.Equal(other, key) {
			return value, nil
		}
	}
	return nil, nil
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
