package cli

import (
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/flowrun/flowrun/engine/host"
)

func TestProgressWithoutATerminalIsOccasional(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var stderr strings.Builder
		c := &console{stderr: &stderr}
		p := newProgress(c, slog.New(slog.NewTextHandler(c, nil)), true)
		for done := range 9 {
			p.update(host.Event{Flow: "feed", Node: "collect", Progress: host.Progress{Done: done, Total: 9}})
			time.Sleep(3 * time.Second)
		}
		p.end("feed", "")
		time.Sleep(time.Minute)
		if got := stderr.String(); strings.Count(got, "\n") != 2 || !strings.Contains(got, "3/9 files") || !strings.Contains(got, "6/9 files") {
			t.Errorf("got:\n%s", got)
		}
	})
}
