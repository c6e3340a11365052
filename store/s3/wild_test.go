package s3_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/flowrun/flowrun/engine/enginetest"
	"github.com/flowrun/flowrun/nodes"
	"github.com/flowrun/flowrun/store"
	"github.com/flowrun/flowrun/store/s3/s3test"
	"github.com/flowrun/flowrun/store/storetest"
)

// forbid answers the requests that denied picks with 403.
func forbid(server *s3test.Server, denied func(*http.Request) bool) {
	server.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if !denied(r) {
			next.ServeHTTP(w, r)
			return
		}
		_, _ = io.Copy(io.Discard, r.Body)
		s3test.Refuse(w, http.StatusForbidden, "AccessDenied")
	})
}

func isNotPut(r *http.Request) bool { return r.Method != http.MethodPut && r.Method != http.MethodPost }

// Both accounts may only put, so a HEAD is forbidden too.
var partsForbidden = map[string]func(*http.Request) bool{
	"at the first part": func(r *http.Request) bool { return isNotPut(r) || r.URL.Query().Has("uploadId") },
	"at the start":      func(r *http.Request) bool { return isNotPut(r) || r.URL.Query().Has("uploads") },
}

// writing returns a flow that writes one file to the bucket.
func writing(t *testing.T, server *s3test.Server, content string, more enginetest.Settings) *enginetest.Rig {
	rig := enginetest.New(t, nodes.Builtin())
	rig.Connections = map[string]enginetest.Settings{"bucket": enginetest.Connection(server.Location)}
	maps.Copy(rig.Connections["bucket"], more)
	rig.Put("a.bin", content)
	rig.Chain("timer", enginetest.Node("CollectFiles", enginetest.Settings{"TransferProtocol": "Local", "RemotePath": rig.In, "LocalFileGroup": "/inbound",
		"ConfirmComplete": "None", "RemotePostProc": "Delete"}), enginetest.Node("ReadFile", nil),
		enginetest.Node("WriteFile", enginetest.Settings{"Connection": "bucket", "Path": "/out/%FILENAME%"}))
	return rig
}

func TestSinglePutWherePartsAreForbidden(t *testing.T) {
	large := storetest.Content(1, 11<<20)
	for name, denied := range partsForbidden {
		t.Run(name, func(t *testing.T) {
			for _, content := range []string{"small\n", string(large)} {
				server := s3test.Start(t)
				forbid(server, denied)
				rig := writing(t, server, content, nil)
				rig.MustRun()
				if got := server.Objects(); len(got) != 1 || got["out/a.bin"] != content || !strings.Contains(rig.Log(), "cannot keep this upload waiting") {
					t.Errorf("%d bytes made %d objects:\n%s", len(content), len(got), rig.Log())
				}
			}
			for _, size := range []int64{int64(len(large)), -1} { // as a Direct step does, in a new process
				server := s3test.Start(t)
				forbid(server, denied)
				must(t, open(t, server.Location).Upload(t.Context(), "a", storetest.Source(large), size))
				if got := server.Objects(); len(got) != 1 || got["a"] != string(large) {
					t.Errorf("the size %d made %d objects", size, len(got))
				}
			}
		})
	}
}

func TestSinglePutOverwritesNothingThatTheAccountCannotSee(t *testing.T) {
	for _, node := range []string{"WriteFile", "FileAction"} {
		for ifExists, want := range map[string]string{"KeepBoth": "[ours theirs]", "Skip": "[theirs]", "Replace": "[ours]"} {
			server := s3test.Start(t)
			server.Put("out/a.bin", "theirs")
			forbid(server, partsForbidden["at the first part"])
			rig := enginetest.New(t, nodes.Builtin())
			rig.Connections = map[string]enginetest.Settings{"bucket": enginetest.Connection(server.Location)}
			rig.Put("a.bin", "ours")
			source := enginetest.Node("CollectFiles", enginetest.Settings{"TransferProtocol": "Local", "RemotePath": rig.In, "LocalFileGroup": "/inbound", "ConfirmComplete": "None"})
			if node == "WriteFile" {
				rig.Chain("timer", source, enginetest.Node("ReadFile", nil),
					enginetest.Node(node, enginetest.Settings{"Connection": "bucket", "Path": "/out/%FILENAME%", "IfExists": ifExists}))
			} else {
				rig.Chain("timer", source.As("source"))
				rig.Chain("source.Files", enginetest.Node(node, enginetest.Settings{"Action": "Copy", "IfExists": ifExists,
					"Destination": enginetest.Settings{"Connection": "bucket", "RemotePath": "/out"}}))
			}
			rig.MustRun()
			if got := slices.Sorted(maps.Values(server.Objects())); fmt.Sprint(got) != want {
				t.Errorf("%s with %s left %v", node, ifExists, server.Objects())
			}
		}
	}
}

