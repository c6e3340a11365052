package output

import (
	"cmp"
	"io"
	"os"
	"slices"
	"time"

	"github.com/flowrun/flowrun/batch"
	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/nodes/kit/paths"
	"github.com/flowrun/flowrun/store"
	"github.com/flowrun/flowrun/store/local"
)

const (
	// maxInMemory is the size up to which an output for a server needs no file on this machine.
	maxInMemory = 64 << 10
	// maxOpen bounds the files that hold a descriptor or memory, however many a batch writes.
	maxOpen = 64
)

// File is an output that is being written. It does not buffer, so write it in large pieces.
type File struct {
	call     *engine.Call
	target   Target
	modified time.Time
	size     int64
	err      error

	memory   []byte
	original *os.File // a file on this machine that holds the content, and is not ours

	area   *batch.Area // where path is; nil while the content is in memory
	path   string
	open   *os.File
	writer io.Writer

	release []func() // what Discard has to undo, until Stage hands that to the batch
}

// openFiles is a run's files that hold a descriptor or memory, the least recently begun first.
type openFiles struct{ files []*File }

// Create begins an output. Nothing shows before [File.Stage] and the commit.
func Create(c *engine.Call, target Target) *File {
	return &File{call: c, target: target, modified: modifiedAt(c)}
}

// isUploaded reports whether the content goes to a temporary name on a server before the commit.
func (f *File) isUploaded() bool {
	return f.target.at.Location().TransferProtocol != store.Local && !f.target.direct
}

func (f *File) Write(p []byte) (int, error) {
	if f.err != nil {
		return 0, f.err
	}
	if f.open == nil && f.memory == nil {
		f.activate()
	}
	if f.area == nil && f.isUploaded() && len(f.memory)+len(p) <= maxInMemory {
		f.memory = append(f.memory, p...)
	} else if f.err = f.toDisk(); f.err == nil {
		_, f.err = f.writer.Write(p)
	}
	if f.err != nil {
		return 0, f.err
	}
	f.size += int64(len(p))
	return len(p), nil
}

// activate counts f among the open files, and puts the oldest of too many to rest.
func (f *File) activate() {
	open := engine.PerRun[openFiles](f.call)
	if len(open.files) >= maxOpen {
		oldest := open.files[0]
		oldest.err = cmp.Or(oldest.err, oldest.toDisk())
		oldest.rest()
	}
	open.files = append(open.files, f)
}

// rest closes f's descriptor until the next write.
func (f *File) rest() {
	open := engine.PerRun[openFiles](f.call)
	open.files = slices.DeleteFunc(open.files, func(other *File) bool { return other == f })
	if f.open != nil {
		f.err = cmp.Or(f.err, f.open.Close())
		f.open, f.writer = nil, nil
	}
}

// toDisk makes sure that the content so far is in an open file on this machine.
func (f *File) toDisk() (err error) {
	switch {
	case f.open != nil:
		return nil
	case f.area != nil:
		f.open, err = os.OpenFile(paths.OnDisk(f.area.At, f.path), os.O_WRONLY|os.O_APPEND, 0)
	default:
		err = f.create()
	}
	if err != nil {
		return err
	}
	f.writer = local.WriteBehind(f.open)
	if f.isUploaded() {
		f.writer = f.open // it is never synced
	}
	if len(f.memory) > 0 {
		_, err = f.writer.Write(f.memory)
	}
	f.memory = nil
	return err
}

func (f *File) create() error {
	ledger := f.call.Ledger()
	area, err := ledger.Private()
	if !f.isUploaded() && !f.target.direct {
		area, err = f.target.stagingArea(f.call)
	}
	if err != nil {
		return err
	}
	open, staged, err := area.Create()
	if err != nil {
		return err
	}
	f.area, f.open, f.path = area, open, staged
	f.release = append(f.release, func() { ledger.Discard(area, staged) })
	return nil
}

func (t Target) stagingArea(c *engine.Call) (*batch.Area, error) {
	return paths.StagingFor(c, t.at, t.root, paths.Dir(t.Path), t.staging)
}

// Discard drops the output. After Stage, or a second time, it does nothing.
func (f *File) Discard() {
	f.rest()
	callBackward(f.release)
	f.release, f.memory, f.err = nil, nil, errEnded
}

func callBackward(calls []func()) {
	for _, call := range slices.Backward(calls) {
		call()
	}
}
