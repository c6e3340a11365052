package unzip

import (
	"cmp"
	"compress/bzip2"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"slices"
	"strings"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/zip"
	"github.com/klauspost/compress/zstd"

	"github.com/flowrun/flowrun/nodes/kit/deflate64"
	"github.com/flowrun/flowrun/nodes/kit/scratch"
	"github.com/flowrun/flowrun/spill"
)

// Numbers from the zip format's APPNOTE.
const (
	encryptedFlag   = 1
	streamedFlag    = 1 << 3
	strongFlag      = 1 << 6
	deflate64Method = 9
	bzip2Method     = 12
	aesMethod       = 99
	aesTag          = 0x9901
	unicodePathTag  = 0x7075
)

func (a *archive) zip(file *spill.File) error {
	reader, err := zip.NewReader(file, file.Size())
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) {
		return scratch.Blame(err, func(error) error { return a.notAnArchive(file) })
	}
	if len(reader.File) > maxEntries {
		return a.tooManyEntries()
	}
	if hidesEntries(file, reader) {
		return a.fault("starts with entries that its directory lacks, as when one upload is added to another; have it sent again")
	}
	for _, method := range []uint16{deflate64Method, bzip2Method, zstd.ZipMethodWinZip} {
		reader.RegisterDecompressor(method, decompressorFor(method))
	}

	// The directory is judged first, so that a refusal is quick.
	names, size := make([]string, len(reader.File)), uint64(0)
	for i, entry := range reader.File {
		switch name := a.choose(nameOf(entry)); {
		case name == "" || entry.Mode().IsDir():
		case entry.Mode()&fs.ModeSymlink != 0:
			a.skipLink(name)
		default:
			names[i], size = name, size+entry.UncompressedSize64
			if err := cmp.Or(a.readable(entry, name), a.budget.Allows(max(size, entry.UncompressedSize64))); err != nil {
				return err
			}
		}
	}
	for i, entry := range reader.File {
		if names[i] == "" {
			continue
		}
		if err := a.zipEntry(file, entry, names[i]); err != nil {
			return err
		}
	}
	return nil
}

func (a *archive) zipEntry(file *spill.File, entry *zip.File, name string) (err error) {
	var content io.ReadCloser
	if isEncrypted(entry) {
		content, err = openEncrypted(file, entry, a.Password)
	} else {
		content, err = entry.Open()
		if a.Password != "" && entry.UncompressedSize64 > 0 { // zip programs leave empty entries plain
			a.call.Log().Warn("an entry was sent without a password, although Password is set", "file", a.stream.Name, "entry", name)
		}
	}
	damaged := a.damaged
	switch {
	case errors.Is(err, errWrongPassword):
		return a.fault("has another password on %s; correct Unzip's Password", name)
	case err != nil:
		return scratch.Blame(err, func(err error) error { return a.damaged(fmt.Errorf("entry %s: %w", name, err)) })
	case isEncrypted(entry) && entry.Method != aesMethod:
		damaged = func(err error) error {
			return a.fault("is damaged, or has another password, which ZipCrypto cannot always tell apart (%w); check Password, or have it sent again", err)
		}
	}
	defer content.Close()
	return a.entry(name, entry.Modified, content, damaged)
}

func isEncrypted(entry *zip.File) bool { return entry.Flags&encryptedFlag != 0 }

// methodOf returns how an entry is compressed.
func methodOf(entry *zip.File) uint16 {
	if field, ok := aesFieldOf(entry); ok && isEncrypted(entry) {
		return field.method
	}
	return entry.Method
}

// decompressorFor returns nil for a method that cannot be read.
func decompressorFor(method uint16) zip.Decompressor {
	switch method {
	case zip.Store:
		return io.NopCloser
	case zip.Deflate:
		return flate.NewReader
	case deflate64Method:
		return deflate64.NewReader
	case bzip2Method:
		return func(r io.Reader) io.ReadCloser { return io.NopCloser(bzip2.NewReader(r)) }
	case zstd.ZipMethodWinZip:
		return zstd.ZipDecompressor()
	}
	return nil
}

// hidesEntries reports whether a zip starts with an entry that is not in its directory, which the
// library passes over as it does a self-extractor's program.
func hidesEntries(file *spill.File, reader *zip.Reader) bool {
	var header [30]byte // ends in the lengths of the name and the extra field
	if _, err := file.ReadAt(header[:], 0); err != nil || string(header[:4]) != "PK\x03\x04" {
		return false
	}
	first := int64(len(header)) + int64(binary.LittleEndian.Uint16(header[26:])) + int64(binary.LittleEndian.Uint16(header[28:]))
	return !slices.ContainsFunc(reader.File, func(entry *zip.File) bool {
		offset, err := entry.DataOffset()
		return offset == first || err != nil // which shows again when the entry is opened
	})
}

func (a *archive) readable(entry *zip.File, name string) error {
	switch {
	case entry.Flags&strongFlag != 0:
		return a.fault("has PKWARE's own encryption on %s, which cannot be read; have it sent with AES, as WinZip and 7-Zip make it", name)
	case isEncrypted(entry) && a.Password == "":
		return a.fault("has a password on %s; set Password on Unzip, as in =Secrets.ZipPassword", name)
	case decompressorFor(methodOf(entry)) == nil:
		return a.fault("cannot be read, because %s is compressed with method %d; have it packed with Deflate", name, methodOf(entry))
	}
	return nil
}

// nameOf prefers the UTF-8 name that some programs add to one in a legacy encoding.
func nameOf(entry *zip.File) string {
	const head = 5 // a version, and the checksum of the name that it stands for
	field := extraField(entry, unicodePathTag)
	if len(field) > head && binary.LittleEndian.Uint32(field[1:]) == crc32.ChecksumIEEE([]byte(entry.Name)) {
		return string(field[head:])
	}
	return entry.Name
}

// extraField returns the content of an entry's extra field with this tag, or nil.
func extraField(entry *zip.File, tag uint16) []byte {
	for extra := entry.Extra; len(extra) >= 4; {
		end := min(4+int(binary.LittleEndian.Uint16(extra[2:])), len(extra))
		if binary.LittleEndian.Uint16(extra) == tag {
			return extra[4:end]
		}
		extra = extra[end:]
	}
	return nil
}

// notAnArchive says what a file is instead.
func (a *archive) notAnArchive(file *spill.File) error {
	start := startOf(file)
	switch is := func(magic string) bool { return strings.HasPrefix(start, magic) }; {
	case start == "":
		return a.fault("is empty; have it sent again")
	case is("PK\x03\x04"), is("PK\x07\x08"):
		return a.fault("is a zip that is cut off, damaged or one part of several; have it sent again, as one file")
	case is("7z\xbc\xaf"), is("Rar!"), is("\xfd7zXZ"):
		return a.fault("is a 7z, RAR or xz file, which cannot be read; have it sent as a zip")
	case is("-----BEGIN PGP"), is("\x84"), is("\x85"), is("\xc1"):
		return a.fault("seems to be encrypted with PGP; put a Decrypt before this node")
	}
	return a.fault("is not a zip, tar, gzip, zstd or bzip2 file; if it is not meant to be one, keep it from this node with the source's FileNamePattern")
}
