package state

import (
	"errors"
	"testing"
	"time"
)

func TestLazyStoreClosesDuringAScanThatReads(t *testing.T) {
	lazy, err := (&Pool{}).Own(t.TempDir(), "flow")
	if err != nil {
		t.Fatal(err)
	}
	if err := lazy.Write([]Change{Run{ID: "1"}.Change()}); err != nil {
		t.Fatal(err)
	}
	closed := make(chan error, 1)
	var readErr error
	err = lazy.Scan(runsTable, "", func(key string, _ []byte) bool {
		go func() { closed <- lazy.Close() }()
		for ; readErr == nil; time.Sleep(time.Millisecond) {
			_, readErr = lazy.Get(runsTable, key)
		}
		return false
	})
	if err != nil || !errors.Is(readErr, errClosed) {
		t.Fatalf("the scan gave %v, and its read %v", err, readErr)
	}
	if err := <-closed; err != nil {
		t.Error(err)
	}
}
