package unzip

import (
	"archive/tar"
	"errors"
	"io"
	"math"
	"strings"

	"github.com/flowrun/flowrun/nodes/kit/scratch"
	"github.com/flowrun/flowrun/spill"
)

const tarBlock = 512

// isTar goes by the first header's checksum. A tar with no entries is only zeros, like a file that
// was never filled, so there the name decides.
func isTar(content io.Reader, name string) bool {
	counted := &io.LimitedReader{R: content, N: math.MaxInt64}
	_, err := tar.NewReader(counted).Next()
	if errors.Is(err, io.EOF) {
		return counted.N < math.MaxInt64 && strings.HasSuffix(strings.ToLower(name), ".tar")
	}
	return err == nil || errors.Is(err, tar.ErrInsecurePath)
}

func (a *archive) tar(file *spill.File) error {
	// The library takes a cut between two entries for the end, which is a block of zeros.
	var last [tarBlock]byte
	if _, err := file.ReadAt(last[:], file.Size()-tarBlock); err != nil {
		return scratch.Blame(err, a.damaged)
	}
	if last != [tarBlock]byte{} {
		return a.damaged(io.ErrUnexpectedEOF)
	}
	reader := tar.NewReader(file.Reader())
	for range maxEntries + 1 {
		header, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil && !errors.Is(err, tar.ErrInsecurePath) {
			return scratch.Blame(err, a.damaged)
		}
		switch name, kind := a.choose(header.Name), header.Typeflag; {
		case name == "" || kind == tar.TypeDir || kind == tar.TypeXGlobalHeader:
		case kind != tar.TypeReg && kind != tar.TypeGNUSparse && kind != tar.TypeCont:
			a.skipLink(name)
		default:
			if err := a.entry(name, header.ModTime, reader, a.damaged); err != nil {
				return err
			}
		}
	}
	return a.tooManyEntries()
}
