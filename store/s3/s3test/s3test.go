// Package s3test runs an S3 server in this process, which a test can make misbehave.
package s3test

import (
	"bytes"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"

	"github.com/flowrun/flowrun/store"
)

const bucket = "files"

// Server is a bucket on loopback.
type Server struct {
	// Location reaches the bucket, with short waits between retries.
	Location store.Location

	t       testing.TB
	backend *s3mem.Backend
	hook    atomic.Pointer[Hook]
}

// Hook stands between a request and the server, which is next.
type Hook func(w http.ResponseWriter, r *http.Request, next http.Handler)

// Start runs a server with an empty bucket until the test ends.
func Start(t testing.TB) *Server {
	s := &Server{t: t, backend: s3mem.New(), Location: store.Defaults()}
	s.must(s.backend.CreateBucket(bucket))
	next := s.withConditions(s.withPartCopies(gofakes3.New(s.backend).Server()))
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if hook := s.hook.Load(); hook != nil && *hook != nil {
			(*hook)(w, r, next)
		} else {
			next.ServeHTTP(w, r)
		}
	}))
	server.Config.ErrorLog = log.New(io.Discard, "", 0) // the library complains of every cancelled download
	server.Start()
	t.Cleanup(server.Close)
	l := &s.Location
	l.TransferProtocol, l.Endpoint, l.Bucket, l.RemotePath, l.RetryIntervalSeconds = store.S3, server.URL, bucket, "/", 0.001
	l.AccessKeyID, l.SecretAccessKey = "dummy-id", "dummy-secret"
	return s
}

// withConditions adds the conditions of S3 that the library lacks.
func (s *Server) withConditions(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if o, err := s.backend.HeadObject(bucket, strings.TrimPrefix(r.URL.Path, "/"+bucket+"/")); err == nil {
			if want := r.Header.Get("If-Match"); r.Header.Get("If-None-Match") == "*" || want != "" && want != gofakes3.FormatETag(o.Hash) {
				Refuse(w, http.StatusPreconditionFailed, "PreconditionFailed")
				return
			}
		}
		next.ServeHTTP(w, r)
	})
}

// withPartCopies adds the copy of a whole object into a part, which the library lacks too.
func (s *Server) withPartCopies(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		source, _ := url.PathUnescape(r.Header.Get("X-Amz-Copy-Source"))
		if source == "" || !r.URL.Query().Has("uploadId") {
			next.ServeHTTP(w, r)
			return
		}
		o, err := s.backend.GetObject(bucket, strings.TrimPrefix(source, "/"+bucket+"/"), nil)
		if err != nil {
			Refuse(w, http.StatusNotFound, "NoSuchKey")
			return
		}
		r.Body, r.ContentLength = o.Contents, o.Size
		r.Header.Set("Content-Length", strconv.FormatInt(o.Size, 10))
		next.ServeHTTP(w, r)
		if tag := w.Header().Get("ETag"); tag != "" {
			_, _ = io.WriteString(w, "<CopyPartResult><ETag>"+tag+"</ETag></CopyPartResult>") // the client may be gone
		}
	})
}

// Intercept sends all further requests through hook, or through none if it is nil.
func (s *Server) Intercept(hook Hook) { s.hook.Store(&hook) }

// Refuse answers with an error.
func Refuse(w http.ResponseWriter, status int, code string) {
	w.WriteHeader(status)
	_, _ = io.WriteString(w, "<Error><Code>"+code+"</Code></Error>") // the client may be gone
}

// Put creates an object behind the client's back. Headers are pairs of a name and a value.
func (s *Server) Put(key, content string, headers ...string) {
	meta := map[string]string{}
	for i := 0; i < len(headers); i += 2 {
		meta[headers[i]] = headers[i+1]
	}
	_, err := s.backend.PutObject(bucket, key, meta, strings.NewReader(content), int64(len(content)), nil)
	s.must(err)
}

// Delete removes an object behind the client's back.
func (s *Server) Delete(key string) {
	_, err := s.backend.DeleteObject(bucket, key)
	s.must(err)
}

// Objects returns the content of each object, by its key.
func (s *Server) Objects() map[string]string {
	list, err := s.backend.ListBucket(bucket, nil, gofakes3.ListBucketPage{})
	s.must(err)
	objects := map[string]string{}
	for _, item := range list.Contents {
		o, err := s.backend.GetObject(bucket, item.Key, nil)
		s.must(err)
		var content bytes.Buffer
		_, err = content.ReadFrom(o.Contents)
		s.must(err)
		objects[item.Key] = content.String()
	}
	return objects
}

func (s *Server) must(err error) {
	if err != nil {
		s.t.Helper()
		s.t.Error(err)
	}
}
