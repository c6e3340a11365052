package scratch

import (
	"context"
	"io"
	"math"
	"path"
	"sync"

	"github.com/flowrun/flowrun/batch"
	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/pins"
	"github.com/flowrun/flowrun/spill"
)

const (
	headBytes   = 1 << 20 // content up to this size is unpacked without a goroutine
	chunkBytes  = 512 << 10
	chunksAhead = 4
)

// Expanding is content that is being unpacked in the background. It can be read meanwhile, from several
// goroutines, but is verified only once Wait has succeeded or a reader has reached its end. End it with Close.
type Expanding struct {
	mu      sync.RWMutex
	changed *sync.Cond // under the read lock
	buffer  *spill.Buffer
	ended   bool
	err     error
}

// Start is [Budget.Expand] in the background. Leave content and the budget alone until Wait or Close has returned.
func (b *Budget) Start(content io.Reader, damaged func(error) error) *Expanding {
	return Start(b.call, b.Reader(content, damaged))
}

// Start reads content that needs no budget. Leave source alone until Wait or Close has returned.
func Start(c *engine.Call, source io.Reader) *Expanding {
	e := &Expanding{buffer: NewBuffer(c)}
	e.changed = sync.NewCond(e.mu.RLocker())
	source = io.MultiReader(source) // so that content that ends with its head is not read past its end
	if size, err := io.Copy(e.buffer, io.LimitReader(source, headBytes)); err != nil || size < headBytes {
		e.ended, e.err = true, err
		return e
	}
	go func() {
		err := copyAhead(e.append, source)
		e.change(func() { e.ended, e.err = true, err })
	}()
	return e
}

func (e *Expanding) append(chunk []byte) (err error) {
	e.change(func() { _, err = e.buffer.Write(chunk) })
	return err
}

func (e *Expanding) change(apply func()) {
	e.mu.Lock()
	defer e.changed.Broadcast()
	defer e.mu.Unlock()
	apply()
}

// copyAhead hands all of source to store, and reads on while store works.
func copyAhead(store func([]byte) error, source io.Reader) error {
	empty, filled := make(chan []byte, chunksAhead), make(chan []byte, chunksAhead)
	for range chunksAhead {
		empty <- make([]byte, chunkBytes)
	}
	var readErr error
	go func() {
		defer close(filled)
		defer batch.Recover(&readErr)
		for chunk := range empty {
			n := 0
			for n < len(chunk) && readErr == nil {
				var more int
				more, readErr = source.Read(chunk[n:])
				n += more
			}
			filled <- chunk[:n]
			if readErr != nil {
				return
			}
		}
	}()
	for chunk := range filled {
		if err := store(chunk); err != nil {
			close(empty)
			for range filled { // the reader ends with the chunks that it has
			}
			return err
		}
		empty <- chunk
	}
	if readErr == io.EOF { // a wrapped EOF is a cut-off file
		return nil
	}
	return readErr
}

// await returns once the content has so many bytes, or has ended. The caller holds the read lock.
func (e *Expanding) await(size int64) {
	for !e.ended && e.buffer.Size() < size {
		e.changed.Wait()
	}
}

// Wait returns the whole content, which lasts until Close.
func (e *Expanding) Wait() (*spill.File, error) {
	e.mu.RLock()
	defer e.mu.RUnlock()
	e.await(math.MaxInt64)
	return e.buffer.File(), e.err
}

// hasEnded reports whether Wait would return at once.
func (e *Expanding) hasEnded() bool {
	e.mu.RLock()
	defer e.mu.RUnlock()
	return e.ended
}

// ReadAt waits for the bytes. Once the unpacking has failed, it gives that error at any offset.
func (e *Expanding) ReadAt(p []byte, offset int64) (int, error) {
	e.mu.RLock()
	defer e.mu.RUnlock()
	e.await(offset + int64(len(p)))
	if e.err != nil {
		return 0, e.err
	}
	return e.buffer.ReadAt(p, offset)
}

// Reader returns a reader of its own, at the first byte. Its Size means nothing.
func (e *Expanding) Reader() *io.SectionReader { return io.NewSectionReader(e, 0, math.MaxInt64) }

// Open is a pins.Opener for the content.
func (e *Expanding) Open(context.Context) (io.ReadCloser, error) {
	return expandingReader{e.Reader(), e}, nil
}

// Stream is [spill.File.Stream] for the content. It waits until that is verified, unless the nodes that get
// the stream may read along. Its Size is then -1 while the content is still coming.
func (e *Expanding) Stream(from *pins.FileStream, relativePath string, readAlong bool) (*pins.FileStream, error) {
	stream := Unsized(from, relativePath, e.Open)
	if e.hasEnded() || !readAlong {
		whole, err := e.Wait()
		if err != nil {
			return nil, err
		}
		stream.Size = whole.Size()
	}
	return stream, nil
}

// Unsized returns a stream of content that is made from another's, and whose size is not known yet.
func Unsized(from *pins.FileStream, relativePath string, open pins.Opener) *pins.FileStream {
	return &pins.FileStream{Name: path.Base(relativePath), RelativePath: relativePath, Size: -1,
		Modified: from.Modified, Encoding: from.Encoding, Open: open}
}

// Close waits for the unpacking to end, and removes the content.
func (e *Expanding) Close() error {
	file, _ := e.Wait()
	return file.Close()
}

// expandingReader can be read at any offset, which saves a workbook's decoder a copy.
type expandingReader struct {
	*io.SectionReader
	content *Expanding
}

// Size waits for the end. A fault shows in the next read.
func (r expandingReader) Size() int64 {
	file, _ := r.content.Wait()
	return file.Size()
}

func (expandingReader) Close() error { return nil }
