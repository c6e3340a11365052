package sftp_test

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"testing"
	"time"

	"github.com/flowrun/flowrun/store"
	"github.com/flowrun/flowrun/store/sftp/sftptest"
	"github.com/flowrun/flowrun/store/storetest"
)

// sftpGo limits open files as SFTPGo does when it is not configured.
var sftpGo = sftptest.Config{MaxHandles: 20, DenyExtraHandles: true}

func TestManyFilesBothWaysOnDefaultSettings(t *testing.T) {
	for name, config := range map[string]sftptest.Config{
		"SFTPGo":               sftpGo,
		"Failure":              {MaxHandles: 5},
		"OneFile":              {MaxHandles: 1, DenyExtraHandles: true},
		"OpenSSHWithFewFiles":  {OpenSSH: true, MaxHandles: 30},
		"OpenSSHWithTwo":       {OpenSSH: true, MaxChannels: 2},
		"OpenSSHThatHangsUp":   {OpenSSH: true, MaxChannels: 1, HangUpOnExtraChannel: true},
		"OpenSSHWithShortRead": {OpenSSH: true, MaxRead: 50_000},
	} {
		t.Run(name, func(t *testing.T) {
			s := start(t, config)
			if !config.HangUpOnExtraChannel {
				s.Retries = 0
			}
			storetest.BothWays(t, s.open(t), 200, 200_000)
		})
	}
}

func TestBackingOffCostsFewRefusals(t *testing.T) {
	s := start(t, sftpGo)
	s.relay(t).SetRoundTrip(4 * time.Millisecond)
	const files = 300
	collect(t, s.open(t), files, 100)
	if refused := s.count("open") - files; refused < 1 || refused > 100 {
		t.Errorf("%d opens were refused", refused)
	}
}

func TestOnlyTheForbiddenFilesAreBlamed(t *testing.T) {
	const files = 300
	config := sftpGo
	config.Forbids = func(_, name string) bool { return name[len(name)-1] == '7' }
	s := start(t, config)
	s.Retries = 0
	opened := s.open(t)
	for i := range files {
		opened.Put(t, fmt.Sprint(i), []byte("x"))
	}
	inParallel(opened, files, func(i int) {
		_, err := opened.Store.Download(t.Context(), fmt.Sprint(i), store.Entry{Size: 1}, io.Discard)
		if i%10 != 7 && err != nil || i%10 == 7 && (!errors.Is(err, fs.ErrPermission) || store.IsTransient(err)) {
			t.Errorf("%d: %v", i, err)
		} else if err != nil {
			wantMessage(t, err, `the server answered "permission denied" (SFTP status 3)`)
		}
	})
}

func TestARefusalBesideAnOpenFileBlamesNoFile(t *testing.T) {
	s := start(t, sftptest.Config{MaxHandles: 1, DenyExtraHandles: true})
	s.TimeoutSeconds, s.Retries = 1, 0
	opened := s.open(t)
	opened.Put(t, "a", []byte("x"))
	entry := opened.Put(t, "b", []byte("x"))
	for who, asking := range map[string]storetest.Server{"the same flow": opened, "another flow": s.open(t)} {
		_, err := downloadWhile(t, opened, "a", func() {
			_, err := asking.Store.Download(t.Context(), "b", entry, io.Discard)
			if !store.IsTransient(err) || errors.Is(err, fs.ErrPermission) {
				t.Errorf("%s got %v", who, err)
			}
		})
		must(t, err)
		asking.Serves(t, "b", entry, []byte("x"))
	}
}

// ProFTPD's mod_sftp mixes up the packets of two channels, and gateways to object stores cannot seek.
func TestAnUnknownServerGetsOneChannelAndRequestsInOrder(t *testing.T) {
	s := start(t, sftptest.Config{MaxChannels: 1, HangUpOnExtraChannel: true})
	s.Retries = 0
	s.relay(t).SetRoundTrip(20 * time.Millisecond)
	storetest.BothWays(t, s.open(t), 3, 5<<20)
	if s.count("init") < 2 || s.count("init") > s.count("login") || s.server.Seeks() > 0 {
		t.Errorf("%d channels on %d connections, and %d requests out of order", s.count("init"), s.count("login"), s.server.Seeks())
	}
}

func TestRemoveNeverTriesToRemoveAFolder(t *testing.T) {
	s := start(t, sftptest.Config{OpenSSH: true})
	opened := s.open(t)
	must(t, opened.Store.MkdirAll(t.Context(), "empty"))
	if err := opened.Store.Remove(t.Context(), "empty"); err == nil || s.count("rmdir") > 0 {
		t.Errorf("got %v after %d RMDIRs", err, s.count("rmdir"))
	}
}
