package action

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/flowrun/flowrun/batch"
	"github.com/flowrun/flowrun/nodes/kit/placement"
	"github.com/flowrun/flowrun/store"
)

const (
	// maxInMemory is the size up to which a file is read whole before it is sent, so that it needs only
	// one connection at a time.
	maxInMemory = 8 << 20
	// streamShare lets one larger file stream at a time. The drivers spread it over their connections,
	// and two in opposite directions could each occupy the connection that the other waits for.
	streamShare = batch.StepMemory/2 + 1
	// overhead stands for what a transfer costs besides its bytes.
	overhead = 64 << 10
)

// content is a file that has the bytes to copy.
type content struct {
	at    batch.Place
	path  string
	entry store.Entry
	// mayBeTarget says that the upload may overwrite this very file, which therefore has to be read whole first.
	mayBeTarget bool
}

// uploader sends content to where a copy is written.
type uploader = func(open placement.Opener, size int64) error

// transfer passes a file through this process, and returns its size.
func (s *Step) transfer(ctx context.Context, a *batch.Attempt, from *content, to batch.Place, upload uploader) (int64, error) {
	size, share := from.entry.Size, int64(streamShare)
	if from.at.Location().TransferMode == store.ASCII {
		size = -1
	}
	small := size >= 0 && size <= maxInMemory
	if small {
		share = size + overhead
	}
	release, err := a.Reserve(ctx, share)
	if err != nil {
		return 0, err
	}
	defer release()
	var buffered io.ReaderAt
	switch {
	case small:
		buffer := bytes.NewBuffer(make([]byte, 0, size))
		size, err = s.read(ctx, from, buffer)
		buffered = bytes.NewReader(buffer.Bytes())
	case from.mayBeTarget, from.at.Capabilities().MayAllowOneTransfer && strings.EqualFold(from.at.Location().Address(), to.Location().Address()):
		var scratch *os.File
		if scratch, _, err = a.Scratch(); err != nil {
			return 0, err
		}
		defer os.Remove(scratch.Name())
		defer scratch.Close()
		size, err = s.read(ctx, from, scratch)
		buffered = scratch
	default:
		return s.stream(ctx, from, size, upload)
	}
	if err != nil {
		return 0, err
	}
	return size, upload(func() (io.ReadCloser, error) { return io.NopCloser(io.NewSectionReader(buffered, 0, size)), nil }, size)
}

// read writes the content to w, and fails unless that was the version that was taken.
func (s *Step) read(ctx context.Context, from *content, w io.Writer) (int64, error) {
	hash := sha256.New()
	size, err := from.at.Download(ctx, from.path, from.entry, io.MultiWriter(w, hash))
	digest := hex.EncodeToString(hash.Sum(nil))
	if err == nil && s.Only.Digest == "" && !s.Only.Drifts && !from.at.Location().SequentialReads {
		var now store.Entry
		now, err = from.at.Stat(ctx, from.path)
		if err == nil && !now.Same(from.entry) {
			err = store.ErrChanged
		}
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return 0, errGone
	case err != nil:
		return 0, err
	case s.Only.Digest != "" && s.Only.Digest != digest:
		return 0, store.ErrChanged
	}
	s.Only.Digest = digest
	return size, nil
}

// stream uploads while it downloads. The upload sees the end only once read has passed the content.
func (s *Step) stream(ctx context.Context, from *content, size int64, upload uploader) (sent int64, err error) {
	var readErr error
	err = upload(func() (io.ReadCloser, error) {
		return store.Pipe(ctx, func(reading context.Context, w io.Writer) error {
			err := batch.Protect(func() (err error) {
				sent, err = s.read(reading, from, w)
				return err
			})
			if reading.Err() == nil { // otherwise the upload gave up first
				readErr = err
			}
			return err
		}), nil
	}, size)
	if err != nil && readErr != nil {
		return 0, readErr
	}
	return sent, err
}
