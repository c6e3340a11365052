//go:build interop

package interop

import (
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"strings"
	"testing"
	"time"

	library "github.com/colinmarc/hdfs/v2"

	"github.com/flowrun/flowrun/store"
	"github.com/flowrun/flowrun/store/hdfs"
	"github.com/flowrun/flowrun/store/storetest"
	"github.com/flowrun/flowrun/test/realbinary"
	"github.com/flowrun/flowrun/test/realserver"
)

func TestHadoop(t *testing.T) {
	if !realserver.OnlyLoopback() {
		realbinary.AgainOnLoopback(t)
		return
	}
	server, err := realserver.StartHadoop()
	must(t, err)
	t.Cleanup(func() { must(t, server.Stop()) })
	folder := func(t *testing.T, change ...func(*store.Location)) *store.Store {
		l := server.Location
		l.RemotePath, l.UserName = "/"+rand.Text(), "partner"
		must(t, errors.Join(server.Admin.Mkdir(l.RemotePath, 0o755), server.Admin.Chown(l.RemotePath, l.UserName, "")))
		return openWith(t, l, hdfs.New, change...)
	}
	storetest.Run(t, func(t *testing.T) storetest.Server { return storetest.Server{Store: folder(t)} })
	t.Run("OneWinner", func(t *testing.T) { testOneRenameWins(t, folder(t)) })
	t.Run("BadLink", func(t *testing.T) {
		testBadLink(t, server.Location, func(change func(*store.Location)) *store.Store { return folder(t, change) })
	})
	t.Run("Refusals", func(t *testing.T) { testHadoopRefusals(t, server.Admin, folder(t)) })
	t.Run("Flow", func(t *testing.T) { testHadoopFlow(t, server.Admin, folder(t)) })
}

func testHadoopRefusals(t *testing.T, admin *library.Client, s *store.Store) {
	ctx := t.Context()
	must(t, errors.Join(admin.Mkdir(s.FullPath("closed"), 0o700), admin.CreateEmptyFile(s.FullPath("closed/f"))))
	_, read := s.Download(ctx, "closed/f", store.Entry{}, io.Discard)
	_, list := s.List(ctx, "closed")
	for _, err := range []error{read, list, s.Remove(ctx, "closed/f"), s.Rename(ctx, "closed/f", "g", false),
		s.Upload(ctx, "closed/new", storetest.Source(nil), 0)} {
		if !errors.Is(err, fs.ErrPermission) {
			t.Errorf("got %v, want a refusal", err)
		}
	}
	if err := s.Upload(ctx, "10:00.csv", storetest.Source(nil), 0); err == nil || !strings.Contains(err.Error(), "without a colon") {
		t.Errorf("a colon gave %v", err)
	}
}

// testHadoopFlow holds a file open: with nothing written, and then with a part that is flushed.
func testHadoopFlow(t *testing.T, admin *library.Client, s *store.Store) {
	must(t, s.Upload(t.Context(), "a.csv", storetest.Source([]byte("a.csv")), -1))
	open, err := admin.Create(s.FullPath("open.csv"))
	must(t, err)
	if _, err := s.Download(t.Context(), "open.csv", store.Entry{}, io.Discard); !errors.Is(err, store.ErrChanged) {
		t.Errorf("an open, empty file gave %v", err)
	}
	_, err = open.Write([]byte("open"))
	must(t, errors.Join(err, open.Flush()))
	testFlowWaits(t, s, "a.csv", "open.csv", func() error {
		_, err := open.Write([]byte(".csv"))
		must(t, err)
		for err = open.Close(); library.IsErrReplicating(err); err = open.Close() {
			time.Sleep(10 * time.Millisecond)
		}
		return err
	})
}
