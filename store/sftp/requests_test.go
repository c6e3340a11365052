package sftp_test

import (
	"bytes"
	"testing"
	"time"

	"github.com/flowrun/flowrun/store/sftp/sftptest"
	"github.com/flowrun/flowrun/store/storetest"
)

func TestSmallJobCostsFewRequests(t *testing.T) {
	s := start(t, sftptest.Config{OpenSSH: true})
	opened := s.open(t)
	collect(t, opened, 10, 100<<10)
	must(t, opened.Store.Upload(t.Context(), "up", storetest.Source([]byte("x")), 1))
	must(t, opened.Store.Rename(t.Context(), "up", "done", false))
	must(t, opened.Store.Remove(t.Context(), "done"))
	for request, want := range map[string]int{
		"login": 1, "init": 1, "open": 11, "read": 20, "close": 12, "fsync@openssh.com": 1, "mkdir": 0, "lstat": 0, "fstat": 0,
	} {
		if got := s.count(request); got != want {
			t.Errorf("%d of %s, want %d", got, request, want)
		}
	}
}

func TestAnUploadToOpenSSHWaitsOnlyForTheOpenAndTheClose(t *testing.T) {
	s := start(t, sftptest.Config{OpenSSH: true, WritesAtClose: true})
	opened := s.open(t)
	for _, size := range []int{0, 1, 200 << 10, 1 << 20} {
		data := storetest.Content(1, size)
		must(t, opened.Store.Upload(t.Context(), "f", storetest.Source(data), int64(size)))
		opened.Holds(t, "f", data)
	}
	if syncs := s.count("fsync@openssh.com"); syncs != 4 {
		t.Errorf("four uploads were synced %d times", syncs)
	}
}

func TestAFailedLastWriteFailsTheUpload(t *testing.T) {
	for _, openSSH := range []bool{false, true} {
		for _, size := range []int{2, 1 << 20} {
			opened := start(t, sftptest.Config{OpenSSH: openSSH, MaxFileSize: size - 1}).open(t)
			wantMessage(t, opened.Store.Upload(t.Context(), "f", storetest.Source(make([]byte, size)), int64(size)), "SFTP status 4")
		}
	}
}

func TestLargeFarFileIsSpreadOverChannels(t *testing.T) {
	s := start(t, sftptest.Config{OpenSSH: true})
	s.relay(t).SetRoundTrip(20 * time.Millisecond)
	opened, data := s.open(t), storetest.Content(1, 24<<20)
	must(t, opened.Store.Upload(t.Context(), "f", storetest.Source(data), int64(len(data))))
	opened.Holds(t, "f", data)
	uploadOpens := s.count("open")
	got, err := downloadWhile(t, opened, "f", func() {})
	if err != nil || !bytes.Equal(got, data) || uploadOpens < 2 || s.count("open") < uploadOpens+2 {
		t.Errorf("got %d bytes, %v; %d opens, %d of them to upload", len(got), err, s.count("open"), uploadOpens)
	}
}