func TestSinglePutOfABrokenSourceStoresNothing(t *testing.T) {
	server := s3test.Start(t)
	forbid(server, partsForbidden["at the start"])
	s := open(t, server.Location)
	if _, err := s.BeginUpload(t.Context(), "a", storetest.Source([]byte("a")), 1, false); !errors.Is(err, errors.ErrUnsupported) {
		t.Fatalf("got %v", err)
	}
	if err := s.Upload(t.Context(), "a", storetest.Source([]byte("short")), 9); err == nil || len(server.Objects()) > 0 {
		t.Errorf("got %v and %v", err, server.Objects())
	}
}

func TestFileTooLargeForASinglePutNamesTheRight(t *testing.T) {
	server := s3test.Start(t)
	forbid(server, partsForbidden["at the first part"])
	endless := func() (io.ReadCloser, error) { return io.NopCloser(rand.NewChaCha8([32]byte{})), nil }
	_, err := open(t, server.Location).BeginUpload(t.Context(), "a", endless, 6<<30, false)
	if !errors.Is(err, fs.ErrPermission) || !strings.Contains(err.Error(), "kms:Decrypt") {
		t.Errorf("got %v", err)
	}
}

// createsObject reports whether a request is one of those on which a policy can demand headers.
func createsObject(r *http.Request) bool {
	return !isNotPut(r) && !r.URL.Query().Has("uploadId")
}

func TestHeadersThatABucketDemands(t *testing.T) {
	for _, c := range []struct {
		setting       string
		value         any
		header, wants string
		always        bool
	}{
		{"ServerSideEncryption", "AES256", "X-Amz-Server-Side-Encryption", "AES256", false},
		{"KmsKeyId", "alias/feeds", "X-Amz-Server-Side-Encryption", "aws:kms", false},
		{"KmsKeyId", "alias/feeds", "X-Amz-Server-Side-Encryption-Aws-Kms-Key-Id", "alias/feeds", false},
		{"Acl", "bucket-owner-full-control", "X-Amz-Acl", "bucket-owner-full-control", false},
		{"RequesterPays", true, "X-Amz-Request-Payer", "requester", true},
	} {
		t.Run(c.header, func(t *testing.T) {
			server := s3test.Start(t)
			forbid(server, func(r *http.Request) bool {
				signed := strings.Contains(r.Header.Get("Authorization"), strings.ToLower(c.header))
				return (c.always || createsObject(r)) != (signed && r.Header.Get(c.header) == c.wants) // S3 refuses them on a part
			})
			rig := writing(t, server, "a\n", nil)
			rig.MustFail(c.setting)
			if len(rig.Files(rig.In)) != 1 {
				t.Error("the source file is gone")
			}
			rig.Connections["bucket"][c.setting] = c.value
			rig.MustRun()
			if got := server.Objects(); len(got) != 1 || got["out/a.bin"] != "a\n" || strings.Contains(rig.Log(), "cannot keep") {
				t.Errorf("the bucket has %v:\n%s", got, rig.Log())
			}
		})
	}
}

func TestCopiesGetTheSettingsInPlaceOfTheSourcesEncryption(t *testing.T) {
	server := s3test.Start(t)
	server.Put("a", "a", "X-Amz-Server-Side-Encryption", "aws:kms", "X-Amz-Server-Side-Encryption-Aws-Kms-Key-Id", "theirs")
	server.Location.ServerSideEncryption, server.Location.ACL = "AES256", "private"
	forbid(server, func(r *http.Request) bool {
		const encryption = "X-Amz-Server-Side-Encryption"
		return createsObject(r) && r.Header.Get(encryption)+r.Header.Get(encryption+"-Aws-Kms-Key-Id")+r.Header.Get("X-Amz-Acl") != "AES256private"
	})
	s := open(t, server.Location)
	_, err := s.BeginCopy(t.Context(), "a", store.Entry{Size: 1}, s, "b", false)
	must(t, err)
	must(t, s.Rename(t.Context(), "a", "c", false))
}

