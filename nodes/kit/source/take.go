package source

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"path"
	"time"

	"github.com/flowrun/flowrun/batch"
	"github.com/flowrun/flowrun/nodes/kit/action"
	"github.com/flowrun/flowrun/nodes/kit/memory"
	"github.com/flowrun/flowrun/nodes/kit/selection"
	"github.com/flowrun/flowrun/pins"
	"github.com/flowrun/flowrun/store"
)

// aheadBytes bounds what is fetched and not yet taken. The next file always fits.
const aheadBytes = 256 << 20

// takeAll takes the files in order, and returns how many it left because of MaxFiles or a stop.
func (s *Scan) takeAll(files []store.Entry, taker Taker) (left int, stopped bool, err error) {
	ctx, cancel := context.WithCancel(s.Call)
	var ahead []*File
	var bytes int64
	idle := make(chan *File)
	defer func() {
		cancel()
		close(idle)
		for _, file := range ahead {
			<-file.fetched //nolint:errcheck // a later run meets any fault again
			taker.Drop(file)
		}
	}()
	stopping, unfetched := s.Call.Stopping(), 0
	if s.rules.Any(action.First) {
		if ahead, unfetched, err = s.actFirst(files, taker); err != nil {
			return 0, false, err
		}
		if files = nil; s.rules.Removes(action.First) {
			stopping = nil // no later run could take them
		}
	}
	var runBatch *batch.Batch
	if s.OnFileError == Stop && s.rules.Any(action.OnSuccess, action.OnFailure) {
		runBatch = s.Call.Ledger().Innermost()
	}
	window := s.At.Concurrency() * 2 // so that the store stays busy while the first file is slow
	if s.SequentialReads {
		window = 1 // a file that is fetched and then dropped may be gone for good
	}
	fits := func(next store.Entry) bool {
		return len(ahead) < window && (len(ahead) == 0 || bytes+next.Size <= aheadBytes) &&
			(s.MaxFiles == 0 || s.taken+len(ahead) < s.MaxFiles)
	}
	s.Call.Progress(s.progress)
	for {
		select {
		case <-stopping:
			left = len(files) + len(ahead)
			return left, left > 0, nil
		default:
		}
		for ; len(files) > 0 && fits(files[0]); files = files[1:] {
			file := newFile(files[0])
			ahead, bytes = append(ahead, file), bytes+file.listedSize
			select {
			case idle <- file:
			default:
				go fetchEach(ctx, taker, file, idle)
			}
		}
		if len(ahead) == 0 {
			return len(files) + unfetched, false, nil
		}
		file := ahead[0]
		ahead[0], ahead, bytes = nil, ahead[1:], bytes-file.listedSize
		if err := s.takeOne(file, taker, runBatch); err != nil {
			return 0, false, err
		}
		s.progress.Done++
		s.progress.Bytes += file.listedSize
		s.Call.Progress(s.progress)
	}
}

func newFile(e store.Entry) *File {
	return &File{Entry: e, listedSize: max(e.Size, 0), fetched: make(chan error, 1)}
}

// fetchEach fetches file, and then any that it is handed. A new goroutine for each would spend more on
// growing its stack than a small file costs.
func fetchEach(ctx context.Context, taker Taker, file *File, next <-chan *File) {
	for ; file != nil; file = <-next {
		file.fetched <- batch.Protect(func() error { return taker.Fetch(ctx, file) })
	}
}

// takeOne returns an error only if the run cannot go on. The file commits with runBatch, if there is one.
func (s *Scan) takeOne(file *File, taker Taker, runBatch *batch.Batch) error {
	c := s.Call
	defer taker.Drop(file)
	err := <-file.fetched
	if file.twin {
		s.twins++
		return nil
	}
	s.Seen.add(file.Entry)
	info := s.describe(file)
	if err == nil {
		if s.Needs(memory.ByName) || s.Needs(memory.ByContent) { // an earlier file of this run may be its twin
			if done, err := s.isDone(file.Entry, file.Digest); done || err != nil {
				s.twins++
				return err
			}
		}
		err = c.Unit(info, s.OnFileError == CarryOn, func() error {
			if runBatch != nil {
				c.Ledger().CommitWith(runBatch)
			}
			return s.stage(file, info, taker)
		})
	}
	switch {
	case err == nil:
		if s.taken++; s.Files.Wired() {
			s.list.Files = append(s.list.Files, info)
		}
		return nil
	case c.Err() != nil, errors.As(err, new(*batch.CommitError)):
		return err
	case file.eluded(err) && c.Ledger().Doomed() == nil:
		c.Log().Info("passing over a file that was changed or removed since it was listed", "file", file.Name)
		return nil
	}
	err = c.FileFailed(info, err)
	if s.failed++; !pins.IsBadFile(err) {
		return err
	}
	if s.OnFileError == CarryOn && c.Ledger().Doomed() == nil {
		c.Tolerate(err)
		return s.setAside(file, info, taker, true)
	}
	if s.rules.Any(action.OnFailure) {
		if asideErr := s.setAside(file, info, taker, false); asideErr != nil {
			c.Log().Warn("could not act on the file that failed", "file", file.Name, "error", asideErr)
		}
	}
	return err
}

// stage is the work of a file's unit.
func (s *Scan) stage(file *File, info *pins.FileInfo, taker Taker) error {
	var mark *memory.Ref
	err := taker.Take(file, info, func() error {
		mark = s.marks.Set(file.Entry, file.Digest)
		return s.Output.Emit(info)
	})
	if err != nil {
		return err
	}
	step, err := s.stepFor(action.OnSuccess, file, info, taker)
	if step != nil {
		step.Mark = mark
		s.Call.Ledger().Add(batch.Source, step)
	}
	return err
}

func (f *File) eluded(err error) bool {
	elusive, ok := errors.AsType[*elusiveError](err)
	return ok && elusive.file == f
}

// elusiveError says that a file was changed or removed under the source's hands.
type elusiveError struct {
	error
	file *File
}

// Blame sorts an error from reading the file at its source: the file may be elusive, which fails
// nothing, or unreadable, which fails the file. Anything else fails the run.
func (f *File) Blame(err error) error {
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, store.ErrChanged):
		return &elusiveError{err, f}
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
		return blaming{content, file}, nil
	}
	return info
}

// blaming is a download, whose faults show only as it is read.
type blaming struct {
	io.ReadCloser
	file *File
}

func (b blaming) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	return n, b.file.Blame(err)
}

// Unchanged returns an error, already blamed, unless the file is still the version that is being taken.
func (s *Scan) Unchanged(ctx context.Context, file *File) error {
	now, err := selection.Look(ctx, s.At.Store, file.Entry)
	if err == nil && !now.Same(file.Entry) {
		err = store.ErrChanged
	}
	return file.Blame(err)
}
