// Package proc reads what processes cost from /proc. Where there is none, or
// the process has gone, every figure is zero.
package proc

import (
	"os"
	"slices"

	"github.com/prometheus/procfs"
)

const (
	// MiB converts bytes.
	MiB = 1 << 20
	// ticksPerSecond is USER_HZ, the same on every platform that Go supports.
	ticksPerSecond = 100
)

// Available reports whether this system has a /proc to read.
func Available() bool { return stat(os.Getpid()).PID != 0 }

func stat(pid int) (s procfs.ProcStat) {
	if p, err := procfs.NewProc(pid); err == nil {
		s, _ = p.Stat()
	}
	return s
}

func status(pid int) (s procfs.ProcStatus) {
	if p, err := procfs.NewProc(pid); err == nil {
		s, _ = p.NewStatus()
	}
	return s
}

// State is the kernel's letter for a process, such as T if it is stopped or Z for a zombie, or empty.
func State(pid int) string { return stat(pid).State }

// Children lists a process's children. For a node, that includes its templates and helpers.
func Children(parent int) (pids []int) {
	all, _ := procfs.AllProcs()
	for _, p := range all {
		if s, err := p.Stat(); err == nil && s.PPID == parent {
			pids = append(pids, p.PID)
		}
	}
	return pids
}

// Role is what one of a node's processes is for.
type Role string

// The roles.
const (
	Child    Role = "child"
	Template Role = "template"
	Helper   Role = "helper"
)

// WithRole lists a node's living processes of one role, which their first argument gives.
func WithRole(node int, role Role) []int {
	return slices.DeleteFunc(Children(node), func(pid int) bool {
		p, err := procfs.NewProc(pid)
		if err != nil {
			return true
		}
		args, _ := p.CmdLine() // a zombie has none
		return len(args) == 0 || args[0] != "paddock-"+string(role)
	})
}

// KillChild kills pid if it is still a child of parent, and reports whether it did.
func KillChild(parent, pid int) bool {
	// The handle is taken before the check, so a recycled id is never signalled.
	p, err := os.FindProcess(pid)
	if err != nil {
		return false
	}
	defer func() { _ = p.Release() }()
	s := stat(pid)
	return s.PID == pid && s.PPID == parent && s.State != "Z" && p.Kill() == nil
}

// CPU is the seconds that a process has used.
func CPU(pid int) float64 { return stat(pid).CPUTime() }

// ChildrenCPU is the seconds that a process's children have used, living and reaped.
func ChildrenCPU(parent int) (seconds float64) {
	for _, pid := range Children(parent) {
		seconds += CPU(pid)
	}
	s := stat(parent)
	return seconds + float64(s.CUTime+s.CSTime)/ticksPerSecond
}

// Resident is a process's resident size, in MiB.
func Resident(pid int) float64 { return float64(status(pid).VmRSS) / MiB }

// PeakResident is the most that [Resident] has been, less the binary's pages.
func PeakResident(pid int) float64 {
	s := status(pid)
	return float64(s.VmHWM-s.RssFile) / MiB
}

// Proportional sums processes' proportional set sizes, in MiB. A confined child
// shows its own only to root; exact is false if a resident size had to stand in.
func Proportional(pids ...int) (mib float64, exact bool) {
	exact = true
	for _, pid := range pids {
		p, err := procfs.NewProc(pid)
		if err != nil {
			continue
		}
		if rollup, err := p.ProcSMapsRollup(); err == nil {
			mib += float64(rollup.Pss) / MiB
		} else if resident := Resident(pid); resident > 0 {
			mib, exact = mib+resident, false
		}
	}
	return mib, exact
}

// Descriptors counts a process's open files. Before Linux 6.2, a confined process shows them only to root.
func Descriptors(pid int) (count int) {
	if p, err := procfs.NewProc(pid); err == nil {
		count, _ = p.FileDescriptorsLen()
	}
	return count
}
