package formats

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math"
	"runtime"
	"sync"

	"github.com/flowrun/flowrun/pins"
)

// Parts is a reader's offer to have a file of [Keyed] rows scanned in parts, side by side.
type Parts struct {
	File     *pins.FileStream // in UTF-8
	Boundary string           // a part starts at the last byte of this text
	Format   Format           // reads a part, and fails or rejects a row if a boundary lay inside a record
}

const (
	leastPartBytes = 512 << 10
	maxParts       = 8 // each may hold a record of the largest size
)

var errIrregular = errors.New("a part has a row that does not fit")

// scanResult is what one part shows.
type scanResult struct {
	header    *Header
	fileStats fileStats
}

// scan returns what reading the file in one piece would find. The header is nil if only that
// can tell: the file is small or remote, or has a fault, whose line a part cannot know.
func (p *Parts) scan(ctx context.Context, infer bool) scanResult {
	count := int(min(p.File.Size/leastPartBytes, int64(runtime.GOMAXPROCS(0)), maxParts))
	if count < 2 {
		return scanResult{}
	}
	content, err := p.File.Open(ctx)
	if err != nil {
		return scanResult{}
	}
	defer content.Close()
	at, ok := content.(io.ReaderAt)
	if !ok {
		return scanResult{}
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	starts := p.starts(at, count)
	results := make([]scanResult, len(starts)-1)
	var group sync.WaitGroup
	for i := range results {
		group.Go(func() {
			if results[i].read(ctx, p, io.NewSectionReader(at, starts[i], starts[i+1]-starts[i]), infer) != nil {
				cancel()
			}
		})
	}
	group.Wait()
	if ctx.Err() != nil {
		return scanResult{}
	}
	return merge(results)
}

// starts returns where each part starts, and then an offset beyond any file.
func (p *Parts) starts(at io.ReaderAt, count int) []int64 {
	starts, text := []int64{0}, make([]byte, blockBytes)
	for i := 1; i < count; i++ {
		from := p.File.Size / int64(count) * int64(i)
		n, _ := at.ReadAt(text, from) // a fault shows again when the part is read
		if boundary := bytes.Index(text[:n], []byte(p.Boundary)); boundary >= 0 {
			starts = append(starts, from+int64(boundary+len(p.Boundary)-1))
		}
	}
	return append(starts, math.MaxInt64)
}

func (f *scanResult) read(ctx context.Context, p *Parts, part io.Reader, infer bool) error {
	reader, err := p.Format.Open(ctx, &pins.FileStream{Open: func(context.Context) (io.ReadCloser, error) { return io.NopCloser(part), nil }})
	if err != nil {
		return err
	}
	defer reader.Close()
	f.fileStats = fileStats{}
	for last := false; !last && err == nil; {
		err = parse(ctx, reader).deliver(func(b *Block) error {
			if len(b.Rejected) > 0 {
				return errIrregular
			}
			f.header, last = b.Header, b.Last
			f.fileStats.add(b, infer)
			return nil
		})
	}
	return err
}

// merge joins the results of parts, which are in the file's order.
func merge(parts []scanResult) scanResult {
	var all Keyed
	var found []columnStats
	var b Block
	for _, part := range parts {
		for i, e := range part.fileStats[part.header.identity()] {
			column, err := all.Column(&b, []byte(part.header.keys[i]), []byte(part.header.Names[i]))
			if err != nil {
				return scanResult{}
			}
			if column == len(found) {
				found = append(found, columnStats{})
			}
			found[column].merge(e)
		}
	}
	b.Cells = nil
	all.Finish(&b)
	return scanResult{b.Header, fileStats{b.Header.identity(): found}}
}
