package realserver

import (
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
)

// startProcess starts a server that does not outlive this program.
func startProcess(process *exec.Cmd) error {
	process.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	return process.Start()
}

// killTree ends a process and its descendants, which servers move out of their process group.
// Each is frozen first, so that it starts no more. One that has ended meanwhile needs no signal.
func killTree(pid int) {
	_ = syscall.Kill(pid, syscall.SIGSTOP)
	children, _ := os.ReadFile(fmt.Sprintf("/proc/%d/task/%d/children", pid, pid))
	for child := range strings.FieldsSeq(string(children)) {
		if id, err := strconv.Atoi(child); err == nil {
			killTree(id)
		}
	}
	_ = syscall.Kill(pid, syscall.SIGKILL)
}
