package s3

import (
	"context"
	"crypto/rand"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/flowrun/flowrun/store/object"
)

func (b *bucket) Put(ctx context.Context, key string, data []byte) error {
	return b.put(ctx, key, object.Request{Body: data}, object.MD5(data), true)
}

// PutWhole implements object.SinglePutter.
func (b *bucket) PutWhole(ctx context.Context, key string, content *io.SectionReader, md5 string, replace bool) error {
	return b.put(ctx, key, object.Request{LargeBody: content}, md5, replace)
}

// MayPut implements object.SinglePutter. It sends a wrong checksum, of which S3 complains only to an
// account that may put.
func (b *bucket) MayPut(ctx context.Context, key string) bool {
	probe := key[:strings.LastIndex(key, "/")+1] + ".flowrun-" + rand.Text() + ".tmp"
	err := b.put(ctx, probe, object.Request{Body: []byte{0}}, object.MD5(nil), true)
	if err == nil { // this store ignores checksums
		_ = b.Delete(ctx, object.Object{Key: probe})
	}
	return err == nil || object.HasCode(err, "BadDigest")
}

func (b *bucket) put(ctx context.Context, key string, r object.Request, md5 string, replace bool) error {
	header := http.Header{"Content-Md5": {md5}, "Content-Type": {object.ContentType(key)}}
	r.Method, r.Header = http.MethodPut, object.IfNotExists(b.withCreationHeaders(header), replace)
	_, err := b.call(ctx, key, r, nil)
	return err
}

func (b *bucket) Begin(ctx context.Context, key string) (string, error) {
	return b.begin(ctx, key, http.Header{"Content-Type": {object.ContentType(key)}})
}

func (b *bucket) begin(ctx context.Context, key string, header http.Header) (string, error) {
	var result struct {
		ID string `xml:"UploadId"`
	}
	_, err := b.call(ctx, key, object.Request{Method: http.MethodPost, Query: url.Values{"uploads": {""}}, Header: b.withCreationHeaders(header)}, &result)
	if err == nil && result.ID == "" {
		err = object.BadReply(errors.New("it names no upload"))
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

func (b *bucket) Complete(ctx context.Context, key, id string, partTags []string, replace bool) error {
	type part struct {
		PartNumber int
		ETag       string
	}
	var list struct {
		XMLName xml.Name `xml:"http://s3.amazonaws.com/doc/2006-03-01/ CompleteMultipartUpload"`
		Part    []part
	}
	for i, partTag := range partTags {
		list.Part = append(list.Part, part{i + 1, partTag})
	}
	body, _ := xml.Marshal(list) // plain data
	header := object.IfNotExists(http.Header{"Content-Type": {"application/xml"}}, replace)
	_, err := b.call(ctx, key, object.Request{Method: http.MethodPost, Query: url.Values{"uploadId": {id}}, Header: header, Body: body,
		ServerBytes: int64(len(partTags)) << 20}, new(struct{}))
	if object.HasCode(err, "ConditionalRequestConflict") { // after which the upload has to be made anew
		return fs.ErrNotExist
	}
	return err
}

func (b *bucket) Abort(ctx context.Context, key, id string) error {
	_, err := b.call(ctx, key, object.Request{Method: http.MethodDelete, Query: url.Values{"uploadId": {id}}}, nil)
	return err
}
