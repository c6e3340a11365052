package excel

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"unicode/utf16"
	"unicode/utf8"
)

// The records of BIFF8 that matter here, by their names in [MS-XLS].
const (
	recFormula    = 0x0006
	recEOF        = 0x000A
	recDate1904   = 0x0022
	recFilePass   = 0x002F
	recContinue   = 0x003C
	recUncalced   = 0x005E
	recBoundSheet = 0x0085
	recMulRK      = 0x00BD
	recRString    = 0x00D6
	recXF         = 0x00E0
	recMergeCells = 0x00E5
	recSST        = 0x00FC
	recLabelSST   = 0x00FD
	recRecalcID   = 0x01C1
	recNumber     = 0x0203
	recLabel      = 0x0204
	recBoolErr    = 0x0205
	recString     = 0x0207
	recRK         = 0x027E
	recFormat     = 0x041E
	recBOF        = 0x0809
)

var errShortRecord = errors.New("a record ends early")

// records walks the records of an .xls. After an error, which it keeps, all that it reads is zero.
type records struct {
	from *bufio.Reader
	err  error
	id   int
	rest []byte // of the current record

	buffer []byte
	units  []uint16
	text   []byte
}

// next moves to the next record. The end of the stream is an error, because each part has a last record.
func (r *records) next() bool {
	read := func(size int) {
		r.buffer = slices.Grow(r.buffer[:0], size)[:size]
		if _, r.err = io.ReadFull(r.from, r.buffer); errors.Is(r.err, io.EOF) {
			r.err = io.ErrUnexpectedEOF
		}
	}
	if r.err == nil {
		read(4)
	}
	if r.err == nil {
		r.id = int(binary.LittleEndian.Uint16(r.buffer))
		read(int(binary.LittleEndian.Uint16(r.buffer[2:])))
	}
	r.rest = r.buffer
	if r.err != nil {
		r.rest = nil
	}
	return r.err == nil
}

// more makes sure that there is a byte to read, going on to a continuation record if need be.
func (r *records) more() bool {
	for len(r.rest) == 0 && r.next() {
		if r.id != recContinue {
			r.rest, r.err = nil, errShortRecord
		}
	}
	return r.err == nil
}

// exhausted reports whether the current record is used up and has no continuation.
func (r *records) exhausted() bool {
	if len(r.rest) > 0 {
		return false
	}
	head, _ := r.from.Peek(2)
	return len(head) < 2 || binary.LittleEndian.Uint16(head) != recContinue
}

// bits reads an unsigned number of so many bytes.
func (r *records) bits(size int) (value uint64) {
	for i := 0; i < size && r.more(); i++ {
		value, r.rest = value|uint64(r.rest[0])<<(8*i), r.rest[1:]
	}
	return value
}

func (r *records) int(size int) int { return int(r.bits(size)) }

func (r *records) skip(size int) {
	for size > 0 && r.more() {
		n := min(size, len(r.rest))
		size, r.rest = size-n, r.rest[n:]
	}
}

// string reads a string whose length has so many bytes. It is valid until the next call.
func (r *records) string(lengthSize int) []byte {
	const wide, phonetic, rich = 1, 4, 8
	length := r.int(lengthSize)
	if length == 0 && r.exhausted() {
		return nil
	}
	flags, trailer := r.int(1), 0
	if flags&rich != 0 {
		trailer += 4 * r.int(2)
	}
	if flags&phonetic != 0 {
		trailer += r.int(4)
	}
	for r.units = r.units[:0]; len(r.units) < length && r.err == nil; {
		if len(r.rest) == 0 { // each continuation states anew how wide the characters are
			flags = r.int(1)
			continue
		}
		r.units = append(r.units, uint16(r.bits(1+flags&wide)))
	}
	r.skip(trailer)
	r.text = r.text[:0]
	for _, c := range utf16.Decode(r.units) {
		r.text = utf8.AppendRune(r.text, c)
	}
	return r.text
}
