package unzip

import (
	"bufio"
	"compress/bzip2"
	"io"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/flowrun/flowrun/nodes/kit/scratch"
	"github.com/flowrun/flowrun/spill"
)

// maxZstdWindow is what the zstd command takes without --long or --memory.
const maxZstdWindow = 128 << 20

const bzip2Start = "BZh"

type decompressor func(io.Reader) (io.ReadCloser, error)

// startOf returns a file's first bytes. A fault of the disk shows again when it is unpacked.
func startOf(file *spill.File) string {
	var start [16]byte
	n, _ := file.ReadAt(start[:], 0)
	return string(start[:n])
}

// decompressorOf returns nil for a file that is not one compressed stream.
func decompressorOf(file *spill.File) decompressor {
	switch start := startOf(file); {
	case strings.HasPrefix(start, "\x1f\x8b"):
		return openGzip
	case strings.HasPrefix(start, bzip2Start):
		return func(r io.Reader) (io.ReadCloser, error) { return io.NopCloser(bzip2.NewReader(r)), nil }
	case strings.HasPrefix(start, "\x28\xb5\x2f\xfd"), len(start) > 4 && start[1:4] == "\x2a\x4d\x18": // a frame, or a skippable one
		return func(r io.Reader) (io.ReadCloser, error) {
			decoder, err := zstd.NewReader(r, zstd.WithDecoderMaxWindow(maxZstdWindow))
			if err != nil {
				return nil, err
			}
			return decoder.IOReadCloser(), nil
		}
	}
	return nil
}

// members reads the members of a gzip file as one stream. Unlike the library, it takes the zeros with
// which some tar programs fill their last block.
type members struct {
	*gzip.Reader
	packed *bufio.Reader
}

func openGzip(r io.Reader) (io.ReadCloser, error) {
	packed := bufio.NewReader(r)
	first, err := gzip.NewReader(packed)
	return members{first, packed}, err
}

func (m members) Read(p []byte) (int, error) {
	m.Multistream(false)
	n, err := m.Reader.Read(p)
	if err != io.EOF { //nolint:errorlint // a wrapped EOF is a cut-off file
		return n, err
	}
	for {
		next, err := m.packed.ReadByte()
		if err != nil {
			return n, err
		}
		if next != 0 {
			_ = m.packed.UnreadByte() // it follows a ReadByte
			return n, m.Reset(m.packed)
		}
	}
}

// leastStreamedBytes is the size from which a file's content would not fit in memory anyway.
const leastStreamedBytes = 1 << 20

func (a *archive) compressed(packed *spill.File, decompress decompressor) error {
	unpack := func() io.ReadCloser { return a.unpack(packed, decompress) }
	name := scratch.WithoutEnding(a.stream, ".gz", ".gzip", ".zst", ".zstd", ".bz2", ".bzip2")
	isCheap := !strings.HasPrefix(startOf(packed), bzip2Start)
	if isCheap && packed.Size() >= leastStreamedBytes && a.Output.FeedsOnlyDecoders() && !holdsTar(unpack(), name) {
		content := scratch.NewStreaming(a.call, unpack)
		defer content.Close()
		return a.emit(scratch.Unsized(a.stream, name, content.Open), content.Verify)
	}
	source := unpack()
	defer source.Close()
	unpacked := scratch.Start(a.call, source)
	defer unpacked.Close()
	if !isTar(unpacked.Reader(), name) {
		return a.emitStored(unpacked, name, a.stream.Modified)
	}
	file, err := unpacked.Wait()
	if err != nil {
		return err
	}
	return a.tar(file)
}

// unpack returns the content from its start. A tar's entries draw on the archive's budget, so this has one of its own.
func (a *archive) unpack(packed *spill.File, decompress decompressor) io.ReadCloser {
	content, err := decompress(bufio.NewReaderSize(packed.Reader(), 64<<10))
	if err != nil {
		content = failedReader{err}
	}
	return struct {
		io.Reader
		io.Closer
	}{a.Budget(a.call, a.stream.Name, packed.Size()).Reader(content, a.damaged), content}
}

type failedReader struct{ err error }

func (r failedReader) Read([]byte) (int, error) { return 0, r.err }
func (failedReader) Close() error               { return nil }

func holdsTar(content io.ReadCloser, name string) bool {
	defer content.Close()
	return isTar(content, name)
}
