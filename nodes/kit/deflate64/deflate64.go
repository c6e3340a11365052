// Package deflate64 decompresses method 9 of the zip format, which Windows Explorer picks for large
// files. It is Deflate (RFC 1951) with a window of 64 KiB, two more distance codes, and 16 extra
// bits for the last length code. A reader needs about 400 KiB, whatever its input.
package deflate64

import (
	"bufio"
	"errors"
	"io"
	"math/bits"
)

const (
	windowBytes = 64 << 10
	chunkBytes  = 128 << 10 // decoded at a time
	maxCodeBits = 15
	quickBits   = 10

	endOfBlock     = 256
	lastLengthCode = 285
)

// ErrCorrupt is returned for data that breaks the format's rules.
var ErrCorrupt = errors.New("its Deflate64 data is corrupt")

type reader struct {
	from  *bufio.Reader
	bits  uint64
	count uint // of bits
	err   error

	out    []byte // the window, and then what has not been read
	unread int

	inBlock, last      bool
	stored             int // the bytes left of a stored block
	literals, distance code
}

// NewReader returns the decompressed form of a stream.
func NewReader(from io.Reader) io.ReadCloser {
	return io.NopCloser(&reader{from: bufio.NewReader(from)})
}

func (r *reader) Read(p []byte) (int, error) {
	if r.unread == len(r.out) && r.err == nil {
		r.out = append(r.out[:0], r.out[max(len(r.out)-windowBytes, 0):]...)
		r.unread = len(r.out)
		r.decode()
	}
	if r.unread == len(r.out) {
		return 0, r.err
	}
	n := copy(p, r.out[r.unread:])
	r.unread += n
	return n, nil
}

func (r *reader) decode() {
	for r.err == nil && len(r.out)-r.unread < chunkBytes {
		switch {
		case r.stored > 0:
			r.out = append(r.out, byte(r.take(8)))
			r.stored--
		case r.inBlock:
			r.decodeSymbol()
		case r.last:
			r.err = io.EOF
		default:
			r.startBlock()
		}
	}
}

func (r *reader) fail(err error) {
	if r.err == nil {
		r.err = err
	}
}

// fill loads 16 bits or more, unless the input ends.
func (r *reader) fill() {
	for r.count < 16 {
		c, err := r.from.ReadByte()
		if err != nil {
			if !errors.Is(err, io.EOF) {
				r.fail(err)
			}
			return
		}
		r.bits, r.count = r.bits|uint64(c)<<r.count, r.count+8
	}
}

// take reads up to 16 bits.
func (r *reader) take(count uint) int {
	if r.count < count {
		r.fill()
	}
	if r.count < count {
		r.fail(io.ErrUnexpectedEOF)
		return 0
	}
	value := int(r.bits & (1<<count - 1))
	r.bits, r.count = r.bits>>count, r.count-count
	return value
}

func (r *reader) startBlock() {
	const stored, fixed, dynamic = 0, 1, 2
	r.last = r.take(1) == 1
	switch r.take(2) {
	case stored:
		r.take(r.count % 8)
		r.stored = r.take(16)
		if r.take(16) != r.stored^0xFFFF {
			r.fail(ErrCorrupt)
		}
	case fixed:
		var lengths [288 + 32]uint8
		start := 0
		for _, run := range [][2]int{{144, 8}, {256, 9}, {280, 7}, {288, 8}, {320, 5}} {
			for ; start < run[0]; start++ {
				lengths[start] = uint8(run[1])
			}
		}
		r.setCodes(lengths[:288], lengths[288:])
	case dynamic:
		r.readCodes()
	default:
		r.fail(ErrCorrupt)
	}
}

func (r *reader) setCodes(literals, distances []uint8) {
	r.inBlock = true
	if !r.literals.set(literals) || !r.distance.set(distances) {
		r.fail(ErrCorrupt)
	}
}

func (r *reader) readCodes() {
	literals, distances, listed := r.take(5)+257, r.take(5)+1, r.take(4)+4
	var ofLengths [19]uint8
	for _, symbol := range []int{16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15}[:listed] {
		ofLengths[symbol] = uint8(r.take(3))
	}
	if !r.literals.set(ofLengths[:]) {
		r.fail(ErrCorrupt)
	}
	var lengths []uint8
	for r.err == nil && len(lengths) < literals+distances {
		length, repeats := uint8(0), 1
		switch symbol := r.symbol(&r.literals); {
		case symbol < 16:
			length = uint8(symbol)
		case symbol == 17:
			repeats = 3 + r.take(3)
		case symbol == 18:
			repeats = 11 + r.take(7)
		case len(lengths) == 0:
			r.fail(ErrCorrupt)
		default:
			length, repeats = lengths[len(lengths)-1], 3+r.take(2)
		}
		for range repeats {
			lengths = append(lengths, length)
		}
	}
	if len(lengths) != literals+distances {
		r.fail(ErrCorrupt)
		return
	}
	r.setCodes(lengths[:literals], lengths[literals:])
}

func (r *reader) decodeSymbol() {
	var length int
	switch symbol := r.symbol(&r.literals); {
	case symbol < endOfBlock:
		r.out = append(r.out, byte(symbol))
		return
	case symbol == endOfBlock:
		r.inBlock = false
		return
	case symbol < lastLengthCode:
		length = 3 + r.extend(symbol-endOfBlock-1, 4)
	case symbol == lastLengthCode:
		length = 3 + r.take(16)
	default:
		r.fail(ErrCorrupt)
	}
	start := len(r.out) - 1 - r.extend(r.symbol(&r.distance), 2)
	if start < 0 {
		r.fail(ErrCorrupt)
	}
	for end := len(r.out) + length; r.err == nil && len(r.out) < end; { // the copy may overlap itself
		r.out = append(r.out, r.out[start:min(len(r.out), start+end-len(r.out))]...)
	}
}

// extend reads the extra bits of a length or a distance. Each group of so many codes has one more of them.
func (r *reader) extend(code, group int) int {
	if code < group {
		return code
	}
	extra := uint(code/group - 1)
	return (group+code%group)<<extra + r.take(extra)
}

// code is a canonical Huffman code.
type code struct {
	counts  [maxCodeBits + 1]int   // by length
	symbols []int                  // in the order of their codes
	quick   [1 << quickBits]uint16 // by the next bits: a short code's symbol<<4 | length
}

// set builds the code from each symbol's length, and reports whether there is such a code.
func (c *code) set(lengths []uint8) bool {
	*c = code{symbols: c.symbols[:0]}
	next := 0
	for length := 1; length <= maxCodeBits; length++ {
		next <<= 1
		for symbol, its := range lengths {
			if int(its) != length {
				continue
			}
			if next >= 1<<length {
				return false
			}
			for i := int(bits.Reverse16(uint16(next)) >> (16 - length)); length <= quickBits && i < len(c.quick); i += 1 << length {
				c.quick[i] = uint16(symbol<<4 | length)
			}
			c.symbols = append(c.symbols, symbol)
			c.counts[length]++
			next++
		}
	}
	return true
}

func (r *reader) symbol(c *code) int {
	r.fill()
	if entry := c.quick[r.bits%(1<<quickBits)]; entry != 0 {
		r.take(uint(entry & 15))
		return int(entry >> 4)
	}
	rank, before := 0, 0 // among the codes of one length, and how many shorter ones there are
	for _, count := range c.counts[1:] {
		rank = rank<<1 | r.take(1)
		if rank < count {
			return c.symbols[before+rank]
		}
		rank, before = rank-count, before+count
	}
	r.fail(ErrCorrupt)
	return 0
}
