package pins

import (
	"context"
	"io"
	"time"
)

// Opener opens content from its first byte. It can be called again, which lets a file fan out.
// The reader of a file on this machine is also an io.ReaderAt.
type Opener func(ctx context.Context) (io.ReadCloser, error)

// CopyTo writes the whole content to w.
func (open Opener) CopyTo(ctx context.Context, w io.Writer) error {
	content, err := open(ctx)
	if err != nil {
		return err
	}
	defer content.Close()
	_, err = io.Copy(w, content)
	return err
}

// File is a value with a name and content: a *FileInfo or a *FileStream.
type File interface {
	Value
	// Stream returns the file as a stream.
	Stream() *FileStream
}

// FileInfo describes a file that a source found.
type FileInfo struct {
	FileName           string // without any folder
	FilePath           string // the full path: of the local copy if the file was downloaded
	RelativePath       string // from the source's folder, with forward slashes
	Size               int64
	CreateDateTime     time.Time // ModifiedDateTime where the store keeps no such time
	LastAccessDateTime time.Time // likewise
	ModifiedDateTime   time.Time
	Url                string //nolint:revive,staticcheck // where the file came from; flows spell it this way
	Source             string // the id of the node that found it

	Open Opener `json:"-" expr:"-"`
}

// TypeName implements Value.
func (*FileInfo) TypeName() string { return "FileInfo" }

// Stream implements File.
func (f *FileInfo) Stream() *FileStream {
	return &FileStream{Name: f.FileName, RelativePath: f.RelativePath, Size: f.Size, Modified: f.ModifiedDateTime, Open: f.Open}
}

// FileList is the files that a source took in one run, in order.
type FileList struct {
	Files []*FileInfo
}

// TypeName implements Value.
func (*FileList) TypeName() string { return "FileList" }

// FileStream is content with a name: a file, an archive's entry, or what a node made of one.
type FileStream struct {
	Name         string // without any folder
	RelativePath string // Name with its subfolder, with forward slashes
	Size         int64  // -1 when it is not known
	Modified     time.Time
	Encoding     string // the IANA name by which text decoders read it; empty means UTF-8

	Open Opener `json:"-" expr:"-"`
}

// TypeName implements Value.
func (*FileStream) TypeName() string { return "FileStream" }

// Stream implements File.
func (s *FileStream) Stream() *FileStream { return s }
