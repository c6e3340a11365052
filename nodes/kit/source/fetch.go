package source

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"time"

	"github.com/flowrun/flowrun/batch"
	"github.com/flowrun/flowrun/nodes/kit/memory"
	"github.com/flowrun/flowrun/nodes/kit/paths"
	"github.com/flowrun/flowrun/nodes/kit/selection"
	"github.com/flowrun/flowrun/pins"
	"github.com/flowrun/flowrun/store"
)

func (s *Scan) newFile(e store.Entry) *File {
	file := &File{File: memory.File{Entry: e}, Doubts: s.settling.Doubts(e.Name), listedSize: max(e.Size, 0), fetched: make(chan error, 1)}
	if s.settling.Vouched[e.Name] || s.SequentialReads { // a file that can be read only once cannot be left
		file.MidLineUntil = time.Time{}
	}
	return file
}

// fetchEach fetches file, and then any that it is handed. A new goroutine for each would spend more on
// growing its stack than a small file costs.
func (s *Scan) fetchEach(ctx context.Context, taker Taker, file *File, next <-chan *File) {
	for ; file != nil; file = <-next {
		file.fetched <- batch.Protect(func() error { return s.fetch(ctx, taker, file) })
	}
}

// fetch gets a file ready, ahead of the flow. It is safe for concurrent use.
func (s *Scan) fetch(ctx context.Context, taker Taker, file *File) (err error) {
	if (s.Touches || s.acts()) && selection.IsRough(file.Entry) {
		if file.Entry, err = selection.Look(ctx, s.At.Store, file.Entry); err != nil {
			return file.Blame(err)
		}
	}
	file.ChecksumSuffices = !s.Touches && !s.acts() && !s.Needs(memory.ByContent) && !s.Needs(memory.ByName)
	if err := s.Receipts.Prepare(&file.File); err != nil {
		return err
	}
	if err := taker.Fetch(ctx, file); err != nil {
		return err
	}
	s.showAhead(ctx, file)
	if !file.LookAgain.IsZero() {
		if err := store.Sleep(ctx, time.Until(file.LookAgain)); err != nil {
			return err
		}
		return s.unchanged(ctx, file)
	}
	// A file that was replaced since the listing would be taken now under the old version's size and
	// time, and then again under its own. The download itself checks a tag.
	if file.Staged != "" && (s.ChecksUnchanged && (s.Touches || s.removesTaken()) || s.Needs(memory.ByVersion)) && !s.SequentialReads && file.Tag == 0 {
		return s.unchanged(ctx, file)
	}
	return nil
}

// showAhead lets nodes start on a file whose content is on this machine.
func (s *Scan) showAhead(ctx context.Context, file *File) {
	switch {
	case file.Local != "":
		s.looks.Show(func() (io.ReadCloser, error) { return os.Open(paths.OnDisk(s.Call.Ledger().Data, file.Local)) })
	case s.At.Location().TransferProtocol == store.Local && !s.SequentialReads:
		s.looks.Show(func() (io.ReadCloser, error) { return s.At.Open(ctx, file.Name, file.Entry) })
	}
}

// inspect reads a file for its Content.
func (s *Scan) inspect(ctx context.Context, file *memory.File) error {
	inspector := file.Inspect()
	_, err := s.At.Download(ctx, file.Name, file.Entry, inspector)
	if err == nil {
		inspector.Finish()
	}
	return err
}

// unchanged returns an error, already blamed, unless the file is still the version that is being taken.
func (s *Scan) unchanged(ctx context.Context, file *File) error {
	now, err := selection.Look(ctx, s.At.Store, file.Entry)
	if err == nil && !now.Same(file.Entry) {
		err = store.ErrChanged
	}
	return file.Blame(err)
}

func (f *File) hasChanged(err error) bool {
	changed, ok := errors.AsType[*changedError](err)
	return ok && changed.file == f
}

// changedError says that a file was changed or removed while the source was at it.
type changedError struct {
	error
	file *File
}

// Blame sorts an error from reading the file at its source: the file may have changed, which leaves it
// for a later run, or unreadable, which fails the file. Anything else fails the run.
func (f *File) Blame(err error) error {
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, store.ErrChanged):
		return &changedError{err, f}
	case errors.Is(err, fs.ErrPermission):
		return pins.BadFile(err)
	}
	return err
}

// describe returns the FileInfo of a file where it is.
func (s *Scan) describe(file *File) *pins.FileInfo {
	info := &pins.FileInfo{
		FileName: path.Base(file.Name), FilePath: s.At.FullPath(file.Name), RelativePath: file.Name, Size: file.Size,
		CreateDateTime: file.Modified, LastAccessDateTime: file.Modified, ModifiedDateTime: file.Modified,
		Url: s.At.URL(file.Name), Source: s.Call.Node(),
	}
	if file.Staged != "" {
		info.Size = file.Fetched
	}
	if file.Accessed != 0 {
		info.LastAccessDateTime = time.Unix(file.Accessed, 0)
	}
	info.Open = func(ctx context.Context) (io.ReadCloser, error) {
		content, err := s.At.Open(ctx, file.Name, file.Entry)
		if _, isLocal := content.(io.ReaderAt); err != nil || isLocal {
			return content, file.Blame(err)
		}
		download := &remoteContent{ReadCloser: content, file: file}
		if file.Digest == "" {
			download.inspector = file.Inspect()
		}
		return download, nil
	}
	return info
}

// remoteContent is a download, whose faults and Content show only as it is read.
type remoteContent struct {
	io.ReadCloser
	file      *File
	inspector *memory.Inspector // nil if the Content is known
}

func (r *remoteContent) Read(p []byte) (int, error) {
	n, err := r.ReadCloser.Read(p)
	if r.inspector != nil {
		r.inspector.Write(p[:n]) //nolint:errcheck // it never fails
		if err == io.EOF {
			r.inspector.Finish()
			r.inspector = nil
		}
	}
	return n, r.file.Blame(err)
}
