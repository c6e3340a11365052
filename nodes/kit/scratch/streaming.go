package scratch

import (
	"context"
	"io"
	"sync"

	"github.com/flowrun/flowrun/engine"
)

// Streaming is content that is unpacked afresh for each reader, which for gzip and zstd costs less than to store it
// and read it back. It is stored only once two readers are open at a time. It is verified once Verify has succeeded.
// End it with Close.
type Streaming struct {
	call   *engine.Call
	unpack func() io.ReadCloser

	mu       sync.Mutex
	readers  int
	verified bool // a reader has reached the end
	stored   *Expanding
	source   io.Closer // of stored
}

// NewStreaming unpacks nothing yet. Each call of unpack has to give the same content from its start.
func NewStreaming(c *engine.Call, unpack func() io.ReadCloser) *Streaming {
	return &Streaming{call: c, unpack: unpack}
}

// Open is a pins.Opener for the content.
func (s *Streaming) Open(context.Context) (io.ReadCloser, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.readers++; s.readers > 1 && s.stored == nil {
		source := s.unpack()
		s.stored, s.source = Start(s.call, source), source
	}
	return &streamingReader{content: s}, nil
}

// Verify returns the content's fault, if it has one. It reads the content unless somebody has.
func (s *Streaming) Verify() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.verified {
		return nil
	}
	if s.stored != nil {
		_, err := s.stored.Wait()
		return err
	}
	source := s.unpack()
	defer source.Close()
	return copyAhead(func([]byte) error { return s.call.Err() }, source)
}

// Close removes what has been stored. Close the readers first.
func (s *Streaming) Close() {
	if s.stored != nil {
		s.stored.Close()
		s.source.Close()
	}
}

// streamingReader goes on in the stored content as soon as there is one.
type streamingReader struct {
	content *Streaming
	offset  int64
	own     *io.PipeReader // nil until the first read
	working sync.WaitGroup
	closed  bool
}

func (r *streamingReader) Read(p []byte) (n int, err error) {
	s := r.content
	s.mu.Lock()
	stored := s.stored
	s.mu.Unlock()
	if stored != nil {
		n, err = stored.ReadAt(p, r.offset)
	} else {
		n, err = r.readOwn(p)
	}
	r.offset += int64(n)
	if err == io.EOF { //nolint:errorlint // a wrapped EOF is a cut-off file
		s.mu.Lock()
		defer s.mu.Unlock()
		s.verified = true
	}
	return n, err
}

// readOwn reads content that is unpacked for this reader alone, a little ahead of it.
func (r *streamingReader) readOwn(p []byte) (int, error) {
	if r.own == nil {
		var pipe *io.PipeWriter
		r.own, pipe = io.Pipe()
		r.working.Go(func() {
			source := r.content.unpack()
			defer source.Close()
			pipe.CloseWithError(copyAhead(func(chunk []byte) error {
				_, err := pipe.Write(chunk)
				return err
			}, source))
		})
	}
	return r.own.Read(p)
}

func (r *streamingReader) Close() error {
	if r.own != nil {
		r.own.Close()
		r.working.Wait()
	}
	r.content.mu.Lock()
	defer r.content.mu.Unlock()
	if !r.closed {
		r.closed = true
		r.content.readers--
	}
	return nil
}
