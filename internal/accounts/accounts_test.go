package accounts

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/flowrun/flowrun/state/datafile"
)

func TestGuessesAreLimitedByAccountAndByAddress(t *testing.T) {
	start := time.Now()
	for _, c := range []struct {
		targets, addresses, want int
	}{{1, 1, maxGuessesAtOneFromOne}, {1, 300, maxGuessesAtOne}, {300, 1, maxGuessesFromOne}, {300, 300, 300}} {
		var g guesses
		var admitted atomic.Int64
		var guessers sync.WaitGroup
		for i := range 300 {
			guessers.Go(func() {
				if g.admit(guess{fmt.Sprint(i % c.targets), fmt.Sprint(i % c.addresses), start}) {
					admitted.Add(1)
				}
			})
		}
		guessers.Wait()
		if int(admitted.Load()) != c.want || !g.admit(guess{"0", "0", start.Add(guessWindow)}) {
			t.Errorf("%+v: %d were admitted, or the limit outlasts its window", c, admitted.Load())
		}
	}
}

func TestSessionsCountOnEveryServerUntilTheyRunOut(t *testing.T) {
	dir := t.TempDir()
	one, other := In(dir), In(dir)
	caller, _ := one.CheckToken("first", ServeToken{Text: "first", Generated: true})
	id, _, err := one.Begin(caller)
	if err != nil {
		t.Fatal(err)
	}
	own := ServeToken{Text: "second", Generated: true}
	if resumed, err := other.Resume(id, own); err != nil || resumed.Role != Admin {
		t.Fatalf("got %+v, %v", resumed, err)
	}
	stored, _ := datafile.Read[session](one.sessionPath(id))
	stored.Ends = time.Now().Add(-time.Second)
	content, _ := json.Marshal(stored)
	if err := os.WriteFile(one.sessionPath(id), content, 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := other.Resume(id, own); !errors.Is(err, ErrUnknownCaller) {
		t.Errorf("a session that has run out gave %v", err)
	}
	_, _, err = one.Begin(caller)
	if left, _ := os.ReadDir(filepath.Dir(one.sessionPath(id))); err != nil || len(left) != 1 {
		t.Errorf("%d sessions are left: %v", len(left), err)
	}
}