func TestSessionToken(t *testing.T) {
	server := s3test.Start(t)
	server.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Header.Get("X-Amz-Security-Token") == "fresh" {
			next.ServeHTTP(w, r)
		} else {
			s3test.Refuse(w, http.StatusBadRequest, "ExpiredToken") // to a HEAD, that is a bare 400
		}
	})
	server.Location.SessionToken = "stale"
	if _, err := open(t, server.Location).Stat(t.Context(), "a"); !strings.Contains(fmt.Sprint(err), "ExpiredToken") || !strings.Contains(err.Error(), "SessionToken") {
		t.Errorf("got %v", err)
	}
	writing(t, server, "a\n", enginetest.Settings{"SessionToken": "fresh\n"}).MustRun()
}

func TestBare400IsAWrongRegion(t *testing.T) {
	for _, telling := range []string{http.MethodHead, http.MethodGet, "never"} {
		server := s3test.Start(t)
		server.Put("a", "a")
		server.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if strings.Contains(r.Header.Get("Authorization"), "/af-south-1/s3/") {
				next.ServeHTTP(w, r)
				return
			}
			if r.URL.Path == "/files" && r.Method == telling {
				w.Header().Set("X-Amz-Bucket-Region", "af-south-1")
			}
			w.WriteHeader(http.StatusBadRequest)
		})
		_, err := open(t, server.Location).Stat(t.Context(), "a")
		if telling == "never" {
			if !strings.Contains(fmt.Sprint(err), "check Region") {
				t.Errorf("got %v", err)
			}
			server.Location.Region = "af-south-1"
			_, err = open(t, server.Location).Stat(t.Context(), "a")
		}
		must(t, err)
	}
}

func TestStoredBytesAreFetchedWhateverRecodesThem(t *testing.T) {
	plain := strings.Repeat("id,name\n", 100)
	var buffer bytes.Buffer
	packer := gzip.NewWriter(&buffer)
	_, _ = io.WriteString(packer, plain)
	must(t, packer.Close())
	packed := buffer.String()

	for name, c := range map[string]struct {
		unpacks, packs, packsForHead bool
		tag                          string // the form of a recoded reply's ETag
	}{
		"R2":                             {unpacks: true, tag: `"%s"`},
		"a CDN that does both":           {unpacks: true, packs: true, packsForHead: true, tag: `W/"%s"`},
		"a proxy that marks the ETag":    {packs: true, packsForHead: true, tag: `"%s-gzip"`},
		"a proxy that leaves no mark on": {packs: true, tag: `"%s"`},
	} {
		t.Run(name, func(t *testing.T) {
			server := s3test.Start(t)
			server.Put("packed.csv", packed, "Content-Encoding", "gzip")
			server.Put("plain.csv", plain)
			var signed atomic.Bool
			server.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
				if strings.Contains(r.Header.Get("Authorization"), "accept-encoding") {
					signed.Store(true)
				}
				reply := httptest.NewRecorder()
				next.ServeHTTP(reply, r)
				maps.Copy(w.Header(), reply.Header())
				body := reply.Body.String()
				recode := func(content, encoding string) {
					body = content
					w.Header().Set("Content-Encoding", encoding)
					w.Header().Set("Content-Length", fmt.Sprint(len(content)))
					w.Header().Set("ETag", fmt.Sprintf(c.tag, strings.Trim(w.Header().Get("ETag"), `"`)))
				}
				switch accepts := strings.Contains(r.Header.Get("Accept-Encoding"), "gzip"); {
				case r.URL.Path == "/files/packed.csv" && !accepts && c.unpacks:
					recode(plain, "")
				case r.URL.Path == "/files/plain.csv" && accepts && c.packs && (r.Method == http.MethodGet || c.packsForHead):
					recode(packed, "gzip")
				}
				w.WriteHeader(reply.Code)
				_, _ = io.WriteString(w, body)
			})
			s := storetest.Server{Store: open(t, server.Location)}
			entries, err := s.Store.List(t.Context(), "")
			if err != nil || len(entries) != 2 {
				t.Fatalf("listed %v, %v", entries, err)
			}
			for _, listed := range entries {
				s.Serves(t, listed.Name, listed, []byte(map[string]string{"packed.csv": packed, "plain.csv": plain}[listed.Name]))
				if now, err := s.Store.Stat(t.Context(), listed.Name); err != nil || !now.Same(listed) {
					t.Errorf("listed as %v, but is %v, %v", listed, now, err)
				}
			}
			if signed.Load() {
				t.Error("Accept-Encoding is signed, so a proxy that rewrites it breaks the signature")
			}
		})
	}
}
