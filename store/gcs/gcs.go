// Package gcs is the store driver for Google Cloud Storage, over its JSON API.
package gcs

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google"

	"github.com/flowrun/flowrun/store"
	"github.com/flowrun/flowrun/store/object"
)

const (
	scope     = "https://www.googleapis.com/auth/devstorage.read_write"
	originKey = "flowrun-origin"
)

type bucket struct {
	endpoint string
	path     string // of the bucket's objects
	client   *object.Client
	tokens   func() (oauth2.TokenSource, error) // nil for a public bucket
}

// New implements store.NewDriver.
func New(l store.Location, env store.Env) (store.Driver, error) {
	endpoint := strings.TrimSuffix(cmp.Or(l.Endpoint, "https://storage.googleapis.com"), "/storage/v1")
	b := &bucket{endpoint: endpoint, path: "/b/" + url.PathEscape(l.Bucket) + "/o"}
	var err error
	if b.client, err = object.NewClient(l, env, object.Provider{Sign: b.sign, Credentials: "ServiceAccount"}); err != nil {
		return nil, err
	}
	ctx := context.WithValue(context.Background(), oauth2.HTTPClient, b.client.TokenClient())
	if l.ServiceAccount != "" {
		tokens, err := serviceAccount(ctx, strings.TrimSpace(l.ServiceAccount))
		if err != nil {
			return nil, err
		}
		b.tokens = func() (oauth2.TokenSource, error) { return tokens, nil }
	} else if l.UseAmbientCredentials {
		b.tokens = sync.OnceValues(func() (oauth2.TokenSource, error) { return google.DefaultTokenSource(ctx, scope) })
	}
	return object.NewDriver(b, object.Uploads{Streamed: true}, b.client), nil
}

// serviceAccount never quotes the setting, which may be a damaged key.
func serviceAccount(ctx context.Context, setting string) (oauth2.TokenSource, error) {
	key := []byte(setting)
	if !strings.HasPrefix(setting, "{") {
		var err error
		if key, err = os.ReadFile(setting); err != nil {
			return nil, errors.New("cannot read the file in ServiceAccount: " + errors.Unwrap(err).Error() + "; give the JSON key's file or its text")
		}
	}
	config, err := google.JWTConfigFromJSON(key, scope)
	if err != nil {
		return nil, errors.New("ServiceAccount is no JSON key of a service account; create one under IAM, Service accounts, Keys")
	}
	return config.TokenSource(ctx), nil
}

func (b *bucket) sign(r *http.Request) error {
	if b.tokens == nil {
		return nil
	}
	tokens, err := b.tokens()
	if err != nil {
		return object.NoCredentials("UseAmbientCredentials", err)
	}
	token, err := tokens.Token()
	if err == nil {
		token.SetAuthHeader(r)
		return nil
	}
	failure := object.NoCredentials("ServiceAccount", err)
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok && refusal.Response.StatusCode < http.StatusTooManyRequests {
		return failure
	}
	return store.Transient(failure) // the library does not wrap the network's errors
}

func escape(key string) string { return strings.ReplaceAll(object.Escape(key), "/", "%2F") }

func (b *bucket) url(key string) string {
	return b.endpoint + "/storage/v1" + b.path + "/" + escape(key)
}

func (b *bucket) call(ctx context.Context, r object.Request, result any) error {
	_, body, err := b.client.Do(ctx, r)
	if err != nil || result == nil {
		return err
	}
	return object.BadReply(json.Unmarshal(body, result))
}

// resource is an object as the API describes it.
type resource struct {
	Name, Generation string
	Size             int64     `json:",string"`
	TimeCreated      time.Time // of this generation; "updated" also moves with its metadata
	Metadata         map[string]string
}

func (r resource) object() object.Object {
	return object.Object{Key: r.Name, Size: r.Size, Modified: r.TimeCreated, Version: r.Generation, Origin: r.Metadata[originKey]}
}

func (b *bucket) List(ctx context.Context, prefix, token string) (object.Page, error) {
	query := url.Values{"prefix": {prefix}, "delimiter": {"/"}, "maxResults": {"1000"}, "prettyPrint": {"false"},
		"fields": {"nextPageToken,prefixes,items(name,size,generation,timeCreated)"}}
	if token != "" {
		query.Set("pageToken", token)
	}
	var result struct {
		NextPageToken string
		Prefixes      []string
		Items         []resource
	}
	err := b.call(ctx, object.Request{Method: http.MethodGet, URL: b.endpoint + "/storage/v1" + b.path, Query: query}, &result)
	page := object.Page{Folders: result.Prefixes, Next: result.NextPageToken}
	for _, item := range result.Items {
		page.Objects = append(page.Objects, item.object())
	}
	return page, err
}

func (b *bucket) Head(ctx context.Context, key string) (object.Object, error) {
	var result resource
	err := b.call(ctx, object.Request{Method: http.MethodGet, URL: b.url(key)}, &result)
	return result.object(), err
}

func (b *bucket) Get(ctx context.Context, key string, header http.Header) (object.Object, *http.Response, error) {
	header.Set("Accept-Encoding", "gzip") // or an object that is stored so would be unpacked, and its ranges ignored
	reply, err := b.client.Open(ctx, object.Request{Method: http.MethodGet, URL: b.url(key), Query: url.Values{"alt": {"media"}}, Header: header})
	if err != nil {
		return object.Object{}, nil, err
	}
	return object.Object{Key: key, Version: reply.Header.Get("X-Goog-Generation")}, reply, nil
}

func (b *bucket) Delete(ctx context.Context, o object.Object) error {
	query := url.Values{}
	if o.Version != "" {
		query.Set("ifGenerationMatch", o.Version)
	}
	return b.call(ctx, object.Request{Method: http.MethodDelete, URL: b.url(o.Key), Query: query}, nil)
}
