package formats

import (
	"bytes"
	"io"
)

// padding is what some systems fill a file's last block with: NUL, and the Ctrl-Z of DOS.
const padding = "\x00\x1a"

// unpadded reads a text without the padding at its end.
type unpadded struct {
	source  io.Reader
	err     error
	started bool
	run     []byte // padding and the line ends after it, kept back until more text or the end comes
	ready   []byte // a run that more text has followed, and that text
}

func (u *unpadded) Read(p []byte) (int, error) {
	for len(u.ready) == 0 {
		if u.err != nil {
			return 0, u.err
		}
		var n int
		n, u.err = u.source.Read(p)
		end := len(bytes.TrimRight(p[:n], padding+"\r\n"))
		if end > 0 || len(u.run) == 0 {
			end = n - len(bytes.TrimLeft(p[end:n], "\r\n"))
		}
		u.started = u.started || end > 0
		if end > 0 && len(u.run) == 0 {
			u.run = append(u.run, p[end:n]...)
			return end, nil
		}
		if end > 0 {
			u.ready, u.run = append(u.run, p[:end]...), nil
		}
		u.run = append(u.run, p[end:n]...)
		// Nothing but NULs, or so many, is no padding: it is a file that was never filled.
		if len(u.run) > MaxRecordBytes || u.err != nil && !u.started && bytes.IndexByte(u.run, 0) >= 0 {
			u.ready, u.run = append(u.ready, u.run...), nil
		}
	}
	n := copy(p, u.ready)
	u.ready = u.ready[n:]
	return n, nil
}
