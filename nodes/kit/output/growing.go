package output

import (
	"io"
	"os"
	"time"

	"github.com/flowrun/flowrun/nodes/kit/placement"
)

// growth is a staged file that is still being written while its upload has begun.
type growth struct {
	size  int64 // in the end
	ended chan struct{}
}

// content returns the staged file's size, and a way to read it.
func (p *publish) content(staged string) (open placement.Opener, size int64, err error) {
	if g := p.growth; g != nil {
		return func() (io.ReadCloser, error) {
			file, err := os.Open(staged)
			return following{file, g.ended}, err
		}, g.size, nil
	}
	info, err := os.Stat(staged)
	if err != nil {
		return nil, 0, err
	}
	return func() (io.ReadCloser, error) { return os.Open(staged) }, info.Size(), nil
}

// following reads a file behind its writer.
type following struct {
	io.ReadCloser
	ended <-chan struct{}
}

func (f following) Read(p []byte) (int, error) {
	for {
		if n, err := f.ReadCloser.Read(p); err != io.EOF {
			return n, err
		}
		select {
		case <-f.ended:
			return f.ReadCloser.Read(p)
		case <-time.After(time.Millisecond):
		}
	}
}
