package state

import (
	"fmt"
	"testing"
)

func runID(n int) string { return fmt.Sprintf("019b7a5e-0000-7000-8000-%012x", n) }

// play records run n with its files. With the status Running it leaves the run as a crash would.
func play(t *testing.T, s *Store, n, files int, status Status) {
	t.Helper()
	run := Run{ID: runID(n), Trigger: fmt.Sprint(n), Status: Running, Files: int64(files)}
	changes := []Change{run.Change()}
	for seq := range files {
		changes = append(changes, Receipt{Run: run.ID, Seq: seq}.Change())
	}
	check(t, s.Write(changes))
	if run.Status = status; status != Running {
		check(t, s.EndRun(run))
	}
}

// history gives "run status files-kept" for each run.
func history(t *testing.T, s *Store) (lines []string) {
	t.Helper()
	runs, err := s.Runs(0)
	check(t, err)
	for _, r := range runs {
		lines = append(lines, fmt.Sprintf("%s %s %d", r.Trigger, r.Status, len(keys(t, s, receiptsTable, r.ID))))
	}
	return lines
}

func TestRetention(t *testing.T) {
	EachBackend(t, func(t *testing.T, open func(*testing.T) *Store) {
		s := open(t)
		s.retention = retention{runs: 3, idleRuns: 2, receipts: 10}
		play(t, s, 1, 6, Succeeded)
		play(t, s, 2, 4, Running)
		play(t, s, 3, 20, Succeeded)
		same(t, history(t, s), []string{"3 succeeded 20", "2 interrupted 4", "1 succeeded 6"})
		play(t, s, 4, 1, Succeeded)
		same(t, history(t, s), []string{"4 succeeded 1", "3 succeeded 0", "2 interrupted 0"})
		play(t, s, 5, 0, Failed)
		for n := 6; n <= 12; n++ {
			play(t, s, n, 0, Succeeded)
		}
		check(t, s.EndRun(Run{ID: runID(12), Trigger: "12", Status: Stopped})) // a second time
		same(t, history(t, s), []string{"12 stopped 0", "11 succeeded 0", "5 failed 0", "4 succeeded 1", "3 succeeded 0", "2 interrupted 0"})

		for n := 13; n <= 17; n++ {
			play(t, s, n, 1, Running)
		}
		play(t, s, 18, 0, Succeeded)
		same(t, history(t, s), []string{"18 succeeded 0", "17 interrupted 1", "16 interrupted 1", "15 interrupted 1", "12 stopped 0", "5 failed 0"})
		same(t, len(keys(t, s, receiptsTable, "")), 6) // they outlast their runs
		same(t, len(keys(t, s, retentionTable, "")), 6+2+1+1)
	})
}

func TestARepeatedFailureIsOneEntryAndPushesNothingOut(t *testing.T) {
	EachBackend(t, func(t *testing.T, open func(*testing.T) *Store) {
		s := open(t)
		s.retention = retention{runs: 2, idleRuns: 2, receipts: 2}
		play(t, s, 1, 2, Succeeded)
		for n := 2; n <= 9; n++ {
			changes, err := s.Failures([]Receipt{{Run: runID(n), Seq: 1, URL: "bad.csv", Error: "unfit"}})
			check(t, err)
			check(t, s.Write(changes))
			check(t, s.EndRun(Run{ID: runID(n), Trigger: fmt.Sprint(n), Status: Failed, Error: "unfit", FailedFiles: 1}))
		}
		same(t, history(t, s), []string{"9 failed 1", "1 succeeded 2"})
		runs, err := s.Runs(1)
		check(t, err)
		failure, _, err := s.Receipt(ReceiptRef{runID(9), 1})
		check(t, err)
		same(t, []int{runs[0].Repeats, failure.Repeats, len(keys(t, s, receiptsTable, ""))}, []int{7, 7, 3})
	})
}

func TestReceiptsThatKeepAFileFromBeingTakenOutlastTheLimit(t *testing.T) {
	s := New(Memory())
	s.retention = retention{runs: 1, idleRuns: 1}
	var changes []Change
	for seq, r := range []Receipt{{URL: "stays"}, {URL: "removed", Removal: Removed}, {URL: "strict", Removal: Removed, Lasting: true}, {URL: "forgotten", Forgotten: true}} {
		r.Run, r.Seq, r.Place = runID(1), seq, Place{"source", "folder", r.URL}
		changes = append(changes, r.Change(), Mark{Receipt: r.Ref()}.Change(r.Place.Key(Taken)))
	}
	check(t, s.Write(changes))
	check(t, s.EndRun(Run{ID: runID(1), Status: Succeeded, Files: 4}))
	play(t, s, 2, 1, Succeeded)
	var left []string
	check(t, s.Receipts(runID(1), func(r Receipt) bool {
		left = append(left, r.URL)
		return true
	}))
	same(t, left, []string{"stays", "strict"})
}

func TestRunningOnlyWhileSomebodyRunsIt(t *testing.T) {
	dir := t.TempDir()
	owner := opened(t, Own, dir)
	play(t, owner, 1, 0, Running)
	play(t, owner, 2, 0, Running)
	visited := func() []string {
		s := opened(t, Visit, dir)
		defer s.Close()
		return history(t, s)
	}
	same(t, visited(), []string{"2 running 0", "1 interrupted 0"})
	check(t, owner.Close())
	same(t, visited(), []string{"2 interrupted 0", "1 interrupted 0"})
	opened(t, Own, dir)
	same(t, visited(), []string{"2 interrupted 0", "1 interrupted 0"})
}

func TestARunThatBeginsOrEndsDuringALookIsNotInterrupted(t *testing.T) {
	for _, meanwhile := range []Status{Running, Succeeded} {
		backend := Memory()
		record := func(status Status) error {
			return backend.Write([]Change{Run{ID: "1", Status: status}.Change()})
		}
		if meanwhile != Running {
			if err := record(Running); err != nil {
				t.Fatal(err)
			}
		}
		runs, err := NewShared(backend, func() (map[int]bool, error) { return nil, record(meanwhile) }).Runs(0)
		if err != nil || len(runs) > 0 && runs[0].Status != meanwhile {
			t.Errorf("got %v and %v, want %s", runs, err, meanwhile)
		}
	}
}

func TestReleaseRemovesOnlyTheReceiptsThatTheHistoryHasPassed(t *testing.T) {
	s := New(Memory())
	s.retention = retention{runs: 1, idleRuns: 1}
	var receipts []Receipt
	for n := 1; n <= 2; n++ {
		r := Receipt{Run: runID(n), Place: Place{"source", "folder", fmt.Sprint(n)}}
		check(t, s.Write([]Change{r.Change(), Mark{Receipt: r.Ref()}.Change(r.Place.Key(Taken))}))
		check(t, s.EndRun(Run{ID: runID(n), Status: Succeeded, Files: 1}))
		receipts = append(receipts, r)
	}
	same(t, len(keys(t, s, receiptsTable, "")), 2)
	changes, err := Release(s, receipts)
	check(t, err)
	check(t, s.Write(changes))
	same(t, len(keys(t, s, Marks, "")), 0)
	same(t, keys(t, s, receiptsTable, ""), []string{receipts[1].Ref().key()})
}
