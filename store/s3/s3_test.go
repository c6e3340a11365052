package s3_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/flowrun/flowrun/store"
	"github.com/flowrun/flowrun/store/s3"
	"github.com/flowrun/flowrun/store/s3/s3test"
	"github.com/flowrun/flowrun/store/storetest"
)

var drivers = store.Drivers{store.S3: s3.New}

func open(t *testing.T, l store.Location) *store.Store {
	t.Helper()
	s, err := store.Open(l, drivers, store.Env{})
	must(t, err)
	t.Cleanup(func() { s.Close() })
	return s
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestConformance(t *testing.T) {
	storetest.Run(t, func(t *testing.T) storetest.Server { return storetest.Server{Store: open(t, s3test.Start(t).Location)} })
}

func TestMarkersAreSkippedAndStoredBytesFetched(t *testing.T) {
	server := s3test.Start(t)
	const packed = "\x1f\x8b is not unpacked"
	server.Put("in/", "")
	server.Put("in/a.gz", packed, "Content-Encoding", "gzip")
	s := storetest.Server{Store: open(t, server.Location)}
	entries, err := s.Store.List(t.Context(), "in")
	if err != nil || len(entries) != 1 {
		t.Fatalf("listed %v, %v", entries, err)
	}
	s.Serves(t, "in/a.gz", entries[0], []byte(packed))
}

// An old compatible store knows no new checksums, no conditions and no ranges.
func TestOldStore(t *testing.T) {
	server := s3test.Start(t)
	server.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if headers := fmt.Sprint(r.Header); strings.Contains(headers, "Checksum") || strings.Contains(headers, "STREAMING") ||
			r.Header.Get("If-Match")+r.Header.Get("If-None-Match") != "" {
			s3test.Refuse(w, http.StatusNotImplemented, "NotImplemented")
			return
		}
		r.Header.Del("Range")
		next.ServeHTTP(w, r)
	})
	s, data := storetest.Server{Store: open(t, server.Location)}, storetest.Content(1, 11<<20)
	entry := s.Put(t, "a", data)
	s.Put(t, "taken", nil)
	if err := s.Store.Rename(t.Context(), "a", "taken", false); !errors.Is(err, fs.ErrExist) {
		t.Errorf("a rename onto a file gave %v", err)
	}
	must(t, s.Store.Rename(t.Context(), "a", "b", false))
	s.Serves(t, "b", entry, data)
}

func TestRegionIsLearned(t *testing.T) {
	server := s3test.Start(t)
	var misses atomic.Int32
	server.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if strings.Contains(r.Header.Get("Authorization"), "/eu-west-1/s3/") {
			next.ServeHTTP(w, r)
			return
		}
		misses.Add(1)
		w.Header().Set("X-Amz-Bucket-Region", "eu-west-1")
		s3test.Refuse(w, http.StatusMovedPermanently, "PermanentRedirect")
	})
	s := storetest.Server{Store: open(t, server.Location)}
	s.Serves(t, "a", s.Put(t, "a", []byte("a")), []byte("a"))
	if misses.Load() != 1 {
		t.Errorf("%d requests went to the wrong region", misses.Load())
	}
}

func TestThrottledPartIsSentAgainAlone(t *testing.T) {
	server := s3test.Start(t)
	var parts atomic.Int32
	server.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.URL.Query().Has("partNumber") && parts.Add(1) == 2 {
			_, _ = io.Copy(io.Discard, r.Body)
			s3test.Refuse(w, http.StatusServiceUnavailable, "SlowDown")
			return
		}
		next.ServeHTTP(w, r)
	})
	s, data := storetest.Server{Store: open(t, server.Location)}, storetest.Content(1, 11<<20)
	s.Serves(t, "a", s.Put(t, "a", data), data)
	if parts.Load() != 4 {
		t.Errorf("sent %d parts, want three and one again", parts.Load())
	}
}

func TestRefusals(t *testing.T) {
	for _, c := range []struct {
		status      int
		code, words string
		requests    int32
	}{
		{403, "InvalidAccessKeyId", "check AccessKeyId and SecretAccessKey", 1},
		{403, "AccessDenied", "rights", 1},
		{404, "NoSuchBucket", "files does not exist; check Bucket", 1},
		{503, "SlowDown", "tried 3 times", 3},
		{200, "", "check that Endpoint", 1},
	} {
		server := s3test.Start(t)
		var requests atomic.Int32
		server.Intercept(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
			requests.Add(1)
			s3test.Refuse(w, c.status, c.code)
		})
		_, err := open(t, server.Location).List(t.Context(), "")
		if err == nil || !strings.Contains(err.Error(), c.words) || errors.Is(err, fs.ErrNotExist) || requests.Load() != c.requests {
			t.Errorf("%s gave %v after %d requests", c.code, err, requests.Load())
		}
	}
}

