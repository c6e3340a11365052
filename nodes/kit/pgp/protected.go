package pgp

import (
	"bufio"
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"crypto/sha1" //nolint:gosec // the format prescribes it
	"crypto/subtle"
	"encoding/binary"
	"errors"
	"hash"
	"io"
)

// This file reads and writes the packet that nearly every message is: integrity-protected data of
// version 1 (RFC 9580, 5.13.1), under AES. The library can do that too, but its cipher mode goes byte
// by byte, which is most of the time for a large file.
//
// The packet is in CFB mode with an IV of zeros. It holds a random prefix, the content, and a trailer
// with the SHA-1 of all that comes before.
const (
	protectedTag     = 0xC0 | 18
	protectedVersion = 1
	prefixBytes      = aes.BlockSize + 2
	trailerStart     = "\xD3\x14"
	trailerBytes     = len(trailerStart) + sha1.Size

	partBits  = 16
	partBytes = 1 << partBits
)

var errIntegrity = errors.New("the integrity check failed")

// protectedReader gives a packet's content. It ends with io.EOF only if that is intact.
type protectedReader struct {
	plain *bufio.Reader
	sum   hash.Hash
	err   error
}

// newProtectedReader takes what follows the packet's version.
func newProtectedReader(encrypted io.Reader, key []byte) (*protectedReader, error) {
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, err
	}
	const room = partBytes + trailerBytes + aes.BlockSize // so that the buffer never asks for less than a block
	withIV := io.MultiReader(bytes.NewReader(make([]byte, aes.BlockSize)), encrypted)
	r := &protectedReader{plain: bufio.NewReaderSize(cfbReader{block, bufio.NewReaderSize(withIV, room)}, room), sum: sha1.New()}
	_, err = io.ReadFull(r, make([]byte, prefixBytes))
	return r, err
}

func (r *protectedReader) Read(p []byte) (int, error) {
	if r.err != nil || len(p) == 0 {
		return 0, r.err
	}
	ahead, err := r.plain.Peek(min(len(p), partBytes) + trailerBytes)
	switch {
	case err != nil && err != io.EOF: // a wrapped EOF is a cut-off file
		r.err = err
	case len(ahead) > trailerBytes:
		n := copy(p, ahead[:len(ahead)-trailerBytes])
		r.sum.Write(p[:n])
		return r.plain.Discard(n)
	case subtle.ConstantTimeCompare(ahead, trailer(r.sum)) == 1:
		r.err = io.EOF
	default:
		r.err = errIntegrity
	}
	return 0, r.err
}

// cfbReader decrypts. Unlike the standard library's mode, it lets the CPU work on several blocks at once.
// A read needs room for a block.
type cfbReader struct {
	block     cipher.Block
	encrypted *bufio.Reader // from the block before the next one on
}

func (r cfbReader) Read(p []byte) (int, error) {
	wanted := min(len(p), partBytes) / aes.BlockSize * aes.BlockSize
	ahead, err := r.encrypted.Peek(aes.BlockSize + wanted)
	n := len(ahead) - aes.BlockSize
	for i := 0; i < n; i += aes.BlockSize {
		r.block.Encrypt(p[i:], ahead[i:])
	}
	subtle.XORBytes(p, p[:n], ahead[aes.BlockSize:])
	_, _ = r.encrypted.Discard(n) // they are in the buffer
	return n, err
}

// trailer ends the sum of a packet's prefix and content.
func trailer(sum hash.Hash) []byte {
	sum.Write([]byte(trailerStart))
	return sum.Sum([]byte(trailerStart))
}

// protectedWriter writes a whole packet, in parts, since its length is not known before.
type protectedWriter struct {
	out  io.Writer
	mode cipher.Stream
	sum  hash.Hash
	part []byte // encrypted, and not yet written
}

func newProtectedWriter(out io.Writer, key []byte) (*protectedWriter, error) {
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, err
	}
	mode := cipher.NewCFBEncrypter(block, make([]byte, aes.BlockSize)) //nolint:staticcheck // the format prescribes it
	w := &protectedWriter{out, mode, sha1.New(), append(make([]byte, 0, partBytes), protectedVersion)}
	if _, err := out.Write([]byte{protectedTag}); err != nil {
		return nil, err
	}
	random := make([]byte, aes.BlockSize)
	rand.Read(random)
	_, err = w.Write(append(random, random[aes.BlockSize-2:]...))
	return w, err
}

func (w *protectedWriter) Write(p []byte) (int, error) {
	w.sum.Write(p)
	if err := w.encrypt(p); err != nil {
		return 0, err
	}
	return len(p), nil
}

func (w *protectedWriter) encrypt(p []byte) error {
	for len(p) > 0 {
		if len(w.part) == partBytes {
			if err := w.writePart([]byte{0xE0 | partBits}); err != nil { // a partial length (4.2.1.4)
				return err
			}
		}
		room := w.part[len(w.part):partBytes]
		n := min(len(room), len(p))
		w.mode.XORKeyStream(room, p[:n])
		w.part, p = w.part[:len(w.part)+n], p[n:]
	}
	return nil
}

func (w *protectedWriter) writePart(length []byte) error {
	_, err := w.out.Write(length)
	if err == nil {
		_, err = w.out.Write(w.part)
	}
	w.part = w.part[:0]
	return err
}

// Close writes the trailer and the last part, which has a length of five octets (4.2.1.3).
func (w *protectedWriter) Close() error {
	if err := w.encrypt(trailer(w.sum)); err != nil {
		return err
	}
	return w.writePart(binary.BigEndian.AppendUint32([]byte{0xFF}, uint32(len(w.part))))
}
