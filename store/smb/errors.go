package smb

import (
	"errors"
	"io"
	"io/fs"
	"strings"

	"github.com/cloudsoda/go-smb2"

	"github.com/flowrun/flowrun/store"
)

// The NTSTATUS codes that we tell apart, from MS-ERREF 2.3.1.
const (
	statusInvalidParameter      = 0xC000000D
	statusNoSuchFile            = 0xC000000F
	statusInvalidDeviceRequest  = 0xC0000010
	statusNameInvalid           = 0xC0000033
	statusSharingViolation      = 0xC0000043
	statusQuotaExceeded         = 0xC0000044
	statusLockConflict          = 0xC0000054
	statusDeletePending         = 0xC0000056
	statusPrivilegeNotHeld      = 0xC0000061
	statusDiskFull              = 0xC000007F
	statusInsufficientResources = 0xC000009A
	statusWriteProtected        = 0xC00000A2
	statusIOTimeout             = 0xC00000B5
	statusIsFolder              = 0xC00000BA
	statusNotSupported          = 0xC00000BB
	statusShareDeleted          = 0xC00000C9
	statusNetworkAccessDenied   = 0xC00000CA
	statusBadShareName          = 0xC00000CC
	statusNotSameDevice         = 0xC00000D4
	statusNotFolder             = 0xC0000103
	statusTooManyOpenFiles      = 0xC000011F
	statusFileClosed            = 0xC0000128
	statusSessionDeleted        = 0xC0000203
	statusServerOutOfResources  = 0xC0000205
	statusPathNotCovered        = 0xC0000257
	statusSessionExpired        = 0xC000035C
)

var errLocked = errors.New("another program has the file locked; try again when it has closed it")

func readError(err error) error {
	if errors.Is(err, errLocked) {
		return store.NotReady("another program has the file locked")
	}
	return err
}

// refusal is a status that has no meaning of its own here.
type refusal struct{ *smb2.ResponseError }

func (r refusal) Error() string {
	return "the server says: " + strings.TrimSuffix(strings.TrimPrefix(r.ResponseError.Error(), "response error: "), ".")
}

func hasStatus(err error, code uint32) bool {
	var r refusal
	return errors.As(err, &r) && r.Code == code
}

// classify turns an error of the library into one of [store.Driver], and says whether the session is over.
func classify(err error) (sessionLost bool, _ error) {
	for _, plain := range []error{nil, io.EOF, fs.ErrNotExist, fs.ErrExist, fs.ErrPermission} {
		if errors.Is(err, plain) {
			return false, plain
		}
	}
	var response *smb2.ResponseError
	if !errors.As(err, &response) {
		if errors.As(err, new(*smb2.InternalError)) {
			return false, err
		}
		// This includes a reply without its signature, which is what a server sends once it has forgotten the session.
		return true, store.Transient(err)
	}
	switch response.Code {
	case statusSessionExpired, statusSessionDeleted, statusShareDeleted, statusFileClosed:
		return true, store.Transient(refusal{response})
	case statusInsufficientResources, statusServerOutOfResources, statusTooManyOpenFiles, statusIOTimeout:
		return false, store.Transient(refusal{response})
	case statusSharingViolation, statusLockConflict, statusDeletePending:
		return false, errLocked
	case statusNetworkAccessDenied, statusPrivilegeNotHeld, statusWriteProtected:
		return false, fs.ErrPermission
	case statusIsFolder:
		return false, store.ErrIsFolder
	case statusNotFolder:
		return false, store.ErrNotFolder
	case statusNotSameDevice:
		return false, store.ErrCrossDevice
	case statusDiskFull, statusQuotaExceeded:
		return false, errors.New("the share is full, or the account's quota is used up; free some space on it")
	case statusNameInvalid:
		return false, errors.New("the server does not allow this name; choose a shorter or plainer one")
	case statusPathNotCovered:
		return false, errors.New("the folder is a DFS link; give the server and the share that it points to")
	}
	return false, refusal{response}
}
