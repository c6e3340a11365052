package output

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"math"
	"os"
	"sync/atomic"

	"github.com/flowrun/flowrun/batch"
	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/nodes/kit/paths"
	"github.com/flowrun/flowrun/nodes/kit/placement"
	"github.com/flowrun/flowrun/store"
)

const (
	// maxLargeUploads bounds the outputs that wait on this machine's disk for their upload.
	maxLargeUploads = 16
	// maxCopied is the size up to which copying a file takes less time than waiting for its upload.
	maxCopied = 16 << 20
)

// uploads is a run's uploads in the background to one place.
type uploads struct {
	small, large chan struct{} // a slot for each that is under way
	// outage is set once the server has not answered. The run is then going to fail, and neither the
	// uploads that are still to come nor their rollback wait for the server again.
	outage atomic.Pointer[error]
}

func (f *File) uploads() *uploads {
	byRef, at := engine.PerRunMap[map[string]*uploads](f.call), f.target.at
	if byRef[at.Ref] == nil {
		byRef[at.Ref] = &uploads{small: make(chan struct{}, at.Concurrency()), large: make(chan struct{}, min(at.Concurrency(), maxLargeUploads))}
	}
	return byRef[at.Ref]
}

// try calls work, unless the server is known to be down.
func (u *uploads) try(work func() error) error {
	if outage := u.outage.Load(); outage != nil {
		return *outage
	}
	err := work()
	if batch.IsOutage(err) {
		u.outage.Store(&err)
	}
	return err
}

// upload sends the content to a temporary name on the server while the run goes on. The commit waits for it.
func (f *File) upload(step *publish, settle func(context.Context) error) error {
	c, ledger := f.call, f.call.Ledger()
	if f.original != nil && f.size <= maxCopied {
		if err := f.copyOriginal(); err != nil {
			return err
		}
	}
	area, err := f.target.stagingArea(c)
	if err != nil {
		return err
	}
	staged := area.NewPath()
	step.From = batch.Path(staged)
	content, uploads := *f, f.uploads()
	folder := placement.FolderOf(c, area, cmp.Or(f.target.staging, f.target.root), f.target.ifExists)
	wait := f.inBackground(func() error {
		err := folder.Upload(c, staged, content.reader, content.size)
		if content.area != nil {
			ledger.Discard(content.area, content.path)
		}
		if err == nil && settle != nil {
			err = settle(c)
		}
		return err
	})
	f.release = append(f.release, func() {
		_ = wait() // a cancelled upload might create the file after its removal
		if uploads.outage.Load() != nil {
			area.MarkUnreachable()
		}
		ledger.Discard(area, staged)
	})
	if f.original != nil { // it is open only during this call
		return wait()
	}
	return nil
}

// inBackground does an upload's work beside the run, and makes the commit wait for it.
func (f *File) inBackground(work func() error) (wait func() error) {
	c := f.call
	finished := make(chan struct{})
	var failure error
	uploads := f.uploads()
	slots := uploads.small
	if f.size > 16*maxInMemory {
		slots = uploads.large
	}
	slots <- struct{}{}
	go func() {
		defer close(finished)
		defer func() { <-slots }()
		defer batch.Recover(&failure)
		failure = uploads.try(work)
	}()
	blame := engine.Failure{Node: c.Node()}
	if file := c.File(); file != nil {
		blame.File = file.RelativePath
	}
	wait = func() error {
		if <-finished; failure != nil {
			return &engine.Failure{Node: blame.Node, File: blame.File, Err: failure}
		}
		return nil
	}
	c.Ledger().Await(wait)
	return wait
}

// copyOriginal makes the content our own, so that its upload can outlast the call.
func (f *File) copyOriginal() error {
	original, size := io.NewSectionReader(f.original, 0, math.MaxInt64), f.size
	f.original, f.size = nil, 0
	if _, err := io.CopyBuffer(f, original, make([]byte, min(size+1, 256<<10))); err != nil {
		return err
	}
	if f.size != size {
		return fmt.Errorf("read %d bytes in place of %d: %w", f.size, size, store.ErrChanged)
	}
	return f.end()
}

func (f *File) reader() (io.ReadCloser, error) {
	switch {
	case f.original != nil:
		return io.NopCloser(io.NewSectionReader(f.original, 0, math.MaxInt64)), nil
	case f.area != nil:
		return os.Open(paths.OnDisk(f.area.At, f.path))
	}
	return io.NopCloser(bytes.NewReader(f.memory)), nil
}
