package smb

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"testing"

	"github.com/cloudsoda/go-smb2"

	"github.com/flowrun/flowrun/store"
	"github.com/flowrun/flowrun/store/storetest"
)

func TestSilentServer(t *testing.T) { storetest.Silence(t, store.SMB, New) }

func TestABackslashStaysInItsName(t *testing.T) {
	for path, want := range map[string]string{"/": "", "/in/a": "in/a", `/in/..\..\up`: "in/..\uf026..\uf026up", "/../a": "a"} {
		if got := wirePath(path); got != want {
			t.Errorf("%q is sent as %q, want %q", path, got, want)
		}
	}
	if e := entry(&smb2.FileStat{FileName: "a\uf026b"}); e.Name != `a\b` {
		t.Errorf("listed as %q", e.Name)
	}
}

func TestOnlyLinksAreLinks(t *testing.T) {
	const reparsePoint, deduplicated, symlink = 0x400, 0x80000013, 0xA000000C
	for tag, want := range map[uint32]store.Kind{deduplicated: store.File, symlink: store.Link} {
		if e := entry(&smb2.FileStat{FileAttributes: reparsePoint, ReparsePointTag: tag}); e.Kind != want {
			t.Errorf("the tag %x gave kind %d", tag, e.Kind)
		}
	}
}

func TestStatuses(t *testing.T) {
	for code, want := range map[uint32]struct{ sessionLost, transient, notReady, forbidden bool }{
		statusSessionExpired:        {sessionLost: true, transient: true},
		statusSessionDeleted:        {sessionLost: true, transient: true},
		statusInsufficientResources: {transient: true},
		statusSharingViolation:      {notReady: true},
		statusLockConflict:          {notReady: true},
		statusWriteProtected:        {forbidden: true},
		statusDiskFull:              {},
	} {
		sessionLost, err := classify(&os.PathError{Err: &smb2.ResponseError{Code: code}})
		if sessionLost != want.sessionLost || store.IsTransient(err) != want.transient || errors.Is(err, fs.ErrPermission) != want.forbidden ||
			errors.Is(readError(err), store.ErrChanged) != want.notReady || errors.Is(err, store.ErrChanged) {
			t.Errorf("%X gave %v, %v", code, sessionLost, err)
		}
	}
}

// shortReader answers with at most three bytes, and no error.
type shortReader struct{ io.ReaderAt }

func (s shortReader) ReadAt(p []byte, offset int64) (int, error) {
	n, err := s.ReaderAt.ReadAt(p[:min(len(p), 3)], offset)
	if n > 0 {
		err = nil
	}
	return n, err
}

func TestAShortReplyIsNotTheEnd(t *testing.T) {
	for _, size := range []int64{-1, 10, 20} {
		data := make([]byte, 16)
		if n, err := readAt(shortReader{bytes.NewReader([]byte("0123456789"))}, data, 2, size); err != nil || string(data[:n]) != "23456789" {
			t.Errorf("expecting %d bytes, read %q, %v", size, data[:n], err)
		}
	}
}
