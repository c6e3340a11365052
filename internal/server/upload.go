package server

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"time"

	"github.com/flowrun/flowrun/internal/scheduler"
	"github.com/flowrun/flowrun/internal/server/draft"
	"github.com/flowrun/flowrun/state"
)

const (
	// maxUploads is how many may lie on the disk at once, arriving or waiting for their run.
	maxUploads = 32
	// formOverhead is what a form may have besides its file.
	formOverhead = 1 << 20
)

func (s *Server) upload(x *exchange, f *scheduler.Flow) error {
	node, err := f.Receiver(x.query("node"))
	if err != nil {
		return err
	}
	if !s.uploads.TryAcquire(1) {
		x.w.Header().Set("Retry-After", "5")
		return failf(http.StatusTooManyRequests, "%d uploads are under way; send this one again in a moment", maxUploads)
	}
	defer s.uploads.Release(1)
	spool, err := os.CreateTemp(s.scratch, "upload-")
	if err != nil {
		return err
	}
	defer os.Remove(spool.Name())
	name, size, err := s.receiveFile(x, spool)
	if err = cmp.Or(err, spool.Close()); err != nil {
		return err
	}
	x.entry.Detail = name
	file, err := draft.Uploaded(name, size, func(context.Context) (io.ReadCloser, error) { return os.Open(spool.Name()) })
	if err != nil {
		return failure{http.StatusBadRequest, err}
	}
	run, err := f.Upload(x.Context(), node, file)
	switch {
	case err != nil:
		return err
	case run.Status != state.Succeeded:
		return unprocessable(errors.New(cmp.Or(run.Error, "the run was stopped; send the file again")))
	}
	return x.reply(run)
}

// receiveFile copies a raw body, or the one file of a form.
func (s *Server) receiveFile(x *exchange, to io.Writer) (name string, size int64, err error) {
	limit := s.config.MaxUpload
	x.Body = http.MaxBytesReader(x.w, idleTimeoutBody{x.Body, http.NewResponseController(x.w)}, limit+formOverhead)
	name = x.query("name")
	switch {
	case x.ContentLength > limit+formOverhead:
		size = x.ContentLength
	case x.mediaType() == "multipart/form-data":
		var sent string
		sent, size, err = copyFormFile(x, to)
		name = cmp.Or(name, sent)
	default:
		size, err = io.Copy(to, x.Body)
	}
	switch {
	case size > limit, errors.As(err, new(*http.MaxBytesError)):
		err = failf(http.StatusRequestEntityTooLarge, "the file is larger than %d bytes; start flowrun serve with a higher --max-upload", limit)
	case err != nil && !errors.As(err, new(*os.PathError)):
		err = failf(http.StatusBadRequest, "nothing was taken: %v", err)
	}
	return name, size, err
}

func copyFormFile(x *exchange, to io.Writer) (name string, size int64, err error) {
	form, err := x.MultipartReader()
	for err == nil {
		part, nextErr := form.NextPart()
		switch {
		case nextErr == io.EOF && name != "": // not errors.Is: a form that is cut off wraps io.EOF
			return name, size, nil
		case nextErr == io.EOF:
			err = errors.New("the form has no file; send one, as with curl -F file=@orders.csv")
		case nextErr != nil:
			err = nextErr
		case part.FileName() != "" && name != "":
			err = errors.New("the form has several files; send each by itself")
		case part.FileName() != "":
			name = part.FileName()
			size, err = io.Copy(to, part)
		}
	}
	return name, size, err
}

// idleTimeoutBody gives a body all the time that it needs, as long as it keeps coming.
type idleTimeoutBody struct {
	io.ReadCloser
	control *http.ResponseController
}

func (b idleTimeoutBody) Read(p []byte) (int, error) {
	_ = b.control.SetReadDeadline(time.Now().Add(ioTimeout)) // every real connection has deadlines
	n, err := b.ReadCloser.Read(p)
	if err == io.EOF { // a deadline that passes later would end the request, which now waits for its run
		_ = b.control.SetReadDeadline(time.Time{})
	}
	return n, err
}
