package s3

import (
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"strconv"

	"golang.org/x/sync/errgroup"

	"github.com/flowrun/flowrun/store/object"
)

const (
	// maxSingleCopy is the largest object that S3 copies in one request.
	maxSingleCopy = 5_000_000_000
	copyPartSize  = 512 << 20
	maxParts      = 10_000
)

func (b *bucket) Put(ctx context.Context, key string, data []byte) error {
	header := http.Header{"Content-Md5": {object.MD5(data)}, "Content-Type": {object.ContentType(key)}}
	_, err := b.call(ctx, key, object.Request{Method: http.MethodPut, Header: header, Body: data}, nil)
	return err
}

func (b *bucket) Begin(ctx context.Context, key string) (string, error) {
	return b.begin(ctx, key, http.Header{"Content-Type": {object.ContentType(key)}})
}

func (b *bucket) begin(ctx context.Context, key string, header http.Header) (string, error) {
	var result struct {
		ID string `xml:"UploadId"`
	}
	_, err := b.call(ctx, key, object.Request{Method: http.MethodPost, Query: url.Values{"uploads": {""}}, Header: header}, &result)
	if err == nil && result.ID == "" {
		err = object.Unreadable(errors.New("it names no upload"))
	}
	return result.ID, err
}

func partQuery(id string, number int) url.Values {
	return url.Values{"uploadId": {id}, "partNumber": {strconv.Itoa(number)}}
}

func (b *bucket) PutPart(ctx context.Context, key, id string, part object.Part) (string, error) {
	header := http.Header{"Content-Md5": {object.MD5(part.Data)}}
	reply, err := b.call(ctx, key, object.Request{Method: http.MethodPut, Query: partQuery(id, part.Number), Header: header, Body: part.Data}, nil)
	if len(part.Data) == 0 && object.HasCode(err, "MissingContentLength") {
		return "", fmt.Errorf("the store takes no empty part: %w", errors.ErrUnsupported)
	} else if err != nil {
		return "", err
	}
	return reply.Header.Get("ETag"), nil
}

func (b *bucket) Complete(ctx context.Context, key, id string, receipts []string, replace bool) error {
	type part struct {
		PartNumber int
		ETag       string
	}
	var list struct {
		XMLName xml.Name `xml:"http://s3.amazonaws.com/doc/2006-03-01/ CompleteMultipartUpload"`
		Part    []part
	}
	for i, receipt := range receipts {
		list.Part = append(list.Part, part{i + 1, receipt})
	}
	body, _ := xml.Marshal(list) // plain data
	header := object.UnlessTaken(http.Header{"Content-Type": {"application/xml"}}, replace)
	_, err := b.call(ctx, key, object.Request{Method: http.MethodPost, Query: url.Values{"uploadId": {id}}, Header: header, Body: body,
		Work: int64(len(receipts)) << 20}, new(struct{}))
	if object.HasCode(err, "ConditionalRequestConflict") { // after which the upload has to be made anew
		return fs.ErrNotExist
	}
	return err
}

func (b *bucket) Abort(ctx context.Context, key, id string) error {
	_, err := b.call(ctx, key, object.Request{Method: http.MethodDelete, Query: url.Values{"uploadId": {id}}}, nil)
	return err
}

func (b *bucket) Copy(ctx context.Context, from object.Object, target object.API, key, origin string, replace bool) error {
	to := target.(*bucket)
	source := func(header http.Header) http.Header {
		header.Set("X-Amz-Copy-Source", object.Escape("/"+b.name+"/"+from.Key))
		header.Set("X-Amz-Copy-Source-If-Match", from.Version)
		return header
	}
	kept := []string{"X-Amz-Meta-", "Content-Type", "Content-Encoding", "Content-Language", "Content-Disposition", "Cache-Control"}
	if to.name == b.name { // another bucket has its own rule
		kept = append(kept, "X-Amz-Server-Side-Encryption")
	}
	header := from.Headers(kept...)
	header.Set(originHeader, origin)
	if from.Size <= maxSingleCopy {
		header.Set("X-Amz-Metadata-Directive", "REPLACE")
		_, err := to.call(ctx, key, object.Request{Method: http.MethodPut, Header: object.UnlessTaken(source(header), replace), Work: from.Size}, new(struct{}))
		return err
	}
	id, err := to.begin(ctx, key, header)
	if err != nil {
		return err
	}
	size := max(copyPartSize, from.Size/maxParts+1)
	receipts := make([]string, (from.Size+size-1)/size)
	parts, partsCtx := errgroup.WithContext(ctx)
	parts.SetLimit(16)
	for i := range receipts {
		start := int64(i) * size
		header := source(http.Header{"X-Amz-Copy-Source-Range": {fmt.Sprintf("bytes=%d-%d", start, min(start+size, from.Size)-1)}})
		parts.Go(func() error {
			return to.client.Retry(partsCtx, func() error {
				var result struct{ ETag string }
				_, err := to.call(partsCtx, key, object.Request{Method: http.MethodPut, Query: partQuery(id, i+1), Header: header, Work: size}, &result)
				receipts[i] = result.ETag
				return err
			})
		})
	}
	if err = parts.Wait(); err == nil {
		err = to.Complete(ctx, key, id, receipts, replace)
	}
	if err != nil {
		object.Abandon(ctx, to, key, id)
	}
	return err
}
