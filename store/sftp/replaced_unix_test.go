//go:build unix

package sftp_test

import (
	"bytes"
	"sync/atomic"
	"testing"
	"time"

	"github.com/flowrun/flowrun/store/sftp/sftptest"
	"github.com/flowrun/flowrun/store/storetest"
)

// Only Unix lets a partner replace a file that is open.
func TestChannelsNeverMixTwoVersions(t *testing.T) {
	var opens atomic.Int32
	replaced := make(chan struct{})
	s := start(t, sftptest.Config{OpenSSH: true, OnRequest: func(name string) {
		if name == "open" && opens.Add(1) > 1 {
			<-replaced
		}
	}})
	s.relay(t).SetRoundTrip(20 * time.Millisecond)
	opened, data := s.open(t), storetest.Content(1, 24<<20)
	opened.Put(t, "f", data)
	got, err := downloadWhile(t, opened, "f", func() {
		defer close(replaced)
		replace(t, opened, "f", make([]byte, len(data)))
	})
	if err != nil || !bytes.Equal(got, data) || opens.Load() < 2 {
		t.Errorf("got %d bytes, %v, after %d opens", len(got), err, opens.Load())
	}
}
