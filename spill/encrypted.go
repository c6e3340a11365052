package spill

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"encoding/binary"
	"os"
	"slices"
)

// encryptedFile is a temporary file under AES-CTR, with a key that exists only in memory. What a crash
// leaves of it can be read by nobody. Each byte is written once, so no part of the key stream is used twice.
type encryptedFile struct {
	file  *os.File
	key   cipher.Block
	size  int64
	chunk []byte
}

func newEncryptedFile(temp Files) (*encryptedFile, error) {
	secret := make([]byte, 16)
	rand.Read(secret)
	key, err := aes.NewCipher(secret)
	if err != nil {
		return nil, err
	}
	file, err := temp()
	if err != nil {
		return nil, err
	}
	return &encryptedFile{file: file, key: key}, nil
}

// keyStream returns the key stream from an offset on.
func (f *encryptedFile) keyStream(offset int64) cipher.Stream {
	var counter, skipped [aes.BlockSize]byte
	binary.BigEndian.PutUint64(counter[8:], uint64(offset/aes.BlockSize))
	stream := cipher.NewCTR(f.key, counter[:])
	stream.XORKeyStream(skipped[:], skipped[:offset%aes.BlockSize])
	return stream
}

func (f *encryptedFile) Write(p []byte) (written int, err error) {
	stream := f.keyStream(f.size)
	for plain := range slices.Chunk(p, writeBytes) {
		f.chunk = slices.Grow(f.chunk[:0], len(plain))[:len(plain)]
		stream.XORKeyStream(f.chunk, plain)
		n, err := f.file.Write(f.chunk)
		written, f.size = written+n, f.size+int64(n)
		if err != nil {
			return written, err
		}
	}
	return written, nil
}

func (f *encryptedFile) ReadAt(p []byte, offset int64) (int, error) {
	n, err := f.file.ReadAt(p, offset)
	f.keyStream(offset).XORKeyStream(p[:n], p[:n])
	return n, err
}

func (f *encryptedFile) remove() {
	f.file.Close()
	os.Remove(f.file.Name())
}
