// Package s3 is the store driver for Amazon S3 and the stores that speak its API.
//
// It signs with the AWS SDK and sends the few requests itself, with none of the newer checksums and
// chunked bodies that compatible stores reject.
package s3

import (
	"cmp"
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/aws-sdk-go-v2/credentials"

	"github.com/flowrun/flowrun/store"
	"github.com/flowrun/flowrun/store/object"
)

const originHeader = "X-Amz-Meta-Flowrun-Origin"

type bucket struct {
	name, endpoint string
	client         *object.Client
	credentials    aws.CredentialsProvider // nil for a public bucket
	signer         *v4.Signer
	region         atomic.Pointer[string]
	creation       http.Header // for each new object
	requesterPays  bool
}

// New implements store.NewDriver.
func New(l store.Location, env store.Env) (store.Driver, error) {
	b := &bucket{name: l.Bucket, endpoint: l.Endpoint, creation: creationHeaders(l), requesterPays: l.RequesterPays,
		signer: v4.NewSigner(func(o *v4.SignerOptions) { o.DisableURIPathEscaping = true })}
	region := strings.ToLower(strings.TrimSpace(l.Region))
	if !isHostLabel(region) {
		return nil, fmt.Errorf("Region %q is no region's name; give one such as eu-west-1, or leave it out", l.Region)
	}
	provider := object.Provider{Sign: b.sign, Credentials: "AccessKeyId and SecretAccessKey, and for a temporary key SessionToken", MissingRight: missingRight}
	isAmbient := l.AccessKeyID == "" && l.UseAmbientCredentials
	if isAmbient {
		provider.Credentials = "the identity that UseAmbientCredentials finds"
	}
	if l.AccessKeyID == "" && !isAmbient {
		provider.MissingRight = nil // what is missing is the key
	}
	var err error
	if b.client, err = object.NewClient(l, env, provider); err != nil {
		return nil, err
	}
	if l.AccessKeyID != "" {
		b.credentials = credentials.NewStaticCredentialsProvider(strings.TrimSpace(l.AccessKeyID), strings.TrimSpace(l.SecretAccessKey), strings.TrimSpace(l.SessionToken))
	} else if isAmbient {
		found, err := ambientConfig(l, region, b.client)
		if err != nil {
			return nil, err
		}
		b.credentials = found.Credentials
		if l.Endpoint == "" && isHostLabel(found.Region) {
			region = cmp.Or(region, found.Region)
		}
	}
	b.region.Store(new(cmp.Or(region, defaultRegion)))
	// A day is the shortest lifecycle rule on AWS, and what MinIO allows by default.
	return object.NewDriver(b, object.Uploads{Lifetime: 24 * time.Hour}, b.client), nil
}

// isHostLabel reports whether text can be one part of a host's name.
func isHostLabel(text string) bool {
	return strings.Trim(text, "abcdefghijklmnopqrstuvwxyz0123456789-") == ""
}

func domain(region string) string {
	if strings.HasPrefix(region, "cn-") {
		return "amazonaws.com.cn"
	}
	return "amazonaws.com"
}

func (b *bucket) url(region, key string) string {
	host := "s3." + region + "." + domain(region)
	if b.endpoint == "" && isHostLabel(b.name) { // a name with dots is not covered by the certificate
		return "https://" + b.name + "." + host + "/" + object.Escape(key)
	}
	address := cmp.Or(b.endpoint, "https://"+host) + "/" + url.PathEscape(b.name)
	if key != "" {
		address += "/" + object.Escape(key)
	}
	return address
}

func (b *bucket) sign(r *http.Request) error {
	if b.credentials == nil {
		return nil
	}
	key, err := b.credentials.Retrieve(r.Context())
	if err != nil {
		return credentialsError(err)
	}
	const payload = "UNSIGNED-PAYLOAD" // the signed Content-MD5 vouches for it, at less cost
	r.Header.Set("X-Amz-Content-Sha256", payload)
	if b.requesterPays {
		r.Header.Set(payerHeader, "requester")
	}
	if accept := r.Header.Get("Accept-Encoding"); accept != "" { // proxies rewrite it, so it stays unsigned
		r.Header.Del("Accept-Encoding")
		defer r.Header.Set("Accept-Encoding", accept)
	}
	return b.signer.SignHTTP(r.Context(), key, r, payload, "s3", *b.region.Load(), time.Now())
}

// send calls try with the request for key, and again if the region was wrong or the store does not support conditions.
func (b *bucket) send(ctx context.Context, key string, r object.Request, try func(object.Request) error) error {
	used := *b.region.Load()
	r.URL = b.url(used, key)
	region, err := b.rightRegion(ctx, used, try(r))
	if region != "" {
		b.region.Store(&region)
		r.URL = b.url(region, key)
		err = try(r)
	}
	if errors.Is(err, errors.ErrUnsupported) && r.Header.Get("If-Match")+r.Header.Get("If-None-Match") != "" {
		r.Header.Del("If-Match")
		r.Header.Del("If-None-Match")
		err = try(r)
	}
	return err
}

// call makes a request, and reads its reply into result unless that is nil.
func (b *bucket) call(ctx context.Context, key string, r object.Request, result any) (reply *http.Response, err error) {
	err = b.send(ctx, key, r, func(r object.Request) (err error) {
		var body []byte
		reply, body, err = b.client.Do(ctx, r)
		if err != nil || result == nil {
			return err
		}
		// A slow copy or completion answers 200 at once, and says only then how it went.
		var root struct{ XMLName xml.Name }
		if r.Method != http.MethodGet && xml.Unmarshal(body, &root) == nil && root.XMLName.Local == "Error" {
			return b.client.ErrorFrom(reply, body)
		}
		return object.BadReply(xml.Unmarshal(body, result))
	})
	return reply, err
}

func (b *bucket) List(ctx context.Context, prefix, token string) (page object.Page, err error) {
	query := url.Values{"list-type": {"2"}, "prefix": {prefix}, "delimiter": {"/"}, "encoding-type": {"url"}}
	if token != "" {
		query.Set("continuation-token", token)
	}
	var result struct {
		XMLName                             xml.Name `xml:"ListBucketResult"`
		IsTruncated                         bool
		NextContinuationToken, EncodingType string
		Folders                             []string `xml:"CommonPrefixes>Prefix"`
		Contents                            []struct {
			Key, ETag    string
			Size         int64
			LastModified time.Time
		}
	}
	if _, err := b.call(ctx, "", object.Request{Method: http.MethodGet, Query: query}, &result); err != nil {
		return page, err
	}
	decode := func(key string) string {
		if result.EncodingType != "url" {
			return key
		}
		key, decodeErr := url.QueryUnescape(key)
		err = cmp.Or(err, object.BadReply(decodeErr))
		return key
	}
	for _, o := range result.Contents {
		page.Objects = append(page.Objects, object.Object{Key: decode(o.Key), Size: o.Size, Modified: o.LastModified, Version: o.ETag})
	}
	for _, folder := range result.Folders {
		page.Folders = append(page.Folders, decode(folder))
	}
	if result.IsTruncated {
		page.Next = result.NextContinuationToken
		if page.Next == "" {
			return page, errors.New("the store cuts its listing short and gives no way on; it has to support ListObjectsV2")
		}
	}
	return page, err
}

func (b *bucket) Delete(ctx context.Context, o object.Object) error {
	header := http.Header{}
	if o.Version != "" {
		header.Set("If-Match", o.Version)
	}
	_, err := b.call(ctx, o.Key, object.Request{Method: http.MethodDelete, Header: header}, nil)
	return err
}
