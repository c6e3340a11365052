package memory

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"hash"
	"slices"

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
	// Content is zero until the file has been read through an [Inspector].
	Content
	// Removal is what the source has done, or is going to do, to the file.
	Removal state.Removal
	// HasStep says that a step is going to act on the file, and may find it replaced.
	HasStep bool
}

// Content is what flowrun remembers of a file's bytes.
type Content struct {
	Digest string // the SHA-256, in hexadecimal
	Length int64
	Ending state.Ending
	// Extends says that the file begins with all the bytes of the earlier one, and is longer.
	// AtLineEnd says that a line end follows them.
	Extends, AtLineEnd bool
}

// Inspector works out the Content of what is written to it.
type Inspector struct {
	file    *File
	hash    hash.Hash
	written int64
	head    []byte
	tail    byte // the last one that is no padding
	content Content
}

// headSize is how much of a file's start tells text from other content.
const headSize = 512

// Inspect returns a writer for all of the file's bytes.
func (f *File) Inspect() *Inspector { return &Inspector{file: f, hash: sha256.New()} }

func (i *Inspector) Write(p []byte) (int, error) {
	i.head = append(i.head, p[:min(len(p), headSize-len(i.head))]...)
	if trimmed := bytes.TrimRight(p, "\x00\x1a"); len(trimmed) > 0 {
		i.tail = trimmed[len(trimmed)-1]
	}
	rest := p
	if earlier := i.file.Earlier; earlier != nil && earlier.Size > 0 {
		if left := earlier.Size - i.written; 0 <= left && left < int64(len(p)) {
			i.hash.Write(p[:left])
			rest = p[left:]
			i.content.Extends, i.content.AtLineEnd = i.digest() == earlier.Digest, isLineEnd(rest[0])
		}
	}
	i.hash.Write(rest)
	i.written += int64(len(p))
	return len(p), nil
}

func (i *Inspector) digest() string { return hex.EncodeToString(i.hash.Sum(nil)) }

// Finish sets the file's Content. It is called once all of it has been written.
func (i *Inspector) Finish() {
	i.content.Digest, i.content.Length = i.digest(), i.written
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
