package gcs

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"strconv"

	"github.com/flowrun/flowrun/store"
	"github.com/flowrun/flowrun/store/object"
)

func (b *bucket) upload(kind, key string, header http.Header, data []byte) object.Request {
	return object.Request{Method: http.MethodPost, URL: b.endpoint + "/upload/storage/v1" + b.path,
		Query: url.Values{"uploadType": {kind}, "name": {key}}, Header: header, Body: data}
}

func (b *bucket) Put(ctx context.Context, key string, data []byte) error {
	return b.call(ctx, b.upload("media", key, http.Header{"Content-Type": {object.ContentType(key)}, "X-Goog-Hash": {"md5=" + object.MD5(data)}}, data), nil)
}

// Begin starts a resumable upload. Its id is a URL that allows anyone to finish it.
func (b *bucket) Begin(ctx context.Context, key string) (string, error) {
	body, _ := json.Marshal(map[string]string{"name": key, "contentType": object.ContentType(key)}) // strings only
	reply, _, err := b.client.Do(ctx, b.upload("resumable", key, http.Header{"Content-Type": {"application/json"}}, body))
	if err != nil {
		return "", err
	}
	session, err := reply.Location()
	if err != nil {
		return "", object.BadReply(errors.New("it names no upload"))
	}
	session.Scheme, session.Host = reply.Request.URL.Scheme, reply.Request.URL.Host // our token goes nowhere else
	return session.String(), nil
}

func (b *bucket) PutPart(ctx context.Context, _, session string, part object.Part) (string, error) {
	end, total := part.Offset+int64(len(part.Data)), "*"
	if part.Last {
		total = strconv.FormatInt(end, 10)
	}
	header := http.Header{"Content-Range": {fmt.Sprintf("bytes %d-%d/%s", part.Offset, end-1, total)}}
	err := b.call(ctx, object.Request{Method: http.MethodPut, URL: session, Header: header, Body: part.Data}, nil)
	refusal, ok := errors.AsType[*object.Refusal](err)
	switch {
	case !ok || refusal.Status != http.StatusPermanentRedirect: // here, that status asks for more
		return "", err
	case part.Last || refusal.Header.Get("Range") != fmt.Sprintf("bytes=0-%d", end-1):
		return "", store.Transient(errors.New("the store kept only some of a part")) // sent again, what it has is passed over
	}
	return "", nil
}

// Complete has nothing to do after the last part.
func (*bucket) Complete(context.Context, string, string, []string, bool) error { return nil }

func (b *bucket) Abort(ctx context.Context, _, session string) error {
	return b.call(ctx, object.Request{Method: http.MethodDelete, URL: session}, nil)
}

func conditions(from object.Object, replace bool) url.Values {
	query := url.Values{"ifSourceGenerationMatch": {from.Version}}
	if !replace {
		query.Set("ifGenerationMatch", "0")
	}
	return query
}

// Move implements object.Mover.
func (b *bucket) Move(ctx context.Context, from object.Object, key string, replace bool) error {
	err := b.call(ctx, object.Request{Method: http.MethodPost, URL: b.url(from.Key) + "/moveTo/o/" + escape(key), Query: conditions(from, replace)}, nil)
	refusal, ok := errors.AsType[*object.Refusal](err)
	if ok && (errors.Is(err, fs.ErrNotExist) || refusal.Status == http.StatusBadRequest || refusal.Status == http.StatusMethodNotAllowed) {
		return errors.ErrUnsupported // as by an emulator; if the object is missing, its copy will say so
	}
	return err
}

func (b *bucket) Copy(ctx context.Context, from object.Object, target object.API, key, origin string, replace bool) error {
	// Giving any property replaces all, so those of the source are given again.
	var properties struct {
		ContentType        string            `json:"contentType,omitempty"`
		ContentEncoding    string            `json:"contentEncoding,omitempty"`
		ContentLanguage    string            `json:"contentLanguage,omitempty"`
		ContentDisposition string            `json:"contentDisposition,omitempty"`
		CacheControl       string            `json:"cacheControl,omitempty"`
		Metadata           map[string]string `json:"metadata"`
	}
	if err := b.call(ctx, object.Request{Method: http.MethodGet, URL: b.url(from.Key)}, &properties); err != nil {
		return err
	}
	if properties.Metadata == nil {
		properties.Metadata = map[string]string{}
	}
	properties.Metadata[originKey] = origin
	body, _ := json.Marshal(properties) // strings only
	request := object.Request{Method: http.MethodPost, URL: b.url(from.Key) + "/rewriteTo" + target.(*bucket).path + "/" + escape(key),
		Query: conditions(from, replace), Header: http.Header{"Content-Type": {"application/json"}}, Body: body, ServerBytes: min(from.Size, 1<<30)}
	for {
		var result struct {
			Done         bool
			RewriteToken string
		}
		if err := b.call(ctx, request, &result); err != nil || result.Done {
			return err
		}
		if result.RewriteToken == "" {
			return object.BadReply(errors.New("it says neither that the copy is done nor how to go on"))
		}
		request.Query.Set("rewriteToken", result.RewriteToken)
	}
}
