package unzip

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/pbkdf2"
	"crypto/sha1" //nolint:gosec // WinZip's AES format prescribes it
	"crypto/subtle"
	"encoding/binary"
	"errors"
	"hash"
	"hash/crc32"
	"io"

	"github.com/klauspost/compress/zip"
)

var (
	errWrongPassword = errors.New("the password is wrong")
	errNotAuthentic  = errors.New("its authentication code does not match")
)

// aesField is the extra field of an entry that is encrypted as WinZip specifies.
type aesField struct {
	hasChecksum bool // AE-1; AE-2 relies on the authentication code alone
	keyBytes    int
	method      uint16
}

func aesFieldOf(entry *zip.File) (_ aesField, ok bool) {
	field := extraField(entry, aesTag)
	if entry.Method != aesMethod || len(field) < 7 || field[4] < 1 || field[4] > 3 {
		return aesField{}, false
	}
	return aesField{hasChecksum: field[0] == 1, keyBytes: 8 + 8*int(field[4]), method: binary.LittleEndian.Uint16(field[5:])}, true
}

// decryptAES returns an entry's packed bytes. It authenticates all of them first, so that no
// decompressor sees any that were changed.
func decryptAES(stored *io.SectionReader, field aesField, password string) (io.Reader, error) {
	const verifierBytes, codeBytes, rounds = 2, 10, 1000
	head, code := make([]byte, field.keyBytes/2+verifierBytes), make([]byte, codeBytes)
	start, size := int64(len(head)), stored.Size()-int64(len(head)+codeBytes)
	if size < 0 {
		return nil, io.ErrUnexpectedEOF
	}
	if _, err := io.ReadFull(stored, head); err != nil {
		return nil, err
	}
	salt, verifier := head[:field.keyBytes/2], head[field.keyBytes/2:]
	keys, err := pbkdf2.Key(sha1.New, password, salt, rounds, 2*field.keyBytes+verifierBytes)
	if err != nil {
		return nil, err
	}
	if !bytes.Equal(keys[2*field.keyBytes:], verifier) {
		return nil, errWrongPassword
	}
	mac := hmac.New(sha1.New, keys[field.keyBytes:2*field.keyBytes])
	if _, err := io.CopyN(mac, stored, size); err != nil {
		return nil, err
	}
	if _, err := io.ReadFull(stored, code); err != nil {
		return nil, err
	}
	if !hmac.Equal(mac.Sum(nil)[:codeBytes], code) {
		return nil, errNotAuthentic
	}
	block, err := aes.NewCipher(keys[:field.keyBytes])
	return cipher.StreamReader{S: &littleEndianCTR{block: block}, R: io.NewSectionReader(stored, start, size)}, err
}

// littleEndianCTR is counter mode as WinZip has it. That of crypto/cipher counts in the other byte order.
type littleEndianCTR struct {
	block        cipher.Block
	counter, pad [aes.BlockSize]byte
	unused       []byte // of pad
}

func (c *littleEndianCTR) XORKeyStream(dst, src []byte) {
	for len(src) > 0 {
		if len(c.unused) == 0 {
			binary.LittleEndian.PutUint64(c.counter[:], binary.LittleEndian.Uint64(c.counter[:])+1)
			c.block.Encrypt(c.pad[:], c.counter[:])
			c.unused = c.pad[:]
		}
		n := subtle.XORBytes(dst, src, c.unused)
		dst, src, c.unused = dst[n:], src[n:], c.unused[n:]
	}
}

// decryptZipCrypto returns the packed bytes of an entry with PKWARE's traditional encryption. One
// wrong password in 256 passes its check, and then shows as a checksum that does not match.
func decryptZipCrypto(stored io.Reader, entry *zip.File, password string) (io.Reader, error) {
	keys := &zipCrypto{0x12345678, 0x23456789, 0x34567890}
	for _, c := range []byte(password) {
		keys.update(c)
	}
	plain := cipher.StreamReader{S: keys, R: stored}
	var head [12]byte
	if _, err := io.ReadFull(plain, head[:]); err != nil {
		return nil, err
	}
	// A writer that streams does not know the checksum yet, and uses the time.
	check := head[len(head)-1]
	if check != byte(entry.CRC32>>24) && (entry.Flags&streamedFlag == 0 || check != byte(entry.ModifiedTime>>8)) { //nolint:staticcheck // the stored bits are needed
		return nil, errWrongPassword
	}
	return plain, nil
}

// zipCrypto is the three keys of section 6.1 of the APPNOTE. As a cipher.Stream it only decrypts.
type zipCrypto [3]uint32

func (k *zipCrypto) update(plain byte) {
	k[0] = crc32.IEEETable[byte(k[0])^plain] ^ k[0]>>8
	k[1] = (k[1]+k[0]&0xFF)*134775813 + 1
	k[2] = crc32.IEEETable[byte(k[2])^byte(k[1]>>24)] ^ k[2]>>8
}

func (k *zipCrypto) XORKeyStream(dst, src []byte) {
	for i, c := range src {
		mixed := k[2] | 2
		dst[i] = c ^ byte(mixed*(mixed^1)>>8)
		k.update(dst[i])
	}
}

// verified holds decrypted content to the size and the checksum in the directory, as the library does for plain entries.
type verified struct {
	io.ReadCloser
	entry    *zip.File
	checksum hash.Hash32 // nil if the entry has none
	size     uint64
}

func (v *verified) Read(p []byte) (int, error) {
	n, err := v.ReadCloser.Read(p)
	v.size += uint64(n)
	if v.checksum != nil {
		v.checksum.Write(p[:n])
	}
	ended := errors.Is(err, io.EOF)
	if v.size > v.entry.UncompressedSize64 || ended && (v.size < v.entry.UncompressedSize64 || v.checksum != nil && v.checksum.Sum32() != v.entry.CRC32) {
		return n, zip.ErrChecksum
	}
	return n, err
}

// openEncrypted returns the content of an entry that has a password.
func openEncrypted(archive io.ReaderAt, entry *zip.File, password string) (io.ReadCloser, error) {
	offset, err := entry.DataOffset()
	if err != nil {
		return nil, err
	}
	stored := io.NewSectionReader(archive, offset, int64(entry.CompressedSize64))
	content := &verified{entry: entry, checksum: crc32.NewIEEE()}
	var packed io.Reader
	if field, isAES := aesFieldOf(entry); isAES {
		packed, err = decryptAES(stored, field, password)
		if !field.hasChecksum {
			content.checksum = nil
		}
	} else {
		packed, err = decryptZipCrypto(stored, entry, password)
	}
	if err != nil {
		return nil, err
	}
	unpack := decompressorFor(methodOf(entry))
	if unpack == nil {
		return nil, zip.ErrAlgorithm
	}
	content.ReadCloser = unpack(packed)
	return content, nil
}
