package sftp

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"

	"github.com/pkg/sftp"

	"github.com/flowrun/flowrun/store"
	"github.com/flowrun/flowrun/store/internal/socket"
)

// Status codes. statusNoSuchPath is from a later draft, and some version 3 servers send it too.
const (
	statusOK             = 0
	statusEOF            = 1
	statusNoSuchFile     = 2
	statusDenied         = 3
	statusNoConnection   = 6
	statusConnectionLost = 7
	statusUnsupported    = 8
	statusNoSuchPath     = 10
	// statusDeniedWithText is how the library gets to see statusDenied, whose text it would drop.
	statusDeniedWithText = 1<<31 | statusDenied
)

var errMalformed = errors.New("the server sent a reply that is not valid SFTP; tell its owner")

// statusError is a server's negative reply.
type statusError struct {
	code uint32
	text string // in quotes
}

func newStatusError(code uint32, quoted string) error {
	if code == statusNoConnection || code == statusConnectionLost {
		return store.Transient(&statusError{code, quoted})
	}
	return &statusError{code, quoted}
}

func (e *statusError) Error() string {
	return fmt.Sprintf("the server answered %.500s (SFTP status %d)", e.text, e.code)
}

func (e *statusError) Is(target error) bool {
	return target == fs.ErrNotExist && (e.code == statusNoSuchFile || e.code == statusNoSuchPath) ||
		target == fs.ErrPermission && e.code == statusDenied
}

func hasStatus(err error, code uint32) bool {
	status, ok := errors.AsType[*statusError](err)
	return ok && status.code == code
}

// isRefusal reports whether the server said no for a reason other than a missing file.
func isRefusal(err error) bool {
	return errors.As(err, new(*statusError)) && !store.IsTransient(err) && !errors.Is(err, fs.ErrNotExist)
}

// classify turns an error of the library into one of [store.Driver]. Any but the server's own ends the connection.
func (s *session) classify(err error) error {
	status, isStatus := errors.AsType[*sftp.StatusError](err)
	switch {
	case err == nil, errors.Is(err, fs.ErrNotExist):
		return err
	case isStatus:
		text := strings.TrimPrefix(status.Error(), "sftp: ") // the library shows the text only here
		return newStatusError(status.Code&^(statusDeniedWithText^statusDenied), text[:strings.LastIndexByte(text, '"')+1])
	case errors.Is(err, io.EOF):
		return newStatusError(statusEOF, `"end of file"`)
	case errors.Is(err, sftp.ErrSSHFxConnectionLost):
		return store.Transient(s.Fail(socket.ErrLost))
	}
	return store.Transient(s.Fail(errMalformed))
}
