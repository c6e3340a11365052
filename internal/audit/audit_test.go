package audit

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

func TestEntriesOutliveACrashAndEachOther(t *testing.T) {
	log := In(t.TempDir())
	record := func(e *Entry) {
		if err := log.Record(e); err != nil {
			t.Error(err)
		}
	}
	record(&Entry{Action: "replay", Outcome: Started, Detail: "a\nb" + strings.Repeat("é", maxText)})
	days, _ := filepath.Glob(filepath.Join(log.dir, "*.jsonl"))
	content, _ := os.ReadFile(days[0])
	if err := os.WriteFile(days[0], append(content, `{"Id": "cut sh`...), 0o600); err != nil {
		t.Fatal(err)
	}
	var writers sync.WaitGroup
	for range 10 {
		writers.Go(func() {
			e := Entry{Action: "run", Outcome: Started}
			record(&e)
			e.Outcome = Done
			record(&e)
		})
	}
	writers.Wait()

	var outcomes []string
	for query, more := (Query{Limit: 4}), true; more; {
		var page []Entry
		var err error
		if page, more, err = log.Find(query); err != nil {
			t.Fatal(err)
		}
		for _, e := range page {
			outcomes, query.Before = append(outcomes, string(e.Outcome)), e.ID
		}
	}
	if got := strings.Join(outcomes, " "); got != strings.Repeat("done ", 10)+"started" {
		t.Errorf("the outcomes are %s", got)
	}
}
