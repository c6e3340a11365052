package spill

import "encoding/binary"

// headBytes is the start of an encoded pair: the lengths of its key and its value. Those two follow.
const headBytes = 8

func appendPair(out, key, value []byte) []byte {
	out = binary.LittleEndian.AppendUint64(out, uint64(len(key))|uint64(len(value))<<32)
	return append(append(out, key...), value...)
}

// pairBytes returns the size of the pair with which encoded starts. It needs only the head.
func pairBytes(encoded []byte) int {
	return headBytes + int(binary.LittleEndian.Uint32(encoded)) + int(binary.LittleEndian.Uint32(encoded[4:]))
}

// splitPair returns the pair with which encoded starts.
func splitPair(encoded []byte) (key, value []byte) {
	end := headBytes + binary.LittleEndian.Uint32(encoded)
	return encoded[headBytes:end], encoded[end:pairBytes(encoded)]
}

// withRoom makes room for so many more items. It doubles, since append grows a large slice by a
// quarter, and so copies each item four times.
func withRoom[T any](items []T, more int) []T {
	if cap(items)-len(items) >= more {
		return items
	}
	return append(make([]T, 0, max(2*cap(items), len(items)+more)), items...)
}
