package engine

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"syscall"

	"github.com/flowrun/flowrun/batch"
	"github.com/flowrun/flowrun/pins"
)

// ErrStopped is what a source returns when it leaves files for later because the flow is stopping.
// The run does not count as failed, and neither Continue nor Failed fires.
var ErrStopped = errors.New("the flow is stopping")

// ErrAborted is the error of a run whose context ended.
var ErrAborted = errors.New("the run was aborted; what had not committed was rolled back")

// Failure is an error, with the node and the file where it arose.
type Failure struct {
	Node string
	File string // the source file's relative path, if there was one
	Err  error
}

func (f *Failure) Error() string {
	message := f.Err.Error()
	if !strings.Contains(message, f.File) {
		message = f.File + ": " + message
	}
	if errors.Is(f.Err, syscall.ENOSPC) {
		message += "; make room on that disk and run again"
	}
	return fmt.Sprintf("node %q: %s", f.Node, message)
}

func (f *Failure) Unwrap() error { return f.Err }

// blame names n as the origin of err, unless a node further down already is.
func (n *node) blame(err error) error {
	if err == nil || errors.As(err, new(*Failure)) {
		return err
	}
	failure := &Failure{Node: n.id, Err: err}
	if file := n.call.run.origin.file; file != nil && !errors.As(err, new(*batch.CommitError)) {
		failure.File = file.RelativePath
	}
	return failure
}

func (r *run) errorValue(err error) *pins.Error {
	redact := r.flow.redactor.String
	value := &pins.Error{Message: redact(err.Error())}
	if failure, ok := errors.AsType[*Failure](err); ok {
		value.Node, value.File = failure.Node, redact(failure.File)
	}
	return value
}

// tolerated holds the failures after which a call has carried on.
type tolerated struct {
	first error
	files []string // of the first few
	count int      // of all that had a file
}

func (t *tolerated) add(err error) {
	const named = 10
	t.first = cmp.Or(t.first, err)
	if failure, ok := errors.AsType[*Failure](err); ok && failure.File != "" {
		t.count++
		if t.count <= named {
			t.files = append(t.files, failure.File)
		}
	}
}

// withOtherFiles names the other failed files in the one error that Failed gives, so that none goes unnoticed.
func (t *tolerated) withOtherFiles(cause error) error {
	others := t.files
	if failure, ok := errors.AsType[*Failure](cause); ok {
		others = slices.DeleteFunc(slices.Clone(others), func(file string) bool { return file == failure.File })
	}
	if len(others) == 0 {
		return cause
	}
	list := strings.Join(others, ", ")
	if unnamed := t.count - len(t.files); unnamed > 0 {
		list += fmt.Sprintf(" and %d more", unnamed)
	}
	return fmt.Errorf("%w. Also failed: %s", cause, list)
}
