// Package scratch holds content that a node needs whole: in memory while it is small, and beyond
// that in a file in the flow's private folder.
package scratch

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/pins"
)

const inMemory = 4 << 20

// File is content that can be read at any offset, from several goroutines.
type File struct {
	*io.SectionReader
	close func() error
}

// Close releases the content.
func (f *File) Close() error { return f.close() }

// Open is a [pins.Opener] for the content. Its readers last until the File is closed.
func (f *File) Open(context.Context) (io.ReadCloser, error) {
	return &File{f.Reader(), func() error { return nil }}, nil
}

// Reader returns a reader of its own, at the first byte.
func (f *File) Reader() *io.SectionReader { return io.NewSectionReader(f.SectionReader, 0, f.Size()) }

// Stream returns the content as a stream with the given path, which is otherwise like from.
func (f *File) Stream(from *pins.FileStream, relativePath string) *pins.FileStream {
	return &pins.FileStream{Name: path.Base(relativePath), RelativePath: relativePath, Size: f.Size(),
		Modified: from.Modified, Encoding: from.Encoding, Open: f.Open}
}

// ReaderAt opens a stream for reading at any offset. It copies the content only if it has to.
func ReaderAt(c *engine.Call, stream *pins.FileStream) (*File, error) {
	content, err := stream.Open(c)
	if err != nil {
		return nil, err
	}
	if at, ok := content.(io.ReaderAt); ok {
		if size := sizeOf(content, stream.Size); size >= 0 {
			return &File{io.NewSectionReader(at, 0, size), content.Close}, nil
		}
	}
	copied := NewWriter(c)
	_, err = io.Copy(copied, content)
	if err = errors.Join(err, content.Close()); err != nil {
		copied.Discard()
		return nil, err
	}
	return copied.Finish()
}

// sizeOf trusts the content before the listing, which may be older.
func sizeOf(content io.Reader, listed int64) int64 {
	switch content := content.(type) {
	case interface{ Size() int64 }:
		return content.Size()
	case interface{ Stat() (fs.FileInfo, error) }:
		if info, err := content.Stat(); err == nil {
			return info.Size()
		}
	}
	return listed
}

// Writer gathers content. End it with Finish or Discard.
type Writer struct {
	call   *engine.Call
	memory bytes.Buffer
	file   *os.File
	buffer *bufio.Writer
	size   int64
}

// NewWriter returns an empty Writer.
func NewWriter(c *engine.Call) *Writer { return &Writer{call: c} }

// Write implements io.Writer. It fails once the run is aborted.
func (w *Writer) Write(p []byte) (_ int, err error) {
	if err := w.call.Err(); err != nil {
		return 0, err
	}
	if w.size += int64(len(p)); w.size <= inMemory {
		return w.memory.Write(p)
	}
	if w.file == nil {
		if w.file, _, err = w.call.Ledger().Scratch(); err != nil {
			return 0, err
		}
		w.buffer = bufio.NewWriterSize(w.file, 256<<10)
		_, _ = w.memory.WriteTo(w.buffer) // the buffer keeps an error for the next write
		w.memory = bytes.Buffer{}
	}
	return w.buffer.Write(p)
}

// Finish returns what was written. Closing that discards it.
func (w *Writer) Finish() (*File, error) {
	var at io.ReaderAt = bytes.NewReader(w.memory.Bytes())
	if w.file != nil {
		if err := w.buffer.Flush(); err != nil {
			w.Discard()
			return nil, err
		}
		at = w.file
	}
	return &File{io.NewSectionReader(at, 0, w.size), func() error { w.Discard(); return nil }}, nil
}

// Discard drops the content. A file that cannot be removed now is cleared by the next run.
func (w *Writer) Discard() {
	if w.file != nil {
		w.file.Close()
		os.Remove(w.file.Name())
	}
}

// WithoutEnding returns a stream's path less its ending, if that is one of these, in any letter case.
func WithoutEnding(stream *pins.FileStream, endings ...string) string {
	whole, ending := cmp.Or(stream.RelativePath, stream.Name), path.Ext(stream.Name)
	if ending != stream.Name && slices.Contains(endings, strings.ToLower(ending)) {
		return strings.TrimSuffix(whole, ending)
	}
	return whole
}
