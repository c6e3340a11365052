//go:build !linux

package realserver

import (
	"errors"
	"os/exec"
)

func startProcess(*exec.Cmd) error { return errors.New("real servers run on Linux only") }

func killTree(int) {}
