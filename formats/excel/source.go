package excel

import (
	"errors"
	"io"
	"sync/atomic"
)

// source is a workbook's bytes. It remembers a failed read, which a container's parser would
// pass off as damage.
type source struct {
	at     io.ReaderAt
	size   int64
	failed atomic.Pointer[error]
}

func (s *source) ReadAt(p []byte, offset int64) (int, error) {
	if offset < 0 || offset >= s.size {
		return 0, io.EOF
	}
	n, err := s.at.ReadAt(p, offset)
	if err != nil && !errors.Is(err, io.EOF) {
		s.failed.Store(new(err))
	}
	return n, err
}

func (s *source) failure() error {
	if err := s.failed.Load(); err != nil {
		return *err
	}
	return nil
}
