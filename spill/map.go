package spill

import (
	"bytes"
	"encoding/binary"
	"hash/maphash"
	"iter"
)

// Keys is a list of keys, such as those of a block's rows. It reuses its memory.
type Keys struct {
	data []byte
	ends []int
}

// Fill replaces the list with so many keys, each of which appendKey gives.
func (k *Keys) Fill(count int, appendKey func(out []byte, i int) []byte) {
	k.data, k.ends = k.data[:0], append(k.ends[:0], 0)
	for i := range count {
		k.data = appendKey(k.data, i)
		k.ends = append(k.ends, len(k.data))
	}
}

// Len returns the number of keys.
func (k *Keys) Len() int { return max(len(k.ends)-1, 0) }

// At returns one key.
func (k *Keys) At(i int) []byte { return k.data[k.ends[i]:k.ends[i+1]] }

// Map is a hash table of up to 4 GiB of pairs in memory. The zero Map is empty.
//
// Once one of Go's maps has outgrown the CPU's cache, nearly all of a lookup is waiting for memory.
// This one looks up many keys at once, so that their waits overlap.
type Map struct {
	pairs []byte // encoded, in the order in which they came
	slots []slot // a power of two, at most half of them in use
	count int
}

// slot has a key's hash, which is never 0, and where its pair starts.
type slot struct{ hash, at uint32 }

const (
	slotBytes  = 8
	leastSlots = 16
	// lookupsAtOnce is a little more than the reads that a CPU keeps in flight.
	lookupsAtOnce = 32
)

// seed keeps a file from having keys that are made to collide.
var seed = maphash.MakeSeed()

func hashOf(key []byte) uint32 { return uint32(maphash.Bytes(seed, key)) | 1<<31 }

// Len returns the number of pairs.
func (m *Map) Len() int { return m.count }

// Size returns about how many bytes of memory the map fills.
func (m *Map) Size() int { return len(m.pairs) + slotBytes*len(m.slots) }

// Add copies a pair whose key the map does not have.
func (m *Map) Add(key, value []byte) {
	if m.count++; 2*m.count > len(m.slots) {
		old := m.slots
		m.slots = make([]slot, max(2*len(old), leastSlots))
		for _, s := range old {
			if s.hash != 0 {
				m.place(s)
			}
		}
	}
	m.place(slot{hashOf(key), uint32(len(m.pairs))})
	m.pairs = appendPair(withRoom(m.pairs, headBytes+len(key)+len(value)), key, value)
}

func (m *Map) slot(i uint32) *slot { return &m.slots[i&uint32(len(m.slots)-1)] }

func (m *Map) place(s slot) {
	i := s.hash
	for m.slot(i).hash != 0 {
		i++
	}
	*m.slot(i) = s
}

func (m *Map) find(key []byte, hash uint32) []byte {
	for i := hash; m.count > 0 && m.slot(i).hash != 0; i++ {
		if s := m.slot(i); s.hash == hash {
			if other, value := splitPair(m.pairs[s.at:]); bytes.Equal(other, key) {
				return value
			}
		}
	}
	return nil
}

// Find gives each key's position in the list, with its value or, only if there is none, nil.
// The loop may add pairs, which later keys then find.
func (m *Map) Find(keys *Keys) iter.Seq2[int, []byte] {
	return func(yield func(int, []byte) bool) {
		var hashes, starts, keyBytes [lookupsAtOnce]uint32
		for first := 0; first < keys.Len(); first += lookupsAtOnce {
			count, guessed := min(lookupsAtOnce, keys.Len()-first), m.count > 0
			for i := range count {
				hashes[i] = hashOf(keys.At(first + i))
			}
			// These two loops guess that each key is in its own slot. They wait for none of their reads.
			for i := 0; guessed && i < count; i++ {
				starts[i] = m.slot(hashes[i]).at
			}
			for i := 0; guessed && i < count; i++ {
				keyBytes[i] = binary.LittleEndian.Uint32(m.pairs[starts[i]:])
			}
			for i := range count {
				var value []byte
				if key := keys.At(first + i); guessed && bytes.Equal(m.pairs[starts[i]+headBytes:][:keyBytes[i]], key) {
					_, value = splitPair(m.pairs[starts[i]:])
				} else {
					value = m.find(key, hashes[i])
				}
				if !yield(first+i, value) {
					return
				}
			}
		}
	}
}
