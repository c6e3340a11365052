// Package formats holds what all file formats share. Each package below it has one format's reader
// and encoder, and none of them knows the engine.
//
// A [Reader] cuts a file into blocks of cells, as they are written. [Settings.Decode] makes named,
// typed records and rejected rows of those. An [Encoder] writes records.
package formats

import (
	"context"
	"fmt"
	"runtime/debug"

	"github.com/flowrun/flowrun/pins"
	"github.com/flowrun/flowrun/spill"
)

// Format is a way to read files, with its settings.
type Format interface {
	// Open starts a reader at the beginning of a file.
	Open(ctx context.Context, file *pins.FileStream) (Reader, error)
}

// Loader is a [Format] that must have the whole file before its first row, as a workbook must.
type Loader interface {
	// Load does that work once for all readers of a file. Call release after closing them.
	Load(ctx context.Context, file *pins.FileStream, temp spill.Files) (open Opener, release func(), err error)
}

// Opener starts a reader at the beginning of the file. It is called twice when the schema depends
// on rows beyond the first block.
type Opener func(ctx context.Context) (Reader, error)

// Reader parses one file of some format.
type Reader interface {
	// Next fills an empty block with the next rows, and sets Last on the final one. It may be called
	// from another goroutine than the node's, but never from two at once.
	Next(b *Block) error
	Close() error
}

// Encoder writes one file. It gets at least one block, and must not keep any.
type Encoder interface {
	Write(block *pins.Records) error
	// DryRun returns a function that gives the errors that Write would give for further blocks, and
	// leaves the encoder as it is.
	DryRun() func(*pins.Records) error
	// Finish writes the end of the file.
	Finish() error
}

// Checker takes the problems that a format finds in its settings.
type Checker interface {
	Errorf(setting, format string, args ...any)
	// Known reports whether these settings have their values yet.
	Known(settings ...string) bool
}

// Recover makes an error of a panic, when deferred. Each goroutine that a format starts needs it,
// since no caller can catch a panic there.
func Recover(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("the format's code panicked: %v\n%s", cause, debug.Stack())
	}
}
