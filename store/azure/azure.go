// Package azure is the store driver for Azure Blob Storage. It sends the few requests itself: the blob SDK
// would bring in Apache Arrow, and several megabytes.
package azure

import (
	"cmp"
	"context"
	"encoding/xml"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/flowrun/flowrun/store"
	"github.com/flowrun/flowrun/store/object"
)

const (
	apiVersion   = "2021-12-02"
	originHeader = "X-Ms-Meta-Flowrun_origin"
)

type container struct {
	name, address   string
	account         *account // nil without its key
	sas             string   // the query of a shared access signature
	client          *object.Client
	timeout         time.Duration
	deleteSnapshots bool
	// authorize adds a key's signature or a token. It is nil with a SAS, and for a public container.
	authorize func(*http.Request) error
}

// New implements store.NewDriver.
func New(l store.Location, env store.Env) (store.Driver, error) {
	c := &container{name: l.Bucket, address: l.Endpoint + "/" + url.PathEscape(l.Bucket), timeout: l.Timeout(), deleteSnapshots: l.DeleteSnapshots}
	provider := object.Provider{Sign: c.sign, Credentials: "UserName and Password"}
	if l.SasURI != "" {
		provider.Credentials = "SasUri, and that it has not expired"
	} else if l.Password == "" && l.UseAmbientCredentials {
		provider.Credentials = "the identity that UseAmbientCredentials finds"
	}
	var err error
	if c.client, err = object.NewClient(l, env, provider); err != nil {
		return nil, err
	}
	switch {
	case l.SasURI != "":
		_, c.sas, _ = strings.Cut(l.SasURI, "?")
	case l.Password != "":
		c.account, err = newAccount(l)
		c.authorize = c.account.authorize
	case l.UseAmbientCredentials:
		c.authorize, err = ambient(c.client.TokenClient())
	}
	if err != nil {
		return nil, err
	}
	return object.NewDriver(c, object.Uploads{Lifetime: 7 * 24 * time.Hour, Fragile: true}, c.client), nil
}

func (c *container) url(key string) string { return c.address + "/" + object.Escape(key) }

func (c *container) List(ctx context.Context, prefix, token string) (page object.Page, err error) {
	query := url.Values{"restype": {"container"}, "comp": {"list"}, "delimiter": {"/"}, "include": {"copy,metadata"}}
	for name, value := range map[string]string{"prefix": prefix, "marker": token} {
		if value != "" {
			query.Set(name, value)
		}
	}
	_, body, err := c.client.Do(ctx, object.Request{Method: http.MethodGet, URL: c.address, Query: query})
	if err != nil {
		return page, err
	}
	type name struct {
		Text    string `xml:",chardata"`
		Encoded bool   `xml:",attr"`
	}
	var result struct {
		XMLName    xml.Name `xml:"EnumerationResults"`
		NextMarker string
		Folders    []name `xml:"Blobs>BlobPrefix>Name"`
		Blobs      []struct {
			Name     name
			Size     int64  `xml:"Properties>Content-Length"`
			Modified string `xml:"Properties>Last-Modified"`
			ETag     string `xml:"Properties>Etag"`
			Copy     string `xml:"Properties>CopyStatus"`
			IsFolder string `xml:"Metadata>hdi_isfolder"`
		} `xml:"Blobs>Blob"`
	}
	if err := xml.Unmarshal(body, &result); err != nil {
		return page, object.BadReply(err)
	}
	decode := func(n name) string {
		if !n.Encoded {
			return n.Text
		}
		key, decodeErr := url.PathUnescape(n.Text)
		err = cmp.Or(err, object.BadReply(decodeErr))
		return key
	}
	for _, blob := range result.Blobs {
		if strings.EqualFold(blob.IsFolder, "true") {
			page.Folders = append(page.Folders, strings.TrimSuffix(decode(blob.Name), "/")+"/")
			continue
		}
		if isUnfinished(blob.Copy) {
			continue
		}
		modified, _ := http.ParseTime(blob.Modified) // zero means that the store does not say
		page.Objects = append(page.Objects, object.Object{Key: decode(blob.Name), Size: blob.Size, Modified: modified, Version: blob.ETag})
	}
	for _, folder := range result.Folders {
		page.Folders = append(page.Folders, decode(folder))
	}
	page.Next = result.NextMarker
	return page, err
}

func (c *container) Head(ctx context.Context, key string) (object.Object, error) {
	reply, _, err := c.client.Do(ctx, object.Request{Method: http.MethodHead, URL: c.url(key)})
	if err != nil {
		return object.Object{}, err
	}
	o := object.Describe(key, reply, originHeader)
	o.Unfinished = isUnfinished(reply.Header.Get("X-Ms-Copy-Status"))
	return o, nil
}

// isUnfinished reports whether a blob only stands for a copy that is under way, or has failed.
func isUnfinished(copyStatus string) bool { return copyStatus != "" && copyStatus != "success" }

func (c *container) Get(ctx context.Context, key string, header http.Header) (object.Object, *http.Response, error) {
	reply, err := c.client.Open(ctx, object.Request{Method: http.MethodGet, URL: c.url(key), Header: header})
	if err != nil {
		return object.Object{}, nil, err
	}
	return object.Describe(key, reply, originHeader), reply, nil
}

func (c *container) Delete(ctx context.Context, o object.Object) error {
	header := http.Header{}
	if o.Version != "" {
		header.Set("If-Match", o.Version)
	}
	request := object.Request{Method: http.MethodDelete, URL: c.url(o.Key), Header: header}
	_, _, err := c.client.Do(ctx, request)
	if !object.HasCode(err, "SnapshotsPresent") {
		return err
	}
	if !c.deleteSnapshots {
		return errors.New("the blob has snapshots, and Azure deletes it only together with them; to allow that, set DeleteSnapshots")
	}
	header.Set("X-Ms-Delete-Snapshots", "include")
	_, _, err = c.client.Do(ctx, request)
	return err
}
