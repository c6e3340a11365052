package s3

import (
	"context"
	"net/http"
	"net/url"
	"strings"

	"github.com/flowrun/flowrun/store/object"
)

// maxSingleCopy is the largest object that S3 copies in one request.
const maxSingleCopy = 5_000_000_000

// withCopySource adds the source of a copy to a request's headers.
func (b *bucket) withCopySource(from object.Object, header http.Header) http.Header {
	header.Set("X-Amz-Copy-Source", object.Escape("/"+b.name+"/"+from.Key))
	header.Set("X-Amz-Copy-Source-If-Match", from.Version)
	if b.requesterPays {
		header.Set(payerHeader, "requester")
	}
	return header
}

// copiedHeaders returns the headers that give a copy its source's properties, and its origin.
func (b *bucket) copiedHeaders(from object.Object, to *bucket, origin string) http.Header {
	kept := append(object.Properties(), "X-Amz-Meta-")
	if to.name == b.name && to.creation.Get(encryptionHeader) == "" { // another bucket has its own rule
		kept = append(kept, encryptionHeader)
	}
	header := from.Headers(kept...)
	header.Set(originHeader, origin)
	return header
}

// copyTags adds an object's tags, which only a copy in one request takes along by itself.
func (b *bucket) copyTags(ctx context.Context, from object.Object, header http.Header) error {
	if count := from.Header.Get("X-Amz-Tagging-Count"); count == "" || count == "0" {
		return nil
	}
	var result struct {
		Tags []struct{ Key, Value string } `xml:"TagSet>Tag"`
	}
	_, err := b.call(ctx, from.Key, object.Request{Method: http.MethodGet, Query: url.Values{"tagging": {""}}}, &result)
	tags := url.Values{}
	for _, tag := range result.Tags {
		tags.Set(tag.Key, tag.Value)
	}
	header.Set("X-Amz-Tagging", strings.ReplaceAll(tags.Encode(), "+", "%20"))
	return err
}

func (b *bucket) Copy(ctx context.Context, from object.Object, target object.API, key, origin string, replace bool) error {
	to := target.(*bucket)
	if from.Size <= maxSingleCopy {
		header := b.withCopySource(from, to.withCreationHeaders(b.copiedHeaders(from, to, origin)))
		header.Set("X-Amz-Metadata-Directive", "REPLACE")
		_, err := to.call(ctx, key, object.Request{Method: http.MethodPut, Header: object.IfNotExists(header, replace), ServerBytes: from.Size}, new(struct{}))
		return err
	}
	id, partTags, err := to.client.CopyParts(ctx, b, from, to, key, origin)
	if err != nil {
		return err
	}
	if err = to.Complete(ctx, key, id, partTags, replace); err != nil {
		object.AbortDetached(ctx, to, key, id)
	}
	return err
}

// BeginCopy implements object.PartCopier.
func (b *bucket) BeginCopy(ctx context.Context, from object.Object, target object.API, key, origin string) (string, error) {
	to := target.(*bucket)
	header := b.copiedHeaders(from, to, origin)
	if err := b.copyTags(ctx, from, header); err != nil {
		return "", err
	}
	return to.begin(ctx, key, header)
}

// CopyPart implements object.PartCopier.
func (b *bucket) CopyPart(ctx context.Context, from object.Object, target object.API, key, id string, part object.Span) (string, error) {
	header := b.withCopySource(from, http.Header{})
	if part.Length < from.Size { // S3 takes no range of a small object
		header.Set("X-Amz-Copy-Source-Range", part.Range())
	}
	var result struct{ ETag string }
	_, err := target.(*bucket).call(ctx, key, object.Request{Method: http.MethodPut, Query: partQuery(id, part.Number), Header: header, ServerBytes: part.Length}, &result)
	return result.ETag, err
}
