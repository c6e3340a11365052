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
	// maxOpen bounds the files that use a descriptor or memory, however many a batch writes.
	maxOpen = 64
)

// File is an output that is being written. It does not buffer, so write it in large pieces.
type File struct {
	call     *engine.Call
	target   Target
	modified time.Time
	numbering
	size int64
	err  error

	memory   []byte
	original *os.File // a file on this machine that has the content, and is not ours

	area *batch.Area // where path is; nil while the content is in memory
	path string
	open io.WriteCloser

	release []func() // what Discard has to undo, until Stage hands that to the batch
}

// openFiles is a run's files that use a descriptor or memory, the least recently begun first.
type openFiles struct{ files []*File }

// Create begins an output. Nothing shows before [File.Stage] and the commit.
func Create(c *engine.Call, target Target) *File {
	f := &File{call: c, target: target, modified: modifiedAt(c)}
	if target.numbered != nil {
		f.numbering = numbering{template: *target.numbered, names: c.Names()}
	}
	return f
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
	} else {
		f.err = f.toDisk()
		if f.err == nil {
			_, f.err = f.open.Write(p)
		}
	}
	if f.err != nil {
		return 0, f.err
	}
	f.size += int64(len(p))
	return len(p), nil
}

// activate counts f among the open files, and suspends the oldest if there are too many.
func (f *File) activate() {
	open := engine.PerRun[openFiles](f.call)
	if len(open.files) >= maxOpen {
		oldest := open.files[0]
		oldest.err = cmp.Or(oldest.err, oldest.toDisk())
		oldest.suspend()
	}
	open.files = append(open.files, f)
}

// suspend closes f's descriptor until the next write.
func (f *File) suspend() {
	open := engine.PerRun[openFiles](f.call)
	open.files = slices.DeleteFunc(open.files, func(other *File) bool { return other == f })
	if f.open != nil {
		f.err = cmp.Or(f.err, f.open.Close())
		f.open = nil
	}
}

// toDisk makes sure that the content so far is in an open file on this machine.
func (f *File) toDisk() error {
	if f.open != nil {
		return nil
	}
	file, err := f.openStaged()
	if err != nil {
		return err
	}
	f.open = file
	if !f.isUploaded() { // what is uploaded is never synced here
		f.open = &local.WriteBehind{File: file}
	}
	if len(f.memory) > 0 {
		_, err = f.open.Write(f.memory)
	}
	f.memory = nil
	return err
}

func (f *File) openStaged() (*os.File, error) {
	if f.area != nil {
		return os.OpenFile(paths.OnDisk(f.area.At, f.path), os.O_WRONLY|os.O_APPEND, 0)
	}
	ledger := f.call.Ledger()
	area, err := ledger.Private()
	if !f.isUploaded() && !f.target.direct {
		area, err = f.target.stagingArea(f.call)
	}
	if err != nil {
		return nil, err
	}
	file, staged, err := area.Create()
	if err == nil {
		f.area, f.path = area, staged
		f.release = append(f.release, func() { ledger.Discard(area, staged) })
	}
	return file, err
}

func (t Target) stagingArea(c *engine.Call) (*batch.Area, error) {
	return paths.StagingFor(c, t.at, t.root, paths.Dir(t.Path), t.staging)
}

// Discard drops the output. After Stage, or a second time, it does nothing.
func (f *File) Discard() {
	f.suspend()
	callBackward(f.release)
	f.release, f.memory, f.err = nil, nil, errEnded
}

func callBackward(calls []func()) {
	for _, call := range slices.Backward(calls) {
		call()
	}
}
