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

	"github.com/klauspost/compress/zip"
	"github.com/klauspost/compress/zstd"

	"github.com/flowrun/flowrun/nodes/kit/scratch"
	"github.com/flowrun/flowrun/spill"
)

// Numbers from the zip format's APPNOTE.
const (
	encryptedFlag   = 1
	deflate64Method = 9
	bzip2Method     = 12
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
	reader.RegisterDecompressor(bzip2Method, func(r io.Reader) io.ReadCloser { return io.NopCloser(bzip2.NewReader(r)) })
	reader.RegisterDecompressor(zstd.ZipMethodWinZip, zstd.ZipDecompressor())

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
		content, err := entry.Open()
		if err != nil {
			return scratch.Blame(err, a.damaged)
		}
		err = a.entry(names[i], entry.Modified, content)
		content.Close()
		if err != nil {
			return err
		}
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
	if entry.Flags&encryptedFlag != 0 {
		return a.fault("has a password on %s, and such zips cannot be read; have it sent without one, encrypted with PGP if need be", name)
	}
	method := fmt.Sprint("method ", entry.Method)
	switch entry.Method {
	case zip.Store, zip.Deflate, bzip2Method, zstd.ZipMethodWinZip:
		return nil
	case deflate64Method:
		method = "Deflate64, which Windows Explorer picks for large files"
	}
	return a.fault("cannot be read, because %s is compressed with %s; have it packed with plain Deflate", name, method)
}

// nameOf prefers the UTF-8 name that some programs add to one in a legacy encoding.
func nameOf(entry *zip.File) string {
	const head = 5 // a version, and the checksum of the name that it stands for
	for extra := entry.Extra; len(extra) >= 4; {
		tag, end := binary.LittleEndian.Uint16(extra), min(4+int(binary.LittleEndian.Uint16(extra[2:])), len(extra))
		if field := extra[4:end]; tag == unicodePathTag && len(field) > head && binary.LittleEndian.Uint32(field[1:]) == crc32.ChecksumIEEE([]byte(entry.Name)) {
			return string(field[head:])
		}
		extra = extra[end:]
	}
	return entry.Name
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
