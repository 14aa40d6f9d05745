package testproc

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
)

// dieWithParent keeps a test that panics or times out from leaving servers behind.
func dieWithParent(cmd *exec.Cmd) {
	cmd.SysProcAttr = cmp.Or(cmd.SysProcAttr, &syscall.SysProcAttr{})
	cmd.SysProcAttr.Pdeathsig = syscall.SIGKILL
}

// killFamily kills a process and its children, which would finish their work if left alive.
// One signal to a process group would miss PostgreSQL's, which each lead their own.
func killFamily(parent *os.Process) {
	if parent.Signal(syscall.SIGSTOP) != nil {
		return
	}
	// While it is stopped it starts no child and reaps none, so the ids stay theirs.
	children, _ := os.ReadFile(fmt.Sprintf("/proc/%d/task/%[1]d/children", parent.Pid))
	for child := range strings.FieldsSeq(string(children)) {
		if pid, err := strconv.Atoi(child); err == nil {
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
	}
	_ = parent.Kill()
}
