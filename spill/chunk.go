package spill

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math/bits"
	"slices"
)

// prefix is the first bytes of a key, padded with zeros. Most comparisons need no more.
type prefix struct{ high, low uint64 }

const prefixBytes = 16

func prefixOf(key []byte) prefix {
	var start [prefixBytes]byte
	copy(start[:], key)
	return prefix{binary.BigEndian.Uint64(start[:]), binary.BigEndian.Uint64(start[8:])}
}

func (p prefix) less(q prefix) bool { return p.high < q.high || p.high == q.high && p.low < q.low }

func (p prefix) byteAt(position int) byte {
	word := p.high
	if position >= 8 {
		word = p.low
	}
	return byte(word >> (56 - position&7*8))
}

// chunk is encoded pairs in memory.
type chunk struct {
	data    []byte
	entries []entry
}

// entry is a pair's place in its chunk.
type entry struct {
	prefix
	at, size uint32
}

const entryBytes = 24

func (c *chunk) size() int { return len(c.data) + entryBytes*len(c.entries) }

func (c *chunk) add(key, value []byte) {
	size := headBytes + len(key) + len(value)
	c.entries = append(withRoom(c.entries, 1), entry{prefixOf(key), uint32(len(c.data)), uint32(size)})
	c.data = appendPair(withRoom(c.data, size), key, value)
}

// appendTo appends the encoded pairs, in the order of the entries.
func (c *chunk) appendTo(out []byte) []byte {
	out = slices.Grow(out, len(c.data))
	for _, e := range c.entries {
		out = append(out, c.data[e.at:][:e.size]...)
	}
	return out
}

// leastRadixEntries is the number of entries from which counting beats comparing.
const leastRadixEntries = 48

// sort is a radix sort. It deals entries out by the first byte in which their prefixes differ, and
// sorts each pile in turn. Spare is room for as many entries.
func (c *chunk) sort(entries, spare []entry) {
	position := prefixBytes
	if len(entries) >= leastRadixEntries {
		position = firstDifference(entries)
	}
	if position == prefixBytes {
		slices.SortFunc(entries, c.compare)
		return
	}
	var next [256]int // for each pile: its size, then where its next entry goes, and so at last its end
	for i := range entries {
		next[entries[i].byteAt(position)]++
	}
	start := 0
	for pile, size := range &next {
		next[pile], start = start, start+size
	}
	for _, e := range entries {
		place := &next[e.byteAt(position)]
		spare[*place] = e
		*place++
	}
	copy(entries, spare)
	start = 0
	for _, end := range &next {
		if end-start > 1 {
			c.sort(entries[start:end], spare)
		}
		start = end
	}
}

// firstDifference returns the position of the first byte in which any prefixes differ, or prefixBytes.
func firstDifference(entries []entry) int {
	var high, low uint64
	first := entries[0].prefix
	for i := range entries {
		high, low = high|(entries[i].high^first.high), low|(entries[i].low^first.low)
	}
	if high != 0 {
		return bits.LeadingZeros64(high) / 8
	}
	return 8 + bits.LeadingZeros64(low)/8
}

func (c *chunk) compare(a, b entry) int {
	switch {
	case a.less(b.prefix):
		return -1
	case a.prefix != b.prefix:
		return 1
	}
	aKey, _ := splitPair(c.data[a.at:])
	bKey, _ := splitPair(c.data[b.at:])
	return cmp.Or(bytes.Compare(aKey, bKey), cmp.Compare(a.at, b.at))
}
