package formats

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/flowrun/flowrun/pins"
)

// The limits of all text formats, far above what real files need.
const (
	MaxRecordBytes = 16 << 20
	MaxDepth       = 1000
)

// BlockCells bounds a block whose rows are mostly nulls.
const BlockCells = 128 << 10

const blockBytes = 128 << 10

// ErrTooLong is what [Window.Next] returns for a record beyond [MaxRecordBytes].
var ErrTooLong = fmt.Errorf("the record is longer than the limit of %d MiB", MaxRecordBytes>>20)

// Window moves over a text for a parser whose cells point into the text itself.
type Window struct {
	EndLastLine bool // add a line end if the file lacks its last one
	Ended       bool // the current text reaches the end of the file

	source *text
	carry  []byte // read, but not yet used
}

// OpenWindow opens a file as [OpenText] does. If declared is not nil and the flow names no
// encoding, it tells the encoding from the file's first bytes.
func OpenWindow(ctx context.Context, file *pins.FileStream, declared func(head []byte) string) (*Window, error) {
	source, err := openText(ctx, file, declared)
	return &Window{source: source}, err
}

// IsUTF8 reports whether the file's bytes are the text itself.
func (w *Window) IsUTF8() bool { return strings.EqualFold(w.source.charset, "UTF-8") }

// Close closes the file.
func (w *Window) Close() error { return w.source.Close() }

// Next puts the text that is not yet used into b.Data, more and more until parse uses some of it.
// Parse may append to b.Data. Once Ended is set, it must make progress or fail.
func (w *Window) Next(b *Block, parse func() (used int, err error)) error {
	for size := blockBytes; ; size = min(2*size, MaxRecordBytes+blockBytes) {
		data := append(slices.Grow(b.Data[:0], size+size/2), w.carry...)
		if !w.Ended && len(data)+8 < size {
			n, err := Fill(w.source, data[len(data):size])
			data, w.Ended = data[:len(data)+n], errors.Is(err, io.EOF)
			if err != nil && !w.Ended {
				return err
			}
			if w.Ended && w.EndLastLine && len(data) > 0 && data[len(data)-1] != '\n' {
				data = append(data, '\n')
			}
		}
		b.Data = data
		used, err := parse()
		if err != nil {
			return err
		}
		w.carry = append(w.carry[:0], data[used:]...)
		b.Last = w.Ended && used == len(data)
		if used > 0 || b.Last {
			return nil
		}
		if len(data) > MaxRecordBytes || w.Ended {
			return ErrTooLong
		}
	}
}
