//go:build unix

package session

import (
	"os"
	"syscall"
)

// An error from either means that the group is gone already.

func terminateGroup(p *os.Process) { _ = syscall.Kill(-p.Pid, syscall.SIGTERM) }

func killGroup(p *os.Process) { _ = syscall.Kill(-p.Pid, syscall.SIGKILL) }
