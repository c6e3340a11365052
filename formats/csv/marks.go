package csv

import (
	"encoding/binary"
	"math/bits"
	"slices"
)

// marks has a bit for each byte of a text, set where the scanner must look: at the delimiter, a
// quote, a backslash or a control character, and just past the end. A field without marks is plain.
type marks []uint64

// index returns the marks of text, in m's memory.
func (m marks) index(text []byte, delimiter byte) marks {
	m = slices.Grow(m[:0], len(text)/64+1)[:len(text)/64+1]
	delimiters := uint64(delimiter&0x7f) * ones
	for i := range len(m) - 1 {
		m[i] = mark64((*[64]byte)(text[i*64:]), delimiters)
	}
	if delimiter >= 0x80 { // rare, and beyond the test of eight bytes at once
		for i, c := range text[:len(text)&^63] {
			if c == delimiter {
				m[i/64] |= 1 << (i % 64)
			}
		}
	}
	tail := text[len(text)&^63:]
	last := uint64(1) << len(tail)
	for i, c := range tail {
		if c == delimiter || c == '"' || c == '\\' || c < ' ' {
			last |= 1 << i
		}
	}
	m[len(m)-1] = last
	return m
}

const (
	ones  = 0x0101010101010101
	lows  = 0x7f * ones
	highs = 0x80 * ones
)

func mark64(text *[64]byte, delimiters uint64) uint64 {
	le := binary.LittleEndian
	return ^(unmarked(le.Uint64(text[0:]), delimiters) | unmarked(le.Uint64(text[8:]), delimiters)<<8 |
		unmarked(le.Uint64(text[16:]), delimiters)<<16 | unmarked(le.Uint64(text[24:]), delimiters)<<24 |
		unmarked(le.Uint64(text[32:]), delimiters)<<32 | unmarked(le.Uint64(text[40:]), delimiters)<<40 |
		unmarked(le.Uint64(text[48:]), delimiters)<<48 | unmarked(le.Uint64(text[56:]), delimiters)<<56)
}

// unmarked tests eight bytes at once, and returns a bit for each that needs no mark. Each sum sets
// a byte's top bit unless the byte is one of those sought, and the product gathers the top bits.
func unmarked(word, delimiters uint64) uint64 {
	low := word & lows
	// Flipping bit 1 moves the quote to 0x20, next to the control characters: one test finds both.
	others := (low ^ 0x02*ones + (0x80-0x21)*ones) & (low ^ '\\'*ones + lows) & (low ^ delimiters + lows)
	return (others | word) & highs * 0x0002040810204081 >> 56
}

// next returns the position of the first mark at or after from.
func (m marks) next(from int) int {
	if word := m[from>>6] >> (from & 63); word != 0 {
		return from + bits.TrailingZeros64(word)
	}
	i := from>>6 + 1
	for m[i] == 0 {
		i++
	}
	return i<<6 + bits.TrailingZeros64(m[i])
}
