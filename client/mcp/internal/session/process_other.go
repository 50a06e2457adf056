//go:build !unix

package session

import (
	"os"
	"syscall"
)

// Without process groups, only the process itself can be stopped.

func ownGroup() *syscall.SysProcAttr { return nil }

func terminateGroup(p *os.Process) { _ = p.Kill() }

func killGroup(p *os.Process) { _ = p.Kill() }
