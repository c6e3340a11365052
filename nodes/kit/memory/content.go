package memory

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"hash"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/flowrun/flowrun/state"
	"github.com/flowrun/flowrun/store"
)

// File is a file that a source may take.
type File struct {
	// Entry is the version that is taken. Its Name is the path below the source's folder.
	store.Entry
	// Aliases are other names under which earlier runs may know it.
	Aliases []string
	// Earlier is the receipt of the file that was last taken in its place, or nil. [Receipts.Prepare] sets it.
	Earlier *state.Receipt
	// ChecksumSuffices says that no step and no DeduplicateBy needs the file's SHA-256.
	ChecksumSuffices bool
	// Content is zero until the file has been read through an [Inspector].
	Content
	// Original and LocalName are set once a download has been kept: its original's path in the data folder, and its name.
	Original, LocalName string
	// Removal is what the source has done, or is going to do, to the file.
	Removal state.Removal
	// HasStep says that a step is going to act on the file, and may find it replaced.
	HasStep bool
}

// Content is what flowrun remembers of a file's bytes.
type Content struct {
	// Digest is the SHA-256 in hexadecimal, or else the checksum. Only a large file has a checksum.
	Digest, checksum string
	Length           int64
	Ending           state.Ending
	// Extends says that the file begins with all the bytes of the earlier one, and is longer.
	// AtLineEnd says that a line end follows them.
	Extends, AtLineEnd bool
}

// Inspector works out the Content of what is written to it.
type Inspector struct {
	file          *File
	sha256, xxh64 hash.Hash // either may be nil
	written       int64
	head          []byte
	tail          byte // the last one that is no padding
	content       Content
}

const (
	// headSize is how much of a file's start tells text from other content.
	headSize = 512
	// From checksumSize on, a checksum may stand in for the SHA-256, which costs as much CPU as the download.
	checksumSize   = 8 << 20
	checksumPrefix = state.ChecksumPrefix
)

// Inspect returns a writer for all of the file's bytes.
func (f *File) Inspect() *Inspector {
	i, earlier := &Inspector{file: f}, ""
	if f.Earlier != nil {
		earlier = f.Earlier.Digest
	}
	hadChecksum := strings.HasPrefix(earlier, checksumPrefix)
	if f.Size >= checksumSize || hadChecksum {
		i.xxh64 = xxhash.New()
	}
	if i.xxh64 == nil || !f.ChecksumSuffices || earlier != "" && !hadChecksum {
		i.sha256 = sha256.New()
	}
	return i
}

// has reports whether a digest of either kind is that of the content.
func (c *Content) has(digest string) bool {
	return digest != "" && (digest == c.Digest || digest == c.checksum)
}

func (i *Inspector) Write(p []byte) (int, error) {
	i.head = append(i.head, p[:min(len(p), headSize-len(i.head))]...)
	if trimmed := bytes.TrimRight(p, "\x00\x1a"); len(trimmed) > 0 {
		i.tail = trimmed[len(trimmed)-1]
	}
	rest := p
	if earlier := i.file.Earlier; earlier != nil && earlier.Size > 0 {
		if left := earlier.Size - i.written; 0 <= left && left < int64(len(p)) {
			i.hash(p[:left])
			i.sum()
			rest = p[left:]
			i.content.Extends, i.content.AtLineEnd = i.content.has(earlier.Digest), isLineEnd(rest[0])
		}
	}
	i.hash(rest)
	i.written += int64(len(p))
	return len(p), nil
}

func (i *Inspector) hash(p []byte) {
	for _, h := range []hash.Hash{i.sha256, i.xxh64} {
		if h != nil {
			h.Write(p)
		}
	}
}

// sum sets the digests of the bytes so far.
func (i *Inspector) sum() {
	if i.xxh64 != nil {
		i.content.checksum = checksumPrefix + hex.EncodeToString(i.xxh64.Sum(nil))
		i.content.Digest = i.content.checksum
	}
	if i.sha256 != nil {
		i.content.Digest = hex.EncodeToString(i.sha256.Sum(nil))
	}
}

// Finish sets the file's Content. It is called once all of it has been written.
func (i *Inspector) Finish() {
	i.sum()
	i.content.Length = i.written
	switch {
	case i.written == 0:
	case !isText(i.head):
		i.content.Ending = state.NotText
	case isLineEnd(i.tail):
		i.content.Ending = state.EndsWithLine
	default:
		i.content.Ending = state.EndsMidLine
	}
	i.file.Content = i.content
}

func isLineEnd(b byte) bool { return b == '\n' || b == '\r' }

// isText takes the control characters below the tab for the sign of other content, except in UTF-16.
func isText(head []byte) bool {
	return bytes.HasPrefix(head, []byte{0xff, 0xfe}) || bytes.HasPrefix(head, []byte{0xfe, 0xff}) ||
		!slices.ContainsFunc(bytes.TrimRight(head, "\x00"), func(b byte) bool { return b < '\t' })
}
