package engine_test

import (
	"io/fs"
	"strings"
	"syscall"
	"testing"

	"github.com/flowrun/flowrun/engine"
)

func TestAFullDiskComesWithItsRemedy(t *testing.T) {
	failure := engine.Failure{Node: "write", Err: &fs.PathError{Op: "write", Path: "out", Err: syscall.ENOSPC}}
	if !strings.Contains(failure.Error(), "make room") {
		t.Error(failure.Error())
	}
}
