package cluster

import (
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/flowrun/flowrun/engine/host"
	"github.com/flowrun/flowrun/internal/scheduler"
)

func TestATimeThatTheClocksShowTwiceRunsOnce(t *testing.T) {
	for name, c := range map[string]struct {
		zone  string
		hours int
		ticks string // in UTC; a minus marks those that start no run
	}{
		"both showings":   {"America/New_York", 1, "2025-11-02T05:00 2025-11-02T05:30 -2025-11-02T06:00 -2025-11-02T06:30 2025-11-02T07:00 2025-11-03T06:00"},
		"only the second": {"Europe/Berlin", 1, "2025-10-26T01:00 2025-10-26T01:30"},
		"one is missed":   {"America/New_York", 1, "2025-11-02T05:00 -2025-11-02T06:00 2025-11-02T06:30"},
		"every hour":      {"America/New_York", 24, "2025-11-02T05:30 2025-11-02T06:30"},
		"half an hour":    {"Australia/Lord_Howe", 1, "2025-04-05T14:45 -2025-04-05T15:15 2025-04-05T15:45"},
		"put forward":     {"America/New_York", 1, "2025-03-09T06:30 2025-03-09T07:30"},
		"no change":       {"UTC", 1, "2025-11-02T05:30 2025-11-02T06:30"},
	} {
		dataDir := t.TempDir()
		plan := scheduler.Plan{Timetables: []host.Timetable{{Trigger: "timer", Zone: c.zone, Calendars: []host.Calendar{{Hours: make([]int, c.hours)}}}}}
		for tick := range strings.FieldsSeq(c.ticks) {
			text, dropped := strings.CutPrefix(tick, "-")
			due, err := time.Parse("2006-01-02T15:04", text)
			if err != nil {
				t.Fatal(err)
			}
			for partition := 1; partition <= 2; partition++ { // each on a worker of its own
				worker := &Cluster{dataDir: dataDir, log: slog.New(slog.DiscardHandler)}
				if got := worker.isObsolete(job{Flow: "orders", Trigger: "timer", Due: due}, plan, 1); got != dropped {
					t.Errorf("%s, %s, partition %d: dropped is %v", name, text, partition, got)
				}
			}
		}
	}
}
