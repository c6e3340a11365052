package batch_test

import (
	"slices"
	"testing"

	"github.com/flowrun/flowrun/batch"
)

func TestOnlyCommitsWithARefusedStepAreStuck(t *testing.T) {
	steps := []batch.PendingStep{{Commit: "1", Attempts: 1}, {Commit: "1"}, {Commit: "2"}}
	if stuck := batch.Stuck(steps); !slices.Equal(stuck, steps[:2]) {
		t.Errorf("stuck are %v", stuck)
	}
}
