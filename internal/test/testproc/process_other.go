//go:build !linux

package testproc

import (
	"os"
	"os/exec"
)

func dieWithParent(*exec.Cmd) {}

// killFamily leaves the children to notice by themselves.
func killFamily(parent *os.Process) { _ = parent.Kill() }
