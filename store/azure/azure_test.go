package azure_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/flowrun/flowrun/store"
	"github.com/flowrun/flowrun/store/azure"
)

// These are the replies that Azurite never gives. The whole suite runs against it in interop.

func open(t *testing.T, serve http.HandlerFunc, changes ...func(*store.Location)) *store.Store {
	var mu sync.Mutex
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		serve(w, r)
	}))
	t.Cleanup(server.Close)
	l := store.Defaults()
	l.TransferProtocol, l.SasURI, l.Retries = store.Azure, server.URL+"/account/files?sv=1&sig=hunter2", 0
	for _, change := range changes {
		change(&l)
	}
	s, err := store.Open(l, store.Drivers{store.Azure: azure.New}, store.Env{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { s.Close() })
	return s
}

func TestListingPagesAndPassesOverWhatIsNoFile(t *testing.T) {
	pages := map[string]string{
		"":  `<Blobs/><NextMarker>2</NextMarker>`,
		"2": `<Blobs><Blob><Name>sub</Name><Metadata><hdi_isfolder>true</hdi_isfolder></Metadata></Blob></Blobs><NextMarker>3</NextMarker>`,
		"3": `<Blobs><BlobPrefix><Name>sub/</Name></BlobPrefix><Blob><Name Encoded="true">a%EF%BF%BE</Name></Blob>
			<Blob><Name>coming</Name><Properties><CopyStatus>pending</CopyStatus></Properties></Blob></Blobs><NextMarker/>`,
	}
	entries, err := open(t, func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, "\ufeff<EnumerationResults>%s</EnumerationResults>", pages[r.URL.Query().Get("marker")])
	}).List(t.Context(), "")
	if want := []store.Entry{{Name: "sub", Size: -1, Kind: store.Folder}, {Name: "a\ufffe"}}; err != nil || !slices.Equal(entries, want) {
		t.Errorf("listed %v, %v", entries, err)
	}
}

func TestRenameAwaitsAPendingCopy(t *testing.T) {
	for end, want := range map[string]string{"success": "a", "failed": "b"} {
		var statuses []string
		deleted := ""
		err := open(t, func(w http.ResponseWriter, r *http.Request) {
			name := strings.TrimPrefix(r.URL.Path, "/account/files/")
			switch {
			case r.Method == http.MethodDelete && len(statuses) == 0:
				deleted += name
			case r.Method == http.MethodPut:
				statuses = []string{"pending", "pending", end}
				w.Header().Set("X-Ms-Copy-Status", "pending")
			case name == "b" && len(statuses) > 0:
				w.Header().Set("X-Ms-Copy-Status", statuses[0])
				statuses = statuses[1:]
			case name == "b":
				w.WriteHeader(http.StatusNotFound)
			}
		}).Rename(t.Context(), "a", "b", false)
		if deleted != want || (err == nil) != (end == "success") {
			t.Errorf("after a copy's %s, %q is deleted: %v", end, deleted, err)
		}
	}
}

func TestCopyWaitsInBlocksAndKeepsItsProperties(t *testing.T) {
	var ranges []string
	var completion http.Header
	s := open(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Query().Get("comp") {
		case "":
			for name, value := range map[string]string{"Content-Length": "600000000", "ETag": `"1"`, "Content-Type": "text/x", "X-Ms-Meta-Owner": "a&b"} {
				w.Header().Set(name, value)
			}
		case "block":
			if !strings.HasSuffix(r.Header.Get("X-Ms-Copy-Source"), "/files/a?sv=1&sig=hunter2") || r.Header.Get("X-Ms-Source-If-Match") != `"1"` {
				t.Errorf("a block is asked for with %v", r.Header)
			}
			ranges = append(ranges, r.Header.Get("X-Ms-Source-Range"))
		case "blocklist":
			completion = r.Header
		}
	})
	upload, err := s.BeginCopy(t.Context(), "a", store.Entry{Size: -1}, s, "b", false)
	slices.Sort(ranges)
	if err != nil || completion != nil || fmt.Sprint(ranges) != "[bytes=0-536870911 bytes=536870912-599999999]" || strings.Contains(fmt.Sprint(upload), "hunter2") {
		t.Fatalf("held %v as %v: %v", ranges, upload, err)
	}
	done, err := s.CompleteUpload(t.Context(), "b", upload, store.CompleteOptions{})
	if !done || completion.Get("X-Ms-Blob-Content-Type") != "text/x" || completion.Get("X-Ms-Meta-Owner") != "a&b" || completion.Get("If-None-Match") != "*" {
		t.Errorf("completed with %v: %v", completion, err)
	}
}

func TestNoErrorHoldsTheSignature(t *testing.T) {
	for _, serve := range []http.HandlerFunc{
		func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
		func(w http.ResponseWriter, r *http.Request) {
			w.WriteHeader(http.StatusBadRequest)
			fmt.Fprintf(w, "<Error><Code>InvalidUri</Code><Message>%s</Message></Error>", r.URL.Query().Get("sig"))
		},
	} {
		if _, err := open(t, serve).List(t.Context(), ""); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v", err)
		}
	}
}

func TestSnapshotsGoOnlyWithTheSetting(t *testing.T) {
	for _, allowed := range []bool{false, true} {
		deleted := false
		err := open(t, func(w http.ResponseWriter, r *http.Request) {
			if r.Method != http.MethodDelete {
				return
			}
			deleted = r.Header.Get("X-Ms-Delete-Snapshots") == "include"
			if !deleted {
				w.Header().Set("X-Ms-Error-Code", "SnapshotsPresent")
				w.WriteHeader(http.StatusConflict)
			}
		}, func(l *store.Location) { l.DeleteSnapshots = allowed }).Remove(t.Context(), "a")
		if deleted != allowed || (err == nil) != allowed || !allowed && !strings.Contains(err.Error(), "set DeleteSnapshots") {
			t.Errorf("with DeleteSnapshots %v, deleted is %v: %v", allowed, deleted, err)
		}
	}
}