func TestSilenceEndsButSlownessDoesNot(t *testing.T) {
	server := s3test.Start(t)
	server.Put("a", "0123456789")
	var ranges []string
	var mu sync.Mutex
	server.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method != http.MethodGet {
			next.ServeHTTP(w, r)
			return
		}
		mu.Lock()
		ranges = append(ranges, r.Header.Get("Range"))
		mu.Unlock()
		reply := httptest.NewRecorder()
		next.ServeHTTP(reply, r)
		maps.Copy(w.Header(), reply.Header())
		w.WriteHeader(reply.Code)
		for i, b := range reply.Body.Bytes() {
			if i == 8 {
				<-r.Context().Done()
				return
			}
			time.Sleep(140 * time.Millisecond)
			_, _ = w.Write([]byte{b})
			w.(http.Flusher).Flush()
		}
	})
	server.Location.TimeoutSeconds = 1
	storetest.Server{Store: open(t, server.Location)}.Serves(t, "a", store.Entry{Size: 10}, []byte("0123456789"))
	if mu.Lock(); !slices.Equal(ranges, []string{"", "bytes=8-"}) {
		t.Errorf("asked for %q", ranges)
	}
}

func TestRangesAreNeverOfTwoVersions(t *testing.T) {
	server := s3test.Start(t)
	server.Location.MaxConnections = 1
	server.Put("a", string(storetest.Content(1, 21<<20)))
	var once sync.Once
	_, err := open(t, server.Location).Download(t.Context(), "a", store.Entry{Size: 21 << 20}, storetest.WriterFunc(func(p []byte) (int, error) {
		once.Do(func() { server.Put("a", string(storetest.Content(2, 21<<20))) })
		return len(p), nil
	}))
	if !errors.Is(err, store.ErrChanged) {
		t.Errorf("got %v", err)
	}
}

func TestFailedCopyThatAnswers200KeepsTheSource(t *testing.T) {
	server := s3test.Start(t)
	server.Put("a", "a")
	server.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method == http.MethodPut {
			s3test.Refuse(w, http.StatusOK, "InternalError")
		} else {
			next.ServeHTTP(w, r)
		}
	})
	if err := open(t, server.Location).Rename(t.Context(), "a", "b", false); !store.IsTransient(err) || server.Objects()["a"] != "a" {
		t.Errorf("got %v and %v", err, server.Objects())
	}
}

func TestCopyBeyond5GBGoesInParts(t *testing.T) {
	const size = 6_000_000_001
	server := s3test.Start(t)
	var copied, completed atomic.Int64
	server.Intercept(func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		var first, last int64
		switch _, err := fmt.Sscanf(r.Header.Get("X-Amz-Copy-Source-Range"), "bytes=%d-%d", &first, &last); {
		case r.URL.Path == "/files/a":
			w.Header().Set("Content-Length", fmt.Sprint(int64(size)))
			w.Header().Set("ETag", `"v1"`)
		case r.URL.Query().Has("uploads"):
			fmt.Fprint(w, "<Result><UploadId>1</UploadId></Result>")
		case err == nil && r.Header.Get("X-Amz-Copy-Source-If-Match") == `"v1"`:
			copied.Add(last - first + 1)
			fmt.Fprint(w, "<Result><ETag>part</ETag></Result>")
		case r.Method == http.MethodPost:
			body, _ := io.ReadAll(r.Body)
			completed.Add(int64(bytes.Count(body, []byte(">part<"))))
			fmt.Fprint(w, "<Result/>")
		default:
			w.WriteHeader(http.StatusNotFound)
		}
	})
	s := open(t, server.Location)
	if _, err := s.CopyTo(t.Context(), "a", store.Entry{Size: size}, s, "b", false); err != nil || copied.Load() != size || completed.Load() != 12 {
		t.Errorf("copied %d bytes in %d parts: %v", copied.Load(), completed.Load(), err)
	}
}

func TestPendingCopyIsHiddenAndKeepsItsTags(t *testing.T) {
	server := s3test.Start(t)
	server.Put("a", "a", "X-Amz-Tagging-Count", "1")
	var tags atomic.Value
	server.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.URL.Query().Has("tagging") {
			_, _ = io.WriteString(w, "<Tagging><TagSet><Tag><Key>keep for</Key><Value>a&amp;b</Value></Tag></TagSet></Tagging>")
			return
		} else if r.URL.Query().Has("uploads") {
			tags.Store(r.Header.Get("X-Amz-Tagging"))
		}
		next.ServeHTTP(w, r)
	})
	s := open(t, server.Location)
	upload, err := s.BeginCopy(t.Context(), "a", store.Entry{Size: 1}, s, "b", false)
	if err != nil || len(server.Objects()) != 1 || tags.Load() != "keep%20for=a%26b" {
		t.Fatalf("got %v, the tags %v and the objects %v", err, tags.Load(), server.Objects())
	}
	if done, err := s.CompleteUpload(t.Context(), "b", upload, store.CompleteOptions{}); !done || server.Objects()["b"] != "a" {
		t.Errorf("got %v and the objects %v", err, server.Objects())
	}
}

func TestProxy(t *testing.T) {
	for _, scheme := range []string{"socks5", "http"} {
		l, proxy := s3test.Start(t).Location, storetest.NewProxy(t, scheme)
		l.Proxy = proxy.URL
		s := storetest.Server{Store: open(t, l)}
		s.Serves(t, "a", s.Put(t, "a", []byte("a")), []byte("a"))
		if len(proxy.Targets()) == 0 {
			t.Errorf("the %s proxy was not used", scheme)
		}
		l.Proxy = strings.Replace(l.Proxy, "secret", "hush", 1)
		_, err := open(t, l).List(t.Context(), "")
		if err == nil || store.IsTransient(err) || !strings.Contains(err.Error(), "refused the login") || strings.Contains(err.Error(), "hush") {
			t.Errorf("a wrong password for the %s proxy gave %v", scheme, err)
		}
	}
}
