// Package object is the driver for stores of objects. Folders, versions, parallel reads and uploads in
// parts are written once here, over a small [API] for each provider.
package object

import (
	"cmp"
	"context"
	"fmt"
	"hash/crc32"
	"mime"
	"net/http"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/flowrun/flowrun/store"
)

// API is the requests of one provider, on one bucket. Keys do not start with a slash. A condition that
// does not hold is [ErrCondition].
type API interface {
	// List returns one page of the objects and the folders whose keys start with prefix.
	List(ctx context.Context, prefix, token string) (Page, error)
	// Head describes an object.
	Head(ctx context.Context, key string) (Object, error)
	// Get asks for an object's stored bytes with the given headers. The Object may lack its size and time.
	Get(ctx context.Context, key string, header http.Header) (Object, *http.Response, error)
	// Put creates or overwrites an object.
	Put(ctx context.Context, key string, data []byte) error
	// Delete removes an object: if it has a Version, only that one.
	Delete(ctx context.Context, o Object) error
	// Copy copies the version that Head gave to a bucket of the same account, and records origin there.
	Copy(ctx context.Context, from Object, target API, key, origin string, replace bool) error

	// Begin starts an upload in parts, and returns its id.
	Begin(ctx context.Context, key string) (id string, err error)
	// PutPart sends a part, and returns what Complete needs to know of it.
	PutPart(ctx context.Context, key, id string, part Part) (partTag string, err error)
	// Complete makes the parts an object. An upload that is no longer there is fs.ErrNotExist.
	Complete(ctx context.Context, key, id string, partTags []string, replace bool) error
	// Abort discards an upload.
	Abort(ctx context.Context, key, id string) error
}

// Mover is an API that can rename in one step. A server that lacks the request gives errors.ErrUnsupported.
type Mover interface {
	Move(ctx context.Context, from Object, key string, replace bool) error
}

// PartCopier is an API that can copy an object into the parts of an upload, which Complete then finishes.
type PartCopier interface {
	// BeginCopy is the target's Begin for an upload that gets the properties of from, and records origin.
	BeginCopy(ctx context.Context, from Object, target API, key, origin string) (id string, err error)
	// CopyPart is the target's PutPart for a span of the version that Head gave.
	CopyPart(ctx context.Context, from Object, target API, key, id string, part Span) (partTag string, err error)
}

// Span is a part that the store copies.
type Span struct {
	Number         int // from 1
	Offset, Length int64
}

// Range spells the span for a header.
func (s Span) Range() string { return fmt.Sprintf("bytes=%d-%d", s.Offset, s.Offset+s.Length-1) }

// Properties names the standard headers that a copy takes over from its source.
func Properties() []string {
	return []string{"Content-Type", "Content-Encoding", "Content-Language", "Content-Disposition", "Cache-Control"}
}

// Uploads says how a provider treats uploads in parts.
type Uploads struct {
	// Streamed means that parts go one after another, and that the last one completes the upload.
	Streamed bool
	// Lifetime is how long an unfinished upload is kept at least.
	Lifetime time.Duration
	// Fragile means that an unfinished upload is dropped when anyone writes or deletes its key.
	Fragile bool
}

// Object describes one version of an object.
type Object struct {
	Key      string
	Size     int64
	Modified time.Time
	Version  string // the ETag or the generation
	Origin   string // what Copy recorded
	// Unfinished means that the object stands for a copy that is under way, or has failed.
	Unfinished bool
	Header     http.Header // from Head, for a copy to carry over
}

// Page is part of a listing.
type Page struct {
	Objects []Object
	Folders []string // whole keys, with their last slash
	Next    string   // the token of the next page, if there is one
}

// Part is a piece of an upload. Only an empty object has an empty one.
type Part struct {
	Number int // from 1
	Offset int64
	Data   []byte
	Last   bool
}

// Describe reads an object from the standard headers of a reply. OriginHeader is where Copy records the origin.
func Describe(key string, reply *http.Response, originHeader string) Object {
	modified, _ := http.ParseTime(reply.Header.Get("Last-Modified")) // zero means that the store does not say
	return Object{Key: key, Size: reply.ContentLength, Modified: modified, Version: reply.Header.Get("ETag"),
		Origin: reply.Header.Get(originHeader), Header: reply.Header}
}

// Headers returns those of the object's headers whose names start with one of these.
func (o Object) Headers(prefixes ...string) http.Header {
	kept := http.Header{}
	for name, values := range o.Header {
		if slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) }) {
			kept[name] = values
		}
	}
	return kept
}

// IfNotExists adds the condition that the key is free to a write's headers, unless replace is set.
func IfNotExists(header http.Header, replace bool) http.Header {
	if !replace {
		header.Set("If-None-Match", "*")
	}
	return header
}

// ContentType returns the media type that a key's ending stands for.
func ContentType(key string) string {
	mediaType, _, _ := strings.Cut(mime.TypeByExtension(path.Ext(key)), ";") // we do not know the character set
	return cmp.Or(mediaType, "application/octet-stream")
}

// entry drops what differs between a listing and a HEAD: fractions of a second, and the ETag's quotes.
func (o Object) entry() store.Entry {
	e := store.Entry{Name: path.Base(o.Key), Size: o.Size, Modified: o.Modified.Truncate(time.Second)}
	if o.Version != "" {
		e.Tag = max(1, crc32.ChecksumIEEE([]byte(strings.Trim(strings.TrimPrefix(o.Version, "W/"), `"`))))
	}
	return e
}
