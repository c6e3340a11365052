package store

import (
	"errors"
	"fmt"
	"io/fs"
)

// ErrChanged means that a file is no longer the one that was listed.
var ErrChanged = errors.New("the file changed while it was being read")

// ErrCrossDevice means that a rename would have to move a file to another file system.
var ErrCrossDevice = errors.New("the two folders are on different file systems")

// ErrTooManyNames is the error of a listing that passes [MaxNames].
var ErrTooManyNames = errors.New("the folder holds more than 5,000,000 names; move finished files out of it, or split it")

// The errors of a call that finds a folder in place of a file, or the reverse.
var (
	ErrIsFolder  = errors.New("it is a folder, not a file; move it away, or choose another name")
	ErrNotFolder = errors.New("the path has a file where a folder should be; move that away, or choose another path")
)

// NotReady says why a file cannot be read yet. It counts as [ErrChanged], so sources leave the file for a later run.
type NotReady string

func (e NotReady) Error() string { return string(e) }

// Is matches [ErrChanged].
func (NotReady) Is(target error) bool { return target == ErrChanged }

// Transient marks err as a fault of the network or a busy server, which a new attempt may cure.
func Transient(err error) error {
	if err == nil {
		return nil
	}
	return transient{err}
}

// IsTransient reports whether err, or an error that it wraps, came from [Transient].
func IsTransient(err error) bool { return errors.As(err, new(transient)) }

type transient struct{ error }

func (t transient) Unwrap() error { return t.error }

// ConnectError means that no session could be set up: the login, the host key, the certificate or a
// key file was refused, or the server was out of reach. It never matches fs.ErrNotExist or
// fs.ErrPermission, so that it cannot pass for a fault of one file.
type ConnectError struct {
	// Message gives the cause and the remedy.
	Message string
}

func (e *ConnectError) Error() string { return e.Message }

// ConnectErrorf returns a [ConnectError] with a formatted message.
func ConnectErrorf(format string, args ...any) error {
	return &ConnectError{Message: fmt.Sprintf(format, args...)}
}

// opError is a failed call, in words for users.
type opError struct {
	message string
	cause   error
}

func (e *opError) Error() string { return e.message }
func (e *opError) Unwrap() error { return e.cause }

// describe words the failure of op on a full path. Missing is what to say if that path is not there.
func (s *Store) describe(op, full, missing string, err error) error {
	if err == nil {
		return nil
	}
	cause := err.Error()
	switch {
	case IsTransient(err):
	case errors.Is(err, fs.ErrNotExist):
		cause = missing
	case errors.Is(err, fs.ErrPermission):
		cause += "; check the account's rights to it"
	}
	return &opError{fmt.Sprintf("%s %s: %s", op, s.url(full), cause), err}
}

const (
	noFile   = "the file does not exist"
	noFolder = "the folder does not exist; check RemotePath"
)

// unrelatedError is an error about something other than the file that a call names, such as the caller's
// writer. It is not transient, and does not pass for that file's being missing or forbidden.
type unrelatedError struct{ error }

func (f unrelatedError) Is(target error) bool {
	return target != fs.ErrNotExist && target != fs.ErrPermission && errors.Is(f.error, target)
}

func (f unrelatedError) As(target any) bool {
	_, asksTransient := target.(*transient)
	return !asksTransient && errors.As(f.error, target)
}
