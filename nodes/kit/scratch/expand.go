package scratch

import (
	"cmp"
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
	file, err := b.Start(content, damaged).Wait()
	if err != nil {
		file.Close()
		return nil, err
	}
	return file, nil
}

// Reader reads content at the cost of the budget, and has damaged word its faults.
func (b *Budget) Reader(content io.Reader, damaged func(error) error) io.Reader {
	return &budgeted{b, content, damaged}
}

type budgeted struct {
	budget  *Budget
	content io.Reader
	damaged func(error) error
}

func (b *budgeted) Read(p []byte) (int, error) {
	n, err := b.content.Read(p[:min(int64(len(p)), b.budget.left+1)])
	b.budget.left -= int64(n)
	if err != nil && err != io.EOF { // a wrapped EOF is a cut-off file
		return n, Blame(err, b.damaged)
	}
	return n, cmp.Or(b.budget.Allows(0), err)
}

// Blame makes an error that arose in reading a [spill.File] the fault of its content, worded by damaged,
// unless it is the fault of the disk.
func Blame(err error, damaged func(error) error) error {
	if err == nil || errors.As(err, new(*fs.PathError)) {
		return err
	}
	return pins.BadFile(damaged(err))
}
