package action

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/flowrun/flowrun/batch"
	"github.com/flowrun/flowrun/store"
)

// Version is a file as it was when it was taken.
type Version struct {
	Size     int64
	Modified time.Time
	Slack    time.Duration `json:",omitempty"`
	Tag      uint32        `json:",omitempty"`
	Digest   string        `json:",omitempty"` // of the content, once that has been read
	// Drifts means that the server's times tell nothing.
	Drifts bool `json:",omitempty"`
	// TimeCounts means that a file with the same bytes and another time may be our own output.
	TimeCounts bool `json:",omitempty"`
}

// VersionOf returns the version that a listing shows.
func VersionOf(file store.Entry) *Version {
	return &Version{Size: file.Size, Modified: file.Modified, Slack: file.Slack, Tag: file.Tag}
}

func (v *Version) entry() store.Entry {
	return store.Entry{Size: v.Size, Modified: v.Modified, Slack: v.Slack, Tag: v.Tag}
}

// Is reports whether a listed file looks like this version.
func (v *Version) Is(file store.Entry) bool {
	return v.Drifts && v.Size == file.Size || file.Same(v.entry())
}

// look returns the file as it is now, and store.ErrChanged unless it looks like the version that was taken.
func (s *Step) look(ctx context.Context, a *batch.Attempt) (store.Entry, error) {
	now, err := a.At.Stat(ctx, string(s.Path))
	if err != nil || s.Only.Is(now) {
		return now, err
	}
	// A file that was only touched is still the one. After a removal, the same bytes are a new delivery.
	if now.Size != s.Only.Size || s.Only.Digest == "" || s.mayHaveRemoved(a) || a.At.Location().SequentialReads {
		return now, store.ErrChanged
	}
	digest, err := a.At.Digest(ctx, string(s.Path), now)
	if err == nil && digest != s.Only.Digest {
		err = store.ErrChanged
	}
	return now, err
}

var errRewritten = errors.New("the file has been written again with the same content, perhaps by this flow's own output; it stays, and is not taken again")

// verify is look before the file is removed. Size and time cannot tell where the time is rough, or
// after a delay in which the step may have been done and the name used again; then the content does.
func (s *Step) verify(ctx context.Context, a *batch.Attempt) (store.Entry, error) {
	only := s.Only
	if only == nil || only.Drifts && !a.Repeat {
		return store.Entry{Size: -1}, nil
	}
	now, err := s.look(ctx, a)
	if err == nil && !only.Is(now) { // it was only touched, which is also how it looks if we have overwritten it ourselves
		if only.TimeCounts || len(s.Outputs) > 0 || slices.ContainsFunc(s.targets(), func(t *Target) bool { return t.Stage != wanted }) {
			err = errRewritten
		}
		return now, err
	}
	sure := only.Tag != 0 && now.Tag != 0 || !a.Repeat && only.Slack+now.Slack == 0 && !now.Modified.IsZero()
	if err != nil || sure || only.Digest == "" || a.At.Location().SequentialReads {
		return now, err
	}
	digest, err := a.At.Digest(ctx, string(s.Path), now)
	if err == nil && digest != only.Digest {
		err = store.ErrChanged
	}
	return now, err
}

const versionFormat = "%d %d %d %d"

func (v *Version) encode() []byte {
	return fmt.Appendf(nil, versionFormat, v.Size, v.Modified.UnixMicro(), v.Slack, v.Tag)
}

// isEncodedVersionOf reports whether a result of encode is this version of a file.
func isEncodedVersionOf(encoded []byte, file store.Entry) bool {
	var copied store.Entry
	var micros int64
	_, err := fmt.Sscanf(string(encoded), versionFormat, &copied.Size, &micros, &copied.Slack, &copied.Tag)
	copied.Modified, file.Modified = time.UnixMicro(micros), file.Modified.Truncate(time.Microsecond)
	return err == nil && file.Same(copied)
}
