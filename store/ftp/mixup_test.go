package ftp_test

import (
	"io"
	"testing"
	"time"

	"github.com/flowrun/flowrun/store"
	"github.com/flowrun/flowrun/store/ftp/ftptest"
	"github.com/flowrun/flowrun/store/storetest"
)

func TestARefusedResumeShiftsNoOtherFile(t *testing.T) {
	withEachClient(t, testARefusedResumeShiftsNoOtherFile)
}

func testARefusedResumeShiftsNoOtherFile(t *testing.T, client func(*store.Location)) {
	for _, refusal := range []string{"426 Aborted.", "450 Busy.", "550 Permission denied."} {
		t.Run(refusal, func(t *testing.T) {
			begun := false
			f := serve(t, ftptest.Config{Fault: func(verb, name string) ftptest.Fault {
				if verb != "RETR" || name != "/broken" {
					return ftptest.Fault{}
				} else if begun {
					return ftptest.Fault{Reply: refusal}
				}
				begun = true
				return ftptest.Fault{Midway: true, Bytes: 1000}
			}}, retrying, client, func(l *store.Location) { l.MaxConnections = 1 })
			data := storetest.Content(1, 5000)
			_, err := f.Store.Download(t.Context(), "broken", f.Put(t, "broken", data), io.Discard)
			wantText(t, err, refusal)
			f.Serves(t, "next", f.Put(t, "next", data), data)
		})
	}
}

// A server gives a passive port out again when its session has died, and that session's client may still connect to it.
func TestAStrayDataConnectionIsNoticed(t *testing.T) {
	withEachClient(t, testAStrayDataConnectionIsNoticed)
}

func testAStrayDataConnectionIsNoticed(t *testing.T, client func(*store.Location)) {
	data := []byte("our bytes")
	for name, config := range map[string]ftptest.Config{
		"vsftpd": {Greeting: vsftpd},
		"FTP":    {},
		"FTPS":   {Security: ftptest.Explicit},
	} {
		stray := "-" // only vsftpd is sent a file before its go-ahead, so elsewhere the size tells
		if config.Greeting == vsftpd {
			stray = "not ours!"
		}
		start := func(t *testing.T) fixture {
			config.Delay, config.Fault = 5*time.Millisecond, once("EPSV", ftptest.Fault{Midway: true, Stray: stray})
			return serve(t, config, retrying, client)
		}
		t.Run(name+" upload", func(t *testing.T) {
			f := start(t)
			must(t, f.Store.Upload(t.Context(), "f", storetest.Source(data), int64(len(data))))
			f.Holds(t, "f", data)
		})
		t.Run(name+" download", func(t *testing.T) {
			f := start(t)
			f.Serves(t, "f", f.Put(t, "f", data), data)
		})
	}
}
