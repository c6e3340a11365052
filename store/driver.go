package store

import (
	"context"
	"io"
	"log/slog"
	"time"
)

// Driver speaks one protocol. Retries, resuming, size checks, path checks and the wording of errors
// belong to [Store], so a driver tries each call once and reports what happened.
//
// Paths are full and slash-separated, and hold the bytes that the server listed. Every method is
// safe for concurrent use; calls beyond what the server allows wait their turn. A call ends when its
// context does, or after Location.Timeout without progress. Errors match fs.ErrNotExist, fs.ErrExist
// and fs.ErrPermission where these apply, and a fault that a new attempt may cure is [Transient].
type Driver interface {
	// List returns a folder's entries in any order, without "." and "..". A missing folder is an error.
	List(ctx context.Context, dir string) ([]Entry, error)
	// Stat describes path as exactly as the server can, following links.
	Stat(ctx context.Context, path string) (Entry, error)
	// Read writes a file's bytes from offset to its end to w, in order. The size is what the caller
	// expects the whole file to have, or -1: a hint for splitting the work, never a limit.
	Read(ctx context.Context, path string, offset, size int64, w io.Writer) error
	// Write creates or overwrites a file, as durably as the protocol allows. The size is a hint, or -1.
	Write(ctx context.Context, path string, r io.Reader, size int64) error
	// Rename moves a file in one step. Unless replace is set, a taken name is fs.ErrExist.
	// It is that too on a server that cannot replace in one step, and Store then clears the way.
	Rename(ctx context.Context, from, to string, replace bool) error
	// Remove deletes a file, and never a folder.
	Remove(ctx context.Context, path string) error
	// Mkdir creates a folder whose parent exists.
	Mkdir(ctx context.Context, dir string) error
	// Capabilities describes the store, without connecting to it.
	Capabilities() Capabilities
	// Close drops every connection without waiting for the server.
	Close() error
}

// Capabilities says how a store differs from others. What else a driver can do shows in the optional
// interfaces that it implements.
type Capabilities struct {
	// Concurrency is how many calls on small files are worth having in flight at once. It is at least 1,
	// and may change as the driver learns about the server.
	Concurrency int
	// TwoPhaseUpload means that new files are best put in place as a [TwoPhaseUploader] does it.
	TwoPhaseUpload bool
	// MayAllowOneTransfer means that an upload may have to wait until a download from the same server has ended.
	MayAllowOneTransfer bool
	// ConvertsText means that a download need not have the size that was listed.
	ConvertsText bool
	// UnicodeNames means that a name has to be valid UTF-8.
	UnicodeNames bool
}

// Syncer is a Driver whose writes are lost in a power cut until they are synced.
type Syncer interface {
	// Sync makes the named files' content, and the named folders' entries, durable.
	// A path that is gone is passed over.
	Sync(ctx context.Context, paths []string) error
}

// Opener is a Driver that can hand out a file for reading without copying it.
type Opener interface {
	Open(ctx context.Context, path string) (io.ReadCloser, error)
}

// WriterFinder is a Driver that may be able to tell whether a program has a file open for writing.
type WriterFinder interface {
	HasWriter(path string) (open, known bool)
}

// Resolver is a Driver whose store has links to folders.
type Resolver interface {
	// RealPath returns the path of dir with every link followed.
	RealPath(ctx context.Context, dir string) (string, error)
}

// ConditionalRemover is a Driver whose store can delete one version of a file and no other.
type ConditionalRemover interface {
	// RemoveIf deletes a file if it is still want, and is otherwise [ErrChanged].
	RemoveIf(ctx context.Context, path string, want Entry) error
}

// ConditionalRenamer is a Driver that can rename one version of a file and no other, and needs no
// folder made for it.
type ConditionalRenamer interface {
	// RenameIf is Rename if the file is still want, and is otherwise [ErrChanged].
	RenameIf(ctx context.Context, from string, want Entry, to string, replace bool) error
}

// ConditionalReader is a Driver whose store says which version of a file it sends.
type ConditionalReader interface {
	// ReadIf is Read if the file is still want, and is otherwise [ErrChanged].
	ReadIf(ctx context.Context, path string, want Entry, offset int64, w io.Writer) error
}

// Copier is a Driver whose server copies files by itself.
type Copier interface {
	// Copy copies a file, if it is still want, to a path of target, which is a driver of the same
	// account and perhaps of another bucket or share. Unless replace is set, a taken name is
	// fs.ErrExist. A copy that the server cannot make is errors.ErrUnsupported.
	Copy(ctx context.Context, from string, want Entry, target Driver, to string, replace bool) error
}

// Kind says what an Entry is.
type Kind uint8

// The kinds of entry.
const (
	File Kind = iota
	Folder
	Link  // only in listings: Stat tells what it points at
	Other // a device, a pipe or a socket
)

// Entry describes a file or a folder.
type Entry struct {
	Name     string    // without its folder
	Size     int64     // -1 when the server does not say
	Modified time.Time // zero when the server does not say
	Accessed int64     // Unix seconds; zero when the server does not say
	// Slack is how far Modified may be from the truth, either way, when a listing leaves out the
	// seconds, the year or the zone. It is zero for a time that is right to the second or better.
	Slack time.Duration
	Kind  Kind
	// Tag is a checksum of the ETag or the generation, and zero in a store that has neither.
	// It is this short so that it makes an Entry no larger.
	Tag uint32
}

// Same reports whether two entries can be one version of a file: their sizes and tags are equal, and
// their times are within both Slacks. What a server does not say is not compared.
func (e Entry) Same(other Entry) bool {
	if e.Size >= 0 && other.Size >= 0 && e.Size != other.Size || e.Tag != 0 && other.Tag != 0 && e.Tag != other.Tag {
		return false
	}
	slack := e.Slack + other.Slack
	if e.Tag != 0 && other.Tag != 0 {
		slack += time.Second // a store may round a time one way in listings, and another in headers
	}
	return e.Modified.IsZero() || other.Modified.IsZero() || e.Modified.Sub(other.Modified).Abs() <= slack
}

// MaxNames is the most entries that a folder may hold. A driver stops reading a longer listing, with
// [ErrTooManyNames].
const MaxNames = 5_000_000

// NewDriver prepares a driver for a resolved location. It does not connect: the first call does.
type NewDriver func(location Location, env Env) (Driver, error)

// Drivers says which driver speaks each protocol.
type Drivers map[Protocol]NewDriver

// Env is what a driver needs from the program around it.
type Env struct {
	Log      *slog.Logger
	HostKeys HostKeys
	// Retry, which [Open] sets, repeats one of a call's many requests as the location says, so that a
	// fault does not cost them all. A call that fails with its error is not tried again.
	Retry func(ctx context.Context, try func() error) error
}

// HostKeys remembers the SSH host key first seen at each "host:port".
type HostKeys interface {
	// Known returns the remembered key's type and "SHA256:" fingerprint, both empty for a new address.
	Known(address string) (keyType, fingerprint string, err error)
	// Remember stores a key durably.
	Remember(address, keyType, fingerprint string) error
	// AcceptCommand is the command line with which a user accepts a changed key.
	AcceptCommand(address, fingerprint string) string
}
