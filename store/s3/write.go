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

	"github.com/flowrun/flowrun/store/object"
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
