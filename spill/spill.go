// Package spill keeps content in memory while it is small, and beyond that in a temporary file.
package spill

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"

	"github.com/flowrun/flowrun/pins"
)

// Files creates temporary files. Whoever calls it closes and removes the file.
type Files func() (*os.File, error)

// SystemFiles uses the system's temporary folder. A flow has a private folder instead.
func SystemFiles() (*os.File, error) { return os.CreateTemp("", "flowrun-") }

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

// Open opens a stream for reading at any offset. It copies the content only if it has to.
func Open(ctx context.Context, stream *pins.FileStream, temp Files) (*File, error) {
	content, err := stream.Open(ctx)
	if err != nil {
		return nil, err
	}
	if at, ok := content.(io.ReaderAt); ok {
		if size := sizeOf(content, stream.Size); size > 0 {
			return &File{io.NewSectionReader(at, 0, size), content.Close}, nil
		}
	}
	copied := NewBuffer(ctx, temp)
	_, err = io.Copy(copied, content)
	if err = errors.Join(err, content.Close()); err != nil {
		copied.Discard()
		return nil, err
	}
	return copied.File(), nil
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
