package store

import "errors"

// ErrChanged means that a file is no longer the one that was listed.
var ErrChanged = errors.New("the file changed while it was being read")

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
