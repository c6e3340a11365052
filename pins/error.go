package pins

import "errors"

// Error is a failure as a value, for the nodes behind a Failed pin.
type Error struct {
	Message string
	Node    string // the id of the node that failed
	File    string // the source file that was being processed, if there was one
}

// TypeName implements Value.
func (*Error) TypeName() string { return "Error" }

// BadFile marks err as the fault of the current file: of its content or its permissions. A source
// may set such a file aside and carry on. Any unmarked error stops the run, because the next file
// would meet it too. BadFile(nil) is nil.
func BadFile(err error) error {
	if err == nil {
		return nil
	}
	return badFile{err}
}

// IsBadFile reports whether err, or an error that it wraps, came from [BadFile].
func IsBadFile(err error) bool {
	return errors.As(err, new(badFile))
}

type badFile struct{ error }

func (b badFile) Unwrap() error { return b.error }
