package hdfs

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"syscall"

	"github.com/colinmarc/hdfs/v2"

	"github.com/flowrun/flowrun/store"
)

// classified is an error that is not the library's, and so needs no classifying.
type classified struct{ error }

// classify turns an error of the library into one of [store.Driver].
func (c *client) classify(err error) error {
	var ours classified
	var remote hdfs.Error
	if errors.As(err, &ours) {
		return ours.error
	} else if errors.As(err, &remote) {
		return fromException(remote.Exception(), remote.Message())
	}
	for _, plain := range []error{nil, syscall.ENOTEMPTY, fs.ErrNotExist, fs.ErrExist, fs.ErrPermission, fs.ErrInvalid} {
		if errors.Is(err, plain) {
			return plain
		}
	}
	if strings.Contains(err.Error(), "StandbyException") { // the library keeps only its text
		return store.Transient(errors.New("this NameNode is on standby; give the active one as RemoteHost"))
	}
	return store.Transient(cause(c.ctx, err))
}

// fromException turns a Java exception into an error, without its stack trace.
func fromException(class, message string) error {
	name := class[strings.LastIndexByte(class, '.')+1:]
	message, _, _ = strings.Cut(message, "\n")
	err := fmt.Errorf("the server says: %s (%s)", message, name)
	switch name {
	case "FileNotFoundException":
		return fs.ErrNotExist
	case "AccessControlException":
		return fs.ErrPermission
	case "FileAlreadyExistsException":
		return fs.ErrExist
	case "ParentNotDirectoryException":
		return store.ErrNotFolder
	case "SafeModeException", "RetriableException", "NotReplicatedYetException", "LeaseExpiredException", "RecoveryInProgressException":
		return store.Transient(err)
	}
	return err
}
