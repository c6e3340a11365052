package ftp

import (
	"io"
	"runtime"

	"golang.org/x/text/transform"
)

// In Ascii mode, lines end with CR LF on the wire and in the system's own way at either end.

func toNetworkText(r io.Reader) io.Reader { return transform.NewReader(r, lineEnds{to: "\r\n"}) }

func fromNetworkText(r io.Reader) io.Reader {
	if runtime.GOOS == "windows" {
		return r
	}
	return transform.NewReader(r, lineEnds{to: "\n"})
}

// lineEnds rewrites both LF and CR LF.
type lineEnds struct {
	transform.NopResetter
	to string
}

func (l lineEnds) Transform(dst, src []byte, atEOF bool) (written, read int, err error) {
	for ; read < len(src); read++ {
		last := read == len(src)-1
		switch b := src[read]; {
		case len(dst)-written < len(l.to):
			return written, read, transform.ErrShortDst
		case b == '\r' && last && !atEOF:
			return written, read, transform.ErrShortSrc
		case b == '\r' && !last && src[read+1] == '\n':
		case b == '\n':
			written += copy(dst[written:], l.to)
		default:
			dst[written] = b
			written++
		}
	}
	return written, read, nil
}
