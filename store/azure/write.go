package azure

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"strings"

	"github.com/flowrun/flowrun/store/object"
)

func (c *container) Put(ctx context.Context, key string, data []byte) error {
	header := http.Header{"X-Ms-Blob-Type": {"BlockBlob"}, "Content-Md5": {object.MD5(data)}, "X-Ms-Blob-Content-Type": {object.ContentType(key)}}
	_, _, err := c.client.Do(ctx, object.Request{Method: http.MethodPut, URL: c.url(key), Header: header, Body: data})
	return err
}

// Begin needs no request: an upload is the blocks whose ids start with its own.
func (*container) Begin(context.Context, string) (string, error) { return rand.Text()[:26], nil }

// blockID has the length that most of Microsoft's libraries use, since all blocks of a blob must agree in that.
func blockID(upload string, number int) string {
	upload, _, _ = strings.Cut(upload, "?")
	return base64.StdEncoding.EncodeToString(fmt.Appendf(nil, "%s%022d", upload, number))
}

// placeholder is the tag of an empty part. Azure takes no empty block, so one byte stands in, is
// never committed, and shows by its absence that the upload has ended.
const placeholder = "-"

func (c *container) PutPart(ctx context.Context, key, id string, part object.Part) (partTag string, err error) {
	if len(part.Data) == 0 {
		part.Data, partTag = []byte{0}, placeholder
	}
	_, _, err = c.client.Do(ctx, object.Request{Method: http.MethodPut, URL: c.url(key), Body: part.Data,
		Query: url.Values{"comp": {"block"}, "blockid": {blockID(id, part.Number)}}, Header: http.Header{"Content-Md5": {object.MD5(part.Data)}}})
	if object.HasCode(err, "InvalidBlobOrBlock") {
		err = fmt.Errorf("another program has left blocks under this name; write or delete the blob once with any tool: %w", errors.ErrUnsupported)
	}
	return partTag, err
}

func (c *container) Complete(ctx context.Context, key, id string, partTags []string, replace bool) error {
	if partTags[0] == placeholder {
		query := url.Values{"comp": {"blocklist"}, "blocklisttype": {"uncommitted"}}
		_, blocks, err := c.client.Do(ctx, object.Request{Method: http.MethodGet, URL: c.url(key), Query: query})
		if err == nil && !bytes.Contains(blocks, []byte(blockID(id, 1))) {
			err = fs.ErrNotExist
		}
		if err != nil && !errors.Is(err, fs.ErrPermission) { // an account that may only write cannot tell
			return err
		}
		partTags = nil
	}
	list := []byte(`<?xml version="1.0" encoding="utf-8"?><BlockList>`)
	for i := range partTags {
		list = fmt.Appendf(list, "<Uncommitted>%s</Uncommitted>", blockID(id, i+1))
	}
	_, encodedHeaders, _ := strings.Cut(id, "?")
	header, _ := url.ParseQuery(encodedHeaders) // as BeginCopy has encoded it
	if !header.Has("X-Ms-Blob-Content-Type") {
		header.Set("X-Ms-Blob-Content-Type", object.ContentType(key))
	}
	_, _, err := c.client.Do(ctx, object.Request{Method: http.MethodPut, URL: c.url(key), Query: url.Values{"comp": {"blocklist"}},
		Header: object.IfNotExists(http.Header(header), replace), Body: append(list, "</BlockList>"...)})
	if object.HasCode(err, "InvalidBlockList") {
		return fs.ErrNotExist
	}
	return err
}

// Abort has no request either: Azure drops uncommitted blocks after a week.
func (*container) Abort(context.Context, string, string) error { return nil }
