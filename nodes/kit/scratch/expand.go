package scratch

import (
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/pins"
	"github.com/flowrun/flowrun/spill"
)

// Expansion is the setting that keeps a small compressed file from filling the disk.
type Expansion struct {
	MaxExpandedMiB int64 `min:"0" max:"1000000000" doc:"A file that unpacks to more than this fails. By default, the larger of 2 GiB and 200 times the file's size."`
}

// Budget is how much one file may still unpack to.
type Budget struct {
	call        *engine.Call
	name        string
	limit, left int64
}

// Budget returns the budget of a file with this name and size.
func (e Expansion) Budget(c *engine.Call, name string, size int64) *Budget {
	limit := e.MaxExpandedMiB << 20
	if limit == 0 {
		limit = max(2<<30, 200*size)
	}
	return &Budget{c, name, limit, limit}
}

// Allows returns an error unless so many bytes are left.
func (b *Budget) Allows(size uint64) error {
	if b.left < 0 || size > uint64(b.left) {
		return pins.BadFile(fmt.Errorf("%s unpacks to more than %d MiB; if that is to be expected, raise MaxExpandedMiB", b.name, b.limit>>20))
	}
	return nil
}

// Expand reads unpacked content to its end, where formats check their sums, so that no node sees
// content that is unverified. Damaged words a fault in the content.
func (b *Budget) Expand(content io.Reader, damaged func(error) error) (*spill.File, error) {
	w := NewBuffer(b.call)
	size, err := io.Copy(w, io.LimitReader(blaming{content, damaged}, b.left+1))
	b.left -= size
	if err == nil {
		err = b.Allows(0)
	}
	if err != nil {
		w.Discard()
		return nil, err
	}
	return w.File(), nil
}

type blaming struct {
	content io.Reader
	damaged func(error) error
}

func (b blaming) Read(p []byte) (int, error) {
	n, err := b.content.Read(p)
	if err != io.EOF { //nolint:errorlint // a wrapped EOF is a cut-off file
		err = Blame(err, b.damaged)
	}
	return n, err
}

// Blame makes an error that arose in reading a [spill.File] the fault of its content, worded by damaged,
// unless it is the fault of the disk.
func Blame(err error, damaged func(error) error) error {
	if err == nil || errors.As(err, new(*fs.PathError)) {
		return err
	}
	return pins.BadFile(damaged(err))
}
