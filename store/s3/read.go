package s3

import (
	"context"
	"net/http"
	"strings"

	"github.com/flowrun/flowrun/store/object"
)

// An object is fetched as it is stored. Cloudflare R2 unpacks a compressed one for a client that does not
// accept its encoding, so we accept those. But then a proxy may compress a plain object on the way, and we
// ask for that one again.
const (
	anyEncoding = "gzip, br"
	noEncoding  = "identity"
)

func (b *bucket) Head(ctx context.Context, key string) (object.Object, error) {
	head := func(accept string) (*http.Response, error) {
		return b.call(ctx, key, object.Request{Method: http.MethodHead, Header: http.Header{"Accept-Encoding": {accept}}}, nil)
	}
	reply, err := head(anyEncoding)
	if err == nil && isCompressedOnTheWay(reply) {
		reply, err = head(noEncoding)
	}
	if err != nil {
		return object.Object{}, err
	}
	return object.Describe(key, reply, originHeader), nil
}

// isCompressedOnTheWay knows such a reply to a HEAD by its lack of a length, or by its altered ETag.
func isCompressedOnTheWay(reply *http.Response) bool {
	encoding, tag := reply.Header.Get("Content-Encoding"), reply.Header.Get("ETag")
	return encoding != "" && (reply.ContentLength < 0 || strings.HasPrefix(tag, "W/") || strings.HasSuffix(tag, "-"+encoding+`"`))
}

func (b *bucket) Get(ctx context.Context, key string, header http.Header) (object.Object, *http.Response, error) {
	o, reply, err := b.get(ctx, key, header, anyEncoding)
	if err != nil || reply.StatusCode == http.StatusPartialContent || reply.Header.Get("Content-Encoding") == "" {
		return o, reply, err
	}
	// A short reply that a proxy has compressed can look just like a stored one.
	stored, err := b.Head(ctx, key)
	if err == nil && stored.Header.Get("Content-Encoding") == reply.Header.Get("Content-Encoding") {
		return o, reply, nil
	}
	reply.Body.Close()
	if err != nil {
		return object.Object{}, nil, err
	}
	return b.get(ctx, key, header, noEncoding)
}

func (b *bucket) get(ctx context.Context, key string, header http.Header, accept string) (o object.Object, reply *http.Response, err error) {
	header.Set("Accept-Encoding", accept)
	err = b.send(ctx, key, object.Request{Method: http.MethodGet, Header: header}, func(r object.Request) (err error) {
		reply, err = b.client.Open(ctx, r)
		return err
	})
	if err != nil {
		return object.Object{}, nil, err
	}
	return object.Describe(key, reply, originHeader), reply, nil
}
